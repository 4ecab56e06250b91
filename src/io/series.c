/* Traces that lie plainly in their file are reopened whenever they are needed, by the layout that
 * was found the first time, so that no header is parsed and no helper started again. Those that
 * took work to open (unpacking, parsing, a checksum) stay open, or beyond a number are copied to
 * one spool. Texts and keys are small, and are gathered in a spool each. */
#include "io/series.h"

#include "base/join.h"
#include "base/memory.h"
#include "base/parallel.h"
#include "base/rows.h"
#include "base/scale.h"
#include "base/sizes.h"
#include "io/notes.h"
#include "io/reorder.h"
#include "io/spool.h"
#include "io/strided.h"

#include <stdlib.h>
#include <sys/resource.h>

enum {
    BLOCK_BYTES = 1 << 20,
    MAX_KEPT = 1024,
    MAX_KEPT_WITH_BUFFERS = 8, /* sources other than strided ones may hold caches */
};

typedef struct {
    char *name; /* FILE or FILE:NAME; NULL if it is in the spool */
    lr_layout layout;
    lr_stamp stamp; /* of that file when the layout was found */
} shelved_part;

typedef struct {
    shelved_part *parts;
    size_t count;
    lr_file spool;
} shelf;

static lr_status reopen_file(const shelved_part *part, lr_source **source, lr_error *error)
{
    const char *array;
    char *path = lr_path_split(part->name, &array);
    if (!path) {
        return LR_OUT_OF_MEMORY(error);
    }
    lr_file file;
    lr_status status = lr_file_reopen(path, part->name, part->stamp, &file, error);
    free(path);
    LR_TRY(status);
    status = lr_strided_open(&file, part->layout, source, error);
    lr_file_close(&file);
    return status;
}

static lr_status reopen_part(void *user, size_t index, lr_source **source, lr_error *error)
{
    const shelf *self = user;
    const shelved_part *part = &self->parts[index];
    return part->name ? reopen_file(part, source, error)
                      : lr_strided_open(&self->spool, part->layout, source, error);
}

static void release_shelf(void *user)
{
    shelf *self = user;
    for (size_t i = 0; i < self->count; i++) {
        free(self->parts[i].name);
    }
    lr_file_close(&self->spool);
    free(self->parts);
    free(self);
}

typedef struct {
    lr_file spool;
    size_t columns;
    const char *with, *without; /* the first trace file that has the role, and that lacks it */
    bool one_row_each, failed;
    lr_error cause;
} gathered;

typedef struct {
    const char *name;
    lr_request request;
    size_t *kept, descriptor_share;
    shelf *shelf; /* belongs to the joined traces */
    gathered beside[LR_SET_ROLES];
    uint8_t *block;
    const char *scaled, *unscaled; /* the first file that states a scale, and that does not */
    bool has_factor, rescaled;     /* a file is not in plain units; two scales differ */
} series;

static lr_status append(const series *self, lr_file *spool, size_t size, lr_error *error)
{
    LR_TRY(lr_poll(self->request.resources, error));
    if (!spool->name) {
        LR_TRY(lr_spool_create(self->name, spool, error));
    }
    return lr_spool_append(spool, self->block, size, error);
}

static lr_status copy_traces(const series *self, lr_source *traces, lr_error *error)
{
    size_t size = lr_type_size(traces->type);
    size_t width = lr_min(traces->columns, BLOCK_BYTES / size);
    size_t height = BLOCK_BYTES / size / width;
    for (size_t row = 0; row < traces->rows; row += height) {
        lr_range rows = {row, lr_min(row + height, traces->rows)};
        for (size_t column = 0; column < traces->columns; column += width) {
            lr_range columns = {column, lr_min(column + width, traces->columns)};
            LR_TRY(traces->read(traces, rows, columns, self->block, error));
            LR_TRY(append(self, &self->shelf->spool,
                          lr_range_length(rows) * lr_range_length(columns) * size, error));
        }
    }
    return LR_OK;
}

static lr_status shelve(const series *self, lr_source *traces, bool *keep_open, lr_error *error)
{
    shelved_part *part = &self->shelf->parts[self->shelf->count++];
    *part =
        (shelved_part){.layout = {traces->type, traces->rows, traces->columns,
                                  self->shelf->spool.size, .big_endian = LR_HOST_IS_BIG_ENDIAN}};
    const lr_file *file = lr_strided_file(traces);
    if (file && lr_file_is_on_disk(file)) {
        *keep_open = false;
        *part = (shelved_part){strdup(file->name), lr_strided_layout(traces), file->stamp};
        return part->name ? LR_OK : LR_OUT_OF_MEMORY(error);
    }
    *keep_open = *self->kept < (file ? self->descriptor_share : MAX_KEPT_WITH_BUFFERS);
    *self->kept += *keep_open;
    return *keep_open ? LR_OK : copy_traces(self, traces, error);
}

