/* Puts a trace set together from its files and folders. */
#ifndef LR_IO_SET_H
#define LR_IO_SET_H

#include "io/text_roles.h"

/* lr_set_open(), but for the ciphers. */
lr_status lr_set_assemble(const lr_set_paths *paths, lr_cipher_test *encrypts,
                          const lr_resources *resources, lr_set *set, lr_error *error);

#endif
