/* Groups of options that several commands share, and what each group opens. */
#ifndef CLI_GROUPS_H
#define CLI_GROUPS_H

#include "command.h"

#include <leakrank/formats.h>

/* A trace set, whose files are the command's operands. */
typedef struct {
    const char *plaintexts, *ciphertexts;
    lr_range traces, samples;
    lr_read_options read;
    bool is_signed, is_unsigned;
} set_settings;

extern const cli_option set_options[];

set_settings set_defaults(void);

/* What the command brings besides the set. Either may be NULL. */
typedef struct {
    const lr_key *key;  /* to check against the set */
    const char *output; /* to refuse if the set reads it */
} set_use;

/* Prints the set's notes and warnings on standard error. */
lr_status set_open(const invocation *call, const set_settings *settings, set_use use, lr_set *set,
                   lr_error *error);

/* All zeros are the defaults. */
typedef struct {
    const char *name, *model;
    index_list subkeys;
    const char *key;
} target_settings;

extern const cli_option target_options[];

/* Also reads the key and checks that it fits the target; its size is 0 if none was given. */
lr_status target_open(const target_settings *settings, lr_target **target, lr_key *key,
                      lr_error *error);

/* Call before the work starts. Refuses a path that cannot be written, or whose writing would
 * replace an input or standard output. `set` and `target` are NULL for a command without them. */
lr_status check_output(const char *path, const invocation *call, const set_settings *set,
                       const target_settings *target, lr_error *error);

#endif
