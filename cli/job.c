/* Runs any of the jobs on traces and scores, and hands its result to the user. */
#include "command.h"
#include "monitor.h"
#include "output.h"

#include <leakrank/report.h>
#include <leakrank/team.h>

#include <jansson.h>

#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

typedef struct {
    const invocation *call;
    const char *outputs[LR_MAX_OPTIONS], *keys[LR_MAX_OPTIONS]; /* as they were typed */
    size_t output_count, key_count;
    lr_input_log *log;
    lr_inputs inputs;
} job_run;

/* Of the processes that share a job, only the first prints and writes files. */
static bool delivers(const lr_settings *settings)
{
    return !settings->resources.team || settings->resources.team->member == 0;
}

static bool is_standard_output(const char *path)
{
    struct stat file, output;
    return stat(path, &file) == 0 && fstat(STDOUT_FILENO, &output) == 0 &&
           file.st_dev == output.st_dev && file.st_ino == output.st_ino && !S_ISCHR(file.st_mode);
}

static lr_status list_outputs_and_keys(job_run *run, lr_error *error)
{
    const lr_settings *settings = &run->call->settings;
    for (const lr_option *option = NULL; (option = lr_option_next(settings->job, option));) {
        const char *text = lr_settings_given(settings, option);
        if (text && option->type->form == LR_FORM_KEY) {
            run->keys[run->key_count++] = text;
        } else if (text && option->is_output && is_standard_output(text)) {
            return FAIL(error, LR_BAD_INPUT, "%s: is also standard output, where the result goes",
                        text);
        } else if (text && option->is_output) {
            run->outputs[run->output_count++] = text;
        }
    }
    return LR_OK;
}

/* The files within folders and projects are known only as they are opened. */
static lr_status note_input(void *user, const char *path, int descriptor, lr_error *error)
{
    job_run *run = user;
    for (size_t i = 0; i < run->output_count; i++) {
        if (lr_output_check(run->outputs[i], &path, 1, error) != LR_OK) {
            return LR_IO_ERROR;
        }
    }
    return run->call->settings.files.report ? lr_input_log_add(&run->log, path, descriptor, error)
                                            : LR_OK;
}

static void print_note(const lr_settings *settings, bool is_warning, const char *text)
{
    if (is_warning || !settings->quiet) {
        monitor_clear();
        print_diagnostic("%s: %s", is_warning ? "warning" : "note", text);
    }
}

static bool has_note(const lr_notes *notes, const char *text)
{
    for (size_t i = 0; i < notes->count; i++) {
        if (strcmp(notes->items[i].text, text) == 0) {
            return true;
        }
    }
    return false;
}

static void print_warnings(const char *lines)
{
    while (*lines) {
        int length = (int)strcspn(lines, "\n");
        print_diagnostic("warning: %.*s", length, lines);
        lines += length + (lines[length] == '\n');
    }
}

static lr_status print_result(const job_run *run, const lr_tree *tree, lr_error *error)
{
    const invocation *call = run->call;
    const json_t *root = lr_tree_root(tree);
    const json_t *notes = json_object_get(root, "_notes");
    const json_t *verdict = json_object_get(root, "_verdict");
    monitor_clear();
    for (size_t i = 0; i < json_array_size(notes); i++) {
        const json_t *note = json_array_get(notes, i);
        const char *text = lr_node_text(note, "text");
        if (!has_note(&run->inputs.notes, text)) {
            print_note(&call->settings, json_is_true(json_object_get(note, "is_warning")), text);
        }
    }
    print_warnings(lr_node_text(verdict, "cautions"));
    snprintf(call->failed_gate->line, sizeof call->failed_gate->line, "%s",
             lr_node_text(root, "_gate_failure"));
    if (call->settings.json) {
        print_warnings(lr_node_text(verdict, "warning"));
        return lr_tree_write_json(tree, stdout, error);
    }
    return call->settings.quiet && call->command->summary_is_note
               ? LR_OK
               : lr_tree_write_summary(tree, stdout, error);
}

/* Neither output is lost to the other's failure. Saving is first, as a closed pipe kills. */
static lr_status deliver(const job_run *run, const lr_job_result *result, lr_error *error)
{
    const lr_settings *settings = &run->call->settings;
    const lr_run record = {run->call->words, run->keys, run->key_count, run->log};
    lr_tree *tree;
    TRY(lr_job_tree(settings, result, &tree, error));
    lr_status saved = lr_tree_add_notes(tree, &run->inputs.notes, error);
    if (saved == LR_OK) {
        saved = lr_result_files_write(&settings->files, tree, &record, &settings->resources, error);
    }
    lr_status printed = print_result(run, tree, error);
    lr_tree_free(tree);
    return printed != LR_OK ? printed : saved;
}

static lr_status open_and_run(job_run *run, lr_settings *settings, lr_error *error)
{
    if (delivers(settings)) {
        TRY(list_outputs_and_keys(run, error));
        settings->resources.input = note_input;
        settings->resources.user = run;
    }
    TRY(lr_inputs_open(settings, &run->inputs, error));
    const lr_notes *notes = &run->inputs.notes;
    for (size_t i = 0; i < notes->count; i++) {
        print_note(settings, notes->items[i].is_warning, notes->items[i].text);
    }
    settings->ttest.keep_overlay = settings->snr.keep_overlay = settings->info.keep_plots =
        settings->files.report != NULL;
    if (settings->job == LR_JOB_ATTACK) {
        lr_result_files_prepare(&settings->files, &run->inputs.set, &settings->attack);
    } else if (settings->job == LR_JOB_INFO) {
        settings->info.words = run->call->words;
    }
    lr_job_result result;
    TRY(lr_job_run(settings, &run->inputs, &result, error));
    lr_status status = delivers(settings) ? deliver(run, &result, error) : LR_OK;
    lr_job_result_free(&result);
    return status;
}

lr_status run_job(invocation *call, lr_error *error)
{
    job_run run = {.call = call};
    lr_status status = open_and_run(&run, &call->settings, error);
    lr_inputs_close(&run.inputs);
    lr_input_log_free(run.log);
    return status;
}
