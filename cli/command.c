#include "command.h"

#include "groups.h"
#include "monitor.h"
#include "output.h"

#include <popt.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

const cli_option common_options[] = {
    {"json", NULL, "Print JSON instead of the summary", parse_flag,
     .offset = offsetof(invocation, json)},
    {"threads", "N", "Threads to use (default: one for each CPU)", parse_small_count,
     .offset = offsetof(invocation, resources.threads)},
    {"memory", "SIZE", "Memory to work in, such as 512M (default: 1G)", parse_size,
     .offset = offsetof(invocation, resources.memory)},
    {"quiet", NULL, "Show no progress or notes, only results, warnings and errors", parse_flag,
     .offset = offsetof(invocation, quiet)},
    {"help", NULL, "Show this help", parse_flag, offsetof(invocation, help), .letter = 'h'},
    {0},
};

const cli_option report_options[] = {
    {"report", "F.html", "Write a report, as one page that needs no network", parse_text,
     .offset = offsetof(report_settings, path), .is_output = true},
    {"report-key", NULL, "Let the report show the key, which it otherwise withholds", parse_flag,
     .offset = offsetof(report_settings, shows_key)},
    {0},
};

typedef struct {
    const cli_option *option;
    void *value;
    const char *text; /* the last that was given */
    bool given;
} binding;

/* popt's view of a command. An entry's `val` is 1 + the index of its binding. */
typedef struct {
    struct poptOption *groups, *entries;
    binding *bindings;
    char **texts; /* the values, owned here because settings point into them */
    size_t group_count, entry_count, binding_count, text_count;
} option_table;

static size_t count_options(const cli_option *options)
{
    size_t count = 0;
    while (options[count].name) {
        count++;
    }
    return count;
}

static void add_group(option_table *table, const char *title, const cli_option *options,
                      void *values)
{
    table->groups[table->group_count++] = (struct poptOption){
        .argInfo = POPT_ARG_INCLUDE_TABLE,
        .arg = &table->entries[table->entry_count],
        .descrip = title,
    };
    for (const cli_option *option = options; option->name; option++) {
        table->bindings[table->binding_count++] =
            (binding){.option = option, .value = (char *)values + option->offset};
        table->entries[table->entry_count++] = (struct poptOption){
            .longName = option->name,
            .shortName = option->letter,
            .argInfo = option->placeholder ? POPT_ARG_STRING : POPT_ARG_NONE,
            .val = (int)table->binding_count,
            .descrip = option->help,
            .argDescrip = option->placeholder,
        };
    }
    table->entry_count++; /* a zeroed entry ends the group */
}

static bool fill_table(option_table *table, const cli_command *command, invocation *call,
                       void *settings)
{
    size_t groups = 2;
    size_t options = count_options(common_options) + count_options(report_options);
    for (const option_group *group = command->groups; group->title; group++) {
        groups++;
        options += count_options(group->options);
    }
    table->groups = calloc(groups + 1, sizeof *table->groups);
    table->entries = calloc(options + groups, sizeof *table->entries);
    table->bindings = calloc(options + 1, sizeof *table->bindings);
    if (!table->groups || !table->entries || !table->bindings) {
        return false;
    }
    for (const option_group *group = command->groups; group->title; group++) {
        add_group(table, group->title, group->options, (char *)settings + group->offset);
    }
    if (command->reports) {
        add_group(table, "Report:", report_options, &call->report);
    }
    add_group(table, "Common options:", common_options, call);
    return true;
}

static void free_table(option_table *table)
{
    for (size_t i = 0; i < table->text_count; i++) {
        free(table->texts[i]);
    }
    free(table->texts);
    free(table->bindings);
    free(table->entries);
    free(table->groups);
}

static lr_status read_option(poptContext context, option_table *table, binding *bound, bool hidden,
                             lr_error *error)
{
    const cli_option *option = bound->option;
    const char *text = NULL;
    if (option->placeholder) {
        /* If the last one won, `--with cpa --with mia` would silently leave an attack out. */
        if (bound->given && !option->repeatable) {
            return FAIL(error, LR_BAD_ARGUMENT, "--%s is given twice", option->name);
        }
        text = bound->text = table->texts[table->text_count++] = poptGetOptArg(context);
        if (!text || !*text || strncmp(text, "--", 2) == 0) {
            return FAIL(error, LR_BAD_ARGUMENT, "--%s needs a value", option->name);
        }
    }
    bound->given = true;
    lr_error cause;
    lr_status status = option->parse(text, bound->value, &cause);
    const char *why = hidden && !option->repeatable ? "its value is not valid" : cause.message;
    return status == LR_OK ? LR_OK : FAIL(error, status, "--%s: %s", option->name, why);
}

