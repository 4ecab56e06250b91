/* One target for each parser. A new one needs a row here, its name in CMakeLists.txt, and seeds in
 * make_corpus.py. */
#include "driver.h"

#include "base/sizes.h"
#include "io/compressed.h"
#include "io/containers/filters.h"
#include "io/containers/mat_frames.h"
#include "io/file_name.h"
#include "io/hex.h"
#include "io/set_part.h"
#include "io/text/index.h"

#include <leakrank/options.h>

#include <stdlib.h>
#include <zip.h>

#define MEMBER_BREAK "\n=====\n"

static lr_status parse_arrays(const fuzz_target *target, const uint8_t *bytes, size_t size,
                              lr_error *error)
{
    return fuzz_read_arrays(fuzz_save(target, bytes, size), target->role, error);
}

/* The bytes are cut into these files and packed here, so that their checksums are right, and
 * so that no path in them leads out of the archive. */
static const char *pack(const fuzz_target *target, const char *const *names, const uint8_t *bytes,
                        size_t size)
{
    const char *path = fuzz_path(target);
    zip_t *zip = zip_open(path, ZIP_CREATE, NULL);
    fuzz_require(zip, "an archive can be made");
    const uint8_t *end = bytes + size;
    for (size_t i = 0; bytes && names[i]; i++) {
        const uint8_t *next =
            memmem(bytes, (size_t)(end - bytes), MEMBER_BREAK, strlen(MEMBER_BREAK));
        zip_source_t *member =
            zip_source_buffer(zip, bytes, (size_t)((next ? next : end) - bytes), 0);
        zip_file_add(zip, names[i], member, 0);
        zip_set_file_compression(zip, i, ZIP_CM_STORE, 0);
        bytes = next ? next + strlen(MEMBER_BREAK) : NULL;
    }
    fuzz_require(zip_close(zip) == 0, "an archive can be saved");
    return path;
}

static lr_status parse_project(const fuzz_target *target, const uint8_t *bytes, size_t size,
                               lr_error *error)
{
    static const char *const names[] = {
        "p.cwp",         "d/0.cfg",       "d/1.cfg",       "d/0traces.npy",
        "d/1traces.npy", "d/0textin.npy", "d/1textin.npy", NULL};
    return fuzz_read_arrays(pack(target, names, bytes, size), LR_TRACES, error);
}

/* A few bytes may rightly stand for large chunks, so a limit on memory is set, and may refuse. */
static lr_status parse_zarr(const fuzz_target *target, const uint8_t *bytes, size_t size,
                            lr_error *error)
{
    static const char *const names[] = {"traces/zarr.json", "traces/0.0", "traces/1.0", "zarr.json",
                                        "traces/c/0/0",     "traces/0.1", NULL};
    const size_t memory = 4 << 20;
    lr_status status =
        fuzz_read_arrays_within(pack(target, names, bytes, size), LR_TRACES, memory, error);
    return status == LR_NO_MEMORY && strstr(error->message, "need a limit") ? LR_BAD_INPUT : status;
}

static lr_status parse_compressed(const fuzz_target *target, const uint8_t *bytes, size_t size,
                                  lr_error *error)
{
    lr_file file;
    LR_TRY(lr_file_open(fuzz_save(target, bytes, size), NULL, &file, error));
    lr_status status = lr_decompress(&file, 0, NULL, error);
    lr_file_close(&file);
    return status;
}

static lr_status parse_key(const fuzz_target *target, const uint8_t *bytes, size_t size,
                           lr_error *error)
{
    lr_key key;
    LR_TRY(lr_key_read(fuzz_save(target, bytes, size), &key, error));
    fuzz_require(key.size > 0 && key.size <= LR_MAX_KEY_BYTES, "a key has 1 to 32 bytes");
    return LR_OK;
}

static lr_status parse_scores(const fuzz_target *target, const uint8_t *bytes, size_t size,
                              lr_error *error)
{
    lr_score_file file;
    LR_TRY(lr_score_file_read(fuzz_save(target, bytes, size), LR_LOG_PROBABILITIES, NULL, &file,
                              error));
    for (size_t i = 0; i < file.tables->row_count; i++) {
        lr_score_row row = file.tables->rows[i];
        fuzz_require(row.length > 0, "a row has scores");
        volatile double last = row.scores[row.length - 1]; /* for the sanitizer to check */
        (void)last;
    }
    lr_score_file_free(&file);
    return LR_OK;
}

