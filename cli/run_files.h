/* The files that a run reads and writes: no output may replace an input, and a report lists the
 * inputs with their SHA-256. */
#ifndef CLI_RUN_FILES_H
#define CLI_RUN_FILES_H

#include <leakrank/report.h>

enum { MOST_OUTPUTS = 8 };

/* Start from all zeros. */
typedef struct {
    const char *outputs[MOST_OUTPUTS];
    size_t output_count;
    bool lists_inputs;
    lr_input_log *inputs;
    lr_notes notes; /* of the sets */
} run_files;

/* Keeps `path`. Refuses one that is already an output, under whatever name. */
lr_status run_files_add_output(run_files *files, const char *path, lr_error *error);

/* For lr_resources, whose `user` is the run_files. */
lr_status run_files_add_input(void *user, const char *path, int descriptor, lr_error *error);

/* Each is kept once. Warnings push out notes when there is no more room. Tells whether it is
 * new. */
bool run_files_add_note(run_files *files, const lr_note *note);

#endif
