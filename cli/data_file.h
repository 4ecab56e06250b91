/* Saves a table of numbers as .npy or CSV, by the file's extension. Both have the same rows and
 * columns; only CSV has the columns' names. */
#ifndef CLI_DATA_FILE_H
#define CLI_DATA_FILE_H

#include "values.h"

typedef struct {
    char name[48];        /* our own word, which needs no quoting */
    const double *values; /* one for each row; NULL for the rows' numbers */
    const float *floats;  /* in place of `values` */
} data_column;

typedef struct {
    const data_column *columns;
    size_t column_count;
    lr_range rows; /* their numbers */
} data_table;

/* const char *, which ends in .npy or .csv. */
value_parser parse_data_path;

lr_status data_file_write(const char *path, data_table table, lr_error *error);

#endif
