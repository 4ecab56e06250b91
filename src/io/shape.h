/* The shape of an array in a file, and the table that it is read as. */
#ifndef LR_IO_SHAPE_H
#define LR_IO_SHAPE_H

#include <leakrank/base.h>

enum { LR_MAX_DIMENSIONS = 8 };

typedef struct {
    size_t dimensions;
    size_t lengths[LR_MAX_DIMENSIONS];
} lr_shape;

/* An array as a source sees it: `count` tables of `rows` each, one under another. */
typedef struct {
    size_t count, rows, columns;
} lr_tables;

/* One dimension is one row. Beyond two, those of length 1 are dropped; false if over three remain.
 */
bool lr_shape_as_tables(lr_shape shape, lr_tables *tables);

typedef struct {
    char text[LR_MAX_DIMENSIONS * 24];
} lr_shape_text;

/* Such as "100 x 5000", with `separator` " x ". */
lr_shape_text lr_shape_format(lr_shape shape, const char *separator);

#endif
