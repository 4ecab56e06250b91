#include "output/html/leak_map.h"

#include "base/matrix.h"
#include "output/html/markup.h"
#include "output/html/page.h"
#include "output/html/plot_scale.h"

#include <math.h>

/* In pixels. */
enum { LEFT = 124, RIGHT = LR_FIGURE_WIDTH - 12, ROW = 22, HEADING = 28, BELOW = 56, DOT = 6 };

static void write_shading(FILE *stream, const lr_strip *strip, const lr_plot_scale *x,
                          lr_range samples, int middle)
{
    bool shaded[RIGHT + 2] = {false};
    for (size_t sample = samples.begin; sample < samples.end; sample++) {
        double value;
        lr_to_doubles((const char *)strip->values +
                          (sample - samples.begin) * lr_type_size(strip->type),
                      strip->type, 1, &value);
        if (value > strip->ceiling) {
            long last = lround(lr_plot_scale_pixel(x, (double)sample + 0.5));
            for (long at = lround(lr_plot_scale_pixel(x, (double)sample - 0.5)); at <= last; at++) {
                shaded[at] = true;
            }
        }
    }
    fprintf(stream, "<path stroke=\"#e08214\" stroke-width=\"%d\" d=\"M0 0", ROW - 4);
    for (int at = LEFT, run = 0; at <= RIGHT + 1; at++) {
        if (!shaded[at] && run) {
            fprintf(stream, "M%d %dh%d", at - run - 1, middle, run + 1);
        }
        run = shaded[at] ? run + 1 : 0;
    }
    fputs("\"/>\n", stream);
}

static void write_peak(FILE *stream, const lr_strip *strip, const lr_plot_scale *x, int middle)
{
    const double ends[] = {lr_plot_scale_pixel(x, (double)strip->peak),
                           lr_plot_scale_pixel(x, (double)strip->second)};
    fprintf(stream,
            "<g stroke=\"#000000\" stroke-width=\"1.5\" fill=\"%s\"><path d=\"M%.1f %dH%.1f\"/>",
            strip->kind == LR_PEAK ? "#000000" : "#ffffff", ends[0], middle, ends[1]);
    for (int i = 0; i < 1 + (strip->second != strip->peak); i++) {
        fprintf(stream, "<circle cx=\"%.1f\" cy=\"%d\" r=\"%d\"/>", ends[i], middle, DOT - 1);
    }
    fputs("</g>\n", stream);
}

static void write_text(FILE *stream, const char *attributes, double x, int middle, const char *text)
{
    fprintf(stream, "<text x=\"%.0f\" y=\"%d\" %s>", x, middle + LR_FONT_SIZE / 3, attributes);
    lr_markup_text(stream, text, (RIGHT - LEFT) / LR_CHARACTER_WIDTH);
    fputs("</text>\n", stream);
}

static void write_strip(FILE *stream, const lr_strip *strip, const lr_plot_scale *x,
                        lr_range samples, int middle)
{
    write_text(stream, "text-anchor=\"end\"", LEFT - 10, middle, strip->label.text);
    fprintf(stream, "<path stroke=\"#eceef0\" stroke-width=\"%d\" d=\"M%d %dH%d\"/>\n", ROW - 4,
            LEFT, middle, RIGHT);
    if (strip->kind == LR_NO_PEAK) {
        write_text(stream, "fill=\"#555555\" font-size=\"15\"", LEFT + 6, middle - 1, "not found");
        return;
    }
    fputs("<path stroke=\"#ffffff\" d=\"M0 0", stream);
    for (size_t i = 0; i < x->tick_count; i++) {
        fprintf(stream, "M%.1f %dv%d", lr_plot_scale_pixel(x, x->ticks[i].value), middle - ROW / 2,
                ROW);
    }
    fputs("\"/>\n", stream);
    if (strip->values) {
        write_shading(stream, strip, x, samples, middle);
    }
    write_peak(stream, strip, x, middle);
}

static void write_axis(FILE *stream, const lr_plot_scale *x, int top)
{
    fprintf(stream, "<path stroke=\"#555555\" d=\"M%d %dH%d\"/>\n", LEFT, top, RIGHT);
    for (const lr_tick *tick = x->ticks; tick < x->ticks + x->tick_count; tick++) {
        double at = lr_plot_scale_pixel(x, tick->value);
        double half = (double)lr_markup_columns(tick->label) * LR_CHARACTER_WIDTH / 2;
        fprintf(stream, "<path stroke=\"#555555\" d=\"M%.1f %dv5\"/>\n", at, top);
        write_text(stream, "text-anchor=\"middle\"", fmin(at, LR_FIGURE_WIDTH - half), top + 18,
                   tick->label);
    }
    write_text(stream, "text-anchor=\"middle\"", (LEFT + RIGHT) / 2.0, top + 40, "Sample");
}

void lr_leak_map_write(FILE *stream, const lr_strip *strips, size_t count, lr_range samples,
                       const char *note)
{
    int height = BELOW;
    bool shaded = false, joined = false, unconfirmed = false;
    for (const lr_strip *strip = strips; strip < strips + count; strip++) {
        height += ROW + (*strip->heading.text ? HEADING : 0);
        shaded |= strip->kind != LR_NO_PEAK && strip->values;
        joined |= strip->kind != LR_NO_PEAK && strip->second != strip->peak;
        unconfirmed |= strip->kind == LR_UNCONFIRMED_PEAK;
    }
    lr_page_section(
        stream, "Which value leaks where", "A dot marks where a value leaks most.%s%s%s%s",
        joined ? " Two dots on a line are shares of a masked value, which leak together." : "",
        unconfirmed ? " A hollow dot is a sign of a leak that was not confirmed." : "",
        shaded ? " The shading shows where else it stands clear of the noise." : "", note);
    lr_plot_scale x = {(double)samples.begin, (double)(samples.end - 1), LEFT, RIGHT,
                       .whole = true};
    lr_plot_scale_finish_horizontal(&x);
    lr_figure_open(stream, height, "Where each value leaks", "");
    int top = 0;
    for (const lr_strip *strip = strips; strip < strips + count; strip++, top += ROW) {
        if (*strip->heading.text) {
            write_text(stream, "font-weight=\"bold\"", LEFT, top + HEADING / 2 + 1,
                       strip->heading.text);
            top += HEADING;
        }
        write_strip(stream, strip, &x, samples, top + ROW / 2);
    }
    write_axis(stream, &x, top + 2);
    fputs("</svg>\n", stream);
    lr_page_end_section(stream);
}
