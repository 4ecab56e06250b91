/* The options that choose a target, and what they open together with those of a set. */
#ifndef CLI_SUBJECT_H
#define CLI_SUBJECT_H

#include "groups.h"
#include "table_file.h"

/* All zeros are the defaults. */
typedef struct {
    const char *name, *model;
    index_list subkeys;
    const char *key;
} target_settings;

extern const cli_option target_options[];

/* What a command attacks. */
typedef struct {
    lr_set set;
    lr_target *target;
    lr_key key;                /* from --key, and fit for the target; else its size is 0 */
    lr_target_options options; /* that made the target */
    table_file table, model;   /* what they point into */
} set_subject;

/* `output` is the file that the command will write, or NULL; it is checked first. The settings must
 * outlive the subject. After a failure there is nothing to close. */
lr_status subject_open(const invocation *call, const set_settings *set,
                       const target_settings *target, const char *output, set_subject *opened,
                       lr_error *error);

void subject_close(set_subject *opened);

#endif
