/* The tree and the summary of a comparison. */
#include "base/sizes.h"
#include "output/html/page.h"
#include "output/members.h"
#include "output/summary.h"

#include <inttypes.h>

static void put_success(json_t **node, lr_success success)
{
    LR_PUT(node, "success_rate", success.rate);
    LR_PUT(node, "low", success.low);
    LR_PUT(node, "high", success.high);
}

static json_t *point_node(const lr_compare_point *point, bool has_full_key)
{
    json_t *node = json_object();
    LR_PUT(&node, "traces", point->traces);
    put_success(&node, point->success);
    LR_PUT(&node, "guessing_entropy", point->guessing_entropy);
    LR_PUT(&node, "effective_experiments", point->effective_experiments);
    if (has_full_key) {
        json_t *key = lr_bounds_node(&point->key_rank);
        put_success(&key, point->key_success);
        LR_PUT(&node, "full_key", key);
    }
    return node;
}

static json_t *curve_node(const lr_compare_curve *curve, const lr_comparison *result)
{
    json_t *node = json_object();
    LR_PUT(&node, "distinguisher", curve->distinguisher);
    if (curve->has_bins) {
        LR_PUT(&node, "bins", lr_format_bins(curve->bins).text);
    }
    if (curve->lra_degree) {
        LR_PUT(&node, "degree", curve->lra_degree);
    }
    json_t *points = json_array();
    for (size_t i = 0; i < result->point_count; i++) {
        LR_PUSH(&points, point_node(&curve->points[i], result->has_full_key));
    }
    LR_PUT(&node, "points", points);
    return node;
}

/* "mia, bins auto" becomes "mia_bins_auto". */
static lr_phrase column_prefix(const lr_compare_curve *curve)
{
    lr_phrase name = lr_compare_label(curve);
    char *out = name.text;
    for (const char *letter = name.text; *letter; letter++) {
        if (*letter != ',') {
            *out++ = (char)(*letter == ' ' ? '_' : *letter);
        }
    }
    *out = '\0';
    return name;
}

static json_t *curve_table(const lr_comparison *result, const json_t *curves)
{
    static const struct {
        const char *inner, *name, *prefix;
    } measures[] = {
        {NULL, "success_rate", ""},
        {NULL, "low", ""},
        {NULL, "high", ""},
        {NULL, "guessing_entropy", ""},
        {"full_key", "success_rate", "key_"},
        {"full_key", "low", "key_"},
        {"full_key", "high", "key_"},
        {"full_key", "log2_best_case", ""},
        {"full_key", "log2_upper", ""},
    };
    json_t *table = json_array();
    for (size_t i = 0; i < result->curve_count; i++) {
        const json_t *points = json_object_get(json_array_get(curves, i), "points");
        if (i == 0) {
            lr_push_column(&table, lr_gather(points, NULL, "traces"), "traces");
        }
        for (size_t m = 0; m < LR_COUNT_OF(measures); m++) {
            if (result->has_full_key || !measures[m].inner) {
                lr_push_column(&table, lr_gather(points, measures[m].inner, measures[m].name),
                               "%s_%s%s", column_prefix(&result->curves[i]).text,
                               measures[m].prefix, measures[m].name);
            }
        }
    }
    return table;
}

