#include "io/notes.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

/* Many files may each have a remark, which must not crowd out the warnings. */
enum { MAX_REMARKS = LR_MAX_NOTES / 2 };

void lr_notes_add(lr_notes *notes, bool is_warning, const char *format, ...)
{
    if (!notes) {
        return;
    }
    lr_note note = {.is_warning = is_warning};
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(note.text, sizeof note.text, format, arguments);
    va_end(arguments);
    size_t alike = 0;
    for (size_t i = 0; i < notes->count; i++) {
        if (strcmp(notes->items[i].text, note.text) == 0) {
            return;
        }
        alike += notes->items[i].is_warning == is_warning;
    }
    if (alike == MAX_REMARKS - 1) {
        snprintf(note.text, sizeof note.text, "further %s are not shown",
                 is_warning ? "warnings" : "notes");
    }
    if (alike < MAX_REMARKS) {
        notes->items[notes->count++] = note;
    }
}