static lr_status check_beside(const gathered *so_far, lr_role role, const lr_source *source,
                              const lr_source *traces, lr_error *error)
{
    if (role != LR_KEYS || source->rows != 1) {
        LR_TRY(lr_check_row_count(source, "rows", traces, error));
    }
    if (source->columns > BLOCK_BYTES / sizeof(uint16_t)) {
        return LR_FAIL(error, LR_BAD_INPUT, "%s: has %zu values a row, too many for the %s",
                       source->name, source->columns, lr_role_name(role));
    }
    if (source->columns != so_far->columns) {
        return LR_FAIL(error, LR_BAD_INPUT, "%s: has %zu bytes a row, but those of %s have %zu",
                       source->name, source->columns, so_far->with, so_far->columns);
    }
    return LR_OK;
}

static lr_type spooled_type(const series *self, lr_role role)
{
    bool is_text = role == LR_PLAINTEXTS || role == LR_CIPHERTEXTS || role == LR_KEYS;
    return is_text && self->request.options.for_table ? LR_U16 : LR_U8;
}

/* A single key is repeated for each trace. */
static lr_status copy_bytes(const series *self, lr_type type, lr_source *source, size_t count,
                            lr_file *spool, lr_error *error)
{
    size_t width = source->columns * lr_type_size(type);
    size_t height = BLOCK_BYTES / width;
    for (size_t row = 0; row < count; row += height) {
        lr_range rows = {row, lr_min(row + height, count)};
        bool repeats = source->rows == 1;
        lr_range read = repeats ? (lr_range){0, 1} : rows;
        LR_TRY(type == LR_U8 ? lr_source_read_bytes(source, read, self->block, error)
                             : lr_source_read_numbers(source, read, (void *)self->block, error));
        for (size_t i = 1; repeats && i < lr_range_length(rows); i++) {
            memcpy(self->block + i * width, self->block, width);
        }
        LR_TRY(append(self, spool, lr_range_length(rows) * width, error));
    }
    return LR_OK;
}

static lr_status gather(series *self, const char *path, const lr_set_part *part, lr_role role,
                        lr_error *error)
{
    gathered *so_far = &self->beside[role];
    lr_source *source = part->of[role];
    if (source && !so_far->with) {
        so_far->with = path;
        so_far->columns = source->columns;
        so_far->one_row_each = true;
    }
    if (!source && !so_far->without) {
        so_far->without = path;
    }
    if (!so_far->with || so_far->failed) {
        return LR_OK;
    }
    if (!source || so_far->without) {
        lr_error_set(&so_far->cause, "%s: has no %s, unlike %s", so_far->without,
                     lr_role_name(role), so_far->with);
        so_far->failed = true;
        return LR_OK;
    }
    const lr_source *traces = part->of[LR_TRACES];
    lr_status status = check_beside(so_far, role, source, traces, &so_far->cause);
    if (status == LR_OK) {
        so_far->one_row_each &= source->rows == 1;
        status = copy_bytes(self, spooled_type(self, role), source, traces->rows, &so_far->spool,
                            &so_far->cause);
    }
    so_far->failed = status == LR_BAD_INPUT;
    return status == LR_OK || so_far->failed ? LR_OK
                                             : LR_FAIL(error, status, "%s", so_far->cause.message);
}

static lr_status add_part(series *self, const char *path, lr_set_part *part, lr_source *joined,
                          lr_error *error)
{
    for (lr_role role = LR_PLAINTEXTS; role <= LR_GROUPS; role++) {
        LR_TRY(gather(self, path, part, role, error));
    }
    lr_source *traces = part->of[LR_TRACES];
    bool keep_open;
    LR_TRY(shelve(self, traces, &keep_open, error));
    const char **alike = traces->scale.gain != 0 ? &self->scaled : &self->unscaled;
    *alike = *alike ? *alike : path;
    self->has_factor |= !lr_scale_is_plain(traces->scale);
    self->rescaled |= lr_scales_differ(traces->scale, joined->scale);
    part->of[LR_TRACES] = NULL;
    return lr_join_add(joined, traces, keep_open, error);
}

