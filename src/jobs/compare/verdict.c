#include <leakrank/verdict.h>

#include "jobs/predictions.h"

#include <stdio.h>

lr_phrase lr_compare_label(const lr_compare_curve *curve)
{
    lr_phrase out;
    if (curve->has_bins) {
        snprintf(out.text, sizeof out.text, "%s, bins %.40s", curve->distinguisher,
                 lr_format_bins(curve->bins).text);
    } else if (curve->lra_degree) {
        snprintf(out.text, sizeof out.text, "%s, degree %u", curve->distinguisher,
                 curve->lra_degree);
    } else {
        snprintf(out.text, sizeof out.text, "%s", curve->distinguisher);
    }
    return out;
}

/* The first point at which a curve reaches 90%, or else the last. The highest rate wins there. */
lr_verdict lr_compare_verdict(const lr_comparison *result)
{
    const lr_compare_curve *best = result->curves;
    size_t at = 0;
    for (;; at++) {
        for (size_t i = 0; i < result->curve_count; i++) {
            if (result->curves[i].points[at].success.rate > best->points[at].success.rate) {
                best = &result->curves[i];
            }
        }
        if (best->points[at].success.rate >= 0.9 || at + 1 == result->point_count) {
            break;
        }
    }
    const lr_compare_point *point = &best->points[at];
    lr_verdict verdict = {0};
    lr_sentence_append(&verdict.headline,
                       "Verdict: a subkey is found %.1f%% of the time from %zu trace%s (%s).",
                       100 * point->success.rate, point->traces, lr_plural(point->traces),
                       lr_compare_label(best).text);
    const char *lead = "Too close to tell from it: ";
    const char *end = "";
    for (const lr_compare_curve *other = result->curves;
         other < result->curves + result->curve_count; other++) {
        if (other != best && other->points[at].success.high >= point->success.low) {
            lr_sentence_append(&verdict.detail, "%s%s", *end ? "; " : lead,
                               lr_compare_label(other).text);
            end = ".\n";
        }
    }
    lr_sentence_append(&verdict.detail, "%s", end);
    if (result->predictions.classes && result->predictions.uniform == result->predictions.outputs) {
        verdict = (lr_verdict){.headline = {"No verdict: every guess ties."}};
    }
    lr_predictions_explain(&result->predictions, point->success.rate == 1, &verdict);
    return verdict;
}
