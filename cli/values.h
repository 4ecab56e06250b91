/* Strict readers of options' values: the whole text must be a value, and in range. */
#ifndef CLI_VALUES_H
#define CLI_VALUES_H

#include <leakrank/verdict.h>

typedef lr_status value_parser(const char *text, void *value, lr_error *error);

typedef lr_index_list index_list;

enum { MAX_REPEATS = 256 };

/* The values of an option that may be repeated. */
typedef struct {
    const char *texts[MAX_REPEATS];
    size_t count;
} text_list;

/* Beside each is the type that `value` points to. */
value_parser parse_flag;         /* bool */
value_parser parse_text;         /* const char * */
value_parser parse_data_path;    /* const char *, which ends in .npy or .csv */
value_parser parse_another_text; /* text_list */
value_parser parse_count;        /* size_t, from 1 */
value_parser parse_small_count;  /* unsigned, from 1 */
value_parser parse_distance;     /* size_t, from 0 */
value_parser parse_seed;         /* uint64_t */
value_parser parse_positive;     /* double */
value_parser parse_non_negative; /* double */
value_parser parse_size;         /* size_t: bytes, or with K, M, G or T for powers of 1024 */
value_parser parse_range;        /* lr_range: A:B, A: or :B */
value_parser parse_indices;      /* index_list: 0,2,8:12 */
value_parser parse_bins;         /* lr_bins */
value_parser parse_score_kind;   /* lr_score_kind: prob, log or cost */
value_parser parse_rank_method;  /* lr_rank_method */

value_parser parse_search;

#endif
