#include "base/error.h"
#include "base/memory.h"
#include "base/sizes.h"
#include "jobs/attack/combine.h"
#include "output/html/attack_map.h"
#include "output/html/search_section.h"
#include "output/summary.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* A curve over this factor in traces, or more, gets a logarithmic axis. */
enum { WIDE_RANGE = 30 };

/* NULL if it must have a timeline and none has. */
static const lr_distinguisher_result *strongest_of(const lr_attack_result *attack,
                                                   bool with_timeline)
{
    const lr_distinguisher_result *strongest = NULL;
    for (size_t i = 0; i < attack->result_count; i++) {
        /* From the verdict's on, so that it wins a tie. */
        const lr_distinguisher_result *one =
            &attack->results[(attack->verdict + i) % attack->result_count];
        if ((!with_timeline || one->scores.timeline.others) &&
            (!strongest ||
             lr_attack_strength(attack, one) > lr_attack_strength(attack, strongest))) {
            strongest = one;
        }
    }
    return strongest;
}

static lr_status write_curves(FILE *stream, const lr_attack_result *attack, lr_error *error)
{
    const size_t count = attack->curve_count, shown = lr_min(attack->result_count, LR_STYLES);
    double *values = lr_allocate(3 * shown * count, sizeof *values);
    if (!values) {
        return LR_OUT_OF_MEMORY(error);
    }
    lr_series bands[LR_STYLES];
    for (size_t i = 0; i < shown; i++) {
        const lr_distinguisher_result *result = &attack->results[i];
        double *traces = values + 3 * i * count, *low = traces + count, *high = low + count;
        for (size_t at = 0; at < count; at++) {
            traces[at] = (double)result->curve[at].traces;
            low[at] = result->curve[at].rank.log2_best_case;
            high[at] = result->curve[at].rank.log2_upper;
        }
        bands[i] = (lr_series){
            result->distinguisher, (lr_style)i, count, traces, .y = low, .low = low, .high = high};
    }
    const lr_chart panel = {.x = {"Traces", .whole = true},
                            .y = {"Bits left", 0, .to = attack->key_bits},
                            .log_x = values[count - 1] >= WIDE_RANGE * values[0],
                            .series = bands,
                            .series_count = shown};
    lr_status status = lr_page_plot(
        stream, "The key's rank against the number of traces, for each attack", &panel, error);
    free(values);
    return status;
}

static void write_rank_row(FILE *stream, const lr_attack_result *attack,
                           const lr_distinguisher_result *result)
{
    if (result->all_tie) {
        fprintf(stream, "<tr><td>%s</td><td colspan=\"%d\">every guess ties</td></tr>\n",
                result->distinguisher, attack->curve_count ? 4 : 3);
        return;
    }
    const size_t found = lr_subkeys_found(attack, result);
    fprintf(stream,
            "<tr%s><td>%s</td><td>%s</td><td class=\"more\">2<sup>%s</sup> to 2<sup>%s</sup></td>"
            "<td>%zu of %zu</td>",
            found && result == &attack->results[attack->verdict] ? " class=\"hit\"" : "",
            result->distinguisher, lr_format_down(result->rank.log2_best_case).text,
            lr_format_down(result->rank.log2_lower).text,
            lr_format_up(result->rank.log2_upper).text, found, result->scores.subkeys);
    if (attack->curve_count) {
        fprintf(stream, result->disclosure && found ? "<td>%zu</td>" : "<td>not reached</td>",
                result->disclosure);
    }
    fputs("</tr>\n", stream);
}

