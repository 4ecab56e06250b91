/* Hands a job's result to the user. */
#ifndef CLI_DELIVER_H
#define CLI_DELIVER_H

#include "command.h"

/* Writes the files that were asked for, prints the notes and then the JSON or the summary, and
 * records a failed gate. `files` may be NULL, and lacks the report. It frees the tree. */
lr_status deliver(const invocation *call, lr_tree *tree, const lr_result_files *files,
                  lr_error *error);

/* `files`, which may be NULL, and the report. */
lr_result_files files_to_write(const invocation *call, const lr_result_files *files);

/* Prints each that is new on standard error, and keeps it for the report. */
void print_notes(const invocation *call, const lr_notes *notes);

#endif
