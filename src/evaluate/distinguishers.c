#include "evaluate/distinguishers.h"

#include "base/error.h"
#include "base/memory.h"
#include "base/sizes.h"
#include "evaluate/scan.h"
#include "stats/counts.h"
#include "stats/peaks.h"
#include "stats/sums.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

static const lr_distinguisher distinguishers[] = {
    {"cpa", "rho", &lr_cpa_scorer},
    {"mia", "MI", &lr_mia_scorer},
};

static lr_status choose_one(const char *name, size_t length, lr_choice *choice, lr_error *error)
{
    for (const lr_distinguisher *known = distinguishers;
         known < distinguishers + LR_COUNT_OF(distinguishers); known++) {
        if (strlen(known->name) != length || strncasecmp(name, known->name, length) != 0) {
            continue;
        }
        for (size_t i = 0; i < choice->count; i++) {
            if (choice->items[i] == known) {
                return LR_FAIL(error, LR_BAD_ARGUMENT, "the distinguisher %s is listed twice",
                               known->name);
            }
        }
        choice->items[choice->count++] = known;
        return LR_OK;
    }
    return LR_FAIL(error, LR_BAD_ARGUMENT, "unknown distinguisher '%.*s': use cpa or mia",
                   (int)length, name);
}

lr_status lr_choose_distinguishers(const char *names, lr_choice *choice, lr_error *error)
{
    *choice = (lr_choice){0};
    for (names = names ? names : "cpa,mia";; names++) {
        names += strspn(names, " ");
        LR_TRY(choose_one(names, strcspn(names, ", "), choice, error));
        names += strcspn(names, ", ");
        if (!*names) {
            return LR_OK;
        }
    }
}

enum { SUMS, COUNTS };

typedef struct {
    const lr_choice *choice;
    const lr_target *target;
    const lr_attack_options *options;
    lr_distinguisher_result *results;
} scoring;

static size_t slot_of(const lr_distinguisher *distinguisher)
{
    return distinguisher->scorer->reads == &lr_sums_kind ? SUMS : COUNTS;
}

static bool needs(const scoring *job, size_t slot)
{
    for (size_t i = 0; i < job->choice->count; i++) {
        if (slot_of(job->choice->items[i]) == slot) {
            return true;
        }
    }
    return false;
}

static lr_status create_counts(const scoring *job, lr_matrix pilot, lr_accumulator **counts,
                               lr_error *error)
{
    lr_spread *spreads = lr_allocate(pilot.columns, sizeof *spreads);
    lr_status status =
        spreads ? lr_spreads_measure(pilot, spreads, error) : LR_OUT_OF_MEMORY(error);
    if (status == LR_OK) {
        status = lr_counts_create(job->target, pilot.type, pilot.columns, job->options->bins,
                                  spreads, counts, error);
    }
    free(spreads);
    return status;
}

static lr_status create(void *shared, lr_matrix pilot, lr_accumulator **accumulators,
                        lr_error *error)
{
    const scoring *job = shared;
    if (needs(job, SUMS)) {
        LR_TRY(lr_sums_create(job->target, pilot.type, pilot.columns, &accumulators[SUMS], error));
    }
    return needs(job, COUNTS) ? create_counts(job, pilot, &accumulators[COUNTS], error) : LR_OK;
}

static lr_status collect(void *shared, lr_accumulator *const *accumulators,
                         const lr_resources *resources, lr_error *error)
{
    const scoring *job = shared;
    for (size_t i = 0; i < job->choice->count; i++) {
        const lr_distinguisher *chosen = job->choice->items[i];
        LR_TRY(chosen->scorer->offer(accumulators[slot_of(chosen)], resources,
                                     &job->results[i].scores, error));
    }
    return LR_OK;
}

lr_status lr_score_choice(const lr_choice *choice, const lr_selection *selection,
                          const lr_target *target, const lr_attack_options *options,
                          const lr_resources *resources, lr_distinguisher_result *results,
                          lr_error *error)
{
    scoring job = {choice, target, options, results};
    size_t traces = lr_range_length(selection->rows);
    lr_scan scan = {
        .traces = selection->traces,
        .texts = selection->texts,
        .rows = selection->rows,
        .samples = selection->samples,
        .state_bytes =
            (needs(&job, SUMS) ? lr_sums_bytes_per_sample(target) : 0) +
            (needs(&job, COUNTS) ? lr_counts_bytes_per_sample(target, options->bins, traces) : 0),
        .create = create,
        .collect = collect,
        .job = &job,
    };
    for (size_t i = 0; i < choice->count; i++) {
        LR_TRY(
            lr_peaks_create(target->info.subkeys, target->info.guesses, &results[i].scores, error));
    }
    LR_TRY(lr_scan_run(&scan, resources, error));
    for (size_t i = 0; i < choice->count; i++) {
        choice->items[i]->scorer->finish(&results[i].scores, traces);
    }
    return LR_OK;
}
