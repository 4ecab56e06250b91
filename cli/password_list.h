/* Feeds one list of passwords or words to a trainer. */
#ifndef CLI_PASSWORD_LIST_H
#define CLI_PASSWORD_LIST_H

#include "list_layout.h"

#include <leakrank/password.h>

/* Set the first three, and leave the rest zero. */
typedef struct {
    const char *path; /* "-" is standard input */
    list_format format;
    unsigned number;                     /* among the lists of its kind, from 0 */
    size_t used, skipped, first_skipped; /* lines */
} password_list;

/* Afterwards `format` is never LIST_AUTO. */
lr_status password_list_feed(password_list *list, lr_password_trainer *trainer,
                             const lr_resources *resources, lr_error *error);

#endif
