/* How low a rank must be before chance is no explanation. */
#include <leakrank/verdict.h>

#include <math.h>

/* One key in 256 gains this by luck, and so does every key of which one byte is recovered. */
enum { LUCKY_BITS = 8 };

bool lr_beats_chance(double log2_rank, double key_bits)
{
    return log2_rank <= key_bits - fmin(LUCKY_BITS, key_bits / 2);
}

double lr_rank_beyond_luck(double key_bits)
{
    return key_bits - fmin(2 * LUCKY_BITS, key_bits / 2);
}
