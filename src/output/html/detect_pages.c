/* The reports of the t-test and of the signal-to-noise ratio. */
#include <leakrank/verdict.h>

#include "base/error.h"
#include "base/sizes.h"
#include "output/html/leak_map.h"
#include "output/html/pair_map.h"
#include "output/html/search_section.h"

#include <math.h>

static lr_status plot_order(FILE *stream, const lr_ttest_result *test, unsigned order,
                            lr_error *error)
{
    const double ends[] = {(double)test->samples.begin, (double)(test->samples.end - 1)};
    const double limit = test->orders[order - 1].threshold;
    const double above[] = {limit, limit}, below[] = {-limit, -limit};
    const lr_series series[] = {
        {"Welch's t", LR_BLUE, lr_range_length(test->samples), .first_x = ends[0],
         .y = test->orders[order - 1].t},
        {"threshold", LR_VERMILION, 2, ends, .y = above},
        {"threshold", LR_VERMILION, 2, ends, .y = below},
    };
    lr_phrase title;
    snprintf(title.text, sizeof title.text, "Order %u", order);
    const lr_chart panel = {title.text,
                            {"Sample", .whole = true},
                            {.label = "t"},
                            .series = series,
                            .series_count = LR_COUNT_OF(series)};
    return lr_page_plot(stream, "Welch's t at each sample, and the threshold", &panel, error);
}

static void write_pairs(FILE *stream, const lr_ttest_pairs *pairs)
{
    lr_page_section(stream, "Pairs of samples",
                    "The shares of a masked value leak together. This test compares the groups' "
                    "products of two centred samples, for %zu pair%s. The largest |t|%s is %.2f, "
                    "at samples %zu and %zu, and the threshold is %.2f. Each cell of the map shows "
                    "the largest |t| of its pairs.",
                    pairs->tested, lr_plural(pairs->tested), pairs->leaks ? " of a leak" : "",
                    pairs->max_abs_t, pairs->sample, pairs->second_sample, pairs->threshold);
    lr_pair_map_write(pairs, stream);
    lr_page_end_section(stream);
}

static lr_status write_ttest(const lr_page *page, lr_error *error)
{
    FILE *stream = page->stream;
    const lr_ttest_result *test = page->result;
    lr_page_section(stream, "Welch's t over time",
                    "The test compares groups of %zu and %zu traces at each sample: their means "
                    "at order 1, variances at order 2 and skewness at order 3. A sample leaks "
                    "where |t| passes the threshold, also with the groups' variances pooled.",
                    test->group_sizes[0], test->group_sizes[1]);
    lr_page_table(stream,
                  (lr_sentence){"Order\nLargest |t|\nAt sample\nThreshold\nLeaking samples"});
    for (unsigned i = 0; i < test->order; i++) {
        const lr_ttest_order *order = &test->orders[i];
        fprintf(stream,
                "<tr%s><td>%u</td><td>%.2f</td><td>%zu</td><td>%.2f</td><td>%zu of %zu</td></tr>\n",
                order->leaking_samples ? " class=\"hit\"" : "", i + 1, order->max_abs_t,
                order->sample, order->threshold, order->leaking_samples, test->signal.samples);
    }
    lr_page_end_table(stream);
    for (unsigned order = 1; order <= test->order; order++) {
        LR_TRY(plot_order(stream, test, order, error));
    }
    lr_page_end_section(stream);
    if (test->pairs.tested) {
        write_pairs(stream, &test->pairs);
    }
    lr_page_search(page, &test->search, lr_ttest_leaking_order(test));
    LR_TRY(lr_page_overlay(stream, test->search.overlay, error));
    return lr_page_mean_trace(stream, test->mean, test->samples, error);
}

const lr_page_kind lr_ttest_page = {"Side-channel evaluation: leakage detection",
                                    "This is a test of these traces, not a proof of security.",
                                    write_ttest};

typedef struct {
    const lr_snr_result *result;
    double ends[2], ceiling[LR_GRID_SLOTS][2];
} snr_plot;

static size_t fill_snr(void *user, size_t row, size_t slot, lr_series *series)
{
    snr_plot *plot = user;
    const lr_subkey_snr *subkey = &plot->result->subkeys[row];
    plot->ceiling[slot][0] = plot->ceiling[slot][1] = subkey->ceiling;
    series[0] = (lr_series){"SNR", LR_BLUE, lr_range_length(plot->result->samples),
                            .first_x = plot->ends[0], .y = subkey->snr};
    series[1] =
        (lr_series){"ceiling of noise", LR_VERMILION, 2, plot->ends, .y = plot->ceiling[slot]};
    return subkey->index;
}

