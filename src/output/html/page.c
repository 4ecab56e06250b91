#include "output/html/page.h"

#include "base/error.h"
#include "base/sizes.h"
#include "output/html/markup.h"
#include "output/html/page_facts.h"

#include <stdarg.h>
#include <string.h>

static const char style[] =
    ".leakrank{box-sizing:border-box;max-width:860px;margin:0 auto;padding:24px 16px;"
    "background:#fff;color:#1b1f23;font:15px/1.5 Helvetica,Arial,sans-serif;"
    "overflow-wrap:anywhere}\n"
    ".leakrank h1{margin:0;font-size:1.6em;line-height:1.25}\n"
    ".leakrank h2{margin:1.8em 0 .4em;padding-bottom:.2em;border-bottom:1px solid #c9ced3;"
    "font-size:1.15em;break-after:avoid}\n"
    ".leakrank p{margin:.4em 0;white-space:pre-line}\n"
    ".leakrank sup{line-height:0}\n"
    ".leakrank .aside{color:#4a525a}\n"
    ".leakrank .verdict{margin:1em 0;padding:.7em 1em;border-left:5px solid #0072b2;"
    "background:#eef5fa;print-color-adjust:exact}\n"
    ".leakrank .verdict.warned{border-color:#d55e00;background:#fdf2e9}\n"
    ".leakrank .headline{font-size:1.3em;font-weight:bold;line-height:1.3}\n"
    ".leakrank .warning b{color:#9c3f00}\n"
    ".leakrank section,.leakrank tr,.leakrank svg{break-inside:avoid}\n"
    ".leakrank svg{display:block;width:100%;max-width:580px;height:auto;margin:.5em auto}\n"
    ".leakrank .grid{display:flex;flex-wrap:wrap}\n"
    ".leakrank .grid svg{width:50%;max-width:none;margin:0}\n"
    ".leakrank .scroll{overflow-x:auto;margin:.7em 0}\n"
    ".leakrank table{width:100%;border-collapse:collapse;font-size:.93em;"
    "font-variant-numeric:tabular-nums}\n"
    ".leakrank th,.leakrank td{padding:.2em .5em;border-bottom:1px solid #e1e4e8;text-align:right;"
    "vertical-align:baseline}\n"
    ".leakrank .scroll th{border-color:#6a737d;vertical-align:bottom;overflow-wrap:normal}\n"
    ".leakrank .scroll td{white-space:nowrap}\n"
    ".leakrank tr>:first-child,.leakrank .facts td{text-align:left}\n"
    ".leakrank .facts{table-layout:fixed;margin:.7em 0}\n"
    ".leakrank .facts th{width:32%}\n"
    ".leakrank .hit{font-weight:bold;background:#e3eff7;print-color-adjust:exact}\n"
    ".leakrank pre,.leakrank code{font:.88em/1.5 'DejaVu Sans Mono',Menlo,Consolas,monospace}\n"
    ".leakrank pre{margin:.7em 0;padding:.6em .8em;background:#f4f5f6;white-space:pre-wrap}\n"
    "@media screen and (max-width:700px){.leakrank .grid svg{width:100%}"
    ".leakrank th,.leakrank td{padding:.2em .3em}.leakrank table{font-size:.85em}}\n"
    "@media print{.leakrank{max-width:none;padding:0;font-size:9.5pt}"
    ".leakrank svg{max-width:115mm}.leakrank .scroll{overflow:visible}}\n";

void lr_page_element(FILE *stream, const char *tag, const char *text)
{
    if (text && *text) {
        fprintf(stream, "<%s>", tag);
        lr_markup_text(stream, text, SIZE_MAX);
        fprintf(stream, "</%.*s>\n", (int)strcspn(tag, " "), tag);
    }
}

void lr_page_lines(FILE *stream, const char *tag, const char *text)
{
    lr_sentence lines = {""};
    lr_sentence_append(&lines, "%s", text);
    for (char *rest = lines.text; rest;) {
        lr_page_element(stream, tag, strsep(&rest, "\n"));
    }
}

void lr_page_section(FILE *stream, const char *heading, const char *format, ...)
{
    fprintf(stream, "<section>\n<h2>%s</h2>\n<p class=\"aside\">", heading);
    va_list arguments;
    va_start(arguments, format);
    vfprintf(stream, format, arguments);
    va_end(arguments);
    fputs("</p>\n", stream);
}

void lr_page_end_section(FILE *stream)
{
    fputs("</section>\n", stream);
}

void lr_page_table(FILE *stream, lr_sentence headings)
{
    fputs("<div class=\"scroll\"><table>\n<thead><tr>", stream);
    lr_page_lines(stream, "th", headings.text);
    fputs("</tr></thead>\n", stream);
}

void lr_page_end_table(FILE *stream)
{
    fputs("</table></div>\n", stream);
}

