/* The files of --target table:FILE and --model table:FILE. */
#ifndef CLI_TABLE_FILE_H
#define CLI_TABLE_FILE_H

#include <leakrank/base.h>

typedef struct {
    double *values; /* row after row; release it with free() */
    size_t rows, columns;
} table_file;

/* What follows "table:" in an option's value; NULL for any other value, and for NULL. */
const char *table_file_path(const char *value);

/* Reads one table with rows of equal length, from an array or from text. */
lr_status table_file_read(const char *path, const lr_resources *resources, table_file *table,
                          lr_error *error);

#endif
