/* What a file's name says about its part in a set. */
#ifndef LR_IO_FILE_NAME_H
#define LR_IO_FILE_NAME_H

#include "io/text_roles.h"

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
    size_t channel;             /* where the number of a scope's channel starts; else 0 */
} lr_file_name;

void lr_file_name_parse(const char *path, lr_file_name *name);

/* As index.txt or dpav4_rsm_index. */
bool lr_name_is_index(const char *path);

/* The texts in a name such as "wave_k=2b7e..._m=3243..._c=3925....csv". */
typedef struct {
    size_t count;
    lr_text texts[LR_MAX_UNNAMED_TEXTS];
    char labels[LR_MAX_UNNAMED_TEXTS][16];
    lr_role roles[LR_MAX_UNNAMED_TEXTS]; /* no two have the same, except for LR_NO_ROLE */
    bool unsettled;                      /* some have none */
} lr_name_texts;

/* A cipher settles the roles that the labels leave open. `clues` may be NULL. */
void lr_file_name_texts(const char *path, const lr_text_clues *clues, lr_name_texts *found);

#endif
