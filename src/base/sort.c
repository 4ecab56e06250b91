#include "base/sort.h"

#include <stdlib.h>

static int compare_doubles(const void *a, const void *b)
{
    double left = *(const double *)a, right = *(const double *)b;
    return (left > right) - (left < right);
}

void lr_sort_doubles(double *values, size_t count)
{
    qsort(values, count, sizeof *values, compare_doubles);
}

/* Hoare's selection: only the part that holds the middle is divided further. */
double lr_median(double *values, size_t count)
{
    ptrdiff_t middle = (ptrdiff_t)count / 2;
    for (ptrdiff_t first = 0, last = (ptrdiff_t)count - 1; first < last;) {
        double pivot = values[middle];
        ptrdiff_t up = first, down = last;
        while (up <= down) {
            if (values[up] < pivot) {
                up++;
            } else if (values[down] > pivot) {
                down--;
            } else {
                double value = values[up];
                values[up++] = values[down];
                values[down--] = value;
            }
        }
        first = down < middle ? up : first;
        last = middle < up ? down : last;
    }
    return count ? values[middle] : 0;
}
