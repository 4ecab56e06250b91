/* Adds to the lines that a set has for the user. */
#ifndef LR_IO_NOTES_H
#define LR_IO_NOTES_H

#include <leakrank/source.h>

/* `notes` may be NULL. A repeated line is dropped. When the list is full, its last line says so. */
__attribute__((format(printf, 3, 4))) void lr_notes_add(lr_notes *notes, bool is_warning,
                                                        const char *format, ...);

#endif
