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
    const char *groups; /* these two are for the t-test to set */
    bool wants_groups;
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

/* The key must outlive the set. `option` names it in messages. */
lr_status set_replace_key(lr_set *set, const lr_key *key, const char *option, lr_error *error);

/* Reads the value of --key. Without one, `text` is NULL and the key's size is 0. */
lr_status key_read(const char *text, lr_key *key, lr_error *error);

/* Call before the work starts. Refuses a path that cannot be written, or whose writing would
 * replace an input or standard output. `set` and `key` are NULL for a command without them. */
lr_status check_output(const char *path, const invocation *call, const set_settings *set,
                       const char *key, lr_error *error);

#endif
