#include "command.h"

#include "monitor.h"
#include "output.h"

#include <popt.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* popt's view of a command. An entry's `val` is 1 + its index, and a zeroed entry ends each group.
 * The library's table has a row for each heading, so there is room for those. */
typedef struct {
    struct poptOption groups[LR_MAX_OPTIONS], entries[LR_MAX_OPTIONS + 1];
    const lr_option *options[LR_MAX_OPTIONS];
    lr_phrase headings[LR_MAX_OPTIONS];
    lr_sentence helps[LR_MAX_OPTIONS];
    size_t text_count;
    char *texts[]; /* the values, owned here because the settings point into them */
} popt_table;

int command_first_length(const cli_command *command)
{
    return (int)strcspn(command_name(command), " ");
}

const char *command_second_word(const cli_command *command)
{
    const char *space = strchr(command_name(command), ' ');
    return space ? space + 1 : NULL;
}

const lr_option *command_next_option(const cli_command *command, const lr_option *option)
{
    do {
        option = lr_option_next(command->job, option);
    } while (option && option->python_only);
    return option;
}

static void fill_table(popt_table *table, const cli_command *command)
{
    const char *heading = NULL;
    size_t at = 0, group = 0;
    for (const lr_option *option = NULL; (option = command_next_option(command, option)); at++) {
        if (heading != lr_option_heading(option)) {
            heading = lr_option_heading(option);
            char *title = table->headings[group].text;
            snprintf(title, sizeof(lr_phrase), "%s:", heading);
            table->groups[group++] = (struct poptOption){
                .argInfo = POPT_ARG_INCLUDE_TABLE, .arg = &table->entries[++at], .descrip = title};
        }
        table->options[at] = option;
        table->helps[at] = lr_option_help(option);
        table->entries[at] = (struct poptOption){
            .longName = option->name,
            .shortName = option->letter,
            .argInfo = option->placeholder ? POPT_ARG_STRING : POPT_ARG_NONE,
            .val = (int)at + 1,
            .descrip = table->helps[at].text,
            .argDescrip = option->placeholder,
        };
    }
}

static lr_status read_option(poptContext context, popt_table *table, const lr_option *option,
                             invocation *call, lr_error *error)
{
    const char *text = NULL;
    if (option->placeholder) {
        text = table->texts[table->text_count++] = poptGetOptArg(context);
        if (!text || strncmp(text, "--", 2) == 0) {
            return FAIL(error, LR_BAD_ARGUMENT, "--%s needs a value", option->name);
        }
    }
    /* Only a value that is read for the first time can be quoted by its refusal. */
    bool hidden = call->command->hides_arguments && !lr_settings_given(&call->settings, option);
    lr_status status = lr_settings_set(&call->settings, option, text, error);
    return status != LR_OK && hidden
               ? FAIL(error, status, "--%s: its value is not valid", option->name)
               : status;
}

static lr_status read_arguments(poptContext context, popt_table *table, invocation *call,
                                lr_error *error)
{
    lr_settings *settings = &call->settings;
    int code;
    while ((code = poptGetNextOpt(context)) > 0) {
        TRY(read_option(context, table, table->options[code - 1], call, error));
        if (settings->help) {
            return LR_OK;
        }
    }
    if (code != -1) {
        return FAIL(error, LR_BAD_ARGUMENT, "%s: %s",
                    call->command->hides_arguments ? "an argument" : poptBadOption(context, 0),
                    poptStrerror(code));
    }
    settings->operands = poptGetArgs(context);
    while (settings->operands && settings->operands[settings->operand_count]) {
        settings->operand_count++;
    }
    return LR_OK;
}

static lr_status check_complete(const cli_command *command, const lr_settings *settings,
                                lr_error *error)
{
    size_t expected = command->operand ? 1 : 0;
    if (settings->operand_count < expected) {
        return FAIL(error, LR_BAD_ARGUMENT, "%s is missing", command->operand);
    }
    if (settings->operand_count > expected && command->hides_arguments) {
        return FAIL(error, LR_BAD_ARGUMENT,
                    "passwords are read from standard input, never from arguments, which other "
                    "users can see");
    }
    if (settings->operand_count > expected && !command->many_operands) {
        return FAIL(error, LR_BAD_ARGUMENT, "unexpected argument '%s'",
                    settings->operands[expected]);
    }
    for (const lr_option *option = NULL; (option = command_next_option(command, option));) {
        if (option->required && !lr_settings_given(settings, option)) {
            return FAIL(error, LR_BAD_ARGUMENT, "--%s is required", option->name);
        }
    }
    return lr_settings_check(settings, error);
}

static void print_help(poptContext context, const cli_command *command)
{
    char usage[128];
    snprintf(usage, sizeof usage, "leakrank %s %s%s [OPTION...]", command_name(command),
             command->operand ? command->operand : "", command->many_operands ? "..." : "");
    poptSetOtherOptionHelp(context, usage);
    printf("%s.\n\n", command->summary);
    poptPrintHelp(context, stdout, 0);
    printf("\nExample:\n  %s\n", command->example);
}

static lr_status parse_and_run(poptContext context, popt_table *table, invocation *call,
                               lr_error *error)
{
    const cli_command *command = call->command;
    lr_settings *settings = &call->settings;
    lr_settings_init(settings, command->job);
    TRY(read_arguments(context, table, call, error));
    if (settings->help) {
        print_help(context, command);
        return LR_OK;
    }
    TRY(check_complete(command, settings, error));
    monitor_start(command_name(command), settings->quiet, &settings->resources);
    if (command->equip) {
        command->equip(&settings->resources);
    }
    return command->run(call, error);
}

lr_status command_run(const cli_command *command, int argc, const char **argv,
                      gate_failure *failed_gate, lr_error *error)
{
    popt_table *table = calloc(1, sizeof *table + (size_t)argc * sizeof *table->texts);
    if (!table) {
        return OUT_OF_MEMORY(error);
    }
    fill_table(table, command);
    /* KEEP_FIRST also keeps popt from putting argv[0] in the usage line. */
    poptContext context = poptGetContext(NULL, argc - 1, argv + 1, table->groups,
                                         POPT_CONTEXT_KEEP_FIRST | POPT_CONTEXT_NO_EXEC);
    invocation call = {command, argv + 1, .failed_gate = failed_gate};
    lr_status status = context ? parse_and_run(context, table, &call, error) : OUT_OF_MEMORY(error);
    poptFreeContext(context);
    for (size_t i = 0; i < table->text_count; i++) {
        free(table->texts[i]);
    }
    free(table);
    return status;
}
