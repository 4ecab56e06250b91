/* A figure's layout: the legend, and under it the panels in rows. */
#include "output/html/plot.h"

#include "base/error.h"
#include "base/sizes.h"
#include "output/html/markup.h"
#include "output/html/plot_series.h"

#include <math.h>
#include <string.h>

/* In pixels. A panel has a row for its title, its frame, and rows for the x ticks and label. */
enum {
    GAP = 6,
    ROW = 24,
    FRAME_HEIGHT = 180,
    TALL_FRAME_HEIGHT = 290,
    AROUND_FRAME = 3 * ROW + 3 * GAP
};

static double frame_height(const lr_figure *figure)
{
    return figure->tall ? TALL_FRAME_HEIGHT : FRAME_HEIGHT;
}

static lr_status check_series(const lr_series *series, bool log_x, lr_error *error)
{
    if (series->style >= LR_STYLES || !series->low != !series->high) {
        return LR_FAIL(error, LR_BAD_ARGUMENT, "a series has an unknown style, or half a band");
    }
    double previous = log_x ? 1 / LR_PLOT_LIMIT : -LR_PLOT_LIMIT;
    for (size_t i = 0; i < series->count; i++) {
        double x = lr_series_x(series, i);
        if (!(x >= previous && x <= LR_PLOT_LIMIT)) {
            return LR_FAIL(error, LR_BAD_INPUT, "point %zu: x must be %s, and never fall", i,
                           log_x ? "finite and positive" : "finite");
        }
        previous = x;
    }
    return LR_OK;
}

static lr_status check_panel(const lr_chart *panel, lr_error *error)
{
    if (panel->log_x && panel->x.from < panel->x.to && panel->x.from < 1 / LR_PLOT_LIMIT) {
        return LR_FAIL(error, LR_BAD_ARGUMENT, "a logarithmic axis must be positive");
    }
    for (size_t i = 0; i < panel->series_count; i++) {
        LR_TRY(check_series(&panel->series[i], panel->log_x, error));
    }
    return LR_OK;
}

/* `middle` is that of the line of text; `room` is the width that it may take. */
static void write_text(FILE *stream, const char *attributes, double x, double middle, double room,
                       const char *text)
{
    if (text) {
        fprintf(stream, "<text x=\"%.0f\" y=\"%.0f\"%s>", x, middle + LR_FONT_SIZE / 3.0,
                attributes);
        lr_markup_text(stream, text, (size_t)(room / LR_CHARACTER_WIDTH));
        fputs("</text>\n", stream);
    }
}

static const lr_series *first_with_label(const lr_figure *figure, const char *label)
{
    for (const lr_chart *panel = figure->panels;; panel++) {
        for (size_t i = 0; i < panel->series_count; i++) {
            if (panel->series[i].label && strcmp(panel->series[i].label, label) == 0) {
                return &panel->series[i];
            }
        }
    }
}

/* Returns the legend's height. With no stream, it only measures. */
static double write_legend(FILE *stream, const lr_figure *figure)
{
    const double room = LR_FIGURE_WIDTH - LR_SWATCH_WIDTH - 4 * GAP;
    double left = LR_FIGURE_WIDTH, bottom = GAP;
    for (size_t panel = 0; panel < figure->panel_count; panel++) {
        for (size_t i = 0; i < figure->panels[panel].series_count; i++) {
            const lr_series *series = &figure->panels[panel].series[i];
            if (!series->label || first_with_label(figure, series->label) != series) {
                continue;
            }
            double width = LR_SWATCH_WIDTH + GAP +
                           LR_CHARACTER_WIDTH * (double)lr_markup_columns(series->label);
            if (left + width > LR_FIGURE_WIDTH) {
                left = 2 * GAP;
                bottom += ROW;
            }
            if (stream) {
                double middle = bottom - ROW / 2.0;
                lr_series_write_swatch(stream, series, left, middle);
                write_text(stream, " text-anchor=\"start\"", left + LR_SWATCH_WIDTH + GAP, middle,
                           room, series->label);
            }
            left += width + 3 * GAP;
        }
    }
    return bottom;
}

static lr_plot_scale begin_scale(lr_axis axis)
{
    lr_plot_scale scale = {.from = INFINITY, .to = -INFINITY, .whole = axis.whole};
    if (axis.from < axis.to) {
        lr_plot_scale_cover(&scale, axis.from);
        lr_plot_scale_cover(&scale, axis.to);
    }
    return scale;
}

static lr_plot_scale vertical_scale(const lr_chart *panel, double top, double height)
{
    lr_plot_scale y = begin_scale(panel->y);
    for (size_t i = 0; i < panel->series_count; i++) {
        const lr_series *series = &panel->series[i];
        const double *const arrays[] = {series->y, series->low, series->high};
        for (size_t array = 0; array < LR_COUNT_OF(arrays); array++) {
            for (size_t point = 0; arrays[array] && point < series->count; point++) {
                lr_plot_scale_cover(&y, arrays[array][point]);
            }
        }
    }
    y.start = top + height;
    y.end = top;
    lr_plot_scale_finish_vertical(&y);
    return y;
}

static lr_plot_scale horizontal_scale(const lr_chart *panel, double left, double right)
{
    lr_plot_scale x = begin_scale(panel->x);
    for (size_t i = 0; i < panel->series_count; i++) {
        const lr_series *series = &panel->series[i];
        if (series->count > 0) {
            lr_plot_scale_cover(&x, lr_series_x(series, 0));
            lr_plot_scale_cover(&x, lr_series_x(series, series->count - 1));
        }
    }
    x.logarithmic = panel->log_x;
    x.start = left;
    x.end = right;
    lr_plot_scale_finish_horizontal(&x);
    return x;
}

