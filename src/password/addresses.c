#include "password/addresses.h"

#include "base/sizes.h"

/* A ? is any letter, for a country's code. */
static const char parts[][12] = {
    "http://", "https://", "www.",  ".com",   ".org",    ".net",     ".edu",
    ".gov",    ".info",    ".??",   "@gmail", "@yahoo",  "@hotmail", "@outlook",
    "@icloud", "@aol",     "@mail", "@gmx",   "@yandex", "@qq",
};

static size_t match(const lr_phrase *phrase, size_t begin, const char *part)
{
    size_t end = begin;
    for (; *part; part++, end++) {
        if (end == phrase->length || (*part == '?' ? !lr_is_letter_at(phrase, end)
                                                   : phrase->characters[end] != (uint32_t)*part)) {
            return 0;
        }
    }
    bool cuts_word =
        end < phrase->length && lr_is_letter_at(phrase, end - 1) && lr_is_letter_at(phrase, end);
    return cuts_word ? 0 : end - begin;
}

size_t lr_address_part(const lr_phrase *phrase, size_t begin)
{
    uint32_t first = phrase->characters[begin];
    if (first != 'h' && first != 'w' && first != '.' && first != '@') {
        return 0; /* as nearly always */
    }
    size_t length = 0;
    for (size_t i = 0; i < LR_COUNT_OF(parts) && !length; i++) {
        length = match(phrase, begin, parts[i]);
    }
    return length;
}
