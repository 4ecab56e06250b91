#include "rank_output.h"

#include <stdio.h>
#include <string.h>

short_text describe_rank(const lr_rank_bounds *rank)
{
    short_text lower = format_down(rank->log2_lower);
    short_text best_case = format_down(rank->log2_best_case);
    short_text result;
    int length = snprintf(result.text, sizeof result.text, "rank 2^%.20s to 2^%.20s", lower.text,
                          format_up(rank->log2_upper).text);
    if (strcmp(best_case.text, lower.text) != 0) {
        snprintf(result.text + length, sizeof result.text - (size_t)length,
                 "; 2^%.20s if ties fall the attacker's way", best_case.text);
    }
    return result;
}

void print_tie_note(const lr_rank_bounds *rank)
{
    fputs(lr_tie_note(rank).text, stdout);
}
