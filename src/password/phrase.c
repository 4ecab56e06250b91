#include "password/phrase.h"

#include "base/error.h"
#include "base/sizes.h"

#include <utf8proc.h>

#include <string.h>

static void append(lr_phrase *phrase, uint32_t character, bool letter, bool capital)
{
    if (phrase->length == LR_PHRASE) {
        phrase->cut = true;
        return;
    }
    phrase->letters |= (uint64_t)letter << phrase->length;
    phrase->capitals |= (uint64_t)capital << phrase->length;
    phrase->characters[phrase->length++] = character;
}

void lr_phrase_append(lr_phrase *phrase, const lr_phrase *from, size_t index)
{
    append(phrase, from->characters[index], lr_is_letter_at(from, index),
           from->capitals >> index & 1);
}

/* Controls that do not part words, and what Unicode shows as nothing, such as joiners. */
static bool is_invisible(utf8proc_int32_t character)
{
    if (character < 0xa0) {
        return character < ' ' ? character != '\t' && character != '\n' && character != '\r'
                               : character >= 0x7f;
    }
    const utf8proc_property_t *property = utf8proc_get_property(character);
    return property->ignorable || property->category == UTF8PROC_CATEGORY_CF;
}

/* Folding spells a sharp s as ss, and wide or styled letters as plain ones. */
static void append_folded(lr_phrase *phrase, utf8proc_int32_t character)
{
    utf8proc_int32_t folded[32];
    int boundary = 0;
    utf8proc_ssize_t count = utf8proc_decompose_char(
        character, folded, LR_COUNT_OF(folded),
        UTF8PROC_DECOMPOSE | UTF8PROC_COMPAT | UTF8PROC_CASEFOLD | UTF8PROC_STRIPMARK, &boundary);
    bool capital = utf8proc_category(character) == UTF8PROC_CATEGORY_LU;
    for (utf8proc_ssize_t i = 0; i < count && i < (utf8proc_ssize_t)LR_COUNT_OF(folded); i++) {
        utf8proc_category_t category = utf8proc_category(folded[i]);
        bool letter = category >= UTF8PROC_CATEGORY_LU && category <= UTF8PROC_CATEGORY_LO;
        append(phrase, (uint32_t)utf8proc_tolower(folded[i]), letter, letter && capital);
    }
    /* What folding takes apart in other scripts is mostly a letter or a syllable of its own. */
    phrase->accented |= (count != 1 || folded[0] != utf8proc_tolower(character)) &&
                        phrase->length > 0 && phrase->characters[phrase->length - 1] < 0x80;
}

lr_status lr_phrase_read(const char *text, size_t size, lr_phrase *phrase, lr_error *error)
{
    if (size > LR_MAX_PASSWORD_BYTES) {
        return LR_FAIL(error, LR_BAD_INPUT, "it is longer than the limit of %d bytes",
                       LR_MAX_PASSWORD_BYTES);
    }
    *phrase = (lr_phrase){0};
    for (size_t at = 0; at < size;) {
        utf8proc_int32_t character = (uint8_t)text[at];
        utf8proc_ssize_t used = character < 0x80
                                    ? 1
                                    : utf8proc_iterate((const uint8_t *)text + at,
                                                       (utf8proc_ssize_t)(size - at), &character);
        if (used <= 0) {
            return LR_FAIL(error, LR_BAD_INPUT, "it is not valid UTF-8");
        }
        at += (size_t)used;
        if (is_invisible(character)) {
            continue;
        }
        if (character < 0x80 || phrase->cut) {
            bool letter = (uint32_t)(character | 0x20) - 'a' < 26;
            append(phrase, (uint32_t)(letter ? character | 0x20 : character), letter,
                   letter && character < 'a');
        } else {
            append_folded(phrase, character);
        }
    }
    return LR_OK;
}

static utf8proc_int32_t mark_invisible(utf8proc_int32_t character, void *unused)
{
    (void)unused;
    return is_invisible(character) ? 0xad : character; /* UTF8PROC_IGNORE drops a soft hyphen */
}

__attribute__((noinline)) size_t lr_count_characters(const char *text, size_t size)
{
    /* At worst, two bytes decompose into three code points. */
    utf8proc_int32_t points[LR_MAX_PASSWORD_BYTES / 2 * 3];
    const utf8proc_option_t nfc = UTF8PROC_STABLE | UTF8PROC_COMPOSE;
    utf8proc_ssize_t used =
        utf8proc_decompose_custom((const uint8_t *)text, (utf8proc_ssize_t)size, points,
                                  LR_COUNT_OF(points), nfc | UTF8PROC_IGNORE, mark_invisible, NULL);
    if (used < 0 || (size_t)used > LR_COUNT_OF(points)) {
        return 0;
    }
    utf8proc_ssize_t count = utf8proc_normalize_utf32(points, used, nfc);
    explicit_bzero(points, (size_t)used * sizeof *points);
    return (size_t)count;
}

uint64_t lr_hash_of(lr_entry_kind kind, const uint32_t *characters, size_t length)
{
    uint64_t hash = lr_hash_start(kind);
    for (size_t i = 0; i < length; i++) {
        hash = lr_hash_next(hash, characters[i]);
    }
    return hash;
}

__attribute__((noinline)) void lr_wipe_stack(void)
{
    char used[24 * 1024]; /* about twice what a check takes */
    explicit_bzero(used, sizeof used);
}
