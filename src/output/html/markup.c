#include "output/html/markup.h"

#include "base/error.h"

#include <limits.h>
#include <string.h>
#include <wchar.h>
#include <wctype.h>

enum { REPLACEMENT = 0xfffd };

lr_status lr_markup_begin(locale_t *previous, lr_error *error)
{
    locale_t neutral = newlocale(LC_CTYPE_MASK, "C.UTF-8", (locale_t)0);
    if (!neutral) {
        return LR_FAIL(error, LR_IO_ERROR, "the system lacks the locale C.UTF-8");
    }
    *previous = uselocale(neutral);
    return LR_OK;
}

void lr_markup_end(locale_t previous)
{
    freelocale(uselocale(previous));
}

static wchar_t take_character(const char **text)
{
    wchar_t character;
    size_t size = mbrtowc(&character, *text, strnlen(*text, MB_LEN_MAX), &(mbstate_t){0});
    bool valid = size <= MB_LEN_MAX;
    *text += valid ? size : 1;
    return valid && iswprint((wint_t)character) ? character : REPLACEMENT;
}

size_t lr_markup_columns(const char *text)
{
    size_t columns = 0;
    while (*text) {
        columns += (size_t)wcwidth(take_character(&text));
    }
    return columns;
}

void lr_markup_text(FILE *stream, const char *text, size_t columns)
{
    const bool fits = lr_markup_columns(text) <= columns;
    size_t used = 0;
    while (*text) {
        wchar_t character = take_character(&text);
        used += (size_t)wcwidth(character);
        if (!fits && used >= columns) {
            fputs("…", stream);
            return;
        }
        if (wcschr(L"<>&\"'", character)) {
            fprintf(stream, "&#%d;", (int)character);
        } else {
            fprintf(stream, "%lc", (wint_t)character);
        }
    }
}
