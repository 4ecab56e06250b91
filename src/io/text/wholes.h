/* A shortcut for runs of small whole numbers, which is what most converters give. */
#ifndef LR_IO_TEXT_WHOLES_H
#define LR_IO_TEXT_WHOLES_H

#include <stddef.h>

enum { LR_WHOLES_SLACK = 80 }; /* bytes that may be read after the text's NUL */

/* Reads at most so many numbers, and moves `*text` past them. It stops before any that has more
 * than a minus and eight digits, is padded with a zero, or is not followed by `separator`. */
size_t lr_scan_wholes(const char **text, char separator, size_t most, double *out);

#endif
