/* A password as the meter reads it: in lower case and without accents, with both remembered. */
#ifndef LR_PASSWORD_PHRASE_H
#define LR_PASSWORD_PHRASE_H

#include <leakrank/password.h>

enum { LR_PHRASE = LR_RATED_CHARACTERS };

/* Bit i of a mask is about character i. */
typedef struct {
    uint32_t characters[LR_PHRASE];
    size_t length;
    uint64_t letters, capitals;
    bool accented, cut;
} lr_phrase;

/* Invisible characters are left out. */
lr_status lr_phrase_read(const char *text, size_t size, lr_phrase *phrase, lr_error *error);

/* The visible code points after NFC, of a text that lr_phrase_read() has taken. */
size_t lr_count_characters(const char *text, size_t size);

/* Appends character `index` of another phrase, for which there must be room. */
void lr_phrase_append(lr_phrase *phrase, const lr_phrase *from, size_t index);

static inline uint64_t lr_span_mask(size_t begin, size_t end)
{
    return begin < end ? UINT64_MAX >> (64 - end) & UINT64_MAX << begin : 0;
}

static inline bool lr_is_digit(uint32_t character)
{
    return character - '0' < 10;
}

static inline bool lr_is_letter_at(const lr_phrase *phrase, size_t index)
{
    return phrase->letters >> index & 1;
}

/* A character that stands for a letter. Some may stand for two, so there are two readings. */
enum { LR_READINGS = 2, LR_SUBSTITUTIONS = 17 };

typedef struct {
    uint32_t letter;  /* the character itself, if it stands for none */
    uint32_t pattern; /* one bit that names the substitution, or 0 */
} lr_substitution;

static inline lr_substitution lr_substitute(uint32_t character, unsigned reading)
{
    static const struct {
        char letter;
        uint8_t bit;
    } table[128] = {
        ['0'] = {'o', 0},  ['1'] = {'i', 1},  ['!'] = {'i', 2},  ['@'] = {'a', 3},
        ['4'] = {'a', 4},  ['3'] = {'e', 5},  ['$'] = {'s', 6},  ['5'] = {'s', 7},
        ['2'] = {'z', 8},  ['%'] = {'x', 9},  ['7'] = {'t', 10}, ['+'] = {'t', 11},
        ['9'] = {'g', 12}, ['6'] = {'g', 13}, ['8'] = {'b', 14},
    };
    if (character >= 128 || !table[character].letter) {
        return (lr_substitution){character, 0};
    }
    if (reading == 1 && table[character].letter == 'i') {
        return (lr_substitution){'l', 1U << (14 + table[character].bit)};
    }
    return (lr_substitution){(uint32_t)table[character].letter, 1U << table[character].bit};
}

/* Entries of the model are known by a hash of their kind and their characters. */
typedef enum {
    LR_PREFIX,
    LR_BASE,
    LR_SUFFIX,
    LR_CAPITALS,
    LR_LEET,
    LR_DIMENSIONS,
    LR_WORD = LR_DIMENSIONS,
    LR_SPOKEN, /* a word as sentences use it */
    LR_PAIR,
    LR_STEP /* from a word of a series to the next */
} lr_entry_kind;

static inline uint64_t lr_hash_next(uint64_t hash, uint64_t character)
{
    hash = (hash ^ character) * 0x9e3779b97f4a7c15;
    return (hash ^ hash >> 29) * 0xbf58476d1ce4e5b9 + 1;
}

static inline uint64_t lr_hash_start(lr_entry_kind kind)
{
    return lr_hash_next(0x243f6a8885a308d3, kind);
}

uint64_t lr_hash_of(lr_entry_kind kind, const uint32_t *characters, size_t length);

/* These two are made from hashes of the kind LR_WORD. */
static inline uint64_t lr_hash_of_spoken(uint64_t word)
{
    return lr_hash_next(lr_hash_start(LR_SPOKEN), word);
}

static inline uint64_t lr_hash_of_two(lr_entry_kind kind, uint64_t first, uint64_t second)
{
    return lr_hash_next(lr_hash_next(lr_hash_start(kind), first), second);
}

/* Zeroes the stack below the caller, where the functions that it has called left their copies. */
void lr_wipe_stack(void);

#endif
