/* What is needed to repeat a run: the command, the date and the input files. */
#include "base/error.h"
#include "jobs/shell.h"
#include "output/input_log.h"

#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

/* A pattern may expand to thousands of files. */
enum { MOST_WORDS = 200, WORDS_AT_EACH_END = 5 };

/* Whether it is FILE or FILE:NAME, and so not the key itself. */
static bool names_file(const char *value)
{
    lr_sentence file = {""};
    lr_sentence_append(&file, "%.*s", (int)strcspn(value, ":"), value);
    return access(value, F_OK) == 0 || (strpbrk(file.text, "./") && access(file.text, F_OK) == 0);
}

/* Where the value begins if the word gives a key; else NULL. */
static const char *key_in(const lr_run *run, const char *word)
{
    const char *equals = strncmp(word, "--", 2) == 0 ? strchr(word, '=') : NULL;
    const char *value = equals ? equals + 1 : word;
    for (size_t i = 0; i < run->key_count; i++) {
        if (strcmp(value, run->keys[i]) == 0 && !names_file(value)) {
            return value;
        }
    }
    return NULL;
}

static void print_command(FILE *stream, const char *job, const lr_run *run, bool show_key)
{
    const char *const *words = run->words;
    size_t count = 0, skipped = 0;
    while (words[count]) {
        count++;
    }
    fprintf(stream, "leakrank %s", job);
    for (size_t i = 0; i < count; i++) {
        bool in_middle = i >= WORDS_AT_EACH_END && i + WORDS_AT_EACH_END < count;
        if (count > MOST_WORDS && in_middle && *words[i] != '-' && *words[i - 1] != '-') {
            skipped++;
            continue;
        }
        if (skipped) {
            fprintf(stream, " [%zu more file%s]", skipped, lr_plural(skipped));
            skipped = 0;
        }
        const char *key = show_key ? NULL : key_in(run, words[i]);
        if (key) {
            fprintf(stream, " %.*sKEY", (int)(key - words[i]), words[i]);
        } else {
            lr_shell_word(stream, words[i]);
        }
    }
}

static json_t *command_node(const char *job, const lr_run *run, bool show_key)
{
    char *text = NULL;
    size_t size;
    FILE *stream = open_memstream(&text, &size);
    if (!stream) {
        return NULL;
    }
    print_command(stream, job, run, show_key);
    json_t *node = fclose(stream) == 0 && text ? lr_text_node(text) : NULL;
    free(text);
    return node;
}

lr_status lr_tree_add_run(lr_tree *tree, const lr_run *run, const lr_resources *resources,
                          lr_error *error)
{
    lr_phrase date;
    strftime(date.text, sizeof date.text, "%Y-%m-%d %H:%M UTC",
             gmtime_r(&(time_t){time(NULL)}, &(struct tm){0}));
    json_t *node = json_object();
    LR_PUT(&node, "date", date.text);
    if (run->words) {
        LR_PUT(&node, "command", command_node(tree->job->name, run, true));
        LR_PUT(&node, "command_without_key", command_node(tree->job->name, run, false));
    }
    lr_status status = run->inputs ? lr_put_inputs(&node, run->inputs, resources, error) : LR_OK;
    if (status != LR_OK) {
        json_decref(node);
        return status;
    }
    return json_object_set_new(tree->root, "_run", node) == 0 ? LR_OK : LR_OUT_OF_MEMORY(error);
}
