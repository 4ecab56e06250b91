#include "stats/gather.h"

#include "base/error.h"
#include "base/memory.h"
#include "base/team.h"

#include <stdlib.h>

/* A size of 0 stands for the state of a process that ran out of memory. */
static lr_status merge_child(lr_accumulator *into, unsigned child, const lr_resources *resources,
                             bool *ran_out, lr_error *error)
{
    const lr_team *team = resources->team;
    size_t size;
    LR_TRY(team->receive(team->user, child, &size, sizeof size, error));
    void *bytes = lr_allocate(size, 1);
    lr_status status =
        bytes ? team->receive(team->user, child, bytes, size, error) : LR_OUT_OF_MEMORY(error);
    if (status == LR_OK && size && !*ran_out) {
        status = lr_accumulator_merge_serialised(into, bytes, size, resources, error);
        *ran_out = status == LR_NO_MEMORY;
        status = *ran_out ? LR_OK : status;
    }
    free(bytes);
    return status;
}

static lr_status send_state(const lr_accumulator *accumulator, const lr_team *team, bool ran_out,
                            lr_error *error)
{
    void *bytes = NULL;
    size_t size = 0;
    if (!ran_out) {
        LR_TRY(lr_accumulator_serialise(accumulator, &bytes, &size, error));
    }
    lr_status status = team->send(team->user, lr_team_parent(team), &size, sizeof size, error);
    if (status == LR_OK) {
        status = team->send(team->user, lr_team_parent(team), bytes, size, error);
    }
    free(bytes);
    return status;
}

lr_status lr_gather_state(lr_accumulator *accumulator, const lr_resources *resources, bool *ran_out,
                          lr_error *error)
{
    const lr_team *team = resources->team;
    for (unsigned i = 0, child; lr_team_child(team, i, &child); i++) {
        LR_TRY(merge_child(accumulator, child, resources, ran_out, error));
    }
    return team->member ? send_state(accumulator, team, *ran_out, error) : LR_OK;
}
