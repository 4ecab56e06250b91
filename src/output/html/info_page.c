/* The report of a set's inspection. */
#include "base/error.h"
#include "output/html/page.h"
#include "output/html/page_facts.h"

#include <math.h>

static void write_findings(const lr_page *page)
{
    const json_t *rows = json_object_get(page->facts, "_inspection");
    lr_page_section(page->stream, "Findings",
                    "What the set holds, and the faults that a measurement may leave in it.");
    fputs("<table class=\"facts\">\n", page->stream);
    for (size_t i = 0; i < json_array_size(rows); i++) {
        const json_t *row = json_array_get(rows, i);
        lr_page_fact(page->stream, lr_node_text(row, "label"), lr_node_text(row, "text"));
    }
    fputs("</table>\n<p>To attack it:</p>\n", page->stream);
    lr_page_command(page->stream, lr_node_text(page->facts, "command"));
    lr_page_end_section(page->stream);
}

static lr_status write_spectrum(FILE *stream, const lr_spectrum *spectrum, lr_error *error)
{
    double frequencies[LR_SPECTRUM_POINTS], levels[LR_SPECTRUM_POINTS];
    size_t peak = 0;
    for (size_t i = 0; i < spectrum->points; i++) {
        frequencies[i] = (double)(i + 1) / (double)(2 * spectrum->points);
        levels[i] = 10 * log10(spectrum->power[i]);
        peak = levels[i] > levels[peak] ? i : peak;
    }
    if (!spectrum->points || !isfinite(levels[peak])) {
        lr_page_section(stream, "Spectrum",
                        "Not drawn: the traces are too short, flat or not finite.");
        lr_page_end_section(stream);
        return LR_OK;
    }
    lr_page_section(
        stream, "Spectrum",
        "The mean power of %zu piece%s of %zu samples. A sharp line is a clock or a tone, "
        "and a flat floor is white noise. The highest point is %.1f dB, at a period of "
        "%.4g samples.",
        spectrum->pieces, lr_plural(spectrum->pieces), spectrum->length, levels[peak],
        1 / frequencies[peak]);
    const lr_series line = {.count = spectrum->points, .x = frequencies, .y = levels};
    const lr_chart panel = {.x = {"Frequency (cycles a sample)", 0, .to = 0.5},
                            .y.label = "Power (dB)",
                            .series = &line,
                            .series_count = 1};
    LR_TRY(lr_page_plot(stream, "The traces' spectrum", &panel, error));
    lr_page_end_section(stream);
    return LR_OK;
}

static lr_status write_sections(const lr_page *page, lr_error *error)
{
    const lr_set_info *info = page->result;
    write_findings(page);
    LR_TRY(lr_page_overlay(page->stream, info->overlay, error));
    return info->spectrum ? write_spectrum(page->stream, info->spectrum, error) : LR_OK;
}

const lr_page_kind lr_info_page = {"Side-channel evaluation: the traces",
                                   "This is a check of the measurement, not a proof of security.",
                                   write_sections};
