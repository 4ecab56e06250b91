/* The man page and shell completion, written from the tables of commands and options. */
#ifndef CLI_GENERATE_H
#define CLI_GENERATE_H

#include "command.h"

/* What they share with `leakrank --help`. */
#define PROGRAM_SUMMARY "Bound how many bits of a key are left after side-channel attacks"
#define HELP_HELP "Show this help; after a command, show that command's"
#define VERSION_HELP "Show the version and the instruction set in use"
#define GENERATE_HELP "Print the man page or a shell's completion: man, bash, zsh or fish"
#define EXIT_STATUS_HELP "0 done, 1 bad input or failure, 2 bad usage, 3 a gate failed."
#define ENVIRONMENT_HELP "LEAKRANK_ISA=scalar|avx2|avx512 caps the instruction set."

lr_status generate(const char *kind, lr_error *error);

#endif
