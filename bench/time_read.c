/* Usage: time_read TRACES
 * Prints the seconds that one thread takes to read the array once, from memory. */
#include "load.h"

#include <string.h>

/* The C library's search is as fast a reading as this CPU does; the byte that it seeks is absent.
 */
int main(int count, char **arguments)
{
    if (count != 2) {
        errx(2, "usage: time_read TRACES");
    }
    lr_matrix traces = load_array(arguments[1]);
    size_t bytes = traces.rows * traces.stride;
    void *data = memset((void *)traces.data, 1, bytes);
    double best = 1e9;
    for (int run = 0; run < 3; run++) {
        double start = now();
        if (memchr(data, count, bytes)) {
            errx(1, "found a byte that is not there");
        }
        double seconds = now() - start;
        best = seconds < best ? seconds : best;
    }
    printf("%.6f\n", best);
    free(data);
    return EXIT_SUCCESS;
}
