#include "output/html/plot_scale.h"

#include "base/sizes.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

/* Of a step: how far rounding may put a tick outside the range. */
static const double slack = 1e-6;

void lr_plot_scale_cover(lr_plot_scale *scale, double value)
{
    if (fabs(value) <= LR_PLOT_LIMIT) {
        scale->from = fmin(scale->from, value);
        scale->to = fmax(scale->to, value);
    }
}

double lr_plot_scale_pixel(const lr_plot_scale *scale, double value)
{
    value = fmin(fmax(value, scale->from), scale->to);
    double share = scale->logarithmic
                       ? (log(value) - log(scale->from)) / (log(scale->to) - log(scale->from))
                       : (value - scale->from) / (scale->to - scale->from);
    return scale->start + share * (scale->end - scale->start);
}

double lr_plot_scale_widest_label(const lr_plot_scale *scale)
{
    size_t widest = 0;
    for (size_t i = 0; i < scale->tick_count; i++) {
        widest = lr_max(widest, strlen(scale->ticks[i].label));
    }
    return (double)widest * LR_CHARACTER_WIDTH;
}

/* Afterwards ticks differ within 12 digits, and their step is a normal number. */
static void give_length(lr_plot_scale *scale)
{
    if (scale->from > scale->to) {
        scale->from = scale->to = 1;
    }
    double size = fmax(fabs(scale->from), fabs(scale->to));
    if (scale->to - scale->from <= fmax(size * 1e-9, 1 / LR_PLOT_LIMIT)) {
        double margin = fmax(size / 10, 1);
        scale->from = scale->logarithmic ? scale->from : scale->from - margin;
        scale->to += margin;
    }
}

/* ..., 0.5, 1, 2, 5, 10, ...; number 0 is 1. */
static double round_number(int index)
{
    static const double leads[] = {1, 2, 5};
    int decade = (int)floor(index / 3.0);
    return leads[index - 3 * decade] * pow(10, decade);
}

/* `roundness` is a number that the tick is a multiple of. */
static void add_tick(lr_plot_scale *scale, double value, double roundness)
{
    static const char *const prefixes[] = {"", "k", "M", "G"};
    size_t prefix = 0;
    double shown = value + 0.0; /* never -0 */
    if (roundness >= 1000 && fabs(value) < 1e12) {
        for (; fabs(shown) >= 1000; shown /= 1000) {
            prefix++;
        }
    }
    lr_tick *tick = &scale->ticks[scale->tick_count++];
    tick->value = value;
    snprintf(tick->label, sizeof tick->label, "%.12g%s", shown, prefixes[prefix]);
}

static bool ticks_are_apart(const lr_plot_scale *scale, double pixels)
{
    for (size_t i = 1; i < scale->tick_count; i++) {
        if (fabs(lr_plot_scale_pixel(scale, scale->ticks[i].value) -
                 lr_plot_scale_pixel(scale, scale->ticks[i - 1].value)) < pixels) {
            return false;
        }
    }
    return true;
}

static bool labels_fit_side_by_side(const lr_plot_scale *scale)
{
    return ticks_are_apart(scale, lr_plot_scale_widest_label(scale) + LR_CHARACTER_WIDTH);
}

/* The index of a round step that gives at most 10 intervals. */
static int finest_step(const lr_plot_scale *scale)
{
    int index = 3 * (int)floor(log10(scale->to - scale->from) - 1);
    while (10 * round_number(index) < scale->to - scale->from || (scale->whole && index < 0)) {
        index++;
    }
    return index;
}

static void set_even_ticks(lr_plot_scale *scale, double step)
{
    scale->tick_count = 0;
    int64_t last = (int64_t)floor(scale->to / step + slack);
    for (int64_t i = (int64_t)ceil(scale->from / step - slack); i <= last; i++) {
        add_tick(scale, (double)i * step, step);
    }
}

/* Coarseness 0 gives 1, 2, 5, 10; then come 1, 3, 10, every decade, every second one, and so on. */
static double logarithmic_tick(int index, int coarseness)
{
    if (coarseness == 1) {
        return (index % 2 ? 3 : 1) * pow(10, floor(index / 2.0));
    }
    return coarseness == 0 ? round_number(index) : pow(10, index * (coarseness - 1));
}

/* False if they do not fit. */
static bool set_logarithmic_ticks(lr_plot_scale *scale, int coarseness)
{
    int index = 0;
    while (!scale->whole && logarithmic_tick(index, coarseness) > scale->from) {
        index--;
    }
    for (scale->tick_count = 0; scale->tick_count < LR_MAX_TICKS; index++) {
        double value = logarithmic_tick(index, coarseness);
        if (value > scale->to * (1 + slack)) {
            return labels_fit_side_by_side(scale);
        }
        if (value >= scale->from * (1 - slack)) {
            add_tick(scale, value, value);
        }
    }
    return false;
}

void lr_plot_scale_finish_horizontal(lr_plot_scale *scale)
{
    give_length(scale);
    if (scale->logarithmic) {
        int coarseness = 0;
        while (!set_logarithmic_ticks(scale, coarseness)) {
            coarseness++;
        }
        if (scale->tick_count >= 2) {
            return;
        }
    }
    int step = finest_step(scale);
    do {
        set_even_ticks(scale, round_number(step++));
    } while (!labels_fit_side_by_side(scale));
}

void lr_plot_scale_finish_vertical(lr_plot_scale *scale)
{
    give_length(scale);
    const lr_plot_scale tight = *scale;
    int index = finest_step(scale);
    do {
        double step = round_number(index++);
        scale->from = step * floor(tight.from / step + slack);
        scale->to = fmax(step * ceil(tight.to / step - slack), scale->from + step);
        set_even_ticks(scale, step);
    } while (!ticks_are_apart(scale, 1.5 * LR_FONT_SIZE));
}
