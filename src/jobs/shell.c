#include "jobs/shell.h"

#include <jansson.h>

#include <ctype.h>
#include <stdbool.h>
#include <string.h>

static bool is_printable_utf8(const char *word)
{
    json_t *checked = json_string(word);
    bool printable = checked != NULL;
    json_decref(checked);
    for (; *word; word++) {
        printable &= !iscntrl((unsigned char)*word);
    }
    return printable;
}

void lr_shell_word(FILE *stream, const char *word)
{
    static const char plain[] =
        "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789+,-./:=@_";
    if (*word && !word[strspn(word, plain)]) {
        fprintf(stream, " %s", word);
        return;
    }
    bool printable = is_printable_utf8(word);
    fputs(printable ? " '" : " $'", stream);
    for (; *word; word++) {
        if (!printable && !strchr(plain, *word)) {
            fprintf(stream, "\\x%02x", (unsigned char)*word);
        } else if (*word == '\'') {
            fputs("'\\''", stream);
        } else {
            fputc(*word, stream);
        }
    }
    fputc('\'', stream);
}
