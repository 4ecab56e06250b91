#include <leakrank/words.h>

#include <fenv.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

enum { MOST_NAMED = 32 };

void lr_sentence_append(lr_sentence *words, const char *format, ...)
{
    size_t length = strlen(words->text);
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(words->text + length, sizeof words->text - length, format, arguments);
    va_end(arguments);
}

lr_sentence lr_name_indices(const char *noun, const size_t *indices, size_t count)
{
    lr_sentence names = {""};
    lr_sentence_append(&names, "%s%s", noun, lr_plural(count));
    for (size_t i = 0; i < count && i < MOST_NAMED; i++) {
        lr_sentence_append(&names, "%s %zu", i ? "," : "", indices[i]);
    }
    if (count > MOST_NAMED) {
        lr_sentence_append(&names, " and %zu more", count - MOST_NAMED);
    }
    return names;
}

/* printf rounds in the current direction, and exactly. */
static lr_phrase format_rounded(double value, int direction)
{
    lr_phrase result;
    int usual = fegetround();
    fesetround(direction);
    snprintf(result.text, sizeof result.text, "%.1f", value == 0 ? 0 : value); /* never -0.0 */
    fesetround(usual);
    return result;
}

lr_phrase lr_format_down(double value)
{
    return format_rounded(value, FE_DOWNWARD);
}

lr_phrase lr_format_up(double value)
{
    return format_rounded(value, FE_UPWARD);
}

lr_phrase lr_format_hex(const uint8_t *bytes, size_t size)
{
    lr_phrase result = {""};
    for (size_t i = 0; i < size && 2 * i + 2 < sizeof result.text; i++) {
        snprintf(result.text + 2 * i, 3, "%02x", bytes[i]);
    }
    return result;
}

const char *lr_plural(size_t count)
{
    return count == 1 ? "" : "s";
}
