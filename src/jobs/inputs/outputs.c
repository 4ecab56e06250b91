#include "jobs/inputs/outputs.h"

#include "base/error.h"
#include "jobs/inputs/target.h"
#include "jobs/options/table.h"

#include <leakrank/team.h>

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

static bool is_same_output(const char *one, const char *other)
{
    char first[PATH_MAX], second[PATH_MAX];
    resolve(one, first);
    resolve(other, second);
    return strcmp(first, second) == 0;
}

/* NULL if the option names no file. A typed key names one that does not exist. */
static const char *file_of(const lr_settings *settings, const lr_option *option)
{
    const char *const *text = lr_settings_member(settings, option);
    switch (option->type->form) {
    case LR_FORM_PATH:
    case LR_FORM_ARRAY:
    case LR_FORM_KEY:
    case LR_FORM_SET: return *text;
    case LR_FORM_TABLE: return lr_table_path(*text);
    default: return NULL;
    }
}

static lr_status check_output(const lr_settings *settings, const lr_option *output,
                              const char *path, lr_error *error)
{
    LR_TRY(lr_output_check(path, settings->operands, settings->operand_count, error));
    for (const lr_option *option = NULL; (option = lr_option_next(settings->job, option));) {
        const char *file = option != output ? file_of(settings, option) : NULL;
        if (file && !option->is_output) {
            const lr_text_list *list = lr_settings_member(settings, option);
            bool several = option->type->repeatable;
            LR_TRY(lr_output_check(path, several ? list->texts : &file, several ? list->count : 1,
                                   error));
        } else if (file && is_same_output(path, file)) {
            return LR_FAIL(error, LR_BAD_ARGUMENT, "%s: is given for two outputs", file);
        }
    }
    return LR_OK;
}

lr_status lr_outputs_check(const lr_settings *settings, lr_error *error)
{
    /* Only the first of a team writes, so the folder need not exist on the others' nodes. */
    if (settings->resources.team && settings->resources.team->member != 0) {
        return LR_OK;
    }
    for (const lr_option *option = NULL; (option = lr_option_next(settings->job, option));) {
        const char *path = option->is_output ? file_of(settings, option) : NULL;
        LR_TRY(path ? check_output(settings, option, path, error) : LR_OK);
    }
    return LR_OK;
}
