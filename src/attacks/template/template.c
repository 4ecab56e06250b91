/* Gaussian templates with a pooled covariance, learnt from the job's profile. It chooses points
 * of interest (points.h), learns each class's mean there (learn.h), matches the attacked traces
 * (match.h), and refines that by the other subkeys (interference.h) or by shares
 * (shares/shares.h). The profile alone decides the points and what is subtracted. If the points
 * do not fit the memory, the job is refused rather than weakened. */
#include "attacks/template/interference.h"
#include "attacks/template/match.h"
#include "attacks/template/shares/shares.h"
#include "base/blas.h"
#include "base/error.h"
#include "base/join.h"
#include "base/matrix.h"
#include "base/memory.h"
#include "base/parallel.h"
#include "base/scale.h"
#include "base/sizes.h"
#include "io/mapping.h"

#include <stdlib.h>

enum { TRACES_A_POINT = 16, MOST_DEFAULT_POINTS = 128 };

static lr_scoring_job on_samples(const lr_scoring_job *job)
{
    lr_scoring_job own = *job;
    if (job->unmultiplied.traces) {
        own.selection.traces = job->unmultiplied.traces;
        own.selection.samples = job->unmultiplied.samples;
    }
    return own;
}

static lr_status check_keys(const lr_set *profile, const lr_target *target, lr_error *error)
{
    const lr_source *keys = profile->keys, *traces = profile->traces;
    if (!keys) {
        return LR_FAIL(error, LR_BAD_INPUT,
                       "%s: holds no key, which a profile needs; give it with --profile-key",
                       traces->name);
    }
    if (keys->columns == 0 || (keys->columns > LR_MAX_KEY_BYTES && !target->info.is_large)) {
        return LR_FAIL(error, LR_BAD_INPUT, "%s: a key has 1 to %d bytes, not %zu", keys->name,
                       LR_MAX_KEY_BYTES, keys->columns);
    }
    if (keys->rows != 1 && keys->rows != traces->rows) {
        return LR_FAIL(error, LR_BAD_INPUT, "%s: has %zu keys, but %s has %zu traces", keys->name,
                       keys->rows, traces->name, traces->rows);
    }
    return LR_OK;
}

static lr_status select_profile(const lr_scoring_job *job, lr_selection *selection, lr_error *error)
{
    const lr_set *profile = job->profile;
    const lr_source *attacked = job->selection.traces;
    if (!profile) {
        return LR_FAIL(error, LR_BAD_ARGUMENT,
                       "template needs traces with known keys to learn from (attack's --profile)");
    }
    if (profile->traces == attacked) {
        return LR_FAIL(error, LR_BAD_INPUT, "%s: cannot be its own profile", attacked->name);
    }
    if (profile->traces->columns != attacked->columns) {
        return LR_FAIL(error, LR_BAD_INPUT, "%s: the profile has %zu samples, but %s has %zu",
                       profile->traces->name, profile->traces->columns, attacked->name,
                       attacked->columns);
    }
    bool ciphertexts = job->target->info.uses_ciphertexts;
    if (!(ciphertexts ? profile->ciphertexts : profile->plaintexts)) {
        const char *what = ciphertexts ? "ciphertexts" : "plaintexts";
        return LR_FAIL(error, LR_BAD_INPUT, "%s: the profile holds no %s; give --profile-%s",
                       profile->traces->name, what, what);
    }
    LR_TRY(check_keys(profile, job->target, error));
    return lr_select(profile, job->target, job->profile_rows, job->selection.samples, selection,
                     error);
}

static size_t points_of_interest(const lr_scoring_job *job)
{
    size_t suited = lr_min(lr_divide_up(lr_range_length(job->profile_rows), TRACES_A_POINT),
                           MOST_DEFAULT_POINTS);
    return lr_min(job->poi ? job->poi : suited, lr_range_length(job->selection.samples));
}

static lr_status count_points(const lr_scoring_job *job, size_t *count, lr_error *error)
{
    if (job->poi > LR_MAX_POI) {
        return LR_FAIL(error, LR_BAD_ARGUMENT,
                       "there may be at most %d points of interest, not %zu", LR_MAX_POI, job->poi);
    }
    size_t subkeys = job->target->info.subkeys;
    subkeys = job->target->info.is_large ? lr_min(subkeys, LR_PART_SUBKEYS) : subkeys;
    *count = points_of_interest(job);
    size_t needed = lr_templates_bytes(subkeys, *count) / 3 * 4; /* with the stream */
    needed += lr_target_is_wide(job->target)
                  ? subkeys * job->target->info.guesses * LR_CLASSES * sizeof(uint32_t)
                  : 0;
    if (needed > lr_memory_limit(job->resources)) {
        return LR_FAIL(error, LR_NO_MEMORY,
                       "templates on %zu points need %zu MB: raise --memory, or lower --poi",
                       *count, lr_divide_up(needed, 1000000));
    }
    return LR_OK;
}

static lr_status check(const lr_scoring_job *job, lr_error *error)
{
    lr_selection selection;
    size_t count;
    lr_scoring_job own = on_samples(job);
    LR_TRY(select_profile(&own, &selection, error));
    return count_points(&own, &count, error);
}

typedef struct {
    lr_profile *profile;
    lr_points points;
    lr_point_moments moments[LR_SUBKEYS_AT_ONCE];
    lr_template templates[LR_SUBKEYS_AT_ONCE];
    lr_source *rescaled; /* the attacked traces at the profile's gain, if theirs is another */
} attack;