/* No label passes `left` or `right`. */
static void write_ticks(FILE *stream, const lr_plot_scale *x, const lr_plot_scale *y, double left,
                        double right)
{
    fputs("<path stroke=\"#dddddd\" d=\"", stream);
    for (size_t i = 0; i < x->tick_count; i++) {
        fprintf(stream, "M%.1f %gV%g", lr_plot_scale_pixel(x, x->ticks[i].value), y->start, y->end);
    }
    for (size_t i = 0; i < y->tick_count; i++) {
        fprintf(stream, "M%g %.1fH%g", x->start, lr_plot_scale_pixel(y, y->ticks[i].value), x->end);
    }
    fprintf(stream, "\"/>\n<path fill=\"none\" stroke=\"#555555\" d=\"M%g %gV%gH%g\"/>\n", x->start,
            y->end, y->start, x->end);
    for (const lr_tick *tick = x->ticks; tick < x->ticks + x->tick_count; tick++) {
        double half = (double)strlen(tick->label) * LR_CHARACTER_WIDTH / 2;
        double centre = fmin(fmax(lr_plot_scale_pixel(x, tick->value), left + half), right - half);
        write_text(stream, "", centre, y->start + GAP + ROW / 2.0, LR_FIGURE_WIDTH, tick->label);
    }
    for (const lr_tick *tick = y->ticks; tick < y->ticks + y->tick_count; tick++) {
        write_text(stream, " text-anchor=\"end\"", x->start - GAP,
                   lr_plot_scale_pixel(y, tick->value), LR_FIGURE_WIDTH, tick->label);
    }
}

/* `label_width` is the room for the labels of the y ticks. */
static void write_panel(FILE *stream, const lr_chart *panel, double left, double top, double width,
                        double height, double label_width)
{
    const double right = left + width;
    const lr_plot_scale y = vertical_scale(panel, top + ROW + 2 * GAP, height);
    const lr_plot_scale x =
        horizontal_scale(panel, left + ROW + label_width + 2 * GAP, right - 3 * GAP);
    const double centre = (x.start + x.end) / 2, room = 2 * (right - centre);
    write_ticks(stream, &x, &y, left, right);
    write_text(stream, " font-weight=\"bold\"", centre, top + GAP + ROW / 2.0, room, panel->title);
    write_text(stream, "", centre, y.start + 1.5 * ROW + GAP / 2.0, room, panel->x.label);
    write_text(stream, " transform=\"rotate(-90)\"", -(y.start + y.end) / 2, left + ROW / 2.0 + 2,
               height + 3 * ROW, panel->y.label);
    for (size_t i = 0; i < panel->series_count; i++) {
        lr_series_write_band(stream, &panel->series[i], &x, &y);
    }
    for (size_t i = 0; i < panel->series_count; i++) {
        lr_series_write_line(stream, &panel->series[i], &x, &y);
    }
}

void lr_figure_open(FILE *stream, double height, const char *description, const char *attributes)
{
    fprintf(stream,
            "<svg xmlns=\"http://www.w3.org/2000/svg\" role=\"img\" width=\"%d\" height=\"%g\" "
            "viewBox=\"0 0 %d %g\" font-family=\"Helvetica,Arial,sans-serif\" font-size=\"%d\"%s>\n"
            "<title>",
            LR_FIGURE_WIDTH, height, LR_FIGURE_WIDTH, height, LR_FONT_SIZE, attributes);
    lr_markup_text(stream, description, SIZE_MAX);
    /* Without its own paper, a figure cannot be read on a dark page. */
    fputs("</title>\n<rect width=\"100%\" height=\"100%\" fill=\"#ffffff\"/>\n", stream);
}

static void write_figure(FILE *stream, const lr_figure *figure)
{
    const size_t across = figure->two_columns ? 2 : 1;
    const size_t drawn = figure->parts == LR_LEGEND_ALONE ? 0 : figure->panel_count;
    const bool has_legend = figure->parts != LR_PANELS_ALONE;
    const double top = has_legend ? write_legend(NULL, figure) : 0;
    const double width = LR_FIGURE_WIDTH / (double)across;
    const double frame = frame_height(figure), row_height = frame + AROUND_FRAME;
    const double height = top + row_height * (double)lr_divide_up(drawn, across);
    lr_figure_open(stream, height, figure->description ? figure->description : "",
                   " text-anchor=\"middle\" stroke-linecap=\"round\" stroke-linejoin=\"round\"");
    if (has_legend) {
        write_legend(stream, figure);
    }

    double label_width = 0; /* the same for all panels, so that their frames line up */
    for (size_t i = 0; i < drawn; i++) {
        lr_plot_scale y = vertical_scale(&figure->panels[i], 0, frame);
        label_width = fmax(label_width, lr_plot_scale_widest_label(&y));
    }
    for (size_t i = 0; i < drawn; i++) {
        size_t row = i / across;
        write_panel(stream, &figure->panels[i], width * (double)(i % across),
                    top + row_height * (double)row, width, frame, label_width);
    }
    fputs("</svg>\n", stream);
}

lr_status lr_figure_write(const lr_figure *figure, FILE *stream, lr_error *error)
{
    for (size_t i = 0; i < figure->panel_count; i++) {
        LR_TRY(check_panel(&figure->panels[i], error));
    }
    locale_t previous;
    LR_TRY(lr_markup_begin(&previous, error));
    write_figure(stream, figure);
    lr_markup_end(previous);
    return LR_OK;
}
