/* The distribution of a key's cost under a tilt, by FFT, with a bound on its error.
 *
 * An entry's *position* is its cost in bins. Its *bin* b is the nearest whole number, and its
 * *residue* is the position less the bin. It has the *mass* 2^(-slope * b) / z, where z is its
 * row's total as computed. A key's position, bin and residue are the sums of its entries', and its
 * mass is their product: 2^(-slope * bin) / Z, with Z the product of the z. */
#ifndef LR_RANK_TILTED_SUM_H
#define LR_RANK_TILTED_SUM_H

#include "rank/costs.h"

typedef struct {
    double scale;    /* bins for each unit of cost */
    double slope;    /* in bits for each bin; above 0 */
    double loss;     /* the mass that all cut tails together may have; from 2^-60 to 2^-8 */
    lr_cost largest; /* of any entry */
} lr_binning;

/* masses[i] is that of the keys in bin first + i; other bins are taken as empty. Summed over all
 * bins, the distance to the true masses is at most `error`, and those total at most 1 + `error`. */
typedef struct {
    double *masses;
    size_t first, length;
    double error;
} lr_masses;

typedef struct {
    lr_masses keys;
    double log2_total;                     /* of Z */
    double residue_mean, residue_variance; /* of a key drawn by mass, without the far entries */
    size_t longest, points;                /* of any transform or row, and of them all */
} lr_tilted_sum;

/* The memory needed is below this for each point of `longest`: a signal, twiddles, and the masses
 * that wait in the tree. */
#define LR_TILTED_POINT_BYTES 56

/* Release sum->keys.masses, after a failure too. */
lr_status lr_tilted_sum_rows(const lr_costs *costs, lr_binning binning, lr_workspace *workspace,
                             lr_tilted_sum *sum);

#endif
