/* Plain forms of MIA, against which the fast path is tested and timed. Equations, Algorithm 3 and
 * Theorem 4 are those of de Chérisey, Guilley, Heuser and Rioul, "On the optimality and
 * practicability of mutual information analysis in some scenarios". */
#ifndef TESTS_PLAIN_MIA_H
#define TESTS_PLAIN_MIA_H

#include <leakrank/target.h>

/* One sample of each trace, already binned, and the subkey to guess. */
typedef struct {
    const lr_target *target;
    size_t subkey;        /* counts the attacked ones */
    lr_matrix texts;      /* at least one row; they must pass lr_target_check_texts() */
    const uint16_t *bins; /* one for each row, below `bin_count` */
    size_t bin_count;
} lr_observations;

/* Algorithm 3: each guess's empirical mutual information (10), in bits. */
lr_status lr_standard_mia(const lr_observations *observations, double *information,
                          lr_error *error);

/* Each guess's universal likelihood (23), as a logarithm to base 2. By Theorem 4 this is
 * q (I(x; y) - H(x)), so it orders the guesses as MIA does. */
lr_status lr_universal_likelihood(const lr_observations *observations, double *log2_likelihood,
                                  lr_error *error);

#endif
