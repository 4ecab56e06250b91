/* One series as SVG paths. */
#ifndef LR_OUTPUT_HTML_PLOT_SERIES_H
#define LR_OUTPUT_HTML_PLOT_SERIES_H

#include "output/html/plot.h"
#include "output/html/plot_scale.h"

static inline double lr_series_x(const lr_series *series, size_t index)
{
    return series->x ? series->x[index] : series->first_x + (double)index;
}

/* Each writes nothing if the series has no such part. */
void lr_series_write_band(FILE *stream, const lr_series *series, const lr_plot_scale *x,
                          const lr_plot_scale *y);
void lr_series_write_line(FILE *stream, const lr_series *series, const lr_plot_scale *x,
                          const lr_plot_scale *y);

enum { LR_SWATCH_WIDTH = 44 };

/* The series' sign in a legend, from `left` and centred on `middle`. */
void lr_series_write_swatch(FILE *stream, const lr_series *series, double left, double middle);

#endif
