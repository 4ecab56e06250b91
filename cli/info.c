/* leakrank info */
#include "groups.h"
#include "json.h"
#include "monitor.h"
#include "output.h"
#include "shell.h"

#include <leakrank/inspect.h>

#include <stdlib.h>
#include <string.h>

static void set_info_defaults(void *values)
{
    *(set_settings *)values = set_defaults();
}

static size_t length_of(lr_range range)
{
    return range.end - range.begin;
}

/* A NaN stops the attack, which drops dead traces by itself. */
static bool should_narrow(const lr_inspection *found)
{
    return found->non_finite.count > 0 && length_of(found->sound) > 0;
}

static void print_given_words(FILE *stream, const invocation *call, bool without_traces)
{
    for (const char *const *word = call->words; *word; word++) {
        if (without_traces && strncmp(*word, "--traces", strlen("--traces")) == 0) {
            word += !strchr(*word, '=') && word[1];
        } else if (strcmp(*word, "--json") != 0) {
            shell_print_word(stream, *word);
        }
    }
}

typedef struct {
    const char *name;   /* NULL for the default */
    const char *remark; /* on what else may fit */
    bool has_its_texts;
} fitting_target;

/* DES and PRESENT share their block size, but no size of key. */
static fitting_target target_for(const lr_inspection *found)
{
    bool has_plaintexts = found->plaintexts.present;
    const lr_text_facts *texts = has_plaintexts ? &found->plaintexts : &found->ciphertexts;
    size_t key_bytes = *found->keys.problem.message ? 0 : found->keys.bytes;
    if (!texts->present || *texts->problem.message || (has_plaintexts && texts->bytes == 16)) {
        bool has_both = has_plaintexts && found->ciphertexts.present;
        return (fitting_target){
            NULL, has_both ? " (as software; for hardware add --target aes-last-round-hd)" : "",
            has_plaintexts};
    }
    if (texts->bytes == 16) {
        return (fitting_target){"aes-last-round-hd",
                                " (as hardware; software needs aes-last-round)", true};
    }
    if (texts->bytes != 8) {
        return (fitting_target){"table:FILE", " (no built-in target has texts of this size)", true};
    }
    if (key_bytes == 10 || key_bytes == 16) {
        return (fitting_target){"present-sbox", "", has_plaintexts};
    }
    return (fitting_target){"des-sbox",
                            key_bytes
                                ? " (as software; hardware needs des-round-hd)"
                                : " (as DES in software; else try des-round-hd or present-sbox)",
                            has_plaintexts};
}

/* Release it with free(). */
static char *attack_command_for(const invocation *call, const lr_inspection *found)
{
    char *command = NULL;
    size_t size;
    FILE *stream = open_memstream(&command, &size);
    if (!stream) {
        return NULL;
    }
    fputs("leakrank attack", stream);
    print_given_words(stream, call, should_narrow(found));
    if (should_narrow(found)) {
        fprintf(stream, " --traces %zu:%zu", found->sound.begin, found->sound.end);
    }
    fitting_target target = target_for(found);
    if (target.name) {
        fprintf(stream, " --target %s", target.name);
    }
    if (!target.has_its_texts) {
        fputs(" --plaintexts FILE", stream);
    }
    if (!found->keys.present || *found->keys.problem.message) {
        fputs(" --key HEX", stream);
    }
    fclose(stream);
    return command;
}

static json_t *json_of_texts(const lr_text_facts *texts)
{
    if (!texts->present) {
        return json_null();
    }
    return json_pack("{s:o, s:o, s:o, s:b}", "rows", json_of_count(texts->rows), "bytes",
                     json_of_count(texts->bytes), "fixed_bytes", json_of_count(texts->fixed_bytes),
                     "usable", !*texts->problem.message);
}

static json_t *json_of_inspection(const lr_inspection *found, lr_type type, const char *command)
{
    json_t *object = json_object();
    json_put(&object, "traces", json_of_count(length_of(found->rows)));
    json_put(&object, "samples", json_of_count(length_of(found->samples)));
    json_put(&object, "dtype", json_string(lr_type_name(type)));
    json_put(&object, "minimum", json_of_number(found->minimum));
    json_put(&object, "maximum", json_of_number(found->maximum));
    json_put(&object, "plaintexts", json_of_texts(&found->plaintexts));
    json_put(&object, "ciphertexts", json_of_texts(&found->ciphertexts));
    json_put(&object, "keys", json_of_texts(&found->keys));
    json_put(&object, "key",
             found->key.size ? json_of_hex(found->key.bytes, found->key.size) : json_null());
    json_put(&object, "flat_samples", json_of_findings(&found->flat));
    json_put(&object, "clipped_samples", json_of_findings(&found->clipped));
    json_put(&object, "dead_traces", json_of_findings(&found->dead));
    json_put(&object, "wild_traces", json_of_findings(&found->wild));
    json_put(&object, "non_finite_traces", json_of_findings(&found->non_finite));
    json_put(&object, "duplicate_traces", json_of_findings(&found->duplicates));
    json_put(&object, "searched_for_duplicates", json_of_count(found->compared));
    json_put(&object, "command", json_string(command));
    return object;
}

