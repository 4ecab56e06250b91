/* What the members of a team do together. All must make the same calls in the same order. Without
 * a team, the caller is the only member and nothing is exchanged. */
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

/* Member 0 does what is not shared out, and its choices hold for all. */
static inline bool lr_team_leads(const lr_resources *resources)
{
    return lr_team_member(resources) == 0;
}

/* The same resources, for work that the other members take no part in. */
lr_resources lr_team_apart(const lr_resources *resources);

/* This member's part, which may be empty. */
lr_range lr_team_share(const lr_resources *resources, lr_range whole);

/* The members form a binomial tree under the leader. A member and its children's subtrees, in this
 * order, are consecutive. Returns false after the last child. */
bool lr_team_child(const lr_team *team, unsigned index, unsigned *child);
unsigned lr_team_parent(const lr_team *team);

/* Gives all members the leader's bytes. */
lr_status lr_team_broadcast(const lr_resources *resources, void *bytes, size_t size,
                            lr_error *error);

/* Folds `count` items of later members into those of earlier ones. */
typedef void lr_combiner(void *into, const void *from, size_t count);

/* Gives all members the combination of their items. */
lr_status lr_team_combine(const lr_resources *resources, void *items, size_t count,
                          size_t item_size, lr_combiner *combine, lr_error *error);

/* Combines by bitwise or: for flags, and for results that are zeros where another made them. */
lr_status lr_team_unite(const lr_resources *resources, void *bytes, size_t size, lr_error *error);

lr_status lr_team_least(const lr_resources *resources, size_t *value, lr_error *error);

#endif
