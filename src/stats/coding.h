/* Which tiles a set's samples go into. A converter of 8 to 16 bits is often saved in a wider type;
 * packed at its own width, it gives the same sums in a half to an eighth of the lines. */
#ifndef LR_STATS_CODING_H
#define LR_STATS_CODING_H

#include "kernels/kernels.h"

enum { LR_MOST_CODINGS = 3 };

/* The one that holds every value of the type. */
lr_coding lr_coding_of_type(lr_type type);

/* Lists those worth trying, going by the first samples. Each is wider than the one before, and the
 * last is the type's own. */
void lr_codings_guess(lr_matrix traces, lr_coding *codings);

#endif
