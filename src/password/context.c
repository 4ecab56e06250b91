#include "password/context.h"

#include "base/error.h"
#include "base/sizes.h"
#include "password/addresses.h"

#include <stdlib.h>
#include <string.h>

enum { MOST_WORDS = 2048 };

/* A text has fewer words than characters, and two runs for each. Most have far fewer. */
enum { SLOTS_PER_TEXT = 4 * LR_PHRASE };

/* Whether it is new. */
static bool insert(lr_password_context *context, uint64_t hash)
{
    uint64_t *slot = &context->hashes[lr_context_slot(context, hash)];
    bool is_new = !*slot;
    *slot = hash;
    return is_new;
}

static void add_word(lr_password_context *context, const uint32_t *characters, size_t length)
{
    context->words += length >= 2 && insert(context, lr_hash_of(LR_WORD, characters, length));
}

static uint64_t hash_of_run(const lr_phrase *phrase, size_t begin, unsigned reading)
{
    uint64_t hash = lr_hash_start(LR_BASE);
    for (size_t i = begin; i < begin + LR_SHORTEST_PART; i++) {
        uint32_t character = phrase->characters[i];
        hash = lr_hash_next(hash, reading < LR_READINGS ? lr_substitute(character, reading).letter
                                                        : character);
    }
    return hash;
}

static void add_whole(lr_password_context *context, const lr_phrase *phrase)
{
    add_word(context, phrase->characters, phrase->length);
    for (size_t i = 0; i + LR_SHORTEST_PART <= phrase->length; i++) {
        context->runs += insert(context, hash_of_run(phrase, i, LR_READINGS));
    }
}

uint64_t lr_context_runs(const lr_password_context *context, const lr_phrase *phrase,
                         unsigned reading)
{
    uint64_t runs = 0;
    for (size_t i = 0; i + LR_SHORTEST_PART <= phrase->length; i++) {
        runs |= (uint64_t)lr_context_has(context, hash_of_run(phrase, i, reading)) << i;
    }
    return runs;
}

/* Letters, digits, or neither. */
static unsigned class_at(const lr_phrase *phrase, size_t index)
{
    return lr_is_letter_at(phrase, index) ? 1 : lr_is_digit(phrase->characters[index]) ? 2 : 0;
}

/* The whole text, the same without its punctuation, and each run of letters or digits. Runs are
 * added again cut at their capitals, for a name such as AdaLovelace. */
static void add_text(lr_password_context *context, const lr_phrase *phrase)
{
    lr_phrase joined = {0};
    uint64_t humps = phrase->capitals & (phrase->letters & ~phrase->capitals) << 1;
    for (size_t i = 0, run = 0, hump = 0; i < phrase->length; i++) {
        if (class_at(phrase, i) == 0) {
            run = hump = i + 1;
            continue;
        }
        lr_phrase_append(&joined, phrase, i);
        bool ends = i + 1 == phrase->length || class_at(phrase, i + 1) != class_at(phrase, i);
        if (ends || humps >> i & 2) {
            add_word(context, phrase->characters + hump, i + 1 - hump);
            hump = i + 1;
        }
        if (ends) {
            add_word(context, phrase->characters + run, i + 1 - run);
            run = i + 1;
        }
    }
    add_whole(context, phrase);
    add_whole(context, &joined);
}

/* What most addresses share says nothing of the user, so it counts only within the whole. */
static void add_own_part(lr_password_context *context, const lr_phrase *phrase)
{
    lr_phrase own = {0};
    for (size_t i = 0; i < phrase->length;) {
        size_t shared = lr_address_part(phrase, i);
        if (!shared) {
            lr_phrase_append(&own, phrase, i);
        }
        i += lr_max(shared, 1);
    }
    add_word(context, phrase->characters, phrase->length);
    add_text(context, &own);
}

static lr_status add_texts(lr_password_context *context, const char *const *texts, size_t count,
                           lr_error *error)
{
    for (size_t i = 0; i < count; i++) {
        lr_phrase phrase;
        if (lr_phrase_read(texts[i], strlen(texts[i]), &phrase, error) != LR_OK) {
            lr_error_prefix(error, "context %zu", i + 1);
            return LR_BAD_INPUT;
        }
        if (i == LR_MAX_CONTEXT_TEXTS || context->words > MOST_WORDS) {
            return LR_FAIL(error, LR_BAD_INPUT,
                           "the context has more than the limit of %d texts or %d words",
                           LR_MAX_CONTEXT_TEXTS, MOST_WORDS);
        }
        add_own_part(context, &phrase);
    }
    return LR_OK;
}

lr_status lr_password_context_create(const char *const *texts, size_t count,
                                     lr_password_context **context, lr_error *error)
{
    size_t slots = (size_t)SLOTS_PER_TEXT << lr_bit_length(lr_min(count, LR_MAX_CONTEXT_TEXTS));
    lr_password_context *created = calloc(1, sizeof *created + slots * sizeof *created->hashes);
    if (created) {
        created->slot_mask = slots - 1;
    }
    lr_status status = created ? add_texts(created, texts, count, error) : LR_OUT_OF_MEMORY(error);
    if (status != LR_OK) {
        free(created);
        return status;
    }
    *context = created;
    return LR_OK;
}

void lr_password_context_free(lr_password_context *context)
{
    free(context);
}
