#include "rank_output.h"

#include <stdio.h>
#include <string.h>

lr_phrase describe_rank(const lr_rank_bounds *rank)
{
    lr_phrase lower = lr_format_down(rank->log2_lower);
    lr_phrase best_case = lr_format_down(rank->log2_best_case);
    lr_phrase result;
    int length = snprintf(result.text, sizeof result.text, "rank 2^%.20s to 2^%.20s", lower.text,
                          lr_format_up(rank->log2_upper).text);
    if (strcmp(best_case.text, lower.text) != 0) {
        snprintf(result.text + length, sizeof result.text - (size_t)length,
                 "; 2^%.20s if ties fall the attacker's way", best_case.text);
    }
    return result;
}
