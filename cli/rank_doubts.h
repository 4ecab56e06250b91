/* Reasons to distrust a high rank, as `attack` and `rank` both judge and word them. */
#ifndef CLI_RANK_DOUBTS_H
#define CLI_RANK_DOUBTS_H

#include <leakrank/base.h>

/* Odds of 30 million to 1 over the runner-up, which noise does not give to a wrong guess. */
enum { DECISIVE_MARGIN_BITS = 25 };

/* Where scores say nothing of the key, one table in a thousand gains this by another reading. */
enum { FAR_LOWER_BITS = 10 };

typedef struct {
    char text[1024]; /* empty if there is nothing to say */
} sentence;

__attribute__((format(printf, 2, 3))) void sentence_append(sentence *words, const char *format,
                                                           ...);

/* Such as "subkeys 0, 3, 4", with `noun` "subkey". Of a long list, only the start. */
sentence name_indices(const char *noun, const size_t *indices, size_t count);

/* `suspects` is what may be wrong, and `places` where another guess leads decisively. */
sentence contradiction_warning(const char *suspects, const char *places);

/* Whether a key drawn at random would seldom rank as low. */
bool beats_chance(double log2_rank, double key_bits);

/* Under the verdict, or on standard error beside JSON. */
void print_warning(const sentence *warning, bool json);

#endif
