/* leakrank password train: from lists of passwords and words to a model. */
#include "command.h"
#include "json.h"
#include "monitor.h"
#include "output.h"
#include "password_list.h"

#include <leakrank/formats.h>

#include <errno.h>
#include <stdlib.h>
#include <string.h>

enum { WORD_LISTS = LIST_MONTHS - LIST_WORDS + 1, LONGEST_NOTICE = 1 << 16 };

typedef struct {
    password_list *lists;
    size_t count;
    lr_password_trainer *trainer;
    lr_trained_model model;
} training;

static const char *format_name(list_format format)
{
    static const char *const names[] = {[LIST_WORDS] = "words",
                                        [LIST_DICTIONARY] = "dictionary",
                                        [LIST_LANGUAGE] = "language",
                                        [LIST_SERIES] = "series",
                                        [LIST_MONTHS] = "months"};
    return format < LIST_WORDS ? lr_option_find(LR_JOB_PASSWORD_TRAIN, "format")->type->name(format)
                               : names[format];
}

static lr_status add_lists(training *self, const char *const *paths, size_t count,
                           list_format format, const char *output, lr_error *error)
{
    for (size_t i = 0; i < count; i++) {
        const char *file = strcmp(paths[i], "-") == 0 ? "/dev/stdin" : paths[i];
        TRY(lr_output_check(output, &file, 1, error));
        self->lists[self->count++] =
            (password_list){.path = paths[i], .format = format, .number = (unsigned)i};
    }
    return LR_OK;
}

static lr_status add_notice(training *self, const char *path, const char *output, lr_error *error)
{
    TRY(lr_output_check(output, &path, 1, error));
    char text[LONGEST_NOTICE + 2] = "";
    FILE *file = fopen(path, "rbe");
    size_t size = file ? fread(text, 1, LONGEST_NOTICE + 1, file) : 0;
    int cause = !file || ferror(file) ? errno : 0;
    if (file) {
        fclose(file);
    }
    if (cause) {
        return FAIL(error, LR_IO_ERROR, "%s: %s", path, strerror(cause));
    }
    if (size > LONGEST_NOTICE || strlen(text) < size) {
        return FAIL(error, LR_BAD_INPUT, "%s: a notice must be UTF-8 text of at most %d bytes",
                    path, LONGEST_NOTICE);
    }
    return lr_password_trainer_set_notice(self->trainer, text, error);
}

static lr_status write_model(void *user, FILE *stream, lr_error *error)
{
    (void)error;
    const lr_trained_model *model = user;
    fwrite(model->bytes, 1, model->size, stream);
    return LR_OK;
}

static lr_status print_json(const training *self, lr_error *error)
{
    json_t *lists = json_array();
    for (const password_list *list = self->lists; list < self->lists + self->count; list++) {
        json_push(&lists,
                  json_pack("{s:s, s:o, s:o}", "format", format_name(list->format), "used",
                            json_of_count(list->used), "skipped", json_of_count(list->skipped)));
    }
    return json_print(json_pack("{s:o, s:o, s:o, s:o}", "entries",
                                json_of_count(self->model.entries), "forgotten",
                                json_of_count(self->model.forgotten), "bytes",
                                json_of_count(self->model.size), "lists", lists),
                      error);
}

static lr_status report(const training *self, bool json, const char *output, lr_error *error)
{
    const password_list *end = self->lists + self->count;
    for (const password_list *list = self->lists; list < end; list++) {
        if (list->skipped) {
            print_diagnostic("warning: %s: skipped %zu bad line%s, starting with line %zu",
                             list->path, list->skipped, lr_plural(list->skipped),
                             list->first_skipped);
        }
    }
    if (self->model.forgotten) {
        print_diagnostic("warning: %zu rare entries were forgotten; more --memory would keep them",
                         self->model.forgotten);
    }
    if (json) {
        return print_json(self, error);
    }
    printf("Wrote %s: %zu entries in %zu bytes.\n", output, self->model.entries, self->model.size);
    for (const password_list *list = self->lists; list < end; list++) {
        printf("  %s (%s): %zu line%s used, %zu skipped\n", list->path, format_name(list->format),
               list->used, lr_plural(list->used), list->skipped);
    }
    return LR_OK;
}

static lr_status train(training *self, const lr_settings *settings, lr_error *error)
{
    const char *output = settings->output;
    const lr_text_list *others[WORD_LISTS] = {
        &settings->password.words, &settings->password.dictionaries, &settings->password.languages,
        &settings->password.series, &settings->password.months};
    TRY(add_lists(self, settings->operands, settings->operand_count, settings->password.format,
                  output, error));
    for (unsigned i = 0; i < WORD_LISTS; i++) {
        TRY(add_lists(self, others[i]->texts, others[i]->count, LIST_WORDS + i, output, error));
    }
    TRY(lr_password_trainer_create(&settings->resources, &self->trainer, error));
    if (settings->password.blend) {
        TRY(lr_password_trainer_blend(self->trainer, error));
    }
    if (settings->password.notice) {
        TRY(add_notice(self, settings->password.notice, output, error));
    }
    for (size_t i = 0; i < self->count; i++) {
        TRY(password_list_feed(&self->lists[i], self->trainer, &settings->resources, error));
    }
    TRY(lr_password_trainer_finish(self->trainer, &self->model, error));
    if (settings->resources.interrupted(settings->resources.user)) {
        return FAIL(error, LR_INTERRUPTED, "interrupted");
    }
    TRY(lr_output_write(output, write_model, &self->model, error));
    monitor_clear();
    return report(self, settings->json, output, error);
}

lr_status run_password_train(invocation *call, lr_error *error)
{
    const lr_settings *settings = &call->settings;
    forbid_core_dumps();
    training self = {
        .lists = calloc(settings->operand_count + WORD_LISTS * LR_MAX_REPEATS, sizeof *self.lists)};
    lr_status status = self.lists ? train(&self, settings, error) : OUT_OF_MEMORY(error);
    free(self.model.bytes);
    lr_password_trainer_free(self.trainer);
    free(self.lists);
    return status;
}
