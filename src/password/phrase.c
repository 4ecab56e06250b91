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

/* Folding spells a sharp s as ss, and wide or styled letters as plain ones. */
static void append_folded(lr_phrase *phrase, utf8proc_int32_t character)
{
    utf8proc_int32_t folded[32];
    int boundary = 0;
    utf8proc_ssize_t count = utf8proc_decompose_char(
        character, folded, LR_COUNT_OF(folded),
        UTF8PROC_DECOMPOSE | UTF8PROC_COMPAT | UTF8PROC_CASEFOLD | UTF8PROC_STRIPMARK, &boundary);
    bool capital = utf8proc_category(character) == UTF8PROC_CATEGORY_LU;
    phrase->accented |= count != 1 || folded[0] != utf8proc_tolower(character);
    for (utf8proc_ssize_t i = 0; i < count && i < (utf8proc_ssize_t)LR_COUNT_OF(folded); i++) {
        utf8proc_category_t category = utf8proc_category(folded[i]);
        bool letter = category >= UTF8PROC_CATEGORY_LU && category <= UTF8PROC_CATEGORY_LO;
        append(phrase, (uint32_t)utf8proc_tolower(folded[i]), letter, letter && capital);
    }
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
