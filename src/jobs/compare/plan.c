/* From a comparison's options to its curves, and to the fewest passes that serve them. */
#include "base/error.h"
#include "base/sizes.h"
#include "jobs/compare/lab.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

enum { MOST_CURVES = LR_MOST_DISTINGUISHERS + LR_MAX_COMPARE_BINS + LR_MAX_LRA_DEGREE };

lr_compare_options lr_compare_defaults(void)
{
    lr_signal_options signal = lr_signal_defaults();
    signal.order = 0;
    return (lr_compare_options){.bins_count = 1,
                                .lra_degrees = {1},
                                .lra_degree_count = 1,
                                .seed = 1,
                                .signal = signal,
                                .traces = {0, LR_TO_END},
                                .samples = {0, LR_TO_END}};
}

static lr_status check_count(const char *what, size_t count, size_t most, lr_error *error)
{
    return count >= 1 && count <= most
               ? LR_OK
               : LR_FAIL(error, LR_BAD_ARGUMENT, "give from 1 to %zu %s, not %zu", most, what,
                         count);
}

lr_status lr_compare_check(const lr_compare_options *options, lr_error *error)
{
    LR_TRY(check_count("numbers of traces", options->point_count, LR_MAX_COMPARE_POINTS, error));
    LR_TRY(check_count("rules for bins", options->bins_count, LR_MAX_COMPARE_BINS, error));
    LR_TRY(check_count("degrees", options->lra_degree_count, LR_MAX_LRA_DEGREE, error));
    LR_TRY(check_count("experiments", lr_max(options->experiments, 1), UINT32_MAX, error));
    for (size_t i = 0; i < options->point_count; i++) {
        LR_TRY(check_count("traces", options->points[i], LR_MAX_TRACES, error));
        if (i > 0 && options->points[i] <= options->points[i - 1]) {
            return LR_FAIL(error, LR_BAD_ARGUMENT, "the numbers of traces must rise");
        }
    }
    for (size_t i = 0; i < options->lra_degree_count; i++) {
        LR_TRY(lr_lra_check_degree(options->lra_degrees[i], error));
    }
    return LR_OK;
}

static lr_compare_curve *add_curve(lr_comparison *result, const char *name)
{
    lr_compare_curve *curve = &result->curves[result->curve_count++];
    curve->distinguisher = name;
    return curve;
}

/* Pass i takes the i-th of each list of settings. */
static void add_distinguisher(lr_lab *lab, const lr_distinguisher *distinguisher)
{
    const lr_compare_options *options = lab->options;
    bool has_bins = distinguisher->needs & LR_NEEDS_COUNTS;
    bool has_degree = distinguisher->needs & LR_NEEDS_DEGREE;
    size_t settings = has_bins ? options->bins_count : has_degree ? options->lra_degree_count : 1;
    for (size_t i = 0; i < settings; i++) {
        lr_lab_pass *pass = &lab->passes[i];
        pass->curves[pass->choice.count] = lab->result->curve_count;
        pass->choice.items[pass->choice.count++] = distinguisher;
        lr_compare_curve *curve = add_curve(lab->result, distinguisher->name);
        curve->has_bins = has_bins;
        curve->bins = has_bins ? pass->bins : (lr_bins){0};
        curve->lra_degree = has_degree ? pass->lra_degree : 0;
    }
    lab->pass_count = lr_max(lab->pass_count, settings);
}

static lr_status add_ml(lr_lab *lab, lr_error *error)
{
    if (!lab->law) {
        return LR_FAIL(
            error, LR_BAD_ARGUMENT, "ml needs the true law of one subkey at one sample, which %s",
            lab->result->sampling == LR_SIMULATED ? "this scenario lacks" : "only a scenario has");
    }
    lab->with_ml = true;
    lab->ml_curve = lab->result->curve_count;
    add_curve(lab->result, "ml");
    return LR_OK;
}

