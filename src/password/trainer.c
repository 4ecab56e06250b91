/* Counts passwords and their parts. */
#include "password/trainer.h"

#include "base/error.h"
#include "base/memory.h"
#include "base/sizes.h"
#include "password/parts.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#define LEAST_MEMORY ((size_t)16 << 20)

/* Outside a sentence, a spoken word takes more guesses than its rank, as the language is unknown.
 * The offset keeps it from being one of the commonest words, whose runs may mix lists: with many
 * languages, those would spell random strings. */
#define LONE_WORD_FACTOR 2
#define LONE_WORD_OFFSET 260

/* Alone, a month or a word of a series is one of some ten thousand. */
#define SERIES_WORD_GUESSES 10000

lr_status lr_password_trainer_create(const lr_resources *resources, lr_password_trainer **trainer,
                                     lr_error *error)
{
    size_t memory = lr_memory_limit(resources);
    if (memory < LEAST_MEMORY) {
        return LR_FAIL(error, LR_NO_MEMORY, "too little memory: training needs %zu MiB",
                       LEAST_MEMORY >> 20);
    }
    *trainer = calloc(1, sizeof **trainer);
    if (!*trainer) {
        return LR_OUT_OF_MEMORY(error);
    }
    (*trainer)->resources = lr_copy_resources(resources);
    /* Sorting the table, and then the model beside it, take up to three quarters as much again. */
    (*trainer)->tally.most_slots = (memory - LEAST_MEMORY / 4 * 3) / 2 / sizeof(lr_tallied);
    return LR_OK;
}

void lr_password_trainer_free(lr_password_trainer *trainer)
{
    if (trainer) {
        free(trainer->tally.slots);
        free(trainer->grams);
        free(trainer->notice);
        free(trainer);
    }
}

static lr_status count_part(lr_password_trainer *self, lr_entry_kind kind, uint64_t hash,
                            const uint32_t *characters, size_t length, lr_tallied **entry,
                            lr_error *error)
{
    bool is_new;
    LR_TRY(lr_tally_find(&self->tally, kind, hash, entry, &is_new, error));
    /* Unseen parts resemble the rare ones, so each part teaches the spelling once. */
    if (is_new && characters) {
        lr_spelling_count(&self->spellings[kind], characters, length);
    }
    return LR_OK;
}

static lr_status count_password(lr_password_trainer *self, const lr_phrase *phrase, double count,
                                lr_error *error)
{
    lr_parts parts;
    lr_tallied *entry;
    lr_parts_plain(phrase, &parts);
    const uint32_t *characters[LR_DIMENSIONS] = {phrase->characters, parts.base,
                                                 phrase->characters + parts.span.end};
    const size_t lengths[LR_DIMENSIONS] = {parts.span.begin, lr_range_length(parts.span),
                                           phrase->length - parts.span.end};
    for (lr_entry_kind kind = 0; kind < LR_DIMENSIONS; kind++) {
        LR_TRY(count_part(self, kind, parts.hashes[kind], characters[kind], lengths[kind], &entry,
                          error));
        entry->count += count;
        if (kind >= LR_CAPITALS) {
            entry->word_cost = (uint16_t)lr_parts_pattern_cost(&parts, kind);
        }
    }
    LR_TRY(count_part(self, LR_WORD, lr_hash_of(LR_WORD, phrase->characters, phrase->length), NULL,
                      0, &entry, error));
    entry->count += count;
    if (self->grams) {
        lr_grams_count(self->grams, phrase, count);
    }
    entry->flags |= LR_IS_PASSWORD;
    self->people += count;
    return LR_OK;
}

static uint16_t cost_of(double guesses)
{
    return (uint16_t)fmin(log2(guesses) * LR_WORD_STEPS, UINT16_MAX - 1);
}

static lr_status count_word(lr_password_trainer *self, const lr_phrase *phrase, double guesses,
                            lr_error *error)
{
    const lr_entry_kind kinds[] = {LR_BASE, LR_WORD};
    for (size_t i = 0; i < LR_COUNT_OF(kinds); i++) {
        lr_tallied *entry;
        LR_TRY(count_part(self, kinds[i], lr_hash_of(kinds[i], phrase->characters, phrase->length),
                          i ? NULL : phrase->characters, phrase->length, &entry, error));
        entry->word_cost = (uint16_t)lr_min(entry->word_cost, cost_of(guesses));
    }
    return LR_OK;
}

static lr_status check_can_add(const lr_password_trainer *self, double number, double least,
                               lr_error *error)
{
    if (self->finished || !(number >= least && number <= 1e30)) {
        return LR_FAIL(error, LR_BAD_ARGUMENT,
                       self->finished ? "the trainer has finished"
                                      : "a count or a number of guesses is out of range");
    }
    return LR_OK;
}

static __attribute__((noinline)) lr_status add(lr_password_trainer *self, const char *text,
                                               size_t size, double number, bool is_word,
                                               lr_error *error)
{
    LR_TRY(check_can_add(self, number, is_word ? 1 : 1e-30, error));
    lr_phrase phrase;
    LR_TRY(lr_phrase_read(text, size, &phrase, error));
    if (phrase.length == 0) {
        return LR_OK;
    }
    return is_word ? count_word(self, &phrase, number, error)
                   : count_password(self, &phrase, number, error);
}

