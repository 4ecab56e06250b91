/* Some traces over one another, before and after the stages. */
#include "base/error.h"
#include "output/html/page.h"

static lr_status plot_sketch(FILE *stream, const lr_overlay *overlay, const lr_sketch *sketch,
                             const char *title, bool legend, lr_error *error)
{
    static const lr_style styles[LR_OVERLAID_TRACES] = {LR_BLUE, LR_ORANGE, LR_GREEN, LR_BLACK};
    lr_phrase labels[LR_OVERLAID_TRACES];
    lr_series series[LR_OVERLAID_TRACES];
    for (size_t i = 0; i < overlay->count; i++) {
        snprintf(labels[i].text, sizeof labels[i].text, "#%zu", overlay->traces[i]);
        series[i] = (lr_series){labels[i].text, styles[i], sketch->points, sketch->sample,
                                .y = sketch->mean[i]};
    }
    const lr_chart panel = {title,
                            {"Sample", .whole = true},
                            {.label = "Value"},
                            .series = series,
                            .series_count = overlay->count};
    const lr_figure figure = {title, &panel, 1,
                              .parts = legend ? LR_LEGEND_ALONE : LR_PANELS_ALONE};
    return lr_figure_write(&figure, stream, error);
}

lr_status lr_page_overlay(FILE *stream, const lr_overlay *overlay, lr_error *error)
{
    if (!overlay) {
        return LR_OK;
    }
    lr_phrase means = {""};
    if (overlay->whole->width > 1) {
        snprintf(means.text, sizeof means.text,
                 " Where the whole trace is shown, each point is the mean of %zu recorded samples.",
                 overlay->whole->width);
    }
    lr_page_section(stream, overlay->changed ? "Traces before and after the stages" : "Traces",
                    "A few traces from across the set, over one another. Jitter shifts "
                    "them sideways, and drift up or down.%s",
                    means.text);
    const struct {
        const lr_sketch *sketch;
        const char *title;
        bool shown;
    } panels[] = {
        {&overlay->whole[0], "As recorded", true},
        {&overlay->whole[1], "After the stages", overlay->changed},
        {&overlay->close_up[0], "Close-up, as recorded", true},
        {&overlay->close_up[1], "Close-up, after the stages", overlay->changed},
    };
    LR_TRY(plot_sketch(stream, overlay, overlay->whole, "The traces' colours", true, error));
    fputs("<div class=\"grid\">\n", stream);
    for (size_t i = 0; i < sizeof panels / sizeof *panels; i++) {
        if (panels[i].shown && panels[i].sketch->points) {
            LR_TRY(plot_sketch(stream, overlay, panels[i].sketch, panels[i].title, false, error));
        }
    }
    fputs("</div>\n", stream);
    lr_page_end_section(stream);
    return LR_OK;
}