static lr_status measure(attack *self, const lr_resources *resources, lr_error *error)
{
    lr_class_sums *sums;
    lr_status status = lr_class_sums_create(self->profile, resources, &sums, error);
    if (status == LR_OK) {
        status = lr_points_choose(self->profile, sums, &self->points, error);
    }
    if (status == LR_OK) {
        status = lr_point_moments_sum(self->profile, sums, &self->points, self->moments, error);
    }
    lr_class_sums_free(sums);
    LR_TRY(status);
    return lr_point_moments_multiply(self->profile, &self->points, resources, self->moments, error);
}

/* If the whole profile fits the feed's quarter of the memory, neither pass need copy it. Floats are
 * read, as that clips their infinities. */
static lr_status measure_in_place(attack *self, const lr_resources *resources, lr_error *error)
{
    lr_selection *selection = &self->profile->selection;
    lr_source *traces = selection->traces;
    lr_mapping mapping;
    if (!lr_type_is_integer(traces->type) ||
        !lr_mapping_open(traces, selection->rows, SIZE_MAX, lr_memory_limit(resources) / 4,
                         &mapping)) {
        return measure(self, resources, error);
    }
    lr_mapping_fetch(&mapping, selection->rows);
    selection->traces = &mapping.source;
    lr_status status = measure(self, resources, error);
    selection->traces = traces;
    return lr_mapping_close(&mapping, status, error);
}

static lr_status learn(attack *self, const lr_resources *resources, lr_error *error)
{
    LR_TRY(measure_in_place(self, resources, error));
    return lr_templates_learn(self->profile, self->points.count, self->moments, resources,
                              self->templates, error);
}

/* Leaves the job with the traces that were matched. */
static lr_status match(attack *self, lr_scoring_job *job, lr_scores *scores, lr_error *error)
{
    const lr_classes *classes = &self->profile->classes;
    double gain;
    LR_TRY(lr_templates_match(job, classes, &self->points, self->templates, scores, &gain, error));
    if (gain == 1) {
        return LR_OK;
    }
    lr_source *traces = job->selection.traces;
    LR_TRY(lr_source_view(traces, (lr_range){0, traces->rows}, (lr_range){0, traces->columns},
                          &self->rescaled, error));
    self->rescaled->scale = LR_PLAIN_UNITS;
    LR_TRY(lr_source_rescale(&self->rescaled, (lr_scale){gain, 0}, error));
    job->selection.traces = self->rescaled;
    return lr_templates_match(job, classes, &self->points, self->templates, scores, &gain, error);
}

static lr_status run(attack *self, lr_scoring_job *job, lr_scores *scores, lr_error *error)
{
    const lr_resources *resources = job->resources;
    lr_selection selection;
    LR_TRY(select_profile(job, &selection, error));
    LR_TRY(count_points(job, &self->points.count, error));
    LR_TRY(lr_profile_create(selection, job->profile->keys, job->target, resources, &self->profile,
                             error));
    LR_TRY(learn(self, resources, error));
    lr_report_progress(resources, 0.8);
    scores->profile = (lr_profile_finding){.traces = lr_range_length(selection.rows),
                                           .points = self->points.count};
    for (size_t subkey = 0; subkey < scores->subkeys; subkey++) {
        scores->profile.silent_subkeys += !self->points.of[subkey].leaks;
        scores->profile.singular |= self->templates[subkey].singular;
    }
    LR_TRY(match(self, job, scores, error));
    if (job->target->info.is_large) { /* a part knows too few of the other subkeys */
        return LR_OK;
    }
    LR_TRY(lr_interference_subtract(job, self->profile, &self->points, self->moments,
                                    self->templates, scores, error));
    lr_first_order first_order[LR_SUBKEYS_AT_ONCE];
    for (size_t subkey = 0; subkey < scores->subkeys; subkey++) {
        first_order[subkey] = self->points.of[subkey].leaks_clearly ? LR_CLEAR_LEAK
                              : self->points.of[subkey].leaks       ? LR_FAINT_LEAK
                                                                    : LR_NO_LEAK;
    }
    LR_TRY(lr_shares_score(job, self->profile, first_order, scores, error));
    lr_report_progress(resources, 1);
    return LR_OK;
}

static lr_status score(const lr_scoring_job *job, lr_scores *scores, lr_error *error)
{
    lr_resources resources = lr_copy_resources(job->resources);
    LR_TRY(lr_blas_reserve(&resources, error));
    lr_scoring_job own = on_samples(job);
    own.resources = &resources;

    attack *self = calloc(1, sizeof *self);
    if (!self) {
        return LR_OUT_OF_MEMORY(error);
    }
    lr_blas_enter();
    lr_status status = run(self, &own, scores, error);
    lr_blas_leave();
    lr_templates_free(self->templates, scores->subkeys);
    lr_point_moments_free(self->moments, scores->subkeys);
    lr_source_close(self->rescaled);
    free(self->profile);
    free(self);
    return status;
}

/* Traces that are unlike the profile give a wide margin to some wrong guess, and not all such
 * traces are noticed. So the margins count only for a user who put templates first. */
static bool margins_may_mislead(const lr_scores *scores, bool first_in_choice)
{
    return !first_in_choice || scores->profile.mismatched;
}

const lr_distinguisher lr_templates = {
    .name = "template",
    .statistic = "P",
    .needs = LR_NEEDS_PROFILE,
    .suits_products = true,
    .takes_large_tables = true,
    .takes_samples = true,
    .for_key_addition = &lr_templates, /* a profile whose keys vary tells the two apart */
    .check = check,
    .margins_may_mislead = margins_may_mislead,
    .score = score,
};
