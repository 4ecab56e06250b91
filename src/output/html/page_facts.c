#include "output/html/page_facts.h"

#include "base/sizes.h"
#include "output/html/markup.h"
#include "output/html/page.h"

#include <stdlib.h>
#include <string.h>

/* In bytes, before escaping makes them up to five times as many. They keep a page under 2 MB. */
enum { LONGEST_COMMAND = 40000, LONGEST_PATHS = 80000 };

enum { MOST_INPUTS = 1000, INPUTS_AT_EACH_END = 5 };

/* The shortest key is DES's. */
enum { KEY_DIGITS = 16 };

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

/* In all text below `node`, but for the digests. False without memory. */
static bool hide_keys(json_t *node)
{
    bool done = true;
    if (json_is_string(node)) {
        char *text = strdup(json_string_value(node));
        if (text) {
            hide_hex(text);
        }
        done = json_string_set_nocheck(node, text) == 0;
        free(text);
    }
    for (size_t i = 0; i < json_array_size(node); i++) {
        done &= hide_keys(json_array_get(node, i));
    }
    const char *name;
    json_t *child;
    json_object_foreach(node, name, child)
    {
        done &= strstr(name, "sha256") || hide_keys(child);
    }
    return done;
}

json_t *lr_page_facts(const lr_tree *tree, bool show_key)
{
    static const char *const names[] = {"_subject",  "_verdict",      "_notes",      "_account",
                                        "_settings", "_run",          "gate",        "_gate_rule",
                                        "search",    "_stages_tried", "_inspection", "command"};
    /* These were written for the page, and a serial number may well look like a key. */
    static const char *const as_given[] = {"device", "setup", "operator"};
    json_t *facts = json_object();
    for (size_t i = 0; i < LR_COUNT_OF(names); i++) {
        const json_t *member = json_object_get(tree->root, names[i]);
        if (member) {
            LR_PUT(&facts, names[i], json_deep_copy(member));
        }
    }
    if (!show_key && !hide_keys(facts)) {
        json_decref(facts);
        return NULL;
    }
    for (size_t i = 0; i < LR_COUNT_OF(as_given); i++) {
        LR_PUT(&facts, as_given[i], lr_node_text(tree->root, as_given[i]));
    }
    return facts;
}

const char *lr_note_text(const json_t *notes, size_t index, bool is_warning)
{
    const json_t *note = json_array_get(notes, index);
    return json_is_true(json_object_get(note, "is_warning")) == is_warning
               ? lr_node_text(note, "text")
               : "";
}

static size_t bytes_of(const json_t *input)
{
    return (size_t)json_integer_value(json_object_get(input, "bytes"));
}

static void write_inputs(FILE *stream, const json_t *inputs, size_t begin, size_t end)
{
    for (size_t i = begin; i < end; i++) {
        const json_t *input = json_array_get(inputs, i);
        const char *digest = lr_node_text(input, "sha256");
        fputs("<tr><td>", stream);
        lr_markup_text(stream, lr_node_text(input, "path"), SIZE_MAX);
        fprintf(stream, " <span class=\"aside\">(%zu byte%s)</span><br>", bytes_of(input),
                lr_plural(bytes_of(input)));
        lr_page_element(stream, "code",
                        *digest ? digest : "unknown: the file changed during the run");
        fputs("</td></tr>\n", stream);
    }
}

static void write_files(FILE *stream, const json_t *run, const json_t *notes)
{
    const json_t *inputs = json_object_get(run, "inputs");
    const size_t count = json_array_size(inputs), end = INPUTS_AT_EACH_END;
    size_t bytes = 0, path_bytes = 0;
    for (size_t i = 0; i < count; i++) {
        bytes += bytes_of(json_array_get(inputs, i));
        path_bytes += strlen(lr_node_text(json_array_get(inputs, i), "path"));
    }
    lr_page_section(stream, "Input files", "The SHA-256 of %zu file%s, %zu bytes in all.", count,
                    lr_plural(count), bytes);
    fputs("<table class=\"facts\">\n", stream);
    if (count > MOST_INPUTS || (count > 2 * end && path_bytes > LONGEST_PATHS)) {
        write_inputs(stream, inputs, 0, end);
        fprintf(stream, "<tr><td>… and %zu more …</td></tr>\n", count - 2 * end);
        write_inputs(stream, inputs, count - end, count);
    } else {
        write_inputs(stream, inputs, 0, count);
    }
    if (count > 1 && *lr_node_text(run, "inputs_sha256")) {
        fputs("<tr><td><b>All together</b>, as <code>sha256sum FILES | tr -d '\\\\' | cut -c-64 | "
              "LC_ALL=C sort | sha256sum</code><br>",
              stream);
        lr_page_element(stream, "code", lr_node_text(run, "inputs_sha256"));
        fputs("</td></tr>\n", stream);
    }
    fputs("</table>\n", stream);
    for (size_t i = 0; i < json_array_size(notes); i++) {
        lr_page_element(stream, "p class=\"aside\"", lr_note_text(notes, i, false));
    }
    lr_page_end_section(stream);
}

void lr_page_command(FILE *stream, const char *command)
{
    if (*command) {
        fputs("<pre>", stream);
        lr_markup_text(stream, command, LONGEST_COMMAND);
        fputs("</pre>\n", stream);
    }
}

void lr_page_run(FILE *stream, json_t *facts, bool show_key)
{
    const json_t *run = json_object_get(facts, "_run");
    const char *command = lr_node_text(run, show_key ? "command" : "command_without_key");
    lr_page_section(stream, "Repeating this run",
                    "Indices count from 0, and a range A:B excludes B.");
    lr_page_command(stream, command);
    fputs("<table class=\"facts\">\n", stream);
    const char *name;
    json_t *settings = json_object_get(facts, "_settings"), *value;
    json_object_foreach(settings, name, value)
    {
        lr_page_fact(stream, name, json_string_value(value));
    }
    lr_phrase version;
    snprintf(version.text, sizeof version.text, "leakrank %s (%s)", lr_version(),
             lr_instruction_set());
    lr_page_fact(stream, "Version", version.text);
    fputs("</table>\n", stream);
    lr_page_end_section(stream);
    if (json_array_size(json_object_get(run, "inputs")) > 0) {
        write_files(stream, run, json_object_get(facts, "_notes"));
    }
}
