/* Line plots in SVG. They draw what they are given, and compute no statistic.
 *
 * A figure is one <svg> element with no ids, styles or links, so it can be a file of its own or
 * stand among others in a page. Its text is 10 pixels high on a screen of 360. All text may be any
 * bytes, or NULL; what does not fit is cut short. */
#ifndef LR_OUTPUT_HTML_PLOT_H
#define LR_OUTPUT_HTML_PLOT_H

#include <leakrank/base.h>

#include <stdio.h>

/* Each style has its own colour and its own dashes. The colours are Okabe and Ito's, with grey
 * in place of their yellow, which is faint on white. */
typedef enum {
    LR_BLUE,
    LR_VERMILION,
    LR_GREEN,
    LR_PURPLE,
    LR_ORANGE,
    LR_SKY,
    LR_GREY,
    LR_BLACK,
    LR_STYLES,
} lr_style;

/* A line, a band, or a line in a band. NaN leaves a gap; an infinity goes to the panel's edge.
 * Points that share a pixel are reduced to their least and greatest, so no peak is lost and the
 * size of the output does not grow with `count`. */
typedef struct {
    const char *label; /* the legend lists each label once; NULL leaves the series out of it */
    lr_style style;
    size_t count;
    const double *x; /* finite and never falling; NULL for first_x, first_x + 1, ... */
    double first_x;
    const double *y;          /* NULL for a band alone */
    const double *low, *high; /* both NULL for a line alone */
} lr_series;

typedef struct {
    const char *label;
    double from, to; /* if from < to, the axis covers these as well as all the data */
    bool whole;      /* it counts something, so there are no ticks between whole numbers */
} lr_axis;

typedef struct {
    const char *title;
    lr_axis x, y;
    bool log_x;              /* every x must then be positive */
    const lr_series *series; /* later ones lie on top, and all lines over all bands */
    size_t series_count;
} lr_chart;

typedef struct {
    const char *description; /* not drawn: for those who cannot see the figure */
    const lr_chart *panels;
    size_t panel_count;
    bool two_columns, tall;
    enum { LR_WHOLE_FIGURE, LR_LEGEND_ALONE, LR_PANELS_ALONE } parts;
} lr_figure;

/* The start of an <svg> element, for a figure of another kind. Only within lr_markup_begin(). */
void lr_figure_open(FILE *stream, double height, const char *description, const char *attributes);

/* Writes nothing if it fails. The caller checks `stream` for errors. */
lr_status lr_figure_write(const lr_figure *figure, FILE *stream, lr_error *error);

#endif
