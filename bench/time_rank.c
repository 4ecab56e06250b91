/* Usage: time_rank TABLES.npy METHOD
 * Ranks the key of all zeros in each table of costs, to 1 bit. Prints a line for each: the mean
 * seconds of a call, and the two bounds. */
#include "harness.h"

#include <leakrank/formats.h>

int main(int count, char **arguments)
{
    if (count != 3) {
        errx(2, "usage: time_rank TABLES.npy METHOD");
    }
    lr_rank_options options = lr_rank_defaults();
    options.method = arguments[2][0] == 'a' ? LR_RANK_AUTO : LR_RANK_ESRANK;
    lr_score_file file;
    require(lr_score_file_read(arguments[1], LR_COSTS, NULL, &file, &error));
    static const size_t key[LR_RANK_MAX_ROWS];
    for (size_t i = 0; i < file.count; i++) {
        lr_rank_bounds bounds;
        double start = now();
        size_t calls = 0;
        do {
            require(lr_rank(&file.tables[i], key, &options, NULL, &bounds, &error));
            calls++;
        } while (now() - start < 0.02);
        printf("%.9f %.9f %.9f\n", (now() - start) / (double)calls, bounds.log2_lower,
               bounds.log2_upper);
    }
    lr_score_file_free(&file);
    return EXIT_SUCCESS;
}
