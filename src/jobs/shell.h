/* Commands that a user can paste into a shell. */
#ifndef LR_JOBS_SHELL_H
#define LR_JOBS_SHELL_H

#include <stdio.h>

/* Writes a space, and then any bytes as one word of printable UTF-8. */
void lr_shell_word(FILE *stream, const char *word);

#endif
