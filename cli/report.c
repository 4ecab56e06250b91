#include "report.h"

#include "output.h"
#include "shell.h"

#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

/* A pattern may expand to thousands of files. */
enum { MOST_WORDS = 200, WORDS_AT_EACH_END = 5 };

/* The shortest key is DES's. */
enum { KEY_DIGITS = 16 };

void report_setting(report_draft *draft, const char *name, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(draft->values[draft->setting_count].text, sizeof(lr_sentence), format, arguments);
    va_end(arguments);
    draft->names[draft->setting_count++] = name;
}

static lr_phrase format_range(lr_range range)
{
    lr_phrase words = {"all"};
    if (range.end != LR_TO_END) {
        snprintf(words.text, sizeof words.text, "%zu:%zu", range.begin, range.end);
    } else if (range.begin > 0) {
        snprintf(words.text, sizeof words.text, "from %zu on", range.begin);
    }
    return words;
}

void report_traces(report_draft *draft, size_t used, const set_settings *set,
                   const lr_signal_facts *signal)
{
    report_setting(draft, "Traces", "%zu used and %zu dropped (range: %s)", used,
                   lr_signal_dropped(signal), format_range(set->traces).text);
    report_setting(draft, "Samples", "%zu used (range: %s)", signal->samples,
                   format_range(set->samples).text);
    if (signal->options.align.end) {
        report_setting(draft, "Alignment", "on samples %s, by at most %zu%s",
                       format_range(signal->options.align).text, signal->options.max_shift,
                       signal->alignment_undone ? ", but undone" : "");
    }
    if (signal->pairs) {
        report_setting(draft, "Second order", "samples at most %zu apart",
                       signal->options.pair_distance);
    }
    lr_sentence_append(&draft->subject, "%zu trace%s of %zu sample%s", used, lr_plural(used),
                       signal->samples, lr_plural(signal->samples));
}

void report_target(report_draft *draft, const set_subject *subject)
{
    const lr_target_info *target = lr_target_describe(subject->target);
    report_setting(draft, "Target", "%s, on the %s", target->name,
                   target->uses_ciphertexts ? "ciphertexts" : "plaintexts");
    report_setting(draft, "Model", "%s", target->model);
    report_setting(draft, "Subkeys", "%zu of %zu%s%s, with %zu guesses each", target->subkeys,
                   target->all_subkeys, target->round_key ? " of the " : "",
                   target->round_key ? target->round_key : "", target->guesses);
    lr_sentence_append(&draft->subject, ", target %s, model %s", target->name, target->model);
}

/* Some capture tools put the key in each file's name. */
static void hide_hex(char *text)
{
    static const char hidden[] = "[hidden]";
    char *out = text;
    while (*text) {
        size_t digits = strspn(text, "0123456789abcdefABCDEF");
        size_t length = digits ? digits : 1;
        size_t kept = digits < KEY_DIGITS ? length : strlen(hidden);
        memmove(out, digits < KEY_DIGITS ? text : hidden, kept);
        out += kept;
        text += length;
    }
    *out = '\0';
}

/* Whether it is FILE or FILE:NAME, and so not the key itself. */
static bool names_file(const char *value)
{
    lr_sentence file = {""};
    lr_sentence_append(&file, "%.*s", (int)strcspn(value, ":"), value);
    return access(value, F_OK) == 0 || (strpbrk(file.text, "./") && access(file.text, F_OK) == 0);
}

/* Where the value begins if the word gives a key; else NULL. */
static const char *key_in(const invocation *call, const char *word)
{
    const char *equals = strncmp(word, "--", 2) == 0 ? strchr(word, '=') : NULL;
    const char *value = equals ? equals + 1 : word;
    for (size_t i = 0; i < call->key_count; i++) {
        if (strcmp(value, call->keys[i]) == 0 && !names_file(value)) {
            return value;
        }
    }
    return NULL;
}

static void print_command(FILE *stream, const invocation *call)
{
    const char *const *words = call->words;
    size_t count = 0, skipped = 0;
    while (words[count]) {
        count++;
    }
    fprintf(stream, "leakrank %s", call->name);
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
        const char *key = call->report.shows_key ? NULL : key_in(call, words[i]);
        if (key) {
            fprintf(stream, " %.*sKEY", (int)(key - words[i]), words[i]);
        } else {
            shell_print_word(stream, words[i]);
        }
    }
}

/* NULL without memory. */
static char *format_command(const invocation *call)
{
    char *text = NULL;
    size_t size;
    FILE *stream = open_memstream(&text, &size);
    if (stream) {
        print_command(stream, call);
        fclose(stream);
    }
    return text;
}

static void hide_keys(report_draft *draft, run_files *files, char *command,
                      const lr_report_input *inputs)
{
    hide_hex(command);
    hide_hex(draft->subject.text);
    hide_hex(draft->doubt.text);
    for (size_t i = 0; i < draft->setting_count; i++) {
        hide_hex(draft->values[i].text);
    }
    for (size_t i = 0; i < files->notes.count; i++) {
        hide_hex(files->notes.items[i].text);
    }
    for (size_t i = 0; i < files->input_count; i++) {
        hide_hex((char *)inputs[i].path); /* `files` owns it, and has read it for the last time */
    }
}

typedef struct {
    const report_draft *draft;
    lr_report_options options;
} page;

static lr_status write_page(void *user, FILE *stream, lr_error *error)
{
    const page *self = user;
    return self->draft->render(self->draft->result, &self->options, stream, error);
}

static lr_status write_with(const invocation *call, report_draft *draft, char *command,
                            lr_report_input *inputs, lr_error *error)
{
    run_files *files = call->files;
    char together[DIGEST_TEXT];
    TRY(run_files_digest(files, &call->resources, inputs, together, error));
    if (!call->report.shows_key) {
        hide_keys(draft, files, command, inputs);
    }
    lr_report_setting settings[MOST_SETTINGS];
    for (size_t i = 0; i < draft->setting_count; i++) {
        settings[i] = (lr_report_setting){draft->names[i], draft->values[i].text};
    }
    const lr_report_run run = {command, settings,           draft->setting_count,
                               inputs,  files->input_count, *together ? together : NULL};
    page whole = {
        draft,
        {&run, draft->subject.text, &files->notes, draft->doubt.text, call->report.shows_key}};
    return lr_output_write(call->report.path, write_page, &whole, error);
}

lr_status report_write(const invocation *call, report_draft *draft, lr_error *error)
{
    lr_phrase date;
    strftime(date.text, sizeof date.text, "%Y-%m-%d %H:%M UTC",
             gmtime_r(&(time_t){time(NULL)}, &(struct tm){0}));
    report_setting(draft, "Date", "%s", date.text);
    char *command = format_command(call);
    lr_report_input *inputs = calloc(call->files->input_count + 1, sizeof *inputs);
    lr_status status =
        command && inputs ? write_with(call, draft, command, inputs, error) : OUT_OF_MEMORY(error);
    free(inputs);
    free(command);
    return status;
}
