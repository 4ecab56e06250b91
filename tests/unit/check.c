#include "check.h"

#include <math.h>
#include <string.h>

void check_close(double actual, double expected, double tolerance, const char *file, int line)
{
    if (!(fabs(actual - expected) <= tolerance)) {
        print_error("%.17g is not within %g of %.17g\n", actual, tolerance, expected);
        _fail(file, line);
    }
}

void check_status(lr_status actual, lr_status expected, const lr_error *error, const char *words,
                  const char *file, int line)
{
    if (actual != expected || (words && !strstr(error->message, words))) {
        print_error("status %d \"%s\", expected %d \"%s\"\n", actual,
                    actual == LR_OK ? "" : error->message, expected, words ? words : "");
        _fail(file, line);
    }
}
