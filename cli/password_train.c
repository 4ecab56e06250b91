/* leakrank password train: from lists of passwords and words to a model. */
#include "command.h"
#include "json.h"
#include "monitor.h"
#include "output.h"
#include "password_list.h"

#include <leakrank/formats.h>

#include <stdlib.h>
#include <string.h>

typedef struct {
    const char *output;
    list_format format;
    text_list words, dictionaries, languages;
} train_settings;

typedef struct {
    password_list *lists;
    size_t count;
    lr_password_trainer *trainer;
    lr_trained_model model;
} training;

static const char *const format_names[] = {
    [LIST_AUTO] = "auto",
    [LIST_PLAIN] = "plain",
    [LIST_COUNT_FIRST] = "count-first",
    [LIST_COUNT_LAST] = "count-last",
    [LIST_RANKED] = "ranked",
    [LIST_WORDS] = "words",
    [LIST_DICTIONARY] = "dictionary",
    [LIST_LANGUAGE] = "language",
};

static lr_status parse_format(const char *text, void *value, lr_error *error)
{
    for (list_format format = LIST_AUTO; format <= LIST_RANKED; format++) {
        if (strcmp(text, format_names[format]) == 0) {
            *(list_format *)value = format;
            return LR_OK;
        }
    }
    return FAIL(error, LR_BAD_ARGUMENT,
                "'%s' is not auto, plain, count-first, count-last or ranked", text);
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
                  json_pack("{s:s, s:o, s:o}", "format", format_names[list->format], "used",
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
        printf("  %s (%s): %zu line%s used, %zu skipped\n", list->path, format_names[list->format],
               list->used, lr_plural(list->used), list->skipped);
    }
    return LR_OK;
}

static lr_status train(training *self, const invocation *call, const train_settings *settings,
                       lr_error *error)
{
    const char *output = settings->output;
    const text_list *words = &settings->words, *dictionaries = &settings->dictionaries,
                    *languages = &settings->languages;
    TRY(add_lists(self, call->operands, call->operand_count, settings->format, output, error));
    TRY(add_lists(self, words->texts, words->count, LIST_WORDS, output, error));
    TRY(add_lists(self, dictionaries->texts, dictionaries->count, LIST_DICTIONARY, output, error));
    TRY(add_lists(self, languages->texts, languages->count, LIST_LANGUAGE, output, error));
    TRY(lr_password_trainer_create(&call->resources, &self->trainer, error));
    for (size_t i = 0; i < self->count; i++) {
        TRY(password_list_feed(&self->lists[i], self->trainer, &call->resources, error));
    }
    TRY(lr_password_trainer_finish(self->trainer, &self->model, error));
    if (call->resources.interrupted(call->resources.user)) {
        return FAIL(error, LR_INTERRUPTED, "interrupted");
    }
    TRY(lr_output_write(output, write_model, &self->model, error));
    monitor_clear();
    return report(self, call->json, output, error);
}

static lr_status run(const invocation *call, const void *settings, lr_error *error)
{
    forbid_core_dumps();
    training self = {.lists = calloc(call->operand_count + 3 * MAX_REPEATS, sizeof *self.lists)};
    lr_status status = self.lists ? train(&self, call, settings, error) : OUT_OF_MEMORY(error);
    free(self.model.bytes);
    lr_password_trainer_free(self.trainer);
    free(self.lists);
    return status;
}

static const cli_option options[] = {
    {"output", "F", "The model to write", parse_text, offsetof(train_settings, output),
     .letter = 'o', .required = true},
    {"format", "KIND",
     "Of each LIST: auto (default), plain, count-first (as uniq -c), count-last, or ranked (the "
     "most popular first, without counts)",
     parse_format, .offset = offsetof(train_settings, format)},
    {"words", "F", "Words or names, the commonest first; may be repeated", parse_another_text,
     offsetof(train_settings, words), .repeatable = true},
    {"dictionary", "F", "Words in any order; may be repeated", parse_another_text,
     offsetof(train_settings, dictionaries), .repeatable = true},
    {"language", "F",
     "A language's words, the commonest first, each with those that follow it in sentences on its "
     "line; may be repeated",
     parse_another_text, offsetof(train_settings, languages), .repeatable = true},
    {0},
};

const cli_command password_train_command = {
    .name = "password train",
    .summary = "Make a model for 'password check' from lists of passwords",
    .example = "leakrank password train counted.txt --dictionary /usr/share/dict/words -o my.model",
    .operand = "LIST",
    .many_operands = true,
    .groups = (const option_group[]){{"Options:", options, 0}, {0}},
    .settings_size = sizeof(train_settings),
    .run = run,
};
