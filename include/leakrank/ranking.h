/* The jobs `rank` and `enumerate`, on tables of scores.
 *
 * Unlike lr_rank(), they check for the slips that raise a rank without any error, and so make a
 * device look safe: the wrong kind of score, and the wrong key. */
#ifndef LEAKRANK_RANKING_H
#define LEAKRANK_RANKING_H

#include <leakrank/enumerate.h>
#include <leakrank/verdict.h>

LR_BEGIN_API

/* "prob", "log" or "cost". */
const char *lr_score_kind_name(lr_score_kind kind);

/* At least one table, all of one kind, each with its true key as for lr_rank(). */
typedef struct {
    const lr_score_table *tables;
    const size_t *const *keys;
    size_t count;
    const char *name;  /* for messages; the result keeps it */
    bool is_batch;     /* so that a table is named by its index too */
    size_t first_line; /* of the scores in a text file, from 1; else 0 */
} lr_keyed_tables;

typedef struct {
    const char *name;
    size_t index; /* within its batch */
    bool in_batch;
    size_t first_line, rows, shortest_row, longest_row;
    double key_bits; /* log2 of the number of keys */
    lr_rank_bounds bounds;
} lr_ranked_table;

typedef struct {
    lr_ranked_table *tables;
    size_t count;
    lr_rank_options options;
    /* A reason to distrust the ranks, or that none beats chance. No capital or full stop. */
    lr_sentence warning;
} lr_ranking;

lr_status lr_rank_tables(const lr_keyed_tables *tables, const lr_rank_options *options,
                         const lr_resources *resources, lr_ranking *result, lr_error *error);

/* At least one file, as for lr_score_file_read(). All share the key, as for lr_subkeys_read(). */
typedef struct {
    const char *const *paths; /* the result keeps them */
    size_t count;
    lr_score_kind kind;
    const char *key;
} lr_keyed_files;

lr_status lr_rank_files(const lr_keyed_files *files, const lr_rank_options *options,
                        const lr_resources *resources, lr_ranking *result, lr_error *error);

/* It is that of the table with the fewest bits left. */
lr_verdict lr_ranking_verdict(const lr_ranking *result);

void lr_ranking_free(lr_ranking *result);

/* lr_enumerate() on a file that holds one table. */
lr_status lr_enumerate_file(const char *path, lr_score_kind kind,
                            const lr_enumerate_options *options, const lr_resources *resources,
                            lr_enumeration *result, lr_error *error);

LR_END_API
#endif
