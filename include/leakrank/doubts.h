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

/* A target's square table may have been saved transposed, and a table of bytes may hold leakages
 * already. Warns if CPA ranks the key far lower so. `attack` is lr_attack()'s result for the
 * arguments before it. */
lr_status lr_target_doubt(const lr_set *set, const lr_target *target,
                          const lr_attack_options *options, const lr_attack_result *attack,
                          lr_spelling spelling, const lr_resources *resources, lr_sentence *warning,
                          lr_error *error);

/* A wrong target, model or order hides a leak. This attacks each built-in target that fits the set
 * and the subkeys, under the Hamming weight and at each order up to that of `options`, except for
 * the set-up given. Warns if one leaves fewer than `bits`, and fewer than luck would. */
lr_status lr_rival_doubt(const lr_set *set, const lr_target *target,
                         const lr_attack_options *options, double bits, lr_spelling spelling,
                         const lr_resources *resources, lr_sentence *warning, lr_error *error);

/* Refuses a profile whose rows overlap the attacked ones. It goes by content, and so also catches a
 * link or a copy. Call it before the profile is cropped. */
lr_status lr_profile_check_apart(const lr_set *profile, lr_range profile_rows,
                                 const lr_set *attacked, lr_range attacked_rows,
                                 const lr_target *target, lr_spelling spelling, lr_error *error);

LR_END_API
#endif
