/* Checks for slips that raise a rank without any error, and so make a device look safe. Each
 * warning has no capital or full stop, and is empty if there is no doubt. */
#ifndef LEAKRANK_DOUBTS_H
#define LEAKRANK_DOUBTS_H

#include <leakrank/verdict.h>

LR_BEGIN_API

/* How advice names an option: `--scores log`, or `scores='log'`. */
typedef enum { LR_AS_FLAGS, LR_AS_KEYWORDS } lr_spelling;

/* "prob", "log" or "cost". */
const char *lr_score_kind_name(lr_score_kind kind);

/* What lr_rank_batch() was given, and gave. The tables are of one kind, and at least one. */
typedef struct {
    const lr_score_table *tables;
    const size_t *const *keys;
    const lr_rank_bounds *bounds;
    size_t count;
    const char *name; /* for messages */
    bool is_batch;    /* so that a table is named by its index too */
} lr_ranked_tables;

/* Such as "s.npy, table 1", or the name alone where that is no batch. */
lr_sentence lr_name_table(const char *name, bool in_batch, size_t index);

/* log2 of the number of keys. */
double lr_table_key_bits(const lr_score_table *table);

/* Warns of scores that were ranked as the wrong kind, or against the wrong key. Ranks at most two
 * more tables, and fails only if it is interrupted. */
lr_status lr_rank_doubt(const lr_ranked_tables *ranked, lr_spelling spelling,
                        const lr_resources *resources, lr_sentence *warning, lr_error *error);

/* For when there is no other doubt, and no table's best case meets lr_beats_chance(). */
#define LR_RANK_FOUND_NOTHING                                                                      \
    "nothing was found: the key ranks no better than chance. A wrong key, and rows or guesses in " \
    "another order, look like this too"

LR_END_API
#endif
