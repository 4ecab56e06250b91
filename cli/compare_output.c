#include "compare_output.h"

#include "output.h"
#include "preprocessing.h"
#include "verdict_output.h"

#include <stdio.h>

static void put_success(json_t **object, lr_success success)
{
    json_put(object, "success_rate", json_of_number(success.rate));
    json_put(object, "low", json_of_number(success.low));
    json_put(object, "high", json_of_number(success.high));
}

static json_t *point_json(const lr_compare_point *point, bool has_full_key)
{
    json_t *object = json_object();
    json_put(&object, "traces", json_of_count(point->traces));
    put_success(&object, point->success);
    json_put(&object, "guessing_entropy", json_of_number(point->guessing_entropy));
    json_put(&object, "effective_experiments", json_of_number(point->effective_experiments));
    if (has_full_key) {
        json_t *key = json_of_bounds(&point->key_rank);
        put_success(&key, point->key_success);
        json_put(&object, "full_key", key);
    }
    return object;
}

static json_t *curve_json(const lr_compare_curve *curve, const lr_comparison *result)
{
    json_t *object = json_object();
    json_put(&object, "distinguisher", json_string(curve->distinguisher));
    if (curve->has_bins) {
        json_put(&object, "bins", json_string(lr_format_bins(curve->bins).text));
    }
    if (curve->lra_degree) {
        json_put(&object, "degree", json_of_count(curve->lra_degree));
    }
    json_t *points = json_array();
    for (size_t i = 0; i < result->point_count; i++) {
        json_push(&points, point_json(&curve->points[i], result->has_full_key));
    }
    json_put(&object, "points", points);
    return object;
}

json_t *compare_json(const lr_comparison *result, const compare_subject *subject)
{
    static const char *const samplings[] = {
        [LR_SIMULATED] = "simulated", [LR_DISJOINT] = "disjoint", [LR_RESAMPLED] = "resampled"};
    json_t *object = json_object();
    if (subject->scenario) {
        json_put(&object, "scenario", json_string(subject->scenario));
        json_put(&object, "noise", json_of_number(subject->noise));
    } else {
        json_put(&object, "traces", json_of_count(result->traces));
        signal_put_json(&object, &result->signal);
    }
    json_put(&object, "order", json_of_count(result->signal.options.order));
    json_put(&object, "target", json_string(subject->target));
    json_put(&object, "model", json_string(subject->model));
    json_put(&object, "subkeys", json_of_count(result->subkeys));
    json_put(&object, "guesses", json_of_count(result->guesses));
    json_put(&object, "experiments", json_of_count(result->experiments));
    json_put(&object, "sampling", json_string(samplings[result->sampling]));
    json_t *curves = json_array();
    for (size_t i = 0; i < result->curve_count; i++) {
        json_push(&curves, curve_json(&result->curves[i], result));
    }
    json_put(&object, "results", curves);
    return object;
}

static void print_setting(const lr_comparison *result, const compare_subject *subject)
{
    printf("%zu experiment%s on ", result->experiments, lr_plural(result->experiments));
    if (subject->scenario) {
        printf("the scenario %s, with noise %g%s\n", subject->scenario, subject->noise,
               result->signal.options.order == 2 ? ", at second order" : "");
    } else {
        printf("%s subsets of %zu trace%s\n",
               result->sampling == LR_DISJOINT ? "disjoint" : "resampled", result->traces,
               lr_plural(result->traces));
    }
    if (result->sampling == LR_RESAMPLED) {
        puts("The subsets overlap, and the intervals are widened for that.");
    }
    signal_print(&result->signal);
    printf("Target %s, model %s, %s%zu subkey%s of %zu guesses\n", subject->target, subject->model,
           result->subkeys > 1 ? "the mean over " : "", result->subkeys, lr_plural(result->subkeys),
           result->guesses);
}

static void print_success(lr_success success)
{
    printf("  %6.1f%%  %5s to %5s", 100 * success.rate, lr_format_down(100 * success.low).text,
           lr_format_up(100 * success.high).text);
}

void compare_print_table(const lr_comparison *result, const compare_subject *subject)
{
    lr_verdict verdict = lr_compare_verdict(result);
    verdict_print(&verdict);
    putchar('\n');
    print_setting(result, subject);
    for (size_t i = 0; i < result->curve_count; i++) {
        const lr_compare_curve *curve = &result->curves[i];
        printf("\n%s\n    traces  success    95%% interval  guessing entropy%s\n",
               lr_compare_label(curve).text,
               result->has_full_key ? "  full key    95% interval  mean log2 rank" : "");
        for (const lr_compare_point *point = curve->points;
             point < curve->points + result->point_count; point++) {
            printf("%10zu", point->traces);
            print_success(point->success);
            printf("  %16.2f", point->guessing_entropy);
            if (result->has_full_key) {
                putchar(' ');
                print_success(point->key_success);
                printf("  %5s to %5s", lr_format_down(point->key_rank.log2_best_case).text,
                       lr_format_up(point->key_rank.log2_upper).text);
            }
            putchar('\n');
        }
    }
}
