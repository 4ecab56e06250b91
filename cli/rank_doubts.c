#include "rank_doubts.h"

#include "output.h"

#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

/* One key in 256 gains this by luck, and so does every key of which one byte is recovered. */
enum { LUCKY_BITS = 8 };

enum { MOST_NAMED = 32 };

void sentence_append(sentence *words, const char *format, ...)
{
    size_t length = strlen(words->text);
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(words->text + length, sizeof words->text - length, format, arguments);
    va_end(arguments);
}

sentence name_indices(const char *noun, const size_t *indices, size_t count)
{
    sentence names = {""};
    sentence_append(&names, "%s%s", noun, plural(count));
    for (size_t i = 0; i < count && i < MOST_NAMED; i++) {
        sentence_append(&names, "%s %zu", i ? "," : "", indices[i]);
    }
    if (count > MOST_NAMED) {
        sentence_append(&names, " and %zu more", count - MOST_NAMED);
    }
    return names;
}

sentence contradiction_warning(const char *suspects, const char *places)
{
    sentence warning = {""};
    sentence_append(&warning,
                    "%s is probably wrong, and the device weaker than this rank says: a guess that "
                    "differs from the key leads by %d bits or more in %s",
                    suspects, DECISIVE_MARGIN_BITS, places);
    return warning;
}

bool beats_chance(double log2_rank, double key_bits)
{
    return log2_rank <= key_bits - fmin(LUCKY_BITS, key_bits / 2);
}

void print_warning(const sentence *warning, bool json)
{
    if (!*warning->text) {
        return;
    }
    if (json) {
        print_diagnostic("warning: %s", warning->text);
    } else {
        printf("WARNING: %s.\n", warning->text);
    }
}
