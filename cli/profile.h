/* The options that choose a set for templates to learn from, and its opening. */
#ifndef CLI_PROFILE_H
#define CLI_PROFILE_H

#include "subject.h"

#include <leakrank/accumulator.h>

/* All zeros are the defaults. */
typedef struct {
    const char *path, *key, *plaintexts, *ciphertexts;
    lr_range traces;
    size_t poi;
} profile_settings;

extern const cli_option profile_options[];

typedef struct {
    lr_set set; /* without --profile, it has no traces */
    lr_key key; /* from --profile-key; the set's keys then point into it */
} profile_set;

/* The files are read as those of the attacked set are. `output` is refused if it is one of them.
 * Close the set with lr_set_close(), even if this fails. */
lr_status profile_open(const invocation *call, const profile_settings *settings,
                       const set_settings *attack_settings, const set_subject *attacked,
                       const char *output, profile_set *opened, lr_error *error);

#endif
