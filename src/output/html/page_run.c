#include "output/html/page_run.h"

#include "output/html/markup.h"
#include "output/html/page.h"

#include <string.h>

/* In bytes, before escaping makes them up to five times as many. They keep a page under 2 MB. */
enum { LONGEST_COMMAND = 40000, LONGEST_PATHS = 80000 };

enum { MOST_INPUTS = 1000, INPUTS_AT_EACH_END = 5 };

static void write_setting(FILE *stream, const char *name, const char *value)
{
    fputs("<tr>", stream);
    lr_page_element(stream, "th", name);
    lr_page_element(stream, "td", value);
    fputs("</tr>\n", stream);
}

static void write_command(FILE *stream, const lr_report_run *run)
{
    lr_page_section(stream, "Repeating this run",
                    "Indices count from 0, and a range A:B excludes B.");
    fputs("<pre>", stream);
    lr_markup_text(stream, run->command, LONGEST_COMMAND);
    fputs("</pre>\n<table class=\"facts\">\n", stream);
    for (size_t i = 0; i < run->setting_count; i++) {
        write_setting(stream, run->settings[i].name, run->settings[i].value);
    }
    lr_phrase version;
    snprintf(version.text, sizeof version.text, "leakrank %s (%s)", lr_version(),
             lr_instruction_set());
    write_setting(stream, "Version", version.text);
    fputs("</table>\n", stream);
    lr_page_end_section(stream);
}

static void write_inputs(FILE *stream, const lr_report_input *inputs, size_t count)
{
    for (const lr_report_input *input = inputs; input < inputs + count; input++) {
        fputs("<tr><td>", stream);
        lr_markup_text(stream, input->path, SIZE_MAX);
        fprintf(stream, " <span class=\"aside\">(%zu byte%s)</span><br>", input->bytes,
                lr_plural(input->bytes));
        lr_page_element(stream, "code", input->sha256);
        fputs("</td></tr>\n", stream);
    }
}

static void write_files(FILE *stream, const lr_report_run *run, const lr_notes *notes)
{
    const size_t count = run->input_count, end = INPUTS_AT_EACH_END;
    size_t bytes = 0, path_bytes = 0;
    for (size_t i = 0; i < count; i++) {
        bytes += run->inputs[i].bytes;
        path_bytes += strlen(run->inputs[i].path);
    }
    lr_page_section(stream, "Input files", "The SHA-256 of %zu file%s, %zu bytes in all.", count,
                    lr_plural(count), bytes);
    fputs("<table class=\"facts\">\n", stream);
    if (count > MOST_INPUTS || (count > 2 * end && path_bytes > LONGEST_PATHS)) {
        write_inputs(stream, run->inputs, end);
        fprintf(stream, "<tr><td>… and %zu more …</td></tr>\n", count - 2 * end);
        write_inputs(stream, run->inputs + count - end, end);
    } else {
        write_inputs(stream, run->inputs, count);
    }
    if (count > 1 && run->inputs_sha256) {
        fputs("<tr><td><b>All together</b>, as <code>sha256sum FILES | tr -d '\\\\' | cut -c-64 | "
              "LC_ALL=C sort | sha256sum</code><br>",
              stream);
        lr_page_element(stream, "code", run->inputs_sha256);
        fputs("</td></tr>\n", stream);
    }
    fputs("</table>\n", stream);
    for (const lr_note *note = notes->items; note < notes->items + notes->count; note++) {
        lr_page_element(stream, "p class=\"aside\"", note->is_warning ? NULL : note->text);
    }
    lr_page_end_section(stream);
}

void lr_page_run(FILE *stream, const lr_report_run *run, const lr_notes *notes)
{
    write_command(stream, run);
    if (run->input_count > 0) {
        write_files(stream, run, notes);
    }
}
