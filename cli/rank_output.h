/* A rank's bounds, as every summary words them. */
#ifndef CLI_RANK_OUTPUT_H
#define CLI_RANK_OUTPUT_H

#include "output.h"

#include <leakrank/rank.h>

/* As "rank 2^3.0 to 2^3.9", with the best case where ties part it from the rank. */
short_text describe_rank(const lr_rank_bounds *rank);

/* For under a verdict that rests on ties, which would otherwise read as a successful attack. */
void print_tie_note(const lr_rank_bounds *rank);

#endif
