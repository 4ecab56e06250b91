/* Usage: time_standard_mia BINS.npy PLAINTEXTS INFORMATION.npy
 * BINS is uint16, with one row for each sample and a bin from 0 to 15 for each trace. Runs the
 * standard algorithm on the first S-box of AES. Prints its seconds for one sample, and saves each
 * guess's greatest mutual information. */
#include "load.h"

#include "plain_mia.h"

#include <math.h>

enum { BINS = 16, GUESSES = 256 };

int main(int count, char **arguments)
{
    if (count != 4) {
        fputs("usage: time_standard_mia BINS.npy PLAINTEXTS OUT.npy\n", stderr);
        return 2;
    }
    lr_matrix bins = load_array(arguments[1]);
    lr_matrix texts = load_array(arguments[2]);
    lr_target *target;
    require(lr_target_create(&(lr_target_options){0}, &target, &error));

    double peaks[GUESSES] = {0};
    double start = now();
    for (size_t sample = 0; sample < bins.rows; sample++) {
        const uint16_t *row = (const uint16_t *)bins.data + sample * bins.columns;
        double information[GUESSES];
        require(
            lr_standard_mia(&(lr_observations){target, 0, texts, row, BINS}, information, &error));
        for (size_t guess = 0; guess < GUESSES; guess++) {
            peaks[guess] = fmax(peaks[guess], information[guess]);
        }
    }
    printf("%.6f\n", (now() - start) / (double)bins.rows);

    require(lr_array_write(peaks, LR_F64, (size_t[]){GUESSES}, 1, arguments[3], &error));
    lr_target_free(target);
    free((void *)bins.data);
    free((void *)texts.data);
    return EXIT_SUCCESS;
}
