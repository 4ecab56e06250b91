#include "stats/chance.h"

#include <math.h>

#define FALSE_ALARMS 1e-3

/* Below the t that stands for a difference without any noise. */
#define HIGHEST_T 1e6

enum { HALVINGS = 50 };

static double normal_quantile(double tails)
{
    double low = 0, high = 10;
    for (int step = 0; step < HALVINGS; step++) {
        double middle = (low + high) / 2;
        *(erfc(middle / M_SQRT2) / 2 * tails > FALSE_ALARMS ? &low : &high) = middle;
    }
    return high;
}

/* The ratio of variances that lies `z` below the middle, by Paulson's approximation. */
static double low_variance_ratio(double upper_freedom, double lower_freedom, double z)
{
    double upper = 2 / (9 * upper_freedom), lower = 2 / (9 * lower_freedom), low = 0, high = 1;
    for (int step = 0; step < HALVINGS; step++) {
        double root = (low + high) / 2;
        double below = (1 - upper - (1 - lower) * root) / sqrt(lower * root * root + upper);
        *(below > z ? &low : &high) = root;
    }
    return high * high * high;
}

/* Wallace's approximation, with Welch's degrees of freedom for equal variances. */
static double student_quantile(double a, double b, double z)
{
    double freedom = pow(1 / a + 1 / b, 2) / (1 / (a * a * (a - 1)) + 1 / (b * b * (b - 1)));
    z *= (8 * freedom + 3) / (8 * freedom + 1);
    return sqrt(freedom * expm1(z * z / freedom));
}

/* Of the mean of the squares, for a variance of 1. It is 2 / count on average; the rest allows for
 * a low estimate, and is fitted to simulations. */
static double least_spread(double count)
{
    return 2 / (1 + 60 / count) / (count - 1);
}

/* Order 2 has a long tail where the smaller group's variance is low by chance, because the estimate
 * of its error is then low too. */
static double variance_quantile(double few, double many, double z)
{
    double ratio = low_variance_ratio(few - 1, many - 1, z) * (1 - 1 / few) / (1 - 1 / many);
    return (1 - ratio) / sqrt(ratio * ratio * least_spread(few) + least_spread(many));
}

double lr_chance_t(unsigned order, const size_t sizes[2], size_t tests)
{
    double z = normal_quantile(2 * (double)tests), a = (double)sizes[0], b = (double)sizes[1];
    double skewed = order == 2 ? variance_quantile(fmin(a, b), fmax(a, b), z) : 0;
    return fmin(fmax(student_quantile(a, b, z), skewed), HIGHEST_T);
}

double lr_chance_f(size_t between, size_t within, size_t tests)
{
    return between ? 1 / low_variance_ratio((double)within, (double)between,
                                            normal_quantile((double)tests))
                   : 0;
}
