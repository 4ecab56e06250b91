/* Commands as a shell would read them. */
#ifndef CLI_SHELL_H
#define CLI_SHELL_H

#include <stdio.h>

/* A space, then the word, quoted if it must be. What is printed is valid UTF-8 on one line. */
void shell_print_word(FILE *stream, const char *word);

#endif
