/* Numbers and lists as text. Both types are returned by value, so that they can stand in a call to
 * printf. */
#ifndef LEAKRANK_WORDS_H
#define LEAKRANK_WORDS_H

#include <leakrank/base.h>

LR_BEGIN_API

typedef struct {
    char text[160];
} lr_phrase;

typedef struct {
    char text[1024]; /* empty if there is nothing to say */
} lr_sentence;

__attribute__((format(printf, 2, 3))) void lr_sentence_append(lr_sentence *words,
                                                              const char *format, ...);

/* The "s" of a plural. */
const char *lr_plural(size_t count);

/* To one decimal, rounded so that a bound stays a bound. */
lr_phrase lr_format_down(double value);
lr_phrase lr_format_up(double value);

/* Lower case; up to 64 bytes. */
lr_phrase lr_format_hex(const uint8_t *bytes, size_t size);

/* Such as "subkeys 0, 3, 4", with `noun` "subkey". Of a long list, only the start. */
lr_sentence lr_name_indices(const char *noun, const size_t *indices, size_t count);

LR_END_API
#endif
