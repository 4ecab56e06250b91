#include "deliver.h"

#include "monitor.h"
#include "output.h"

#include <jansson.h>

#include <string.h>

static void print_note(const invocation *call, const lr_note *note)
{
    if (run_files_add_note(call->files, note) && (note->is_warning || !call->quiet)) {
        monitor_clear();
        print_diagnostic("%s: %s", note->is_warning ? "warning" : "note", note->text);
    }
}

void print_notes(const invocation *call, const lr_notes *notes)
{
    for (size_t i = 0; i < notes->count; i++) {
        print_note(call, &notes->items[i]);
    }
}

static void print_warnings(const char *lines)
{
    while (*lines) {
        int length = (int)strcspn(lines, "\n");
        print_diagnostic("warning: %.*s", length, lines);
        lines += length + (lines[length] == '\n');
    }
}

static lr_status print_result(const invocation *call, const lr_tree *tree, lr_error *error)
{
    const json_t *root = lr_tree_root(tree);
    const json_t *notes = json_object_get(root, "_notes");
    const json_t *verdict = json_object_get(root, "_verdict");
    monitor_clear();
    for (size_t i = 0; i < json_array_size(notes); i++) {
        const json_t *node = json_array_get(notes, i);
        lr_note note = {.is_warning = json_is_true(json_object_get(node, "is_warning"))};
        snprintf(note.text, sizeof note.text, "%s", lr_node_text(node, "text"));
        print_note(call, &note);
    }
    print_warnings(lr_node_text(verdict, "cautions"));
    snprintf(call->failed_gate->line, sizeof call->failed_gate->line, "%s",
             lr_node_text(root, "_gate_failure"));
    if (call->json) {
        print_warnings(lr_node_text(verdict, "warning"));
        return lr_tree_write_json(tree, stdout, error);
    }
    return call->quiet && call->summary_is_note ? LR_OK
                                                : lr_tree_write_summary(tree, stdout, error);
}

lr_result_files files_to_write(const invocation *call, const lr_result_files *files)
{
    lr_result_files all = files ? *files : (lr_result_files){0};
    all.report = call->report.path;
    all.report_key = call->report.shows_key;
    return all;
}

lr_status deliver(const invocation *call, lr_tree *tree, const lr_result_files *files,
                  lr_error *error)
{
    lr_status saved = LR_OK, printed = LR_OK;
    if (delivers(call)) {
        const lr_result_files all = files_to_write(call, files);
        const lr_run run = {call->words, call->keys, call->key_count, call->files->inputs};
        /* Neither output is lost to the other's failure. Saving is first, as a closed pipe kills.
         */
        saved = lr_tree_add_notes(tree, &call->files->notes, error);
        if (saved == LR_OK) {
            saved = lr_result_files_write(&all, tree, &run, &call->resources, error);
        }
        printed = print_result(call, tree, error);
    }
    lr_tree_free(tree);
    return printed != LR_OK ? printed : saved;
}
