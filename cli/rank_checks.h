/* Signs that a file of scores was ranked as the wrong kind, or against the wrong key. */
#ifndef CLI_RANK_CHECKS_H
#define CLI_RANK_CHECKS_H

#include "rank_doubts.h"

#include <leakrank/formats.h>

typedef struct {
    const char *path;
    const lr_score_file *file;
    const size_t *key;
    const lr_rank_bounds *bounds; /* of each table */
} ranked_file;

/* Such as "s.npy, table 1", or the path alone where that is no batch. */
sentence name_table(const char *path, bool in_batch, size_t index);

/* Ranks at most two more tables, and fails only if it is interrupted. */
lr_status check_ranked_file(const ranked_file *ranked, const lr_resources *resources,
                            sentence *warning, lr_error *error);

#endif
