/* Lists of paths. */
#ifndef LR_IO_PATHS_H
#define LR_IO_PATHS_H

#include <leakrank/base.h>

enum { LR_MAX_FILES = 10000000 };

/* Owns its items. All zeros is an empty list. */
typedef struct {
    char **items;
    size_t count, room;
} lr_paths;

lr_status lr_paths_add(lr_paths *paths, const char *path, lr_error *error);

/* Adds what `folder` holds, except for hidden files. On failure the list must still be freed. */
lr_status lr_paths_add_folder(lr_paths *paths, const char *folder, lr_error *error);

/* Natural order: t.2 comes before t.10, and letter case matters last. */
void lr_paths_sort(lr_paths *paths);

#define LR_HEX_DIGITS "0123456789abcdefABCDEF"

/* Sorts paths, of which there is at least one, if they count in hex without a gap: t9, ta ... t10.
 */
lr_status lr_paths_sort_as_hex(lr_paths *paths, bool *sorted, lr_error *error);

/* False for run1/monday.npy and run1/friday.npy. */
bool lr_paths_differ_in_numbers(const lr_paths *paths);

/* Refuses a file that is there twice, under whatever path. */
lr_status lr_paths_check_distinct(const lr_paths *paths, lr_error *error);

void lr_paths_free(lr_paths *paths);

typedef struct {
    char text[256];
} lr_paths_text;

/* The names without their folders, for a message. */
lr_paths_text lr_paths_format(const lr_paths *paths);

const char *lr_path_name(const char *path);

/* A zarr store is none, as it is opened like a single file. */
bool lr_path_is_folder(const char *path);

#endif
