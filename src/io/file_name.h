/* What a file's name says about its part in a set. */
#ifndef LR_IO_FILE_NAME_H
#define LR_IO_FILE_NAME_H

#include "io/container.h"

#include <limits.h>

/* So many hex digits are a number, and not a word. */
enum { LR_SHORTEST_HEX_FIELD = 8 };

/* The examples are those of "Board_Plaintexts_007.npy". */
typedef struct {
    bool is_document; /* notes, a picture, a script */
    bool names_role;
    lr_role role;               /* LR_TRACES unless it names another */
    char letters[NAME_MAX + 1]; /* without the role and the extension: "board" */
    char numbers[NAME_MAX + 2]; /* "7." */
    char pattern[NAME_MAX + 1]; /* what the files of a series share: "board_plaintexts_#.npy" */
} lr_file_name;

void lr_file_name_parse(const char *path, lr_file_name *name);

#endif
