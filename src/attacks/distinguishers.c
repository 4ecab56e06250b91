#include "attacks/distinguishers.h"

#include "base/error.h"
#include "base/list.h"
#include "base/sizes.h"

#include <string.h>
#include <strings.h>

#define ADDRESS_OF(row) &(row),
static const lr_distinguisher *const table[] = {LR_DISTINGUISHERS(ADDRESS_OF)};

const lr_distinguisher *lr_distinguisher_at(size_t index)
{
    return index < LR_COUNT_OF(table) ? table[index] : NULL;
}

static const lr_distinguisher *find(const char *name, size_t length)
{
    for (size_t i = 0; i < LR_COUNT_OF(table); i++) {
        if (strlen(table[i]->name) == length && strncasecmp(name, table[i]->name, length) == 0) {
            return table[i];
        }
    }
    return NULL;
}

const lr_distinguisher *lr_distinguisher_named(const char *name)
{
    return find(name, strlen(name));
}

static bool takes_input(const lr_distinguisher *row, const lr_scoring_job *job)
{
    return !(row->needs & LR_NEEDS_PREDICTIONS) == !job->predictions;
}

static bool is_default(const lr_distinguisher *row, const lr_scoring_job *job)
{
    return takes_input(row, job) && (row->suits_products || !job->of_products) &&
           (job->profile || !(row->needs & LR_NEEDS_PROFILE)) &&
           (!row->applies || row->applies(job));
}

static lr_status find_or_refuse(const char *name, size_t length, const lr_distinguisher **row,
                                lr_error *error)
{
    if ((*row = find(name, length))) {
        return LR_OK;
    }
    char names[sizeof error->message] = "";
    for (size_t i = 0; i < LR_COUNT_OF(table); i++) {
        lr_list_append(names, sizeof names, ", ", "%s", table[i]->name);
    }
    return LR_FAIL(error, LR_BAD_ARGUMENT, "unknown distinguisher '%.*s': use %s", (int)length,
                   name, names);
}

lr_status lr_accumulator_scores(const lr_accumulator *accumulator, const char *distinguisher,
                                unsigned degree, const lr_resources *resources, lr_scores *scores,
                                lr_error *error)
{
    const lr_distinguisher *row;
    LR_TRY(find_or_refuse(distinguisher, strlen(distinguisher), &row, error));
    if (!row->offer || row->needs & LR_NEEDS_NEIGHBOURS) {
        return LR_FAIL(error, LR_BAD_ARGUMENT, "%s needs more than one accumulator holds",
                       row->name);
    }
    return lr_score_accumulator(row, accumulator, (lr_scoring){.lra_degree = degree}, resources,
                                scores, error);
}

static lr_status choose_one(const char *name, size_t length, const lr_target *target,
                            lr_choice *choice, lr_error *error)
{
    const lr_distinguisher *row;
    LR_TRY(find_or_refuse(name, length, &row, error));
    LR_TRY(lr_suit_target(&row, target, error));
    for (size_t i = 0; i < choice->count; i++) {
        if (choice->items[i] == row) {
            return LR_FAIL(error, LR_BAD_ARGUMENT, "the distinguisher %s is listed twice",
                           row->name);
        }
    }
    choice->items[choice->count++] = row;
    return LR_OK;
}

lr_status lr_choose_distinguishers(const char *names, const lr_scoring_job *job, lr_choice *choice,
                                   lr_error *error)
{
    *choice = (lr_choice){0};
    for (size_t i = 0; !names && i < LR_COUNT_OF(table); i++) {
        const lr_distinguisher *row = table[i];
        if (lr_suit_target(&row, job->target, NULL) == LR_OK && is_default(row, job)) {
            choice->items[choice->count++] = row;
        }
    }
    while (names) {
        names += strspn(names, " ");
        size_t length = strcspn(names, ", ");
        LR_TRY(choose_one(names, length, job->target, choice, error));
        names = names[length] ? names + length + 1 : NULL;
    }
    for (size_t i = 0; i < choice->count; i++) {
        if (!takes_input(choice->items[i], job)) {
            return LR_FAIL(error, LR_BAD_ARGUMENT, "%s needs %s", choice->items[i]->name,
                           job->predictions ? "samples, not predictions" : "--predictions");
        }
        LR_TRY(choice->items[i]->check ? choice->items[i]->check(job, error) : LR_OK);
    }
    return LR_OK;
}

unsigned lr_choice_needs(const lr_choice *choice)
{
    unsigned needs = 0;
    for (size_t i = 0; i < choice->count; i++) {
        needs |= choice->items[i]->needs;
    }
    return needs;
}

bool lr_margins_count(const lr_distinguisher *distinguisher, const lr_scores *scores,
                      bool first_in_choice)
{
    return !distinguisher->margins_may_mislead ||
           !distinguisher->margins_may_mislead(scores, first_in_choice);
}
