/* The lines that several jobs' summaries share. */
#ifndef LR_OUTPUT_SUMMARY_H
#define LR_OUTPUT_SUMMARY_H

#include "output/tree.h"

void lr_summary_verdict(const lr_tree *tree, FILE *stream);

/* What the search tried, and what was done to the traces; nothing if there is nothing to say. */
void lr_summary_accounts(const lr_tree *tree, FILE *stream);

/* How the user's table was read, if the target is one. */
void lr_summary_table_reading(const lr_target_facts *target, FILE *stream);

/* Such as "rank 2^20.1 to 2^20.9". */
lr_phrase lr_describe_rank(const lr_rank_bounds *rank);

/* The subkeys whose best guess is tied. */
lr_index_list lr_tied_subkeys(const lr_distinguisher_result *result);

/* The true subkey's rank, which is marked if it is a first place that is not found. */
lr_phrase lr_format_place(const lr_attack_result *attack, const lr_distinguisher_result *result,
                          size_t row);
#define LR_LUCKY_PLACE \
    "A rank of 1? is a first place that luck may give, and does not count as found."

void lr_attack_summary(const lr_tree *tree, FILE *stream);

/* A summary lists every subkey up to the first number, and else only as many as the second. */
enum { LR_ALL_LISTED = 64, LR_FEW_LISTED = 16 };

/* In hex, or beyond a byte's guesses in decimal. */
lr_phrase lr_format_guess(size_t guess, size_t guesses);

/* In hex, or as decimal numbers. It stops after `most` subkeys. */
void lr_print_best_key(FILE *stream, const lr_distinguisher_result *result, size_t most);

#endif
