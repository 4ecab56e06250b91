#include "base/team.h"

#include "base/error.h"
#include "base/memory.h"
#include "base/sizes.h"

#include <stdlib.h>

enum { PIECE_BYTES = 1 << 20 };

lr_resources lr_team_apart(const lr_resources *resources)
{
    lr_resources apart = lr_copy_resources(resources);
    apart.team = NULL;
    return apart;
}

lr_range lr_team_share(const lr_resources *resources, lr_range whole)
{
    lr_range part =
        lr_even_part(lr_range_length(whole), lr_team_size(resources), lr_team_member(resources));
    return (lr_range){whole.begin + part.begin, whole.begin + part.end};
}

bool lr_team_child(const lr_team *team, unsigned index, unsigned *child)
{
    size_t distance = (size_t)1 << index;
    *child = (unsigned)(team->member + distance);
    return team->member % (2 * distance) == 0 && team->member + distance < team->size;
}

unsigned lr_team_parent(const lr_team *team)
{
    return team->member & (team->member - 1);
}

lr_status lr_team_broadcast(const lr_resources *resources, void *bytes, size_t size,
                            lr_error *error)
{
    if (lr_team_size(resources) == 1) {
        return LR_OK;
    }
    const lr_team *team = resources->team;
    if (team->member) {
        LR_TRY(team->receive(team->user, lr_team_parent(team), bytes, size, error));
    }
    for (unsigned i = 0, child; lr_team_child(team, i, &child); i++) {
        LR_TRY(team->send(team->user, child, bytes, size, error));
    }
    return LR_OK;
}

static lr_status combine_piece(const lr_team *team, void *items, void *theirs, size_t count,
                               size_t item_size, lr_combiner *combine, lr_error *error)
{
    for (unsigned i = 0, child; lr_team_child(team, i, &child); i++) {
        LR_TRY(team->receive(team->user, child, theirs, count * item_size, error));
        combine(items, theirs, count);
    }
    return team->member
               ? team->send(team->user, lr_team_parent(team), items, count * item_size, error)
               : LR_OK;
}

lr_status lr_team_combine(const lr_resources *resources, void *items, size_t count,
                          size_t item_size, lr_combiner *combine, lr_error *error)
{
    if (lr_team_size(resources) == 1) {
        return LR_OK;
    }
    size_t piece = lr_min(count, lr_divide_up(PIECE_BYTES, item_size));
    void *theirs = lr_allocate(piece, item_size);
    lr_status status = theirs ? LR_OK : LR_OUT_OF_MEMORY(error);
    for (size_t first = 0; first < count && status == LR_OK; first += piece) {
        status = combine_piece(resources->team, (char *)items + first * item_size, theirs,
                               lr_min(piece, count - first), item_size, combine, error);
    }
    free(theirs);
    LR_TRY(status);
    return lr_team_broadcast(resources, items, count * item_size, error);
}

static void unite_bytes(void *into, const void *from, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        ((uint8_t *)into)[i] |= ((const uint8_t *)from)[i];
    }
}

lr_status lr_team_unite(const lr_resources *resources, void *bytes, size_t size, lr_error *error)
{
    return lr_team_combine(resources, bytes, size, 1, unite_bytes, error);
}

static void keep_least(void *into, const void *from, size_t count)
{
    (void)count;
    *(size_t *)into = lr_min(*(size_t *)into, *(const size_t *)from);
}

lr_status lr_team_least(const lr_resources *resources, size_t *value, lr_error *error)
{
    return lr_team_combine(resources, value, 1, sizeof *value, keep_least, error);
}

static void add_doubles(void *into, const void *from, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        ((double *)into)[i] += ((const double *)from)[i];
    }
}

lr_status lr_team_add(const lr_resources *resources, double *values, size_t count, lr_error *error)
{
    return lr_team_combine(resources, values, count, sizeof *values, add_doubles, error);
}
