#include "output/html/page.h"

#include "base/error.h"
#include "base/sizes.h"
#include "output/html/markup.h"
#include "output/html/page_facts.h"
#include "output/members.h"

#include <stdarg.h>
#include <string.h>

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

void lr_page_fact(FILE *stream, const char *name, const char *text)
{
    if (*text) {
        fputs("<tr>", stream);
        lr_page_element(stream, "th", name);
        fputs("<td>", stream);
        lr_page_lines(stream, "div", text);
        fputs("</td></tr>\n", stream);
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
    for (char *rest = headings.text; rest;) {
        const char *heading = strsep(&rest, "\n");
        bool is_more = *heading == '+';
        lr_page_element(stream, is_more ? "th class=\"more\"" : "th", heading + is_more);
    }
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

/* It repeats the verdict, so that the signed sheet says what was signed. */
static void write_signature(FILE *stream, const json_t *facts, const char *caveat)
{
    const json_t *verdict = json_object_get(facts, "_verdict");
    fputs("<section class=\"sign\">\n<h2>Signed</h2>\n", stream);
    lr_page_element(stream, "p", lr_node_text(verdict, "headline"));
    lr_page_element(stream, "p", lr_gate_outcome(facts));
    lr_page_lines(stream, "p", lr_node_text(verdict, "limits"));
    lr_page_element(stream, "p", caveat);
    fputs("<div><p>Evaluator's name</p><p>Signature</p><p>Date</p></div>\n</section>\n", stream);
}

static lr_status write_page(const lr_tree *tree, json_t *facts, const lr_report_options *options,
                            FILE *stream, lr_error *error)
{
    const lr_page_kind *kind = tree->job->page;
    if (options->whole_page) {
        write_head(stream, kind->title);
    }
    fprintf(stream, "<div class=\"leakrank\">\n<style>\n%s</style>\n", lr_page_style);
    lr_page_element(stream, "h1", options->whole_page ? kind->title : NULL);
    lr_page_opening(stream, facts, kind->caveat, options->whole_page);
    LR_TRY(kind->sections(&(lr_page){stream, tree->result, facts, options->show_key}, error));
    if (options->whole_page) {
        lr_page_run(stream, facts, options->show_key);
        write_signature(stream, facts, kind->caveat);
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
