#include "attacks/predictions/predictions.h"

#include "attacks/peaks.h"
#include "attacks/predictions/classes.h"
#include "attacks/predictions/output.h"
#include "base/error.h"
#include "base/matrix.h"
#include "base/memory.h"
#include "base/parallel.h"
#include "base/sizes.h"
#include "stats/feed.h"

#include <stdlib.h>
#include <string.h>

enum { BATCH_BYTES = 4 << 20 };

/* One subkey's sums. A logarithm of each probability would take most of the time, so probabilities
 * are multiplied, and their product is kept as a mantissa and an exponent. */
typedef struct {
    double *logs, *mantissas, *surprises; /* for each guess; one allocation with the next two */
    double *row, *first_row;              /* for each class */
    int64_t *exponents;
    double shift;   /* what every guess's score gets besides */
    double residue; /* what is left to normalise: the rounding of outputs that add up to 1 */
    size_t traces, point;
    size_t with_zeros, uniform, unnormalised, ruled_out, like_probabilities, like_losses;
    bool varies;
} subkey_sums;

typedef struct {
    const lr_scoring_job *job;
    const lr_choice *choice;
    lr_scores *scores;
    lr_prediction_classes classes;
    bool rebalances;
    subkey_sums *sums;
    const lr_feed_slot *batch;
} scoring;

static void multiply(double *restrict mantissas, int64_t *restrict exponents, size_t guess,
                     double factor)
{
    enum { FRACTION_BITS = 52, BIAS = 1023 };
    double product = mantissas[guess] * factor;
    int64_t bits;
    memcpy(&bits, &product, sizeof bits);
    exponents[guess] += (bits >> FRACTION_BITS) - BIAS;
    bits = (bits & (((int64_t)1 << FRACTION_BITS) - 1)) | (int64_t)BIAS << FRACTION_BITS;
    memcpy(&mantissas[guess], &bits, sizeof bits);
}

static void add_to_guesses(const scoring *self, subkey_sums sums, const lr_value *values,
                           unsigned previous)
{
    const uint32_t *classes = self->classes.of_value;
    size_t guesses = self->job->target->info.guesses;
    if (self->job->predictions == LR_PREDICTED_LOGS) {
        for (size_t guess = 0; guess < guesses; guess++) {
            sums.logs[guess] += sums.row[classes[values[guess] ^ previous]];
        }
    } else {
        for (size_t guess = 0; guess < guesses; guess++) {
            multiply(sums.mantissas, sums.exponents, guess,
                     sums.row[classes[values[guess] ^ previous]]);
        }
    }
    const double *surprise = self->classes.surprise;
    for (size_t guess = 0, end = self->rebalances ? guesses : 0; guess < end; guess++) {
        sums.surprises[guess] += surprise[values[guess] ^ previous];
    }
}

static lr_status add_output(const scoring *self, size_t subkey, lr_label label, lr_error *error)
{
    const lr_scoring_job *job = self->job;
    subkey_sums *sums = &self->sums[subkey];
    size_t classes = self->classes.count;
    if (sums->traces++ == 0) {
        memcpy(sums->first_row, sums->row, classes * sizeof(double));
    }
    for (size_t i = 0; i < classes && !sums->varies; i++) {
        sums->varies = sums->row[i] != sums->first_row[i];
    }
    lr_model_output output;
    LR_TRY(lr_model_output_prepare(sums->row, classes, job->predictions, &output, error));
    sums->with_zeros += output.has_zeros;
    if (output.is_uniform) { /* it says nothing, whatever the model was trained on */
        sums->uniform++;
        sums->shift -= log((double)classes);
        return LR_OK;
    }
    sums->like_probabilities += output.like_probabilities;
    sums->like_losses += output.like_losses;
    sums->unnormalised += job->predictions != LR_PREDICTED_LOGS && !output.like_probabilities;
    *(output.is_normalised ? &sums->residue : &sums->shift) -= output.log_sum;
    lr_label_parts parts = lr_label_split(job->target->structure, label);
    const lr_value *values = lr_target_values(job->target, subkey, parts.input);
    add_to_guesses(self, *sums, values, parts.previous);
    if (job->marked) {
        size_t truth = self->classes.of_value[values[job->marked[subkey]] ^ parts.previous];
        sums->ruled_out += sums->row[truth] <= output.negligible;
    }
    return LR_OK;
}

/* The statistic is the perceived information, if that guess were the key: the class's entropy plus
 * the mean log2 probability of the predicted class. */
static void write_point(const scoring *self, size_t subkey)
{
    const subkey_sums *sums = &self->sums[subkey];
    size_t guesses = self->job->target->info.guesses;
    for (size_t guess = 0; guess < guesses; guess++) {
        double sum = sums->logs[guess] + log(sums->mantissas[guess]) +
                     (double)sums->exponents[guess] * M_LN2 + sums->shift;
        for (size_t i = 0; i < self->choice->count; i++) {
            lr_scores *scores = &self->scores[sums->point * self->choice->count + i];
            size_t at = subkey * guesses + guess;
            scores->log_likelihood[at] =
                self->choice->items[i] == &lr_rebalanced ? sum + sums->surprises[guess] : sum;
            scores->statistic[at] =
                self->classes.entropy + (sum + sums->residue) / M_LN2 / (double)sums->traces;
            scores->sample[at] = 0;
        }
    }
}