lr_status lr_page_plot(FILE *stream, const char *description, const lr_chart *panel,
                       lr_error *error)
{
    const lr_figure figure = {description, panel, 1, .tall = panel->series->low};
    return lr_figure_write(&figure, stream, error);
}

lr_status lr_page_mean_trace(FILE *stream, const double *mean, lr_range samples, lr_error *error)
{
    if (!mean) {
        return LR_OK;
    }
    lr_page_section(stream, "Mean trace", "The mean of the traces used, in their own units.");
    const lr_series line = {
        .count = lr_range_length(samples), .first_x = (double)samples.begin, .y = mean};
    const lr_chart panel = {
        .x = {"Sample", .whole = true}, .y.label = "Mean", .series = &line, .series_count = 1};
    LR_TRY(lr_page_plot(stream, "The mean trace", &panel, error));
    lr_page_end_section(stream);
    return LR_OK;
}

/* Each figure is a pair of panels, so that rows can wrap on a phone and break between sheets. */
lr_status lr_page_grid(FILE *stream, const lr_panel_grid *grid, lr_error *error)
{
    enum { MOST_PANELS = 64 }; /* which keeps a page under 2 MB */
    size_t count = lr_min(grid->count, MOST_PANELS);
    if (count < grid->count) {
        fprintf(stream,
                "<p>The first %zu of %zu are drawn. <code>--subkeys</code> picks others.</p>\n",
                count, grid->count);
    }
    for (size_t first = 0; first < count; first += LR_GRID_SLOTS) {
        lr_chart panels[LR_GRID_SLOTS];
        lr_phrase titles[LR_GRID_SLOTS];
        lr_series series[LR_GRID_SLOTS][LR_GRID_SERIES] = {0};
        lr_figure figure = {grid->description, panels, lr_min(LR_GRID_SLOTS, count - first),
                            .two_columns = true};
        for (size_t slot = 0; slot < figure.panel_count; slot++) {
            size_t subkey = grid->fill(grid->user, first + slot, slot, series[slot]);
            snprintf(titles[slot].text, sizeof titles[slot].text, "%s %zu", grid->noun, subkey);
            panels[slot] = (lr_chart){titles[slot].text, grid->x, grid->y, .series = series[slot],
                                      .series_count = LR_GRID_SERIES};
        }
        if (first == 0) {
            figure.parts = LR_LEGEND_ALONE;
            LR_TRY(lr_figure_write(&figure, stream, error));
            fputs("<div class=\"grid\">\n", stream);
        }
        figure.parts = LR_PANELS_ALONE;
        LR_TRY(lr_figure_write(&figure, stream, error));
    }
    fputs("</div>\n", stream);
    return LR_OK;
}

static void write_head(FILE *stream, const char *title)
{
    fprintf(stream,
            "<!DOCTYPE html>\n<html lang=\"en\">\n<head>\n<meta charset=\"utf-8\">\n"
            "<meta http-equiv=\"Content-Security-Policy\" "
            "content=\"default-src 'none'; style-src 'unsafe-inline'\">\n"
            "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
            "<title>%s</title>\n<style>body{margin:0;background:#fff}@page{margin:16mm;"
            "@bottom-right{content:counter(page) ' / ' counter(pages);font:8pt sans-serif}}"
            "</style>\n</head>\n<body>\n",
            title);
}

static lr_status write_page(const lr_tree *tree, json_t *facts, const lr_report_options *options,
                            FILE *stream, lr_error *error)
{
    const lr_page_kind *kind = tree->job->page;
    if (options->whole_page) {
        write_head(stream, kind->title);
    }
    fprintf(stream, "<div class=\"leakrank\">\n<style>\n%s</style>\n", style);
    lr_page_element(stream, "h1", options->whole_page ? kind->title : NULL);
    lr_page_opening(stream, facts, kind->caveat);
    LR_TRY(kind->sections(tree->result, options, stream, error));
    if (options->whole_page) {
        lr_page_run(stream, facts, options->show_key);
    }
    fputs(options->whole_page ? "</div>\n</body>\n</html>\n" : "</div>\n", stream);
    return LR_OK;
}

lr_status lr_report_write(const lr_tree *tree, const lr_report_options *options, FILE *stream,
                          lr_error *error)
{
    if (!tree->job->page) {
        return LR_FAIL(error, LR_BAD_ARGUMENT, "%s has no report", tree->job->name);
    }
    locale_t previous;
    LR_TRY(lr_markup_begin(&previous, error));
    json_t *facts = lr_page_facts(tree, options->show_key);
    lr_status status =
        facts ? write_page(tree, facts, options, stream, error) : LR_OUT_OF_MEMORY(error);
    json_decref(facts);
    lr_markup_end(previous);
    return status;
}
