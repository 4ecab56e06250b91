/* The types of options' values. Beside each is the type of its member. */
#ifndef LR_JOBS_OPTIONS_TYPES_H
#define LR_JOBS_OPTIONS_TYPES_H

#include <leakrank/options.h>

extern const lr_option_type lr_as_flag, /* bool */
    lr_as_count,                        /* size_t, from 1 to 2^32 - 1 */
    lr_as_large_count,                  /* size_t, from 1 */
    lr_as_small_count,                  /* unsigned, from 1 to 4096 */
    lr_as_score,                        /* unsigned, from 0 to 4 */
    lr_as_distance,                     /* size_t, from 0 to 2^32 - 1 */
    lr_as_seed,                         /* uint64_t */
    lr_as_size,                         /* size_t: bytes, or K, M, G or T for powers of 1024 */
    lr_as_positive,                     /* double */
    lr_as_non_negative,                 /* double */
    lr_as_range,                        /* lr_range: A:B, A: or :B */
    lr_as_windows,                      /* lr_settings: ranges between commas */
    lr_as_alignment,                    /* lr_signal_options: a range, or auto */
    lr_as_indices,                      /* lr_index_list: 0,2,8:12 */
    lr_as_word,                         /* const char * */
    lr_as_remark,                       /* const char *: free text, which changes no result */
    lr_as_words,                        /* lr_text_list */
    lr_as_path,                         /* const char * */
    lr_as_paths,                        /* lr_text_list */
    lr_as_data_path,                    /* const char *, which ends in .npy or .csv */
    lr_as_array,                        /* lr_input */
    lr_as_key,                          /* lr_input */
    lr_as_target,                       /* lr_input */
    lr_as_model,                        /* lr_input */
    lr_as_set,                          /* lr_set_input */
    lr_as_raw,                          /* lr_read_options */
    lr_as_signed,                       /* lr_sign */
    lr_as_unsigned,                     /* lr_sign */
    lr_as_distinguishers,               /* const char * */
    lr_as_bins,                         /* lr_bins */
    lr_as_points,                       /* lr_compare_options */
    lr_as_bins_list,                    /* lr_compare_options */
    lr_as_degree_list,                  /* lr_compare_options */
    lr_as_block,                        /* uint8_t[LR_ENUMERATE_BYTES] */
    lr_as_effort,                       /* lr_search_effort */
    lr_as_score_kind,                   /* lr_score_kind */
    lr_as_prediction_kind,              /* lr_prediction_kind */
    lr_as_rank_method,                  /* lr_rank_method */
    lr_as_list_format;                  /* unsigned */

/* The words that the type knows, such as "off, quick or full" with `last` " or ". */
lr_sentence lr_option_type_names(const lr_option_type *type, const char *last);

#endif
