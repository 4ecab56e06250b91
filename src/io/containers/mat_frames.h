/* The framing of MATLAB files before version 7.3. matio checks neither sizes nor checksums, and
 * unpacks a variable from its start for each part that is read, so this comes first. */
#ifndef LR_IO_CONTAINERS_MAT_FRAMES_H
#define LR_IO_CONTAINERS_MAT_FRAMES_H

#include "io/file.h"

#define LR_MAT5_MAGIC "MATLAB 5.0"

typedef struct {
    lr_file file; /* with nothing compressed */
    size_t variables;
} lr_plain_mat;

/* Whether the 128 bytes of a header state this version: 1 for 5 to 7, and 2 for 7.3. Their first
 * 116 are free text. */
static inline bool lr_mat_has_version(const char *header, char version)
{
    return memcmp(header + 124, (char[]){0, version, 'I', 'M'}, 4) == 0 ||
           memcmp(header + 124, (char[]){version, 0, 'M', 'I'}, 4) == 0;
}

/* Whether these 4 bytes can start a variable of version 4. */
bool lr_mat4_starts(const void *bytes, bool *big_endian);

/* Refuses a file in which a size disagrees with a shape, or with what surrounds it. */
lr_status lr_plain_mat_open(const lr_file *file, const lr_resources *resources, lr_plain_mat *plain,
                            lr_error *error);

#endif
