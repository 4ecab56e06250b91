/* From an axis's values to pixels, and its round ticks. */
#ifndef LR_OUTPUT_HTML_PLOT_SCALE_H
#define LR_OUTPUT_HTML_PLOT_SCALE_H

#include <leakrank/base.h>

/* In pixels. The width is a digit's, in the widest common sans-serif fonts. */
enum { LR_FIGURE_WIDTH = 640, LR_FONT_SIZE = 18, LR_CHARACTER_WIDTH = 11 };

/* Values beyond this count as infinite, so that no range overflows. */
#define LR_PLOT_LIMIT 1e300

enum { LR_MAX_TICKS = 16 };

typedef struct {
    double value;
    char label[24];
} lr_tick;

typedef struct {
    double from, to;   /* values; from > to while there are none */
    double start, end; /* their pixels */
    bool logarithmic, whole;
    lr_tick ticks[LR_MAX_TICKS];
    size_t tick_count;
} lr_plot_scale;

/* Widens the range to hold `value`, unless that is NaN or infinite. */
void lr_plot_scale_cover(lr_plot_scale *scale, double value);

/* Each gives an empty range some length, and chooses ticks whose labels do not collide. The
 * vertical one also widens the range to end on ticks. */
void lr_plot_scale_finish_horizontal(lr_plot_scale *scale);
void lr_plot_scale_finish_vertical(lr_plot_scale *scale);

/* A value out of range gives the nearer end. */
double lr_plot_scale_pixel(const lr_plot_scale *scale, double value);

/* In pixels. */
double lr_plot_scale_widest_label(const lr_plot_scale *scale);

#endif
