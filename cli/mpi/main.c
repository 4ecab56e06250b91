/* leakrank-mpi: the commands that read whole sets, shared among MPI ranks. */
#include "../output.h"
#include "../program.h"
#include "../startup.h"
#include "ranks.h"

#include <stdio.h>
#include <string.h>

static const cli_command *chosen;
static gate_failure failed_gate;

static void print_overview(void)
{
    puts("Share one of leakrank's jobs among MPI ranks.\n\n"
         "Usage: mpirun leakrank-mpi COMMAND [OPTION...]\n\nCommands:");
    for (const cli_command *command = commands; command->run; command++) {
        if (command->shared) {
            printf("  %-12s%s\n", command_name(command), command->summary);
        }
    }
    puts("\nThe options are leakrank's. --threads and --memory are for each rank, and by default\n"
         "the ranks on a node divide its CPUs.\n\n"
         "Example:\n  mpirun -n 4 --bind-to none leakrank-mpi attack demo.npz");
}

/* FNV-1a. */
static uint64_t hash_arguments(int argc, const char **argv)
{
    uint64_t hash = 0xcbf29ce484222325;
    for (int i = 1; i < argc; i++) {
        for (size_t at = 0; at <= strlen(argv[i]); at++) {
            hash = (hash ^ (uint8_t)argv[i][at]) * 0x100000001b3;
        }
    }
    return hash;
}

static lr_status dispatch(unsigned rank, int argc, const char **argv, lr_error *error)
{
    if (!ranks_agree(hash_arguments(argc, argv))) {
        return FAIL(error, LR_BAD_ARGUMENT, "rank %u was given other arguments than rank 0", rank);
    }
    if (rank && !freopen("/dev/null", "w", stdout)) {
        return FAIL(error, LR_IO_ERROR, "/dev/null: cannot be opened on rank %u", rank);
    }
    TRY(check_instruction_set(error));
    if (chosen) {
        cli_command command = *chosen;
        command.equip = ranks_equip;
        return command_run(&command, argc - 1, argv + 1, &failed_gate, error);
    }
    const char *word = argc > 1 ? argv[1] : "";
    if (strcmp(word, "--help") == 0 || strcmp(word, "-h") == 0) {
        print_overview();
    } else if (strcmp(word, "--version") == 0) {
        printf("leakrank-mpi %s (%s)\n", lr_version(), lr_instruction_set());
    } else {
        return FAIL(error, LR_BAD_ARGUMENT, "leakrank-mpi needs a command: attack, snr or ttest");
    }
    return LR_OK;
}

static int report(lr_status status, lr_error *error)
{
    return conclude(chosen, status, &failed_gate, error);
}

int main(int argc, char **argv)
{
    startup_limit_libraries();
    unsigned rank = ranks_join(report)->member;
    if (rank) {
        mute_diagnostics();
    }
    chosen = argc > 1 ? find_command(argv + 1) : NULL;
    chosen = chosen && chosen->shared ? chosen : NULL;
    lr_error error = {""};
    lr_status status = ranks_finish(dispatch(rank, argc, (const char **)argv, &error), &error);
    int exit_status = report(status, &error);
    ranks_leave(status != LR_OK, exit_status);
    return exit_status;
}
