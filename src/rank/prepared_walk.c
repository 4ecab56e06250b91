/* Reading bounds from two unmerged staircases. */
#include "rank/prepared_lists.h"

double lr_log2_next_rank(lr_count likelier, double roundings)
{
    return lr_count_log2_down(lr_count_add(likelier, lr_count_of(1)), roundings + 1);
}

lr_rank_bounds lr_bounds_of_counts(lr_count rank, lr_count likelier, double roundings)
{
    if (rank.upper == 0) {
        return (lr_rank_bounds){0}; /* the score beats every key */
    }
    double lower = lr_count_log2_down(rank, roundings);
    return (lr_rank_bounds){.log2_lower = lower,
                            .log2_upper = lr_count_log2_up(rank, roundings),
                            .log2_best_case = fmin(lr_log2_next_rank(likelier, roundings), lower)};
}

/* Also raises `roundings` to those of this count. */
static lr_count walk(const lr_two_lists *lists, double cost, double *roundings)
{
    if (cost < 0) {
        return lr_count_of(0);
    }
    const lr_band *band = lists->bands;
    while (cost < band->floor) {
        band++;
    }
    const lr_staircase *first = &band->first, *second = &band->second;
    *roundings = fmax(*roundings, lr_staircase_roundings(first, second, first->length));
    return lr_staircase_query(first, second,
                              (lr_cost)fmin(ldexp(cost, band->lift), (double)band->limit));
}

lr_status lr_two_lists_rank(const lr_two_lists *lists, double score, lr_rank_bounds *bounds,
                            lr_error *error)
{
    LR_TRY(lr_score_check(&lists->scale, score, error));
    if (lr_score_is_impossible(lists->scale.kind, score)) {
        *bounds = lists->impossible;
        return LR_OK;
    }
    lr_tie_window window = lr_score_window(&lists->scale, score);
    double roundings = 0;
    lr_count rank = walk(lists, window.tied, &roundings);
    lr_count likelier = walk(lists, nextafter(window.likelier, -INFINITY), &roundings);
    *bounds = lr_bounds_of_counts(rank, likelier, roundings);
    return LR_OK;
}
