/* Collective operations, as in MPI. A *team* is the processes that share a job, a *member* is one
 * of them (an MPI rank), and the *leader* is member 0. All members must make the same calls in the
 * same order, or they deadlock. Without a team, the caller is the only member and nothing is
 * exchanged. */
#ifndef LR_BASE_TEAM_H
#define LR_BASE_TEAM_H

#include <leakrank/team.h>

static inline unsigned lr_team_size(const lr_resources *resources)
{
    return resources && resources->team ? resources->team->size : 1;
}

static inline unsigned lr_team_member(const lr_resources *resources)
{
    return resources && resources->team ? resources->team->member : 0;
}

/* The leader does the work that is not divided. It also makes every decision that could differ
 * between nodes, and broadcasts it. */
static inline bool lr_team_leads(const lr_resources *resources)
{
    return lr_team_member(resources) == 0;
}

/* The same resources, for work that the other members take no part in. */
lr_resources lr_team_apart(const lr_resources *resources);

/* This member's part of an even division of `whole`. It may be empty. */
lr_range lr_team_share(const lr_resources *resources, lr_range whole);

/* The members form a binomial tree with the leader at its root. A member and then its children's
 * subtrees have consecutive numbers, so merging the children in order keeps the traces in order.
 * Returns false after the last child. */
bool lr_team_child(const lr_team *team, unsigned index, unsigned *child);
unsigned lr_team_parent(const lr_team *team);

/* Gives all members the leader's bytes. */
lr_status lr_team_broadcast(const lr_resources *resources, void *bytes, size_t size,
                            lr_error *error);

/* Folds `count` items of later members into those of earlier ones. */
typedef void lr_combiner(void *into, const void *from, size_t count);

/* An all-reduce: gives every member the combination of all members' items. */
lr_status lr_team_combine(const lr_resources *resources, void *items, size_t count,
                          size_t item_size, lr_combiner *combine, lr_error *error);

/* Combines by bitwise or: for flags, and for results that are zeros where another made them. */
lr_status lr_team_unite(const lr_resources *resources, void *bytes, size_t size, lr_error *error);

lr_status lr_team_add(const lr_resources *resources, double *values, size_t count, lr_error *error);

lr_status lr_team_least(const lr_resources *resources, size_t *value, lr_error *error);

#endif