static void fill(json_t **root, const void *compared, const void *given)
{
    static const struct {
        const char *name, *words;
    } samplings[] = {
        [LR_SIMULATED] = {"simulated", "each with a key and simulated traces of its own"},
        [LR_DISJOINT] = {"disjoint", "on disjoint subsets"},
        [LR_RESAMPLED] = {"resampled",
                          "on subsets that overlap; the intervals are widened for that"},
    };
    const lr_comparison *result = compared;
    const lr_compare_options *options = given;
    json_t *curves = json_array();
    for (size_t i = 0; i < result->curve_count; i++) {
        LR_PUSH(&curves, curve_node(&result->curves[i], result));
    }
    if (result->scenario) {
        LR_PUT(root, "scenario", result->scenario);
        LR_PUT(root, "noise", result->noise);
        lr_add_to_subject(root, "The simulated scenario %s, with noise %g", result->scenario,
                          result->noise);
        lr_put_setting(root, "Order", "%u", result->signal.options.order);
    } else {
        LR_PUT(root, "traces", result->traces);
        lr_put_signal(root, &result->signal);
        lr_put_trace_settings(root, result->traces, options->traces, options->samples,
                              &result->signal);
    }
    lr_put_predictions(root, &result->predictions);
    LR_PUT(root, "order", result->signal.options.order);
    lr_put_target(root, &result->target, result->subkeys);
    LR_PUT(root, "subkeys", result->subkeys);
    LR_PUT(root, "guesses", result->guesses);
    LR_PUT(root, "experiments", result->experiments);
    LR_PUT(root, "sampling", samplings[result->sampling].name);
    LR_PUT(root, "_data_table", curve_table(result, curves));
    LR_PUT(root, "results", curves);
    lr_put_setting(root, "Experiments", "%zu, %s", result->experiments,
                   samplings[result->sampling].words);
    lr_put_setting(root, "Seed", "%" PRIu64, options->seed);
    lr_put_search(root, &result->search);
    lr_put_notes(root, &result->notes);
    lr_put_verdict(root, lr_compare_verdict(result));
}

static void print_setting(FILE *stream, const lr_tree *tree)
{
    const lr_comparison *result = tree->result;
    fprintf(stream, "%zu experiment%s on ", result->experiments, lr_plural(result->experiments));
    if (result->scenario) {
        fprintf(stream, "the scenario %s, with noise %g%s\n", result->scenario, result->noise,
                result->signal.options.order == 2 ? ", at second order" : "");
    } else {
        fprintf(stream, "%s subsets of %zu trace%s\n",
                result->sampling == LR_DISJOINT ? "disjoint" : "resampled", result->traces,
                lr_plural(result->traces));
    }
    if (result->sampling == LR_RESAMPLED) {
        fputs("The subsets overlap, and the intervals are widened for that.\n", stream);
    }
    lr_summary_accounts(tree, stream);
    fprintf(stream, "Target %s, model %s, %s%zu subkey%s of %zu guesses\n", result->target.name,
            result->target.model, result->subkeys > 1 ? "the mean over " : "", result->subkeys,
            lr_plural(result->subkeys), result->guesses);
    lr_summary_table_reading(&result->target, stream);
}

static void print_success(FILE *stream, lr_success success)
{
    fprintf(stream, "  %6.1f%%  %5s to %5s", 100 * success.rate,
            lr_format_down(100 * success.low).text, lr_format_up(100 * success.high).text);
}

static void summarise(const lr_tree *tree, FILE *stream)
{
    const lr_comparison *result = tree->result;
    lr_summary_verdict(tree, stream);
    fputc('\n', stream);
    print_setting(stream, tree);
    for (size_t i = 0; i < result->curve_count; i++) {
        const lr_compare_curve *curve = &result->curves[i];
        fprintf(stream, "\n%s\n    traces  success    95%% interval  guessing entropy%s\n",
                lr_compare_label(curve).text,
                result->has_full_key ? "  full key    95% interval  mean log2 rank" : "");
        for (const lr_compare_point *point = curve->points;
             point < curve->points + result->point_count; point++) {
            fprintf(stream, "%10zu", point->traces);
            print_success(stream, point->success);
            fprintf(stream, "  %16.2f", point->guessing_entropy);
            if (result->has_full_key) {
                fputc(' ', stream);
                print_success(stream, point->key_success);
                fprintf(stream, "  %5s to %5s", lr_format_down(point->key_rank.log2_best_case).text,
                        lr_format_up(point->key_rank.log2_upper).text);
            }
            fputc('\n', stream);
        }
    }
}

lr_status lr_compare_tree(const lr_comparison *result, const lr_compare_options *options,
                          lr_tree **tree, lr_error *error)
{
    static const lr_job_output job = {"compare", fill, summarise, &lr_compare_page};
    return lr_tree_create(&job, result, options, tree, error);
}
