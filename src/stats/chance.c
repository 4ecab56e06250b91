#include "stats/chance.h"

#include <leakrank/base.h>

#include <math.h>

/* Below the t that stands for a difference without any noise. */
#define HIGHEST_T 1e6

/* The t of such a difference. */
#define UNREACHABLE_T 1e9

enum { HALVINGS = 50 };

static double normal_quantile(double tails)
{
    double low = 0, high = 10;
    for (int step = 0; step < HALVINGS; step++) {
        double middle = (low + high) / 2;
        *(erfc(middle / M_SQRT2) / 2 * tails > exp2(-LR_FOUND_BITS) ? &low : &high) = middle;
    }
    return high;
}

double lr_normal_evidence(double z, double tails)
{
    /* erfc() underflows beyond 38, where the first term of its series is good to 0.001 bits. */
    double nats = z < 37 ? -log(erfc(z / M_SQRT2) / 2) : z * z / 2 + log(z * sqrt(2 * M_PI));
    return nats / M_LN2 - log2(tails);
}

/* How many deviations a ratio of variances lies below the middle, by Paulson's approximation.
 * `root` is its cube root. */
static double paulson_z(double upper_freedom, double lower_freedom, double root)
{
    double upper = 2 / (9 * upper_freedom), lower = 2 / (9 * lower_freedom);
    return (1 - upper - (1 - lower) * root) / sqrt(lower * root * root + upper);
}

static double low_variance_ratio(double upper_freedom, double lower_freedom, double z)
{
    double low = 0, high = 1;
    for (int step = 0; step < HALVINGS; step++) {
        double root = (low + high) / 2;
        *(paulson_z(upper_freedom, lower_freedom, root) > z ? &low : &high) = root;
    }
    return high * high * high;
}

/* Welch's degrees of freedom, for equal variances. */
static double welch_freedom(double a, double b)
{
    return pow(1 / a + 1 / b, 2) / (1 / (a * a * (a - 1)) + 1 / (b * b * (b - 1)));
}

/* Wallace's approximation. */
static double student_quantile(double a, double b, double z)
{
    double freedom = welch_freedom(a, b);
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

/* The |t| that is as rare as a normal z. It rises with z. */
static double t_quantile(unsigned order, const size_t sizes[2], double z)
{
    double a = (double)sizes[0], b = (double)sizes[1];
    double skewed = order == 2 ? variance_quantile(fmin(a, b), fmax(a, b), z) : 0;
    return fmin(fmax(student_quantile(a, b, z), skewed), HIGHEST_T);
}

double lr_chance_t(unsigned order, const size_t sizes[2], size_t tests)
{
    return t_quantile(order, sizes, normal_quantile(2 * (double)tests));
}

double lr_t_evidence(unsigned order, const size_t sizes[2], double t, size_t tests)
{
    /* Without any noise, chance must pick one of about 2^traces splits, and z is about this. */
    double low = 0, high = t > HIGHEST_T ? 10 + sqrt((double)(sizes[0] + sizes[1])) : t;
    for (int step = 0; step < HALVINGS; step++) {
        double z = (low + high) / 2;
        *(t_quantile(order, sizes, z) < t ? &low : &high) = z;
    }
    return lr_normal_evidence(low, 2 * (double)tests);
}

/* Over all ways to split n fixed values into equal groups, sqrt(n) times their correlation with the
 * group is a sum with random signs and a variance of 1. So its tail is about the normal
 * one at most, whatever the values. The correlation's square is
 * t^2 / (t^2 + n - 2). */
double lr_chance_split(const size_t sizes[2], size_t tests)
{
    double n = (double)(sizes[0] + sizes[1]), z = normal_quantile(2 * (double)tests);
    return n > z * z ? z * sqrt((n - 2) / (n - z * z)) : UNREACHABLE_T;
}

double lr_split_evidence(const size_t sizes[2], double t, size_t tests)
{
    double n = (double)(sizes[0] + sizes[1]);
    return lr_normal_evidence(t * sqrt(n / (t * t + n - 2)), 2 * (double)tests);
}

/* The threshold times the estimated deviation is nearly normal, with a variance of threshold^2 / 2
 * over the degrees of freedom. That adds to the variance of the difference. */
double lr_smallest_effect(const size_t sizes[2], double threshold, double power)
{
    double z = normal_quantile(exp2(-LR_FOUND_BITS) / (1 - power));
    double a = (double)sizes[0], b = (double)sizes[1];
    /* hypot() would make the wheel need glibc 2.35. The sum serves where the square overflows. */
    double added = threshold / sqrt(2 * welch_freedom(a, b));
    double deviation = fmin(sqrt(1 + added * added), 1 + added);
    return (threshold + z * deviation) * sqrt(1 / a + 1 / b);
}

double lr_chance_f(size_t between, size_t within, size_t tests)
{
    return between ? 1 / low_variance_ratio((double)within, (double)between,
                                            normal_quantile((double)tests))
                   : 0;
}

double lr_f_evidence(size_t between, size_t within, double f, size_t tests)
{
    return between && f > 1
               ? lr_normal_evidence(paulson_z((double)within, (double)between, 1 / cbrt(f)),
                                    (double)tests)
               : -INFINITY;
}

/* The tail of a sum of exponentials is e^-x times the first `count` terms of the series of e^x. */
double lr_combined_evidence(double bits, size_t count)
{
    double x = bits * M_LN2, term = 0, sum = 0; /* the last two as logarithms */
    if (!(x > 0) || isinf(x)) {
        return fmax(bits, 0);
    }
    for (size_t i = 1; i < count; i++) {
        term += log(x / (double)i);
        sum = fmax(sum, term) + log1p(exp(-fabs(sum - term)));
    }
    return fmax(x - sum, 0) / M_LN2;
}
