#include "run_files.h"

#include "output.h"

#include <leakrank/formats.h>

#include <libgen.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>

/* The path with links followed, whether or not the file exists yet. */
static void resolve(const char *path, char resolved[PATH_MAX])
{
    char folder[PATH_MAX], name[PATH_MAX];
    snprintf(folder, sizeof folder, "%s", path);
    snprintf(name, sizeof name, "%s", path);
    if (!realpath(path, resolved)) {
        size_t length = realpath(dirname(folder), resolved) ? strlen(resolved) : 0;
        snprintf(resolved + length, PATH_MAX - length, "/%s", basename(name));
    }
}

lr_status run_files_add_output(run_files *files, const char *path, lr_error *error)
{
    char own[PATH_MAX], other[PATH_MAX];
    resolve(path, own);
    for (size_t i = 0; i < files->output_count; i++) {
        resolve(files->outputs[i], other);
        if (strcmp(own, other) == 0) {
            return FAIL(error, LR_BAD_ARGUMENT, "%s: is given for two outputs", path);
        }
    }
    files->outputs[files->output_count++] = path;
    return LR_OK;
}

lr_status run_files_add_input(void *user, const char *path, int descriptor, lr_error *error)
{
    run_files *files = user;
    for (size_t i = 0; i < files->output_count; i++) {
        if (lr_output_check(files->outputs[i], &path, 1, error) != LR_OK) {
            return LR_IO_ERROR;
        }
    }
    return files->lists_inputs ? lr_input_log_add(&files->inputs, path, descriptor, error) : LR_OK;
}

bool run_files_add_note(run_files *files, const lr_note *note)
{
    lr_notes *notes = &files->notes;
    size_t spare = LR_MAX_NOTES;
    for (size_t i = 0; i < notes->count; i++) {
        if (strcmp(notes->items[i].text, note->text) == 0) {
            return false;
        }
        spare = note->is_warning && !notes->items[i].is_warning ? i : spare;
    }
    size_t place = notes->count < LR_MAX_NOTES ? notes->count++ : spare;
    if (place < LR_MAX_NOTES) {
        notes->items[place] = *note;
    }
    return true;
}
