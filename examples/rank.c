/* Bounds the rank of a key of two subkeys. It needs neither HDF5 nor BLAS.
 *
 *     cc rank.c $(pkg-config --cflags --libs leakrank-rank) -o rank */
#include <leakrank/rank.h>

#include <stdio.h>

int main(void)
{
    const double first[] = {0.5, 0.3, 0.15, 0.05}, second[] = {0.1, 0.7, 0.2};
    const lr_score_row rows[] = {{first, 4}, {second, 3}};
    const lr_score_table table = {LR_PROBABILITIES, rows, 2};
    const size_t key[] = {0, 2}; /* its probability is 0.1, and three keys are likelier */

    lr_rank_options options = lr_rank_defaults();
    lr_rank_bounds bounds;
    lr_error error;
    if (lr_rank(&table, key, &options, NULL, &bounds, &error) != LR_OK) {
        fprintf(stderr, "%s\n", error.message);
        return 1;
    }
    printf("rank 2^%f to 2^%f\n", bounds.log2_lower, bounds.log2_upper);
    return 0;
}