static lr_status add_batch(void *shared, size_t subkey, unsigned worker, lr_error *error)
{
    (void)worker;
    const scoring *self = shared;
    const lr_scoring_job *job = self->job;
    subkey_sums *sums = &self->sums[subkey];
    lr_matrix outputs = self->batch->traces;
    size_t index = job->target->indices[subkey], classes = self->classes.count;
    size_t offset =
        (self->classes.for_all_subkeys ? index : subkey) * classes * lr_type_size(outputs.type);
    for (size_t row = 0; row < outputs.rows; row++) {
        lr_label label;
        lr_target_read_labels(job->target, subkey,
                              lr_matrix_rows(self->batch->texts, (lr_range){row, row + 1}), &label);
        lr_to_doubles((const char *)lr_matrix_row(outputs, row) + offset, outputs.type, classes,
                      sums->row);
        if (add_output(self, subkey, label, error) != LR_OK) {
            lr_error_prefix(error, "%s: row %zu, subkey %zu", job->selection.traces->name,
                            self->batch->rows.begin + row, index);
            return LR_BAD_INPUT;
        }
        if (sums->traces == job->points[sums->point]) {
            write_point(self, subkey);
            sums->point++;
        }
    }
    return LR_OK;
}

static lr_status read_batches(scoring *self, lr_feed *feed, lr_error *error)
{
    const lr_scoring_job *job = self->job;
    LR_TRY(lr_feed_open(feed, error));
    for (;;) {
        LR_TRY(lr_feed_next(feed, &self->batch, error));
        if (!self->batch) {
            return LR_OK;
        }
        lr_range rows = self->batch->rows;
        if (lr_target_check_texts(job->target, self->batch->texts, rows.begin, error) != LR_OK) {
            lr_error_prefix(error, "%s", feed->texts->name);
            return LR_BAD_INPUT;
        }
        LR_TRY(lr_parallel(job->resources, job->target->info.subkeys, add_batch, self, error));
        LR_TRY(lr_poll(job->resources, error));
        lr_report_progress(job->resources, (double)(rows.end - feed->rows.begin) /
                                               (double)lr_range_length(feed->rows));
    }
}

static lr_status read_all(scoring *self, lr_error *error)
{
    const lr_scoring_job *job = self->job;
    const lr_selection *selection = &job->selection;
    size_t traces = job->points[job->point_count - 1], columns = selection->traces->columns;
    size_t row_bytes = columns * lr_type_size(selection->traces->type) + selection->texts->columns;
    size_t bytes = lr_min(BATCH_BYTES, lr_memory_limit(job->resources) / 4); /* it keeps two */
    lr_feed feed = {.traces = selection->traces,
                    .texts = selection->texts,
                    .rows = {selection->rows.begin, selection->rows.begin + traces},
                    .samples = {0, columns},
                    .batch_rows = lr_min(lr_max(bytes / row_bytes, 1), traces),
                    .unchecked = true};
    lr_status status = read_batches(self, &feed, error);
    lr_feed_close(&feed);
    return status;
}

static lr_status allocate(scoring *self, lr_error *error)
{
    const lr_target_info *target = &self->job->target->info;
    size_t guesses = target->guesses, classes = self->classes.count;
    for (size_t i = 0; i < self->job->point_count * self->choice->count; i++) {
        LR_TRY(lr_peaks_create(target->subkeys, guesses, &self->scores[i], error));
        self->rebalances |= self->choice->items[i % self->choice->count] == &lr_rebalanced;
    }
    for (subkey_sums *sums = self->sums; sums < self->sums + target->subkeys; sums++) {
        sums->logs = lr_allocate_zeroed(3 * guesses + 2 * classes, sizeof(double));
        sums->exponents = lr_allocate_zeroed(guesses, sizeof *sums->exponents);
        if (!sums->logs || !sums->exponents) {
            return LR_OUT_OF_MEMORY(error);
        }
        sums->mantissas = sums->logs + guesses;
        sums->surprises = sums->mantissas + guesses;
        sums->row = sums->surprises + guesses;
        sums->first_row = sums->row + classes;
        for (size_t guess = 0; guess < guesses; guess++) {
            sums->mantissas[guess] = 1;
        }
    }
    return LR_OK;
}

