/* One experiment: every curve's scores at every point, and how the true key fares in them. */
#include "attacks/peaks.h"
#include "base/error.h"
#include "base/parallel.h"
#include "base/sizes.h"
#include "jobs/attack/judge.h"
#include "jobs/compare/lab.h"
#include "stats/feed.h"
#include "targets/target.h"

#include <stdlib.h>
#include <string.h>

static void add(lr_exact_sum *sum, double term)
{
    *sum += (lr_exact_sum)(term * LR_EXACT_UNIT);
}

/* Returns the chance that the true subkey is picked first. */
static double tally_subkey(const double *scores, size_t guesses, size_t truth, lr_tally *tally)
{
    size_t above = 0;
    size_t tied = 0;
    for (size_t guess = 0; guess < guesses; guess++) {
        above += scores[guess] > scores[truth];
        tied += scores[guess] == scores[truth];
    }
    double success = above ? 0 : 1 / (double)tied;
    add(&tally->successes, success);
    add(&tally->ranks, (double)above + (double)(tied + 1) / 2);
    return success;
}

static lr_status tally_scores(const lr_lab *lab, const lr_true_key *key, lr_scores *scores,
                              const lr_resources *resources, lr_tally *tally, lr_error *error)
{
    lr_take_sign_from_key(scores, key);
    double key_success = 1;
    for (size_t i = 0; i < scores->subkeys; i++) {
        key_success *= tally_subkey(scores->log_likelihood + i * scores->guesses, scores->guesses,
                                    key->subkeys[i], tally);
    }
    if (lab->result->has_full_key) {
        lr_distinguisher_result judged = {.scores = *scores};
        LR_TRY(lr_judge(lab->target, key, lr_rank_defaults().bits, resources, &judged, error));
        add(&tally->key_successes, key_success);
        add(&tally->log2_lower, judged.rank.log2_lower);
        add(&tally->log2_upper, judged.rank.log2_upper);
        add(&tally->log2_best_case, judged.rank.log2_best_case);
    }
    return LR_OK;
}

static lr_status score_pass(const lr_lab *lab, const lr_lab_pass *pass,
                            const lr_experiment *experiment, const lr_resources *resources,
                            lr_tally *tallies, lr_error *error)
{
    lr_scoring_job job = lr_lab_job(lab, pass, experiment->selection, resources);
    size_t chosen = pass->choice.count;
    lr_scores *scores = calloc(job.point_count * chosen, sizeof *scores);
    if (!scores) {
        return LR_OUT_OF_MEMORY(error);
    }
    lr_status status = lr_score_choice(&job, &pass->choice, scores, error);
    for (size_t i = 0; i < job.point_count * chosen; i++) {
        lr_tally *tally = &tallies[pass->curves[i % chosen] * job.point_count + i / chosen];
        if (status == LR_OK) {
            status = tally_scores(lab, &experiment->key, &scores[i], resources, tally, error);
        }
        lr_scores_free(&scores[i]);
    }
    free(scores);
    return status;
}

static lr_status add_to_ml(const lr_lab *lab, const lr_selection *selection, lr_range rows,
                           const lr_resources *resources, double *totals, lr_error *error)
{
    lr_feed feed = {.traces = selection->traces,
                    .texts = selection->texts,
                    .rows = rows,
                    .samples = {0, 1},
                    .batch_rows = lr_min(lr_range_length(rows), 1 << 14)};
    const lr_feed_slot *batch = NULL;
    lr_status status = lr_feed_open(&feed, error);
    while (status == LR_OK && (status = lr_feed_next(&feed, &batch, error)) == LR_OK && batch) {
        lr_ml_add(lab->law, lab->target, 0, batch->traces.data, batch->texts, totals);
        status = lr_poll(resources, error);
    }
    lr_feed_close(&feed);
    return status;
}

static lr_status score_ml(const lr_lab *lab, const lr_experiment *experiment,
                          const lr_resources *resources, lr_tally *tallies, lr_error *error)
{
    double totals[LR_MAX_GUESSES] = {0};
    double with_ties[LR_MAX_GUESSES];
    lr_scores scores = {.subkeys = 1, .guesses = lab->result->guesses, .log_likelihood = with_ties};
    lr_range rows = {0, 0};
    for (size_t point = 0; point < lab->options->point_count; point++) {
        rows = (lr_range){rows.end, lab->options->points[point]};
        LR_TRY(add_to_ml(lab, &experiment->selection, rows, resources, totals, error));
        memcpy(with_ties, totals, sizeof totals);
        lr_peaks_restore_ties(&scores, 0);
        tally_subkey(with_ties, scores.guesses, experiment->key.subkeys[0], &tallies[point]);
    }
    return LR_OK;
}

lr_status lr_lab_score(const lr_lab *lab, const lr_experiment *experiment,
                       const lr_resources *resources, lr_tally *tallies, lr_error *error)
{
    for (size_t i = 0; i < lab->pass_count; i++) {
        LR_TRY(score_pass(lab, &lab->passes[i], experiment, resources, tallies, error));
    }
    lr_tally *of_ml = tallies + lab->ml_curve * lab->options->point_count;
    return lab->with_ml ? score_ml(lab, experiment, resources, of_ml, error) : LR_OK;
}
