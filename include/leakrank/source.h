/* Two-dimensional arrays that are read a block at a time, and the trace sets made of them. */
#ifndef LEAKRANK_SOURCE_H
#define LEAKRANK_SOURCE_H

#include <leakrank/base.h>

LR_BEGIN_API

/* A sample stands for gain * sample + offset, in volts or another unit without a prefix. */
typedef struct {
    double gain, offset; /* a gain of 0: not stated */
} lr_scale;

/* The samples that a set's files hold as infinity, as some scopes write a clipped one. */
typedef struct {
    size_t count;
    double low, high; /* what they are read as: the least and the greatest finite sample */
} lr_infinities;

/* To supply your own, make this the first member of your struct and fill it in. Calls on the
 * sources of one set never overlap, but may come from any thread. */
typedef struct lr_source lr_source;
struct lr_source {
    const char *name; /* for messages: "traces.npy", "set.npz:plaintexts" */
    lr_type type;
    size_t rows, columns;
    /* Writes a non-empty block that lies inside the array to `out`: row after row without gaps, in
     * native byte order. An error names the file and the place. */
    lr_status (*read)(lr_source *self, lr_range rows, lr_range columns, void *out, lr_error *error);
    void (*close)(lr_source *self);
    /* Optional: the whole array in memory, which jobs then use without copying. */
    const void *resident;
    size_t resident_stride;
    /* Optional: with these, a job makes the traces of two sets comparable. */
    lr_scale scale;
    lr_infinities infinities;
    /* Optional, for predictions: the length of the last axis, if each row was a table. */
    size_t last_axis;
};

/* Keeps `matrix.data`, which must outlive the source. The name is copied. */
lr_status lr_source_from_memory(lr_matrix matrix, const char *name, lr_source **source,
                                lr_error *error);

/* Reads whole rows as bytes, from any numeric type. int8 is taken as the bytes that it stores; any
 * other value that is not a whole number from 0 to 255 is refused with its row and column. */
lr_status lr_source_read_bytes(lr_source *source, lr_range rows, uint8_t *out, lr_error *error);

/* The same, for whole numbers from 0 to 65535. */
lr_status lr_source_read_numbers(lr_source *source, lr_range rows, uint16_t *out, lr_error *error);

void lr_source_close(lr_source *source);

#define LR_LISTED_FINDINGS 16

/* Traces or samples with some fault: how many there are, and the first few in rising order. */
typedef struct {
    size_t count;
    size_t first[LR_LISTED_FINDINGS];
} lr_findings;

#define LR_MAX_TRACES UINT32_MAX

#define LR_MAX_NOTES 16

/* A line for the user about a set, such as which files were left out. */
typedef struct {
    bool is_warning; /* a result may be wrong */
    char text[512];
} lr_note;

typedef struct {
    size_t count;
    lr_note items[LR_MAX_NOTES];
} lr_notes;

/* One row a trace. All but `traces` may be NULL; `keys` may have a single row. */
typedef struct {
    lr_source *traces, *plaintexts, *ciphertexts, *keys;
    lr_notes notes;
    lr_source *groups; /* a t-test's labels, as a column; or the classes for lr_snr() */
    lr_source *masks;  /* of a profile */
} lr_set;

#define LR_MAX_KEY_BYTES 32
#define LR_MAX_SUBKEYS 1024

/* The `size` of a table's key that does not fit `bytes`. */
#define LR_KEY_OF_NUMBERS SIZE_MAX

typedef struct {
    uint8_t bytes[LR_MAX_KEY_BYTES];
    size_t size; /* 0: no key */
    /* Read only under LR_KEY_OF_NUMBERS, and then in place of the bytes. */
    uint16_t numbers[LR_MAX_SUBKEYS];
    size_t count;
} lr_key;

/* Where a job's true key came from. */
typedef enum { LR_KEY_NONE, LR_KEY_GIVEN, LR_KEY_FROM_SET, LR_KEY_VARIES } lr_key_origin;

/* "none", "given", "set" or "varies". */
const char *lr_key_origin_name(lr_key_origin origin);

/* The one key that all of `rows` share (or the only row); its size is 0 if they differ. */
lr_status lr_source_fixed_key(lr_source *keys, lr_range rows, lr_key *key, lr_error *error);

/* The same for a table, whose key has up to LR_MAX_SUBKEYS numbers. It gives bytes if they do. */
lr_status lr_source_fixed_table_key(lr_source *keys, lr_range rows, lr_key *key, lr_error *error);

/* Closes the sources and sets them to NULL. */
void lr_set_close(lr_set *set);

LR_END_API
#endif