static lr_status describe(const scoring *self, const lr_scores *last,
                          lr_prediction_finding *finding, lr_error *error)
{
    /* Of two logits, one pair in a hundred looks like probabilities; so few decide nothing. */
    enum { TELLING_NUMBERS = 8 };
    const lr_scoring_job *job = self->job;
    *finding = (lr_prediction_finding){self->classes.count, .of_levels = self->classes.of_levels};
    size_t like_probabilities = 0, like_losses = 0;
    for (size_t subkey = 0; subkey < last->subkeys; subkey++) {
        const subkey_sums *sums = &self->sums[subkey];
        finding->outputs += sums->traces;
        finding->with_zeros += sums->with_zeros;
        finding->uniform += sums->uniform;
        finding->unnormalised += sums->unnormalised;
        finding->ruled_out += sums->ruled_out;
        finding->constant_subkeys += !sums->varies && (sums->traces > 1 || sums->uniform);
        finding->perceived_information +=
            job->marked ? last->statistic[subkey * last->guesses + job->marked[subkey]] /
                              (double)last->subkeys
                        : NAN;
        like_probabilities += sums->like_probabilities;
        like_losses += sums->like_losses;
    }
    const lr_source *source = job->selection.traces;
    size_t misread = lr_max(like_probabilities, like_losses);
    if (job->predictions == LR_PREDICTED_LOGS && misread * finding->classes >= TELLING_NUMBERS &&
        2 * misread > finding->outputs - finding->uniform) {
        return LR_FAIL(error, LR_BAD_INPUT, "%s: %s", source->name,
                       like_losses > like_probabilities
                           ? "its rows are negated logarithms of probabilities, as in a loss; "
                             "change their sign"
                           : "its rows add up to 1, so they are probabilities and not logarithms; "
                             "give --predictions prob");
    }
    return source->infinities.count
               ? LR_FAIL(error, LR_BAD_INPUT,
                         "%s: was opened as traces, so its infinities are clipped; give "
                         "--predictions when it is opened",
                         source->name)
               : LR_OK;
}

static lr_status score(scoring *self, lr_error *error)
{
    const lr_scoring_job *job = self->job;
    size_t count = job->point_count * self->choice->count;
    lr_prediction_finding finding;
    LR_TRY(lr_prediction_classes_find(job->selection.traces, job->target, &self->classes, error));
    LR_TRY(allocate(self, error));
    LR_TRY(read_all(self, error));
    LR_TRY(describe(self, &self->scores[count - 1], &finding, error));
    for (size_t i = 0; i < count; i++) {
        lr_peaks_restore_ties(&self->scores[i], 0);
        self->scores[i].predictions = finding;
    }
    return LR_OK;
}

lr_status lr_predictions_score(const lr_scoring_job *job, const lr_choice *choice,
                               lr_scores *scores, lr_error *error)
{
    size_t subkeys = job->target->info.subkeys;
    scoring self = {job, choice, scores, .sums = lr_allocate_zeroed(subkeys, sizeof *self.sums)};
    lr_status status = self.sums ? score(&self, error) : LR_OUT_OF_MEMORY(error);
    for (size_t subkey = 0; self.sums && subkey < subkeys; subkey++) {
        free(self.sums[subkey].logs);
        free(self.sums[subkey].exponents);
    }
    free(self.sums);
    lr_prediction_classes_free(&self.classes);
    return status;
}

lr_status lr_predictions_describe(lr_scoring_job job, lr_prediction_finding *finding,
                                  lr_error *error)
{
    size_t traces = lr_range_length(job.selection.rows);
    job.points = &traces;
    job.point_count = 1;
    lr_scores scores = {0};
    lr_status status =
        lr_predictions_score(&job, &(lr_choice){{&lr_predictions}, 1}, &scores, error);
    *finding = scores.predictions;
    lr_scores_free(&scores);
    return status;
}

/* An overconfident model gives some wrong guess any margin. */
static bool margins_may_mislead(const lr_scores *scores, bool first_in_choice)
{
    (void)scores;
    (void)first_in_choice;
    return true;
}

static bool classes_are_unbalanced(const lr_scoring_job *job)
{
    lr_prediction_classes classes;
    lr_status status =
        lr_prediction_classes_find(job->selection.traces, job->target, &classes, &(lr_error){""});
    lr_prediction_classes_free(&classes);
    return status == LR_OK && !classes.balanced;
}

const lr_distinguisher lr_predictions = {
    .name = "predictions",
    .statistic = "PI",
    .needs = LR_NEEDS_PREDICTIONS,
    .for_key_addition = &lr_predictions,
    .margins_may_mislead = margins_may_mislead,
};

/* A model that was trained on classes as they occur gives P(class | trace). By Bayes' rule, the
 * key's likelihood is that over P(class). One that was trained on balanced classes needs no such
 * division, and the output does not say which it is. So both are scored. */
const lr_distinguisher lr_rebalanced = {
    .name = "rebalanced",
    .statistic = "PI",
    .needs = LR_NEEDS_PREDICTIONS,
    .for_key_addition = &lr_rebalanced,
    .applies = classes_are_unbalanced,
    .margins_may_mislead = margins_may_mislead,
};
