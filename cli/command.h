/* A command is one of the library's jobs, with its help and one function. The rest is done for it:
 * parsing by the table of options, progress, signals, the error line and the exit status. */
#ifndef CLI_COMMAND_H
#define CLI_COMMAND_H

#include <leakrank/options.h>

/* A command whose gate fails prints its result and returns LR_OK all the same. This line then goes
 * to standard error, and the exit status is 3. */
typedef struct {
    char line[sizeof(lr_gate)];
} gate_failure;

typedef struct cli_command cli_command;

typedef struct {
    const cli_command *command;
    const char *const *words; /* all that followed the command's name, up to a NULL */
    lr_settings settings;
    gate_failure *failed_gate;
} invocation;

/* LR_BAD_ARGUMENT is bad usage; any other failure is exit status 1. */
typedef lr_status command_function(invocation *call, lr_error *error);

struct cli_command {
    command_function *run;
    const char *summary, *example;
    const char *operand; /* such as "TRACES"; NULL if it needs none */
    lr_job_id job;       /* whose name is one word, or two with a space between them */
    bool many_operands;
    bool hides_arguments; /* no error repeats one, because it may be a password */
    bool summary_is_note; /* it only says what was written, so --quiet leaves it out */
    bool shared;          /* leakrank-mpi has it */
    void (*equip)(lr_resources *resources); /* adds to them before the run; may be NULL */
};

/* The last has no `run`. */
extern const cli_command commands[];

command_function run_job, run_password_check, run_password_train;

static inline const char *command_name(const cli_command *command)
{
    return lr_job_name(command->job);
}

/* The length of the first word of its name. */
int command_first_length(const cli_command *command);

/* NULL if its name is one word. */
const char *command_second_word(const cli_command *command);

/* As lr_option_next(), without those that only Python has. */
const lr_option *command_next_option(const cli_command *command, const lr_option *option);

/* `argv[0]` ends the command's name. `failed_gate` is left as it is unless a gate fails. */
lr_status command_run(const cli_command *command, int argc, const char **argv,
                      gate_failure *failed_gate, lr_error *error);

#endif
