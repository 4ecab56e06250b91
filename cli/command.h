/* A command is a description of its options and one function. The rest is done for it: parsing,
 * help, the common options, progress, signals, the error line and the exit status. */
#ifndef CLI_COMMAND_H
#define CLI_COMMAND_H

#include "run_files.h"
#include "values.h"

#include <leakrank/team.h>

typedef struct {
    const char *name;        /* without the dashes; NULL ends a list */
    const char *placeholder; /* for the value, in the help; NULL for a flag */
    const char *help;
    value_parser *parse;
    size_t offset; /* of the value, in its group's struct */
    char letter;
    bool required, repeatable;
    bool is_output; /* names a file to write, which then replaces no input or other output */
    bool is_key;    /* a key or its file; a report leaves the key out */
} cli_option;

typedef struct {
    const char *title; /* NULL ends a list */
    const cli_option *options;
    size_t offset; /* of the group's struct, in the command's settings */
} option_group;

/* Those that every command takes, and those of a command that `reports`. */
extern const cli_option common_options[], report_options[];

enum { MOST_KEYS = 4 };

typedef struct {
    const char *path;
    bool shows_key;
} report_settings;

/* A command whose gate fails prints its result and returns LR_OK all the same. This line then goes
 * to standard error, and the exit status is 3. */
typedef struct {
    char line[sizeof(lr_gate)];
} gate_failure;

/* What every command is given, besides its own settings. */
typedef struct {
    const char *name;
    const char *const *operands;
    size_t operand_count;
    const char *const *words; /* all that followed the command's name, up to a NULL */
    lr_resources resources;
    bool json, quiet, help, summary_is_note;
    gate_failure *failed_gate;
    report_settings report;
    run_files *files;
    const char *keys[MOST_KEYS]; /* as they were typed */
    size_t key_count;
} invocation;

/* Of the processes that share a job, only the first prints and writes files. */
static inline bool delivers(const invocation *call)
{
    return !call->resources.team || call->resources.team->member == 0;
}

typedef struct {
    const char *name; /* one word, or two with a space between them */
    const char *summary, *example;
    const char *operand; /* such as "TRACES"; NULL if it takes none */
    bool many_operands;
    bool hides_arguments; /* no error repeats one, because it may be a password */
    bool reports;         /* it has --report */
    bool summary_is_note; /* it only says what was written, so --quiet leaves it out */
    const option_group *groups;
    size_t settings_size;
    void (*set_defaults)(void *settings); /* on zeroed settings; may be NULL */
    /* LR_BAD_ARGUMENT is bad usage; any other failure is exit status 1. */
    lr_status (*run)(const invocation *call, const void *settings, lr_error *error);
    void (*equip)(lr_resources *resources); /* adds to them before the run; may be NULL */
} cli_command;

/* The length of the first word of its name. */
int command_first_length(const cli_command *command);

/* NULL if its name is one word. */
const char *command_second_word(const cli_command *command);

/* `argv[0]` ends the command's name. `failed_gate` is left as it is unless a gate fails. */
lr_status command_run(const cli_command *command, int argc, const char **argv,
                      gate_failure *failed_gate, lr_error *error);

extern const cli_command attack_command;
extern const cli_command compare_command;
extern const cli_command convert_command;
extern const cli_command info_command;
extern const cli_command password_check_command;
extern const cli_command password_train_command;
extern const cli_command rank_command;
extern const cli_command enumerate_command;
extern const cli_command simulate_command;
extern const cli_command snr_command;
extern const cli_command ttest_command;

#endif
