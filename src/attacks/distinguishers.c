#include "attacks/distinguishers.h"

#include "attacks/joint/joint.h"
#include "attacks/template/template.h"
#include "base/error.h"
#include "base/list.h"
#include "base/sizes.h"

#include <string.h>
#include <strings.h>

static bool always(const lr_scoring_job *job)
{
    (void)job;
    return true;
}

/* MIA sees only which traces share a level, and a one-to-one model gives all guesses the same. */
static bool levels_are_shared(const lr_scoring_job *job)
{
    return job->target->levels < job->target->texts;
}

static bool lra_has_traces_to_spare(const lr_scoring_job *job)
{
    return !lr_lra_is_saturated(job->target, job->scoring.lra_degree,
                                lr_range_length(job->selection.rows) / 2);
}

unsigned lr_job_window(const lr_scoring_job *job)
{
    return (unsigned)lr_min(job->scoring.window, lr_range_length(job->selection.samples));
}

static bool window_has_traces_to_spare(const lr_scoring_job *job)
{
    return !lr_window_is_saturated(lr_job_window(job), lr_range_length(job->selection.rows) / 2);
}

static const lr_distinguisher distinguishers[] = {
    {"cpa", "rho", &lr_cpa_scorer, NULL, always},
    {"mia", "MI", &lr_mia_scorer, NULL, levels_are_shared},
    {"lra", "R^2", &lr_lra_scorer, NULL, lra_has_traces_to_spare},
    {"window", "R^2", &lr_window_scorer, NULL, window_has_traces_to_spare},
    {"joint", "rho", NULL, lr_joint_score, lr_joint_applies},
    {"template", "P", NULL, lr_template_score, lr_template_applies},
};

void lr_leave_out_waveforms(lr_choice *choice)
{
    size_t count = 0;
    for (size_t i = 0; i < choice->count; i++) {
        const char *name = choice->items[i]->name;
        if (strcmp(name, "window") != 0 && strcmp(name, "joint") != 0) {
            choice->items[count++] = choice->items[i];
        }
    }
    choice->count = count;
}

static lr_status choose_one(const char *name, size_t length, lr_choice *choice, lr_error *error)
{
    char names[128] = "";
    for (const lr_distinguisher *known = distinguishers;
         known < distinguishers + LR_COUNT_OF(distinguishers); known++) {
        lr_list_append(names, sizeof names, ", ", "%s", known->name);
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
    return LR_FAIL(error, LR_BAD_ARGUMENT, "unknown distinguisher '%.*s': use %s", (int)length,
                   name, names);
}

lr_status lr_choose_distinguishers(const char *names, const lr_scoring_job *job, lr_choice *choice,
                                   lr_error *error)
{
    *choice = (lr_choice){0};
    for (size_t i = 0; !names && i < LR_COUNT_OF(distinguishers); i++) {
        if (distinguishers[i].applies(job)) {
            choice->items[choice->count++] = &distinguishers[i];
        }
    }
    while (names) {
        names += strspn(names, " ");
        size_t length = strcspn(names, ", ");
        LR_TRY(choose_one(names, length, choice, error));
        names = names[length] ? names + length + 1 : NULL;
    }
    for (size_t i = 0; i < choice->count; i++) {
        if (choice->items[i]->score == lr_template_score) {
            LR_TRY(lr_template_check(job, error)); /* before the others' long scan */
        }
    }
    return LR_OK;
}