static lr_status read_arguments(const cli_command *command, poptContext context,
                                option_table *table, invocation *call, lr_error *error)
{
    int code;
    while ((code = poptGetNextOpt(context)) > 0 && (size_t)code <= table->binding_count) {
        TRY(read_option(context, table, &table->bindings[code - 1], command->hides_arguments,
                        error));
        if (call->help) {
            return LR_OK;
        }
    }
    if (code != -1) {
        return FAIL(error, LR_BAD_ARGUMENT, "%s: %s",
                    command->hides_arguments ? "an argument" : poptBadOption(context, 0),
                    poptStrerror(code));
    }
    call->operands = poptGetArgs(context);
    while (call->operands && call->operands[call->operand_count]) {
        call->operand_count++;
    }
    return LR_OK;
}

static lr_status check_complete(const cli_command *command, const option_table *table,
                                const invocation *call, lr_error *error)
{
    size_t expected = command->operand ? 1 : 0;
    if (call->operand_count < expected) {
        return FAIL(error, LR_BAD_ARGUMENT, "%s is missing", command->operand);
    }
    if (call->operand_count > expected && command->hides_arguments) {
        return FAIL(error, LR_BAD_ARGUMENT,
                    "passwords are read from standard input, never from arguments, which other "
                    "users can see");
    }
    if (call->operand_count > expected && !command->many_operands) {
        return FAIL(error, LR_BAD_ARGUMENT, "unexpected argument '%s'", call->operands[expected]);
    }
    for (size_t i = 0; i < table->binding_count; i++) {
        const binding *bound = &table->bindings[i];
        if (bound->option->required && !bound->given) {
            return FAIL(error, LR_BAD_ARGUMENT, "--%s is required", bound->option->name);
        }
    }
    return LR_OK;
}

/* The other inputs are checked against the outputs as the library opens them. */
static lr_status watch_files(const option_table *table, invocation *call, lr_error *error)
{
    if (call->report.shows_key && !call->report.path) {
        return FAIL(error, LR_BAD_ARGUMENT, "--report-key needs --report");
    }
    const binding *end = table->bindings + table->binding_count;
    for (const binding *bound = table->bindings; bound < end; bound++) {
        if (bound->given && bound->option->is_key) {
            call->keys[call->key_count++] = bound->text;
        }
    }
    for (const binding *bound = table->bindings; bound < end; bound++) {
        if (bound->given && bound->option->is_output && delivers(call)) {
            TRY(check_output(bound->text, call, NULL, NULL, error));
            TRY(lr_output_check(bound->text, call->keys, call->key_count, error));
            TRY(run_files_add_output(call->files, bound->text, error));
        }
    }
    call->files->lists_inputs = call->report.path;
    call->resources.input = run_files_add_input;
    call->resources.user = call->files;
    return LR_OK;
}

static void print_help(poptContext context, const cli_command *command)
{
    char usage[128];
    snprintf(usage, sizeof usage, "leakrank %s %s%s [OPTION...]", command->name,
             command->operand ? command->operand : "", command->many_operands ? "..." : "");
    poptSetOtherOptionHelp(context, usage);
    printf("%s.\n\n", command->summary);
    poptPrintHelp(context, stdout, 0);
    printf("\nExample:\n  %s\n", command->example);
}

static lr_status parse_and_run(const cli_command *command, poptContext context, option_table *table,
                               invocation *call, void *settings, lr_error *error)
{
    if (command->set_defaults) {
        command->set_defaults(settings);
    }
    TRY(read_arguments(command, context, table, call, error));
    if (call->help) {
        print_help(context, command);
        return LR_OK;
    }
    TRY(check_complete(command, table, call, error));
    monitor_start(command->name, call->quiet, &call->resources);
    if (command->equip) {
        command->equip(&call->resources);
    }
    TRY(watch_files(table, call, error));
    return command->run(call, settings, error);
}

int command_first_length(const cli_command *command)
{
    return (int)strcspn(command->name, " ");
}

const char *command_second_word(const cli_command *command)
{
    const char *space = strchr(command->name, ' ');
    return space ? space + 1 : NULL;
}

lr_status command_run(const cli_command *command, int argc, const char **argv,
                      gate_failure *failed_gate, lr_error *error)
{
    run_files files = {0};
    invocation call = {command->name, .words = argv + 1, .failed_gate = failed_gate,
                       .files = &files, .summary_is_note = command->summary_is_note};
    option_table table = {.texts = calloc((size_t)argc, sizeof *table.texts)};
    void *settings = calloc(1, command->settings_size);
    poptContext context = NULL;
    if (settings && table.texts && fill_table(&table, command, &call, settings)) {
        /* KEEP_FIRST also keeps popt from putting argv[0] in the usage line. */
        context = poptGetContext(NULL, argc - 1, argv + 1, table.groups,
                                 POPT_CONTEXT_KEEP_FIRST | POPT_CONTEXT_NO_EXEC);
    }
    lr_status status = context ? parse_and_run(command, context, &table, &call, settings, error)
                               : OUT_OF_MEMORY(error);
    poptFreeContext(context);
    free_table(&table);
    lr_input_log_free(files.inputs);
    free(settings);
    return status;
}
