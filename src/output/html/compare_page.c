#include "base/error.h"
#include "base/memory.h"
#include "base/sizes.h"
#include "output/html/page.h"

#include <stdlib.h>

/* Over all the curves' tables; beyond it, points are left out evenly. */
enum { MOST_ROWS = 1000 };

typedef struct {
    double y, low, high;
} reading;

typedef struct {
    const char *heading, *explanation, *label;
    reading (*read)(const lr_compare_point *point);
    bool is_rate, needs_full_key;
} measure;

static reading percent(lr_success success)
{
    return (reading){100 * success.rate, 100 * success.low, 100 * success.high};
}

static reading subkey_success(const lr_compare_point *point)
{
    return percent(point->success);
}

static reading key_rank(const lr_compare_point *point)
{
    const lr_rank_bounds *rank = &point->key_rank;
    return (reading){rank->log2_best_case, rank->log2_best_case, rank->log2_upper};
}

static const measure measures[] = {
    {"Success against traces",
     "How often a subkey's true guess comes first. Each band is a 95% confidence interval.",
     "Success rate (%)", subkey_success, .is_rate = true},
    {"Rank of the key",
     "The logarithm of the full key's rank, averaged over the experiments. Each band reaches from "
     "the attacker's best case to the upper bound.",
     "Bits left", key_rank, .needs_full_key = true},
};

/* As many curves from `first` on as there are styles. `room` holds four rows for each. */
static lr_status plot_curves(FILE *stream, const lr_comparison *result, const measure *shown,
                             size_t first, double *room, lr_error *error)
{
    const size_t count = result->point_count;
    lr_phrase labels[LR_STYLES];
    lr_series series[LR_STYLES];
    lr_chart panel = {.x = {"Traces", .whole = true},
                      .y = {shown->label, 0, .to = shown->is_rate ? 100 : 1},
                      .log_x = true,
                      .series = series,
                      .series_count = lr_min(LR_STYLES, result->curve_count - first)};
    for (size_t i = 0; i < panel.series_count; i++) {
        const lr_compare_curve *curve = &result->curves[first + i];
        double *x = room + 4 * i * count, *y = x + count, *low = y + count, *high = low + count;
        for (size_t at = 0; at < count; at++) {
            const reading value = shown->read(&curve->points[at]);
            x[at] = (double)curve->points[at].traces;
            y[at] = value.y;
            low[at] = value.low;
            high[at] = value.high;
        }
        labels[i] = lr_compare_label(curve);
        series[i] =
            (lr_series){labels[i].text, (lr_style)i, count, x, .y = y, .low = low, .high = high};
    }
    return lr_page_plot(stream, shown->heading, &panel, error);
}

static lr_status write_measure(FILE *stream, const lr_comparison *result, const measure *shown,
                               lr_error *error)
{
    double *room = lr_allocate(4 * result->point_count * LR_STYLES, sizeof *room);
    lr_status status = room ? LR_OK : LR_OUT_OF_MEMORY(error);
    lr_page_section(stream, shown->heading, "%s", shown->explanation);
    for (size_t first = 0; first < result->curve_count && status == LR_OK; first += LR_STYLES) {
        status = plot_curves(stream, result, shown, first, room, error);
    }
    lr_page_end_section(stream);
    free(room);
    return status;
}

static void write_success(FILE *stream, lr_success success)
{
    const reading rate = percent(success);
    fprintf(stream, "<td>%.1f%% (%s to %s)</td>", rate.y, lr_format_down(rate.low).text,
            lr_format_up(rate.high).text);
}

static void write_row(FILE *stream, const lr_compare_curve *curve, size_t at, bool has_full_key)
{
    const lr_compare_point *point = &curve->points[at];
    fprintf(stream, "<tr><td>%s</td><td>%zu</td>", lr_compare_label(curve).text, point->traces);
    write_success(stream, point->success);
    fprintf(stream, "<td class=\"more\">%.2f</td>", point->guessing_entropy);
    if (has_full_key) {
        write_success(stream, point->key_success);
        fprintf(stream, "<td>%s to %s</td>", lr_format_down(point->key_rank.log2_best_case).text,
                lr_format_up(point->key_rank.log2_upper).text);
    }
    fputs("</tr>\n", stream);
}

static void write_table(FILE *stream, const lr_comparison *result)
{
    const size_t step = lr_divide_up(result->curve_count * result->point_count, MOST_ROWS);
    lr_page_section(stream, "All results",
                    "Rates have their 95%% intervals. The guessing entropy is the mean place of a "
                    "subkey's true guess.%s",
                    step > 1 ? " There are too many points to list them all." : "");
    lr_sentence headings = {"Attack\nTraces\nSubkey found\n+Guessing entropy"};
    if (result->has_full_key) {
        lr_sentence_append(&headings, "\nKey found\nBits left");
    }
    lr_page_table(stream, headings);
    for (size_t i = 0; i < result->curve_count; i++) {
        for (size_t at = (result->point_count - 1) % step; at < result->point_count; at += step) {
            write_row(stream, &result->curves[i], at, result->has_full_key);
        }
    }
    lr_page_end_table(stream);
    lr_page_end_section(stream);
}

static lr_status write_sections(const lr_page *page, lr_error *error)
{
    FILE *stream = page->stream;
    const lr_comparison *result = page->result;
    for (size_t i = 0; i < LR_COUNT_OF(measures); i++) {
        if (result->has_full_key || !measures[i].needs_full_key) {
            LR_TRY(write_measure(stream, result, &measures[i], error));
        }
    }
    write_table(stream, result);
    return LR_OK;
}

const lr_page_kind lr_compare_page = {
    "Side-channel evaluation: attacks compared",
    "These are the rates of these attacks, not a proof of security.", write_sections};
