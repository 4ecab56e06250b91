/* leakrank: finds the command, or answers for the program as a whole. */
#include "command.h"
#include "generate.h"
#include "output.h"
#include "program.h"
#include "startup.h"

#include <stdio.h>
#include <string.h>

static bool is_help(const char *word)
{
    return word && (strcmp(word, "--help") == 0 || strcmp(word, "-h") == 0);
}

static void print_overview(void)
{
    puts(PROGRAM_SUMMARY ".\n\n"
                         "Usage: leakrank COMMAND [OPTION...]\n\nCommands:");
    for (const cli_command *command = commands; command->run; command++) {
        printf("  %-16s%s\n", command_name(command), command->summary);
    }
    printf("\nOptions:\n"
           "  -h, --help  " HELP_HELP "\n"
           "  --version   " VERSION_HELP "\n"
           "  --generate  " GENERATE_HELP "\n\n"
           "Exit status: " EXIT_STATUS_HELP "\n" ENVIRONMENT_HELP "\n\n"
           "Example:\n  %s\n  leakrank attack demo.npz\n",
           find_command((char *[]){"simulate", NULL})->example);
}

static lr_status dispatch(const cli_command *command, int argc, const char **argv,
                          gate_failure *failed_gate, lr_error *error)
{
    TRY(check_instruction_set(error));
    if (command) {
        int words = command_second_word(command) ? 2 : 1;
        return command_run(command, argc - words, argv + words, failed_gate, error);
    }
    if (argc < 2) {
        return FAIL(error, LR_BAD_ARGUMENT, "a command is missing");
    }
    bool is_password = strcmp(argv[1], "password") == 0;
    if (is_help(argv[is_password ? 2 : 1])) {
        print_overview();
    } else if (is_password) { /* what follows is not repeated, as it may be one */
        return FAIL(error, LR_BAD_ARGUMENT, "'password' must be followed by 'check' or 'train'");
    } else if (strcmp(argv[1], "--version") == 0) {
        printf("leakrank %s (%s)\n", lr_version(), lr_instruction_set());
    } else if (strcmp(argv[1], "--generate") == 0) {
        return generate(argc == 3 ? argv[2] : "", error);
    } else {
        return FAIL(error, LR_BAD_ARGUMENT, "unknown command '%s'", argv[1]);
    }
    return LR_OK;
}

int main(int argc, char **argv)
{
    startup_limit_libraries();
    const cli_command *command = argc > 1 ? find_command(argv + 1) : NULL;
    lr_error error;
    gate_failure failed_gate = {""};
    lr_status status = dispatch(command, argc, (const char **)argv, &failed_gate, &error);
    return conclude(command, status, &failed_gate, &error);
}
