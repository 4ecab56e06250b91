/* The files of a ChipWhisperer project, on disk or in a zip archive, and its list of segments. */
#ifndef LR_IO_INSTRUMENTS_CW_PROJECT_H
#define LR_IO_INSTRUMENTS_CW_PROJECT_H

#include "io/container.h"
#include "io/containers/archive.h"

typedef struct {
    char *prefix; /* of the paths of its arrays */
    size_t traces;
} lr_cw_segment;

typedef struct {
    lr_file zip;
    lr_archive *archive;     /* NULL if the files are on disk */
    lr_cw_segment *segments; /* those that are enabled and have traces */
    size_t segment_count, disabled_count;
    size_t references;
} lr_cw_project;

/* Whether a file or an archive's member of this name is a project. */
bool lr_cw_is_project_name(const char *path);

/* Reads a .cwp, a segment's .cfg, or else an archive with one .cwp. The project has one reference,
 * and outlives the container. On failure it must still be released. */
lr_status lr_cw_project_read(const lr_container *container, lr_cw_project **project,
                             lr_error *error);

/* Frees the project with its last reference. */
void lr_cw_project_release(lr_cw_project *project);

bool lr_cw_project_has(const lr_cw_project *project, const char *path);

/* `container` may be NULL for a file that was opened before. */
lr_status lr_cw_project_open(const lr_cw_project *project, const lr_container *container,
                             const char *path, lr_file *file, lr_error *error);

#endif