static lr_status write_ranks(FILE *stream, const lr_attack_result *attack, lr_error *error)
{
    lr_page_section(stream, "Rank of the key",
                    "The rank is how many keys an attacker tries, likeliest first, to reach the "
                    "true one. The bits left are its logarithm, in the attacker's best case: 0 is "
                    "a recovered key, and about %u is blind search.%s",
                    attack->key_bits,
                    attack->curve_count
                        ? " Disclosure is the point of the curve from which on the key comes first."
                        : "");
    lr_sentence headings = {"Attack\nBits left\n+Rank\nSubkeys found"};
    if (attack->curve_count) {
        LR_TRY(write_curves(stream, attack, error));
        lr_sentence_append(&headings, "\nTraces to disclosure");
    }
    lr_page_table(stream, headings);
    for (size_t i = 0; i < attack->result_count; i++) {
        write_rank_row(stream, attack, &attack->results[i]);
    }
    lr_page_end_table(stream);
    if (strcmp(attack->results[attack->result_count - 1].distinguisher, LR_COMBINED) == 0) {
        fputs("<p class=\"aside\">The combined result takes each subkey from the attack and the "
              "candidate in which its best guess leads most.</p>\n",
              stream);
    }
    if (lr_attack_found_nothing(attack)) {
        fputs("<p>No attack does better than blind search. These bits are therefore no measure of "
              "the device's strength.</p>\n",
              stream);
    }
    lr_page_end_section(stream);
    return LR_OK;
}

typedef struct {
    const lr_distinguisher_result *result;
    double *room; /* for each slot and series, a row */
} timeline_plot;

static size_t fill_timeline(void *user, size_t row, size_t slot, lr_series *series)
{
    const timeline_plot *plot = user;
    const lr_timeline *timeline = &plot->result->scores.timeline;
    const size_t count = lr_range_length(timeline->samples);
    const bool marked = timeline->marked_guess[row] != SIZE_MAX;
    const float *const rows[LR_GRID_SERIES] = {timeline->others, timeline->marked};
    const char *const labels[] = {marked ? "best wrong guess" : "best guess", "true guess"};
    for (size_t i = 0; i < (marked ? 2 : 1); i++) {
        double *values = plot->room + (slot * LR_GRID_SERIES + i) * count;
        for (size_t sample = 0; sample < count; sample++) {
            values[sample] = rows[i][row * count + sample];
        }
        series[i] = (lr_series){labels[i], marked && i == 0 ? LR_ORANGE : LR_BLUE, count,
                                .first_x = (double)timeline->samples.begin, .y = values};
    }
    return plot->result->subkeys[row].index;
}

static double highest_of(const lr_scores *scores)
{
    const lr_timeline *timeline = &scores->timeline;
    float highest = 0;
    for (size_t i = 0; i < scores->subkeys * lr_range_length(timeline->samples); i++) {
        highest = fmaxf(highest, timeline->others[i]);
        highest = timeline->marked ? fmaxf(highest, timeline->marked[i]) : highest;
    }
    return highest;
}

static lr_status write_timelines(FILE *stream, const lr_attack_result *attack, lr_error *error)
{
    const lr_distinguisher_result *result = strongest_of(attack, true);
    if (!result) {
        lr_page_section(stream, "Leakage over time",
                        "Not drawn: no statistic was kept for each sample. That needs cpa, mia or "
                        "lra, and enough memory.");
        lr_page_end_section(stream);
        return LR_OK;
    }
    const size_t samples = lr_range_length(result->scores.timeline.samples);
    timeline_plot plot = {result,
                          lr_allocate(samples, sizeof(double) * LR_GRID_SLOTS * LR_GRID_SERIES)};
    if (!plot.room) {
        return LR_OUT_OF_MEMORY(error);
    }
    lr_page_section(stream, "Leakage over time", "The size of %s's statistic, %s, at each %s. %s",
                    result->distinguisher, result->statistic,
                    attack->signal.pairs ? "pair of samples" : "sample",
                    attack->ranked ? "A subkey leaks where its true guess rises above all others."
                                   : "Without the key, only the highest guess is drawn.");
    const lr_panel_grid grid = {"Each subkey's statistic over time",
                                {attack->signal.pairs ? "Pair" : "Sample", .whole = true},
                                {result->statistic, 0, .to = highest_of(&result->scores)},
                                result->scores.subkeys,
                                fill_timeline,
                                &plot,
                                "Subkey"};
    lr_status status = lr_page_grid(stream, &grid, error);
    lr_page_end_section(stream);
    free(plot.room);
    return status;
}