static lr_status parse_subkeys(const fuzz_target *target, const uint8_t *bytes, size_t size,
                               lr_error *error)
{
    size_t key[4];
    return lr_subkeys_read(fuzz_save(target, bytes, size), LR_COUNT_OF(key), key, error);
}

static lr_status parse_index(const fuzz_target *target, const uint8_t *bytes, size_t size,
                             lr_error *error)
{
    lr_index index;
    size_t row = 0;
    const char *path = fuzz_save(target, bytes, size);
    lr_status status = lr_index_open(path, NULL, &index, error);
    if (status == LR_OK) {
        status = index.count ? lr_index_take(&index, "run/t1.trc.gz", &row, error)
                             : LR_FAIL(error, LR_BAD_INPUT, "%s: is no index", path);
    }
    fuzz_require(status != LR_OK || row < index.count, "a file's row is in the index");
    lr_index_close(&index);
    return status == LR_OK ? fuzz_read_arrays(path, LR_PLAINTEXTS, error) : status;
}

static lr_status parse_file_name(const fuzz_target *target, const uint8_t *bytes, size_t size,
                                 lr_error *error)
{
    char *path = strndup((const char *)bytes, size);
    lr_file_name name;
    lr_name_texts named;
    lr_file_name_parse(path, &name);
    lr_file_name_texts(path, &fuzz_clues, &named);
    bool has_texts = named.count > 0 || lr_name_is_index(path);
    free(path);
    unsigned seen = 0;
    for (size_t i = 0; i < named.count; i++) {
        fuzz_require(named.texts[i].size >= LR_SHORTEST_TEXT, "a text is a whole block");
        fuzz_require(named.roles[i] == LR_NO_ROLE || !(seen & 1U << named.roles[i]),
                     "no two texts have one role");
        seen |= 1U << named.roles[i];
    }
    return has_texts ? LR_OK : LR_FAIL(error, LR_BAD_INPUT, "%s: has no texts", target->name);
}

static lr_status parse_hex(const fuzz_target *target, const uint8_t *bytes, size_t size,
                           lr_error *error)
{
    (void)target;
    uint8_t out[LR_MAX_KEY_BYTES];
    size_t count = 0;
    return lr_hex_parse((const char *)bytes, size, out, sizeof out, &count, error);
}

/* Three bytes give the number of filters with the size of an element, the filters (two bits each),
 * and those that are skipped. */
static lr_status parse_chunk(const fuzz_target *target, const uint8_t *bytes, size_t size,
                             lr_error *error)
{
    enum { SETTINGS = 3, GROWTH = 64 };
    static const int ids[] = {LR_FILTER_GZIP, LR_FILTER_SHUFFLE, LR_FILTER_FLETCHER, LR_FILTER_LZF};
    if (size <= SETTINGS) {
        return LR_FAIL(error, LR_BAD_INPUT, "%s: no chunk", target->name);
    }
    lr_filters filters = {.count = 1 + bytes[0] % LR_MAX_FILTERS};
    for (size_t i = 0; i < filters.count; i++) {
        filters.ids[i] = ids[bytes[1] >> 2 * i & 3];
    }
    size_t room = size + GROWTH;
    lr_chunk_buffer chunk = {malloc(room), malloc(room), size - SETTINGS, room,
                             libdeflate_alloc_decompressor()};
    memcpy(chunk.bytes, bytes + SETTINGS, chunk.size);
    const char *fault = lr_filters_undo(&filters, bytes[2], (size_t)1 << (bytes[0] >> 6), &chunk);
    fuzz_require(chunk.size <= room, "a chunk stays inside its buffer");
    libdeflate_free_decompressor(chunk.inflater);
    free(chunk.bytes);
    free(chunk.spare);
    return fault ? LR_FAIL(error, LR_BAD_INPUT, "%s", fault) : LR_OK;
}

