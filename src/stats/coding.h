/* Chooses how samples are stored in tiles. An ADC's 8 to 16 bits are often saved in a wider type,
 * such as float32. Packed back into 8 or 16 bits, they are summed from a half to an eighth
 * of the memory. */
#ifndef LR_STATS_CODING_H
#define LR_STATS_CODING_H

#include "kernels/kernels.h"

enum { LR_MOST_CODINGS = 4 };

/* The coding that holds every value of the type. */
lr_coding lr_coding_of_type(lr_type type);

/* Lists the codings that suit the first samples, narrowest first. The last is the type's own, which
 * suits any sample. */
void lr_codings_guess(lr_matrix traces, lr_coding *codings);

#endif
