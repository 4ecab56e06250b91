#include "output/html/plot_series.h"

#include <math.h>

static const struct {
    const char *colour, *dashes;
} styles[LR_STYLES] = {
    [LR_BLUE] = {"#0072b2", "none"},      [LR_VERMILION] = {"#d55e00", "9 6"},
    [LR_GREEN] = {"#009e73", "10 5 1 5"}, [LR_PURPLE] = {"#cc79a7", "3 5"},
    [LR_ORANGE] = {"#e69f00", "18 6"},    [LR_SKY] = {"#56b4e9", "9 5 1 5 1 5"},
    [LR_GREY] = {"#777777", "13 5 4 5"},  [LR_BLACK] = {"#000000", "0.1 5"},
};

/* A longer series is drawn thin and solid, since a peak could fall between two dashes. */
enum { MOST_DASHED_POINTS = 100 };

/* The points that share a column of pixels. If none is a number, `least` is NaN. */
typedef struct {
    double x, least, greatest; /* in pixels */
    bool rising;               /* the least comes first */
} column;

typedef struct {
    column items[LR_FIGURE_WIDTH + 1];
    size_t count;
} columns;

static void widen(column *into, double low, double high)
{
    if (isnan(low) || isnan(high)) {
        return;
    }
    if (!(fmin(low, high) >= into->least)) {
        into->least = fmin(low, high);
        into->rising = false;
    }
    if (!(fmax(low, high) <= into->greatest)) {
        into->greatest = fmax(low, high);
        into->rising = true;
    }
}

static void reduce(const lr_series *series, const double *low, const double *high,
                   const lr_plot_scale *x, const lr_plot_scale *y, columns *reduced)
{
    /* A dense series gains nothing from fractions of a pixel, and is half the size without. */
    const double grid = series->count > LR_FIGURE_WIDTH ? 1 : 10;
    reduced->count = 0;
    for (size_t i = 0; i < series->count;) {
        const double first = lr_plot_scale_pixel(x, lr_series_x(series, i));
        column next = {round(first * grid) / grid, NAN, NAN, false};
        do {
            widen(&next, low[i], high[i]);
        } while (++i < series->count &&
                 round(lr_plot_scale_pixel(x, lr_series_x(series, i))) <= round(first));
        if (!isnan(next.least)) {
            next.least = round(lr_plot_scale_pixel(y, next.least) * grid) / grid;
            next.greatest = round(lr_plot_scale_pixel(y, next.greatest) * grid) / grid;
        }
        reduced->items[reduced->count++] = next;
    }
}

/* Moves `run` to the next columns that have no gap between them. */
static bool next_run(const columns *reduced, lr_range *run)
{
    run->begin = run->end;
    while (run->begin < reduced->count && isnan(reduced->items[run->begin].least)) {
        run->begin++;
    }
    run->end = run->begin;
    while (run->end < reduced->count && !isnan(reduced->items[run->end].least)) {
        run->end++;
    }
    return run->begin < run->end;
}

/* Steps are relative, which is shorter; they are whole tenths, so no error builds up. */
typedef struct {
    FILE *stream;
    double x, y;
} pen;

/* The first step has no length, so that a point on its own shows as a dot. */
static pen put_down(FILE *stream, double x, double y)
{
    fprintf(stream, "M%g %gl0 0", x, y);
    return (pen){stream, x, y};
}

static void draw_to(pen *at, double x, double y)
{
    if (x != at->x || y != at->y) {
        fprintf(at->stream, " %g %g", x - at->x, y - at->y);
        *at = (pen){at->stream, x, y};
    }
}

static void open_band(FILE *stream, const lr_series *series)
{
    const char *colour = styles[series->style].colour;
    fprintf(stream, "<path fill=\"%s\" ", colour);
    if (series->y) {
        fputs("fill-opacity=\"0.2\"", stream);
    } else {
        /* The outline keeps a band of no height in sight, and tells bands apart in grey. */
        fprintf(stream, "fill-opacity=\"0.35\" stroke=\"%s\" stroke-dasharray=\"%s\"", colour,
                series->count > MOST_DASHED_POINTS ? "none" : styles[series->style].dashes);
    }
    fputs(" d=\"", stream);
}

static void open_line(FILE *stream, const lr_series *series)
{
    const bool dense = series->count > MOST_DASHED_POINTS;
    fprintf(stream,
            "<path fill=\"none\" stroke=\"%s\" stroke-width=\"%g\" stroke-dasharray=\"%s\" d=\"",
            styles[series->style].colour,
            series->count == 1 ? 6
            : dense            ? 1.5
                               : 2.5,
            dense ? "none" : styles[series->style].dashes);
}

void lr_series_write_band(FILE *stream, const lr_series *series, const lr_plot_scale *x,
                          const lr_plot_scale *y)
{
    if (!series->low) {
        return;
    }
    columns reduced;
    reduce(series, series->low, series->high, x, y, &reduced);
    open_band(stream, series);
    for (lr_range run = {0, 0}; next_run(&reduced, &run);) {
        const column *items = reduced.items;
        pen at = put_down(stream, items[run.begin].x, items[run.begin].greatest);
        for (size_t i = run.begin; i < run.end; i++) {
            draw_to(&at, items[i].x, items[i].greatest);
        }
        for (size_t i = run.end; i-- > run.begin;) {
            draw_to(&at, items[i].x, items[i].least);
        }
        fputc('z', stream);
    }
    fputs("\"/>\n", stream);
}

void lr_series_write_line(FILE *stream, const lr_series *series, const lr_plot_scale *x,
                          const lr_plot_scale *y)
{
    if (!series->y) {
        return;
    }
    columns reduced;
    reduce(series, series->y, series->y, x, y, &reduced);
    open_line(stream, series);
    for (lr_range run = {0, 0}; next_run(&reduced, &run);) {
        const column *item = reduced.items + run.begin;
        pen at = put_down(stream, item->x, item->rising ? item->least : item->greatest);
        for (; item < reduced.items + run.end; item++) {
            draw_to(&at, item->x, item->rising ? item->least : item->greatest);
            draw_to(&at, item->x, item->rising ? item->greatest : item->least);
        }
    }
    fputs("\"/>\n", stream);
}

void lr_series_write_swatch(FILE *stream, const lr_series *series, double left, double middle)
{
    if (series->low) {
        open_band(stream, series);
        fprintf(stream, "M%g %gh%dv12H%gz\"/>\n", left, middle - 6, LR_SWATCH_WIDTH, left);
    }
    if (series->y) {
        open_line(stream, series);
        fprintf(stream, "M%g %gh%d\"/>\n", left, middle, LR_SWATCH_WIDTH);
    }
}