static void write_subkey_row(FILE *stream, const lr_attack_result *attack,
                             const lr_distinguisher_result *result, size_t row, bool show_key)
{
    const lr_subkey_result *subkey = &result->subkeys[row];
    fprintf(stream, "<tr><td>%zu</td>", subkey->index);
    if (show_key && attack->ranked) {
        fprintf(stream, "<td>%s</td>", lr_format_guess(subkey->truth, result->scores.guesses).text);
    }
    if (show_key) {
        fprintf(stream, "<td>%s</td>", lr_format_guess(subkey->best, result->scores.guesses).text);
    }
    for (size_t i = 0; attack->ranked && i < attack->result_count; i++) {
        const lr_distinguisher_result *one = &attack->results[i];
        fprintf(stream, "<td class=\"%s%s\">%s</td>",
                lr_subkey_is_found(attack, one, row) ? "hit" : "", one == result ? "" : " more",
                lr_format_place(attack, one, row).text);
    }
    fprintf(stream, "<td>%#.3g</td><td>%zu", subkey->score, subkey->sample);
    if (subkey->second_sample != subkey->sample) {
        fprintf(stream, "&nbsp;×&nbsp;%zu", subkey->second_sample);
    }
    fprintf(stream, "</td><td>%s</td></tr>\n", lr_format_margin(subkey).text);
}

static bool has_lucky_place(const lr_attack_result *attack)
{
    bool lucky = false;
    for (size_t i = 0; i < attack->result_count; i++) {
        const lr_distinguisher_result *result = &attack->results[i];
        for (size_t row = 0; row < result->scores.subkeys; row++) {
            lucky |= result->subkeys[row].rank == 1 && !lr_subkey_is_found(attack, result, row);
        }
    }
    return lucky;
}

static void write_subkeys(FILE *stream, const lr_attack_result *attack, bool show_key)
{
    const lr_distinguisher_result *result = strongest_of(attack, false);
    lr_page_section(
        stream, "Subkeys",
        "%s%sThe last three columns are of %s's best guess; the margin is its lead over "
        "the next, in bits. %s",
        attack->ranked ? "Under each attack stands the true guess's rank, in bold if the "
                         "subkey is found. "
                       : "",
        has_lucky_place(attack) ? LR_LUCKY_PLACE " " : "", result->distinguisher,
        show_key ? "<b>This page holds key material.</b>"
                 : "The values of the key and of the guesses are withheld.");
    if (show_key) {
        fprintf(stream, "<p>Best %s: <code>", result->best_key_is_master ? "key" : "subkeys");
        lr_print_best_key(stream, result, SIZE_MAX);
        fputs("</code></p>\n", stream);
    }
    lr_sentence headings = {"Subkey"};
    if (show_key) {
        lr_sentence_append(&headings, "%s\nBest guess", attack->ranked ? "\nKey" : "");
    }
    for (size_t i = 0; attack->ranked && i < attack->result_count; i++) {
        lr_sentence_append(&headings, "\n%s%s", &attack->results[i] == result ? "" : "+",
                           attack->results[i].distinguisher);
    }
    lr_sentence_append(&headings, "\n%s\nSample\nMargin", result->statistic);
    lr_page_table(stream, headings);
    for (size_t row = 0; row < result->scores.subkeys; row++) {
        write_subkey_row(stream, attack, result, row, show_key);
    }
    lr_page_end_table(stream);
    lr_page_end_section(stream);
}

static lr_status write_sections(const lr_page *page, lr_error *error)
{
    FILE *stream = page->stream;
    const lr_attack_result *attack = page->result;
    if (attack->ranked) {
        LR_TRY(write_ranks(stream, attack, error));
    }
    if (!attack->results->scores.predictions.classes) {
        lr_page_search(page, &attack->search,
                       lr_attack_surely_leaks(attack) ||
                           lr_subkeys_found(attack, &attack->results[attack->verdict]));
        lr_attack_map_write(stream, attack, strongest_of(attack, true));
    }
    LR_TRY(lr_page_overlay(stream, attack->search.overlay, error));
    write_subkeys(stream, attack, page->show_key);
    /* The few pairs that a scan chose make no series in time. */
    LR_TRY(attack->signal.shares ? LR_OK : write_timelines(stream, attack, error));
    const lr_range samples = {attack->first_sample, attack->first_sample + attack->mean_length};
    /* At second order it is the mean of products, which is no trace. */
    return lr_page_mean_trace(stream, attack->signal.pairs ? NULL : attack->mean_trace, samples,
                              error);
}

const lr_page_kind lr_attack_page = {"Side-channel evaluation: key recovery", "", write_sections};