static void note_scales(const series *self)
{
    if (self->rescaled) {
        lr_notes_add(self->request.notes, false,
                     "%s: its files differ in unit, gain or offset, and were put on one scale",
                     self->name);
    }
    if (self->unscaled && self->has_factor) {
        lr_notes_add(self->request.notes, true, LR_UNSTATED_SCALE, self->scaled, self->unscaled);
    }
    /* A gain of 1 may be a format's default, which says nothing. */
    const shelved_part *parts = self->shelf->parts;
    for (size_t i = 1; i < self->shelf->count && !self->has_factor; i++) {
        if (parts[i].layout.type != parts->layout.type) {
            lr_notes_add(self->request.notes, true,
                         "%s: its files mix %s and %s samples; check that they are on one scale",
                         self->name, lr_type_name(parts->layout.type),
                         lr_type_name(parts[i].layout.type));
        }
    }
}

static lr_status finish_beside(const series *self, lr_role role, lr_set_part *whole,
                               lr_error *error)
{
    const gathered *all = &self->beside[role];
    if (all->failed) {
        return lr_set_part_defer(whole, role, LR_BAD_INPUT, &all->cause, error);
    }
    if (!all->with) {
        return LR_OK;
    }
    lr_range rows = {0, whole->of[LR_TRACES]->rows};
    lr_layout layout = {spooled_type(self, role), rows.end, .columns = all->columns};
    LR_TRY(lr_strided_open(&all->spool, layout, &whole->of[role], error));
    lr_key key;
    if (role == LR_KEYS && all->one_row_each &&
        lr_source_fixed_table_key(whole->of[role], rows, &key, NULL) == LR_OK && key.size) {
        return lr_source_crop(&whole->of[role], (lr_range){0, 1}, (lr_range){0, all->columns},
                              error);
    }
    return LR_OK;
}

static lr_status begin_traces(series *self, size_t count, lr_source **traces, lr_error *error)
{
    self->shelf = calloc(1, sizeof *self->shelf);
    if (!self->shelf) {
        return LR_OUT_OF_MEMORY(error);
    }
    self->shelf->parts = lr_allocate(count, sizeof *self->shelf->parts);
    lr_reopener reopener = {reopen_part, release_shelf, self->shelf};
    lr_status status = self->shelf->parts
                           ? lr_join_begin(count, self->name, reopener, traces, error)
                           : LR_OUT_OF_MEMORY(error);
    if (status != LR_OK) {
        release_shelf(self->shelf);
    }
    return status;
}

static lr_status join_parts(series *self, const lr_paths *paths, lr_part_opener *open, void *user,
                            lr_set_part *whole, lr_error *error)
{
    LR_TRY(begin_traces(self, paths->count, &whole->of[LR_TRACES], error));
    for (size_t i = 0; i < paths->count; i++) {
        LR_TRY(lr_poll(self->request.resources, error));
        lr_set_part part = {0};
        lr_copies *copies = self->request.copies;
        size_t known = copies->count; /* a folder or a project adds its own files */
        lr_status status = open(user, i, &part, error);
        if (status == LR_OK && copies->count == known) {
            status = lr_copies_add(copies, part.of[LR_TRACES], paths->items[i], error);
        }
        if (status == LR_OK) {
            status = add_part(self, paths->items[i], &part, whole->of[LR_TRACES], error);
        }
        lr_set_part_close(&part);
        LR_TRY(status);
    }
    note_scales(self);
    for (lr_role role = LR_PLAINTEXTS; role <= LR_GROUPS; role++) {
        LR_TRY(finish_beside(self, role, whole, error));
    }
    return LR_OK;
}

lr_status lr_series_open(const lr_paths *paths, const char *name, lr_request request,
                         lr_part_opener *open, void *user, size_t *kept, lr_set_part *whole,
                         lr_error *error)
{
    struct rlimit descriptors = {0};
    getrlimit(RLIMIT_NOFILE, &descriptors);
    series self = {name, request, .descriptor_share = lr_min(descriptors.rlim_cur / 4, MAX_KEPT),
                   .block = lr_allocate(BLOCK_BYTES, 1)};
    self.kept = kept;
    lr_status status =
        self.block ? join_parts(&self, paths, open, user, whole, error) : LR_OUT_OF_MEMORY(error);
    for (lr_role role = LR_PLAINTEXTS; role <= LR_GROUPS; role++) {
        lr_file_close(&self.beside[role].spool);
    }
    free(self.block);
    return status;
}
