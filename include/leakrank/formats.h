/* Trace sets, score tables and arrays in files. A path may be FILE:NAME, for one array inside a
 * container. */
#ifndef LEAKRANK_FORMATS_H
#define LEAKRANK_FORMATS_H

#include <leakrank/predictions.h>
#include <leakrank/rank.h>
#include <leakrank/source.h>

#include <stdio.h>

LR_BEGIN_API

typedef enum { LR_SIGN_OF_FORMAT, LR_SIGNED, LR_UNSIGNED } lr_sign;

/* What a file does not say about itself. All zeros are the defaults. */
typedef struct {
    bool raw; /* the traces have no header; they are little-endian values of `raw_type` */
    lr_type raw_type;
    size_t raw_length; /* samples a trace; 0: a file is one trace */
    lr_sign sign;      /* of 8-bit samples in .trs; it also confirms that of `raw_type` */
    bool
        in_order; /* texts follow the files' natural order, although those are no unbroken series */
    bool transpose; /* each file of traces has a column for each trace */
    /* The traces are predictions: they may have three dimensions, and keep their infinities. */
    lr_prediction_kind predictions;
    bool for_table; /* texts and keys may be numbers beyond a byte, in text and across files too */
} lr_read_options;

typedef struct {
    const char *const *traces; /* files and folders, which are joined in natural order */
    size_t trace_file_count;
    const char *plaintexts, *ciphertexts; /* NULL: those inside the set, if it has any */
    lr_read_options options;
    const char *output; /* a file that the job will write, and so is refused as an input; or NULL */
    const char *groups; /* NULL: those inside the set if `wants_groups`, else none */
    bool wants_groups;
    const char *masks; /* likewise */
    bool wants_masks;
    const lr_key *key; /* NULL, or the true key, which tells texts without names apart */
    bool needs_texts;  /* many files without texts are then refused after the first is read */
} lr_set_paths;

/* Texts or a key that the set holds but that cannot be used (two candidates, a pickle) become
 * sources whose every read says why, so that they stop only a job that needs them. */
lr_status lr_set_open(const lr_set_paths *paths, const lr_resources *resources, lr_set *set,
                      lr_error *error);

/* Adds a warning to the set's notes if `key` (which may be NULL or empty) differs from the set's,
 * or if the key does not turn the plaintexts into the ciphertexts, on 64 rows spread over `traces`.
 * If it decrypts them instead, the warning says so.
 */
void lr_set_cross_check(lr_set *set, const lr_key *key, lr_range traces);

/* Refuses one of the set's sources unless it has a row for each trace, or is a single key. */
lr_status lr_set_check_rows(const lr_set *set, const lr_source *source, lr_error *error);

/* Fails if a file that lr_set_open() read for this set has changed since. Reads notice a change to
 * their own file; call this after a job, as lr_job_run() does. A cropped set passes. */
lr_status lr_set_check_unchanged(const lr_set *set, lr_error *error);

/* Narrows the set to these traces and samples. Texts with another number of rows than the traces
 * are refused. After a failure the set is fit only to be closed. */
lr_status lr_set_crop(lr_set *set, lr_range traces, lr_range samples, lr_error *error);

/* Reads hex digits, or else the file of that name. A file of differing keys is refused. */
lr_status lr_key_read(const char *hex_or_path, lr_key *key, lr_error *error);

/* The same for a table, whose key may also be a row or column of up to LR_MAX_SUBKEYS numbers. */
lr_status lr_table_key_read(const char *hex_or_path, lr_key *key, lr_error *error);

typedef struct {
    lr_score_table *tables;
    size_t count;       /* at least 1 */
    bool is_batch;      /* a 3-D array, even of one table */
    size_t first_line;  /* of the scores in text, from 1; 0 for an array */
    lr_score_row *rows; /* what the tables point into */
    double *scores;     /* what the rows point into */
} lr_score_file;

/* Reads text, whose rows may differ in length, or an array: 1-D is one row, 2-D one table, and 3-D
 * a batch. FILE:INDEX or FILE:NAME:INDEX reads one table of a batch. The scores must fit in the
 * memory limit. Their values are checked when they are ranked. */
lr_status lr_score_file_read(const char *path, lr_score_kind kind, const lr_resources *resources,
                             lr_score_file *file, lr_error *error);

void lr_score_file_free(lr_score_file *file);

/* Reads a table's true key, one index for each row, from hex (a byte a row), a list such as
 * 10,20,30, or else the file of that name. Text that could be either, and differ, is refused. */
lr_status lr_subkeys_read(const char *text_or_path, size_t row_count, size_t *key, lr_error *error);

/* Writers fill a temporary file beside `path` and then rename it, so a failure loses nothing. */

/* Need not check its writes: an error on `stream` is reported afterwards. */
typedef lr_status lr_output_writer(void *user, FILE *stream, lr_error *error);

/* Replaces `path` with what `writer` wrote, if it returns LR_OK; otherwise nothing is left behind.
 * A symbolic link is followed. A device or a pipe is written directly. */
lr_status lr_output_write(const char *path, lr_output_writer *writer, void *user, lr_error *error);

/* To call before a long job. Refuses an output that cannot be written, or that is the same file as
 * an input, under whatever name. lr_set_open() checks the files of a folder. Inputs may be
 * FILE:NAME; those that are NULL or name no file (a key in hex) are skipped. */
lr_status lr_output_check(const char *path, const char *const *inputs, size_t input_count,
                          lr_error *error);

/* Writes the arrays `traces`, `plaintexts`, `ciphertexts`, `key`, `masks` and `groups`, as far as
 * the set has them. Groups that are not all 0 or 1 are named `labels`. A scale that the traces
 * state is kept in `gain_and_offset`. `path` must end in .npz, or in .h5 or .hdf5 for HDF5. */
lr_status lr_set_write(const lr_set *set, const char *path, const lr_resources *resources,
                       lr_error *error);

/* Writes a C-ordered array as .npy. */
lr_status lr_array_write(const void *data, lr_type type, const size_t *shape, size_t dimensions,
                         const char *path, lr_error *error);

LR_END_API
#endif