static void print_findings(const char *label, const lr_findings *findings, const char *meaning)
{
    if (findings->count == 0) {
        printf("%-19snone\n", label);
        return;
    }
    enum { SHOWN = 8 };
    printf("%-19s%zu, %s: ", label, findings->count, meaning);
    for (size_t i = 0; i < findings->count && i < SHOWN; i++) {
        printf("%s%zu", i ? ", " : "", findings->first[i]);
    }
    puts(findings->count > SHOWN ? ", ..." : "");
}

static void print_texts(const char *label, const lr_text_facts *texts)
{
    printf("%-19s", label);
    if (!texts->present) {
        puts("none");
    } else if (*texts->problem.message) {
        printf("unusable: %s\n", texts->problem.message);
    } else if (texts->fixed_bytes == texts->bytes) {
        printf("%zu byte%s, the same in every trace\n", texts->bytes, lr_plural(texts->bytes));
    } else if (texts->fixed_bytes > 0) {
        printf("%zu bytes, of which %zu never change\n", texts->bytes, texts->fixed_bytes);
    } else {
        printf("%zu byte%s, varying\n", texts->bytes, lr_plural(texts->bytes));
    }
}

static void print_inspection(const lr_inspection *found, lr_type type, const char *command)
{
    size_t traces = length_of(found->rows), samples = length_of(found->samples);
    printf("%zu trace%s of %zu %s sample%s, from %.10g to %.10g\n\n", traces, lr_plural(traces),
           samples, lr_type_name(type), lr_plural(samples), found->minimum, found->maximum);
    print_texts("Plaintexts", &found->plaintexts);
    print_texts("Ciphertexts", &found->ciphertexts);
    if (found->key.size) {
        printf("%-19s%s\n", "Key", lr_format_hex(found->key.bytes, found->key.size).text);
    } else {
        print_texts("Key", &found->keys);
    }
    print_findings("Flat samples", &found->flat, "the same in every trace");
    print_findings("Clipped samples", &found->clipped, "often at the end of the range");
    print_findings("Dead traces", &found->dead, "the same at every sample");
    print_findings("Wild traces", &found->wild, "far from the typical trace");
    if (found->non_finite.count) {
        print_findings("Non-finite traces", &found->non_finite, "with a NaN or an infinity");
    }
    print_findings("Duplicate traces", &found->duplicates, "equal to an earlier one");
    if (found->compared < traces) {
        printf("%-19s(among the first %zu; more --memory searches more)\n", "", found->compared);
    }
    printf("\nTo attack it%s:\n  %s\n", target_for(found).remark, command);
}

static lr_status run_info(const invocation *call, const void *values, lr_error *error)
{
    const set_settings *settings = values;
    lr_set set;
    TRY(set_open(call, settings, (set_use){0}, &set, error));
    lr_inspection found;
    lr_type type = set.traces->type;
    lr_status status =
        lr_inspect(&set, settings->traces, settings->samples, &call->resources, &found, error);
    lr_set_close(&set);
    TRY(status);
    char *command = attack_command_for(call, &found);
    if (!command) {
        return OUT_OF_MEMORY(error);
    }
    monitor_clear();
    if (call->json) {
        status = json_print(json_of_inspection(&found, type, command), error);
    } else {
        print_inspection(&found, type, command);
    }
    free(command);
    return status;
}

const cli_command info_command = {
    .name = "info",
    .summary = "Describe a trace set, and point out the faults of its measurement",
    .example = "leakrank info traces.npy --plaintexts textins.npy",
    .operand = "TRACES",
    .many_operands = true,
    .groups = (const option_group[]){{"Trace set:", set_options, 0}, {0}},
    .settings_size = sizeof(set_settings),
    .set_defaults = set_info_defaults,
    .run = run_info,
};