lr_status lr_password_trainer_add(lr_password_trainer *trainer, const char *password, size_t size,
                                  double count, lr_error *error)
{
    lr_status status = add(trainer, password, size, count, false, error);
    lr_wipe_stack();
    return status;
}

lr_status lr_password_trainer_add_word(lr_password_trainer *trainer, const char *word, size_t size,
                                       double guesses, lr_error *error)
{
    return add(trainer, word, size, guesses, true, error);
}

static lr_status hash_word(const char *text, size_t size, uint64_t *hash, lr_error *error)
{
    lr_phrase phrase;
    LR_TRY(lr_phrase_read(text, size, &phrase, error));
    *hash = lr_hash_of(LR_WORD, phrase.characters, phrase.length);
    return LR_OK;
}

static lr_status keep_cheapest(lr_password_trainer *self, lr_entry_kind kind, uint64_t hash,
                               double guesses, lr_tallied **entry, lr_error *error)
{
    LR_TRY(count_part(self, kind, hash, NULL, 0, entry, error));
    (*entry)->word_cost = (uint16_t)lr_min((*entry)->word_cost, cost_of(guesses));
    return LR_OK;
}

lr_status lr_password_trainer_add_spoken(lr_password_trainer *trainer, unsigned language,
                                         const char *word, size_t size, double guesses,
                                         lr_error *error)
{
    uint64_t hash;
    lr_tallied *entry;
    LR_TRY(check_can_add(trainer, guesses, 1, error));
    LR_TRY(hash_word(word, size, &hash, error));
    LR_TRY(keep_cheapest(trainer, LR_WORD, hash, LONE_WORD_FACTOR * guesses + LONE_WORD_OFFSET,
                         &entry, error));
    entry->flags |= LR_IS_SPOKEN;
    LR_TRY(keep_cheapest(trainer, LR_SPOKEN, lr_hash_of_spoken(hash), guesses, &entry, error));
    entry->languages |= 1U << language % LR_LANGUAGES;
    trainer->last_language = 1U << language % LR_LANGUAGES;
    return LR_OK;
}

lr_status lr_password_trainer_add_pair(lr_password_trainer *trainer, const char *first,
                                       size_t first_size, const char *second, size_t second_size,
                                       double guesses, lr_error *error)
{
    uint64_t before, after;
    lr_tallied *entry;
    LR_TRY(check_can_add(trainer, guesses, 1, error));
    LR_TRY(hash_word(first, first_size, &before, error));
    LR_TRY(hash_word(second, second_size, &after, error));
    trainer->paired_languages |= trainer->last_language;
    return keep_cheapest(trainer, LR_PAIR, lr_hash_of_two(LR_PAIR, before, after), guesses, &entry,
                         error);
}

static lr_status flag_word(lr_password_trainer *self, const char *word, size_t size, uint8_t flag,
                           uint64_t *hash, lr_error *error)
{
    lr_tallied *entry;
    LR_TRY(check_can_add(self, 1, 1, error));
    LR_TRY(hash_word(word, size, hash, error));
    LR_TRY(keep_cheapest(self, LR_WORD, *hash, SERIES_WORD_GUESSES, &entry, error));
    entry->flags |= flag;
    return LR_OK;
}

lr_status lr_password_trainer_add_step(lr_password_trainer *trainer, const char *first,
                                       size_t first_size, const char *second, size_t second_size,
                                       lr_error *error)
{
    uint64_t words[2];
    LR_TRY(flag_word(trainer, first, first_size, LR_IN_SERIES, &words[0], error));
    LR_TRY(flag_word(trainer, second, second_size, LR_IN_SERIES, &words[1], error));
    for (size_t from = 0; from < 2; from++) {
        lr_tallied *entry;
        LR_TRY(keep_cheapest(trainer, LR_STEP, lr_hash_of_two(LR_STEP, words[from], words[!from]),
                             1, &entry, error));
    }
    return LR_OK;
}

lr_status lr_password_trainer_add_month(lr_password_trainer *trainer, const char *name, size_t size,
                                        lr_error *error)
{
    uint64_t hash;
    return flag_word(trainer, name, size, LR_IS_MONTH, &hash, error);
}

lr_status lr_password_trainer_blend(lr_password_trainer *trainer, lr_error *error)
{
    if (trainer->people > 0 || trainer->grams) {
        return LR_FAIL(error, LR_BAD_ARGUMENT, "ask for the blend once, before the first password");
    }
    trainer->grams = calloc(1, sizeof *trainer->grams);
    return trainer->grams ? LR_OK : LR_OUT_OF_MEMORY(error);
}

lr_status lr_password_trainer_set_notice(lr_password_trainer *trainer, const char *notice,
                                         lr_error *error)
{
    LR_TRY(check_can_add(trainer, 1, 1, error));
    free(trainer->notice);
    trainer->notice = strdup(notice);
    return trainer->notice ? LR_OK : LR_OUT_OF_MEMORY(error);
}
