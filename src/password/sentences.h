/* Words of one language in a row. After the first, each costs only its rank in the language or, for
 * a listed pair, among the followers of the word before. */
#ifndef LR_PASSWORD_SENTENCES_H
#define LR_PASSWORD_SENTENCES_H

#include "password/findings.h"
#include "password/model.h"

/* A way to a prefix whose last piece is a spoken word. */
typedef struct {
    lr_route route;
    uint64_t word; /* its hash */
    unsigned word_length;
    unsigned languages; /* that have every word of the run */
} lr_sentence_end;

/* The quickest few to one prefix, as the quickest of all may be in the wrong language. */
typedef struct {
    size_t count;
    lr_sentence_end ways[4];
} lr_sentences;

typedef struct {
    uint64_t hash;
    const lr_slot *slot;
    unsigned length;
    lr_route extra; /* its capitals' cost, and its findings */
} lr_listed_word;

/* If the word is a spoken one, adds to `after` the sentences that it goes on with, and the one that
 * it starts at the cost of `start`. Returns the quickest of the former; infinite if there is none.
 */
lr_route lr_extend_sentences(lr_lookup *lookup, const lr_sentences *before,
                             const lr_listed_word *word, lr_route start, lr_sentences *after);

#endif
