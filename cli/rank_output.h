/* A rank's bounds, as every summary words them. */
#ifndef CLI_RANK_OUTPUT_H
#define CLI_RANK_OUTPUT_H

#include "output.h"

#include <leakrank/rank.h>

/* As "rank 2^3.0 to 2^3.9", with the best case where ties part it from the rank. */
lr_phrase describe_rank(const lr_rank_bounds *rank);

#endif