/* NULL for all of the table that apply. */
static lr_status add_named(lr_lab *lab, const char *name, const lr_scoring_job *job,
                           lr_error *error)
{
    for (size_t i = 0; name && i < lab->result->curve_count; i++) {
        if (strcasecmp(name, lab->result->curves[i].distinguisher) == 0) {
            return LR_FAIL(error, LR_BAD_ARGUMENT, "the distinguisher %s is listed twice", name);
        }
    }
    if (name && strcasecmp(name, "ml") == 0) {
        return add_ml(lab, error);
    }
    const lr_distinguisher *row = name ? lr_distinguisher_named(name) : NULL;
    if (row && row->needs & LR_NEEDS_PROFILE) {
        return LR_FAIL(error, LR_BAD_ARGUMENT,
                       "%s needs a profiling set, which a comparison does not take", row->name);
    }
    lr_choice choice;
    lr_error cause;
    lr_status status = lr_choose_distinguishers(name, job, &choice, &cause);
    if (status != LR_OK) {
        return LR_FAIL(error, status, "%s%s", cause.message, lab->law ? ", ml" : "");
    }
    for (size_t i = 0; i < choice.count; i++) {
        add_distinguisher(lab, choice.items[i]);
    }
    return LR_OK;
}

static lr_status add_curves(lr_lab *lab, const lr_scoring_job *job, lr_error *error)
{
    if (!lab->options->distinguishers) {
        LR_TRY(add_named(lab, NULL, job, error));
        return lab->law ? add_ml(lab, error) : LR_OK;
    }
    char *names = strdup(lab->options->distinguishers);
    lr_status status = names ? LR_OK : LR_OUT_OF_MEMORY(error);
    for (char *rest = names; rest && status == LR_OK;) {
        rest += strspn(rest, " ");
        status = add_named(lab, strsep(&rest, ", "), job, error);
    }
    free(names);
    return status;
}

lr_scoring_job lr_lab_job(const lr_lab *lab, const lr_lab_pass *pass, lr_selection selection,
                          const lr_resources *resources)
{
    return (lr_scoring_job){
        .selection = selection,
        .target = lab->target,
        .bins = pass->bins,
        .scoring = {.lra_degree = pass->lra_degree, .window = LR_DEFAULT_WINDOW},
        .points = lab->options->points,
        .point_count = lab->options->point_count,
        .resources = resources,
        .of_products = lab->result->signal.options.order == 2,
        .predictions = lab->options->predictions};
}

lr_status lr_lab_plan(lr_lab *lab, lr_selection typical, lr_error *error)
{
    const lr_compare_options *options = lab->options;
    for (size_t i = 0; i < LR_COUNT_OF(lab->passes); i++) {
        lab->passes[i].bins = options->bins[i < options->bins_count ? i : 0];
        lab->passes[i].lra_degree = options->lra_degrees[i < options->lra_degree_count ? i : 0];
    }
    lr_comparison *result = lab->result;
    result->curves = calloc(MOST_CURVES, sizeof *result->curves);
    if (!result->curves) {
        return LR_OUT_OF_MEMORY(error);
    }
    lr_scoring_job job = lr_lab_job(lab, &lab->passes[0], typical, NULL);
    LR_TRY(add_curves(lab, &job, error));
    result->point_count = options->point_count;
    for (size_t i = 0; i < result->curve_count; i++) {
        result->curves[i].points = calloc(result->point_count, sizeof(lr_compare_point));
        if (!result->curves[i].points) {
            return LR_OUT_OF_MEMORY(error);
        }
    }
    return LR_OK;
}

void lr_comparison_free(lr_comparison *result)
{
    if (result) {
        for (size_t i = 0; i < result->curve_count; i++) {
            free(result->curves[i].points);
        }
        lr_search_log_free(&result->search);
        free(result->curves);
        *result = (lr_comparison){0};
    }
}