static void write_peaks(FILE *stream, const lr_snr_result *snr)
{
    bool labelled = *snr->labels.text;
    lr_page_section(stream, labelled ? "Variables" : "Subkeys",
                    "Each %s's highest peaks, and their samples. Normal noise passes a ceiling "
                    "in one run in a thousand. A peak above it is a leak, and is bold, unless that "
                    "sample's own noise could give as much.",
                    lr_snr_noun(snr));
    lr_sentence headings = {""};
    lr_sentence_append(&headings, "%s\n+Classes\nCeiling\nHighest\nSecond\n+Third",
                       labelled ? "Variable" : "Subkey");
    lr_page_table(stream, headings);
    for (size_t row = 0; row < snr->subkey_count; row++) {
        const lr_subkey_snr *subkey = &snr->subkeys[row];
        fprintf(stream, "<tr><td>%zu</td><td class=\"more\">%zu</td><td>%#.3g</td>", subkey->index,
                subkey->classes, subkey->ceiling);
        for (size_t peak = 0; peak < subkey->peak_count; peak++) {
            fprintf(stream, "<td class=\"%s%s\">%#.3g at %s</td>",
                    lr_snr_stands_out(snr, subkey, peak) ? "hit" : "", peak < 2 ? "" : " more",
                    lr_snr_at_peak(snr, subkey, peak), lr_snr_place(snr, subkey, peak).text);
        }
        fputs("</tr>\n", stream);
    }
    lr_page_end_table(stream);
    lr_page_end_section(stream);
}

static void map_leaks(FILE *stream, const lr_snr_result *snr)
{
    lr_strip strips[LR_MOST_STRIPS];
    const bool many = snr->subkey_count > LR_MOST_STRIPS;
    size_t count = 0;
    for (size_t row = 0; row < snr->subkey_count && count < LR_MOST_STRIPS; row++) {
        const lr_subkey_snr *subkey = &snr->subkeys[row];
        const bool leaks = lr_snr_stands_out(snr, subkey, 0);
        lr_strip *strip = &strips[count];
        *strip = (lr_strip){.kind = leaks                  ? LR_PEAK
                                    : *subkey->unconfirmed ? LR_UNCONFIRMED_PEAK
                                                           : LR_NO_PEAK,
                            .peak = *subkey->peaks,
                            .second = snr->signal.pairs ? *subkey->second_samples : *subkey->peaks,
                            .values = leaks ? subkey->snr : NULL,
                            .type = LR_F64,
                            .ceiling = subkey->ceiling};
        snprintf(strip->label.text, sizeof strip->label.text, "%s %zu", lr_snr_noun(snr),
                 subkey->index);
        count += leaks || !many;
    }
    if (snr->search.found) {
        lr_leak_map_write(stream, strips, count, snr->samples,
                          many ? " Only the first that leak are shown." : "");
    }
}

static lr_status write_snr(const lr_page *page, lr_error *error)
{
    FILE *stream = page->stream;
    const lr_snr_result *snr = page->result;
    map_leaks(stream, snr);
    bool labelled = *snr->labels.text;
    snr_plot plot = {snr, .ends = {(double)snr->samples.begin, (double)(snr->samples.end - 1)}};
    lr_panel_grid grid = {labelled ? "Each variable's signal-to-noise ratio over time"
                                   : "Each subkey's signal-to-noise ratio over time",
                          {"Sample", .whole = true},
                          {.label = "SNR"},
                          snr->subkey_count,
                          fill_snr,
                          &plot,
                          labelled ? "Variable" : "Subkey"};
    for (size_t row = 0; row < snr->subkey_count; row++) {
        grid.y.to = fmax(
            grid.y.to, fmax(snr->subkeys[row].ceiling, lr_snr_at_peak(snr, &snr->subkeys[row], 0)));
    }
    lr_page_section(
        stream, "Signal-to-noise ratio over time",
        "%s make a class. The ratio is the variance between the classes over that within them.%s",
        labelled ? "Traces with the same label"
                 : "Under the known key, traces of equal predicted leakage",
        snr->signal.pairs
            ? " It is of the products of two centred samples, and each sample shows its best pair."
            : "");
    LR_TRY(lr_page_grid(stream, &grid, error));
    lr_page_end_section(stream);
    write_peaks(stream, snr);
    lr_page_search(page, &snr->search, snr->search.found);
    LR_TRY(lr_page_overlay(stream, snr->search.overlay, error));
    return lr_page_mean_trace(stream, snr->mean, snr->samples, error);
}

const lr_page_kind lr_snr_page = {"Side-channel evaluation: signal and noise",
                                  "This is the leakage under this model, not a proof of security.",
                                  write_snr};