static lr_status parse_mat_frames(const fuzz_target *target, const uint8_t *bytes, size_t size,
                                  lr_error *error)
{
    lr_file file;
    lr_plain_mat plain;
    LR_TRY(lr_file_open(fuzz_save(target, bytes, size), NULL, &file, error));
    lr_status status = lr_plain_mat_open(&file, NULL, &plain, error);
    if (status == LR_OK) {
        lr_file_close(&plain.file);
    }
    lr_file_close(&file);
    return status;
}

/* An option's name, a space and its value, for each job that has it until one accepts it. */
static lr_status parse_option(const fuzz_target *target, const uint8_t *bytes, size_t size,
                              lr_error *error)
{
    char *name = strndup((const char *)bytes, size), *value = name;
    strsep(&value, " ");
    lr_status status = LR_FAIL(error, LR_BAD_ARGUMENT, "%s: no such option", target->name);
    for (lr_job_id job = 0; job < LR_JOB_COUNT; job++) {
        const lr_option *option = lr_option_find(job, name);
        /* A block may name any file, and is read as the target text_key is. */
        if (option && option->type->form != LR_FORM_BYTES) {
            lr_settings settings;
            lr_settings_init(&settings, job);
            status = status == LR_OK ? LR_OK : lr_settings_set(&settings, option, value, error);
        }
    }
    free(name);
    return status;
}

static lr_status parse_columns(const fuzz_target *target, const uint8_t *bytes, size_t size,
                               lr_error *error)
{
    char *name = strndup((const char *)bytes, size);
    lr_range columns;
    const char *colon = lr_name_columns(name, &columns);
    fuzz_require(!colon || *colon == ':', "the columns start at a colon");
    lr_status status =
        colon ? LR_OK : LR_FAIL(error, LR_BAD_INPUT, "%s: none are named", target->name);
    free(name);
    return status;
}

static const fuzz_target targets[] = {
    {"npy", parse_arrays, "in.npy", &lr_npy_format, LR_TRACES},
    {"npz", parse_arrays, "in.npz", &lr_npz_format, LR_TRACES},
    {"trs", parse_arrays, "in.trs", &lr_trs_format, LR_TRACES},
    {"lecroy", parse_arrays, "in.trc", &lr_lecroy_format, LR_TRACES},
    {"keysight_bin", parse_arrays, "in.bin", &lr_keysight_bin_format, LR_TRACES},
    {"tektronix", parse_arrays, "in.wfm", &lr_tektronix_format, LR_TRACES},
    {"chipwhisperer", parse_project, "in.zip", NULL, LR_TRACES},
    {"text_traces", parse_arrays, "in.csv", &lr_text_format, LR_TRACES},
    {"text_texts", parse_arrays, "in.txt", &lr_text_format, LR_PLAINTEXTS},
    {"text_key", parse_key, "in.txt", &lr_text_format, LR_KEYS},
    {"text_scores", parse_scores, "in.csv", &lr_text_format, LR_SCORES},
    {"text_subkeys", parse_subkeys, "in.txt", &lr_text_format, LR_KEYS},
    {"text_index", parse_index, "in.txt", &lr_text_format, LR_PLAINTEXTS},
    {"file_name", parse_file_name, NULL, NULL, LR_TRACES},
    {"hdf5_chunk", parse_chunk, NULL, NULL, LR_TRACES},
    {"mat_frames", parse_mat_frames, "in.mat", &lr_mat_format, LR_TRACES},
    {"option", parse_option, NULL, NULL, LR_KEYS},
    {"columns", parse_columns, NULL, NULL, LR_MASKS},
    {"zarr", parse_zarr, "in.zip", NULL, LR_TRACES},
    {"compressed", parse_compressed, "in.gz", NULL, LR_TRACES},
    {"password_model", fuzz_password_model, "in.model", NULL, LR_KEYS},
    {"banned", fuzz_banned, "in.txt", NULL, LR_KEYS},
    {"password", fuzz_password, "in.model", NULL, LR_KEYS},
    {"hex", parse_hex, NULL, NULL, LR_KEYS},
};

const fuzz_target *fuzz_find_target(const char *name)
{
    size_t i = 0;
    while (i < LR_COUNT_OF(targets) && strcmp(targets[i].name, name) != 0) {
        i++;
    }
    fuzz_require(i < LR_COUNT_OF(targets), "the target exists");
    return &targets[i];
}
