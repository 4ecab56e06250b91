/* Checking sorted rows, and sampling them into staircases. */
#ifndef LR_RANK_PREPARED_ROWS_H
#define LR_RANK_PREPARED_ROWS_H

#include "rank/prepared_scale.h"
#include "rank/staircase.h"

#include <string.h>

typedef struct {
    lr_sorted_row row;
    lr_range span;            /* from the first to the last possible entry */
    double entries, possible; /* each rounded once */
    lr_staircase samples;     /* its costs are packed doubles, as no unit is chosen yet */
} lr_sampled_row;

/* Doubles from +0 up are in the order of their bits. */
static inline lr_cost lr_cost_pack(double cost)
{
    lr_cost bits;
    memcpy(&bits, &cost, sizeof bits);
    return bits;
}

static inline double lr_cost_unpack(lr_cost bits)
{
    double cost;
    memcpy(&cost, &bits, sizeof cost);
    return cost;
}

/* Checks row `r`, and sets all but the samples. */
lr_status lr_row_survey(const lr_sorted_table *table, size_t r, bool trusted,
                        lr_workspace *workspace, lr_sampled_row *row);

lr_score_scale lr_rows_scale(lr_score_kind kind, const lr_sampled_row *rows, size_t count);

/* Fills the samples, to the ratio that they have been given. `r` is for messages. */
lr_status lr_row_sample(const lr_score_scale *scale, size_t r, lr_workspace *workspace,
                        lr_sampled_row *row);

#endif
