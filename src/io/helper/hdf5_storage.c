/* Where a dataset's values lie, whether all are there, and the fastest way to read them. */
#include "io/helper/hdf5_dataset.h"

#include "base/list.h"
#include "base/sizes.h"

enum {
    MAX_RATIO = 1032, /* of deflate, and above that of LZF */
    CHUNKS_BETWEEN_NOTES = 4096,
};

static size_t product(size_t start, const hsize_t *lengths, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        start = lr_size_multiply(start, lengths[i]);
    }
    return start;
}

static size_t chunk_bytes(const lr_dataset *self)
{
    return product(H5Tget_size(self->record), self->chunk, self->rank);
}

/* Clears `*ours` if it takes libhdf5 to undo them. */
static lr_status read_filters(const lr_dataset *self, lr_filters *filters, bool *ours,
                              lr_error *error)
{
    int count = H5Pget_nfilters(self->creation);
    for (int i = 0; i < count; i++) {
        char name[40] = "";
        unsigned setting = 0;
        size_t settings = 1;
        H5Z_filter_t id = H5Pget_filter2(self->creation, (unsigned)i, NULL, &settings, &setting,
                                         sizeof name, name, NULL);
        if (H5Zfilter_avail(id) <= 0) {
            return LR_FAIL(error, LR_BAD_INPUT,
                           "is packed with filter %d (%s), which is not supported; use gzip or LZF",
                           id, *name ? name : "unnamed");
        }
        bool known = id == LR_FILTER_GZIP || id == LR_FILTER_LZF || id == LR_FILTER_FLETCHER ||
                     (id == LR_FILTER_SHUFFLE && setting == H5Tget_size(self->record));
        *ours = *ours && known && i < LR_MAX_FILTERS;
        if (*ours) {
            filters->ids[filters->count++] = id;
        }
    }
    unsigned options = 0;
    *ours = *ours && H5Pget_chunk_opts(self->creation, &options) >= 0 && options == 0;
    return LR_OK;
}

/* Whether the chunks form a flat grid over the table, as the source sees it. */
static bool plan_grid(const lr_dataset *self, lr_grid *grid)
{
    const lr_layout *layout = &self->layout;
    const size_t sides[] = {layout->column_major ? layout->columns : layout->rows,
                            layout->column_major ? layout->rows : layout->columns};
    size_t chunk_sides[] = {1, 1};
    size_t side = 0;
    for (size_t i = 0; i < self->rank; i++) {
        if (self->lengths[i] == 1 && self->chunk[i] == 1) {
            continue;
        }
        side += side == 0 && self->lengths[i] != sides[0] && sides[0] == 1;
        if (side == 2 || self->lengths[i] != sides[side]) {
            return false;
        }
        chunk_sides[side++] = self->chunk[i];
    }
    grid->lines = chunk_sides[0];
    grid->width = chunk_sides[1];
    grid->count =
        lr_size_multiply(lr_divide_up(sides[0], grid->lines), lr_divide_up(sides[1], grid->width));
    grid->largest = lr_chunk_room(chunk_bytes(self));
    size_t share = self->memory / LR_CHUNK_MEMORY_SHARE;
    return layout->tables == 1 && grid->count <= share / sizeof(lr_chunk) &&
           grid->count <= self->file->file->size && grid->largest <= UINT32_MAX;
}

static lr_status refuse_chunk(const lr_dataset *self, const hsize_t *corner, const char *fault,
                              lr_error *error)
{
    char place[128] = "";
    for (size_t i = 0; i < self->rank; i++) {
        lr_list_append(place, sizeof place, ", ", "%zu",
                       (size_t)corner[self->matlab ? self->rank - 1 - i : i]);
    }
    return LR_FAIL(error, LR_BAD_INPUT, "its shape is %s, but the chunk at (%s) %s",
                   lr_shape_format(self->shape, " x ").text, place, fault);
}

static bool next_corner(const lr_dataset *self, hsize_t *corner)
{
    for (size_t i = self->rank; i-- > 0;) {
        corner[i] += self->chunk[i];
        if (corner[i] < self->lengths[i]) {
            return true;
        }
        corner[i] = 0;
    }
    return false;
}

static bool is_written(const lr_dataset *self, const hsize_t *corner)
{
    hsize_t size = 0;
    return H5Dget_chunk_storage_size(self->id, corner, &size) >= 0 && size > 0;
}

lr_status lr_dataset_keep_written(lr_dataset *self, lr_error *error)
{
    if (self->matlab || lr_dataset_is_attribute(self) ||
        H5Pget_layout(self->creation) != H5D_CHUNKED || chunk_bytes(self) == 0) {
        return LR_OK;
    }
    hsize_t corner[H5S_MAX_RANK] = {(self->lengths[0] - 1) / self->chunk[0] * self->chunk[0]};
    if (is_written(self, corner)) {
        return LR_OK;
    }
    corner[0] = 0;
    hsize_t before = 0, stored = 0;
    for (bool more = true; more && is_written(self, corner); more = next_corner(self, corner)) {
        if (++before % CHUNKS_BETWEEN_NOTES == 0) {
            lr_reply_note_progress();
        }
    }
    if (corner[0] == 0 || H5Dget_num_chunks(self->id, self->space, &stored) < 0 ||
        stored != before) {
        return LR_OK; /* reading it names the missing chunk */
    }
    self->lengths[0] = self->shape.lengths[0] = corner[0];
    return lr_layout_set_shape(&self->layout, self->shape, error);
}

/* libhdf5 would give a fill value for a chunk that is missing. Sends the chunks of a `grid`. */
static lr_status walk_chunks(const lr_dataset *self, const lr_grid *grid, lr_reply *reply,
                             lr_error *error)
{
    /* The first row of strings has been read. This drops its chunk from the cache. */
    if (self->content != LR_HDF5_NUMBERS && H5Drefresh(self->id) < 0) {
        return LR_HDF5_DAMAGED(self->file, error);
    }
    size_t unpacked = chunk_bytes(self);
    bool filtered = H5Pget_nfilters(self->creation) > 0;
    size_t least = !filtered ? unpacked : grid ? unpacked / MAX_RATIO : 0;
    size_t most = !filtered ? unpacked : grid ? grid->largest : SIZE_MAX;
    hsize_t corner[H5S_MAX_RANK] = {0};
    size_t count = 0;
    do {
        hsize_t size = 0;
        if (H5Dget_chunk_storage_size(self->id, corner, &size) < 0 || size == 0) {
            return refuse_chunk(self, corner, "was never written, or is lost", error);
        }
        size_t file_size = self->file->file->size;
        lr_range bytes = {0};
        uint32_t skipped = 0;
        if (size >= least && size <= lr_min(most, file_size)) {
            LR_TRY(lr_hdf5_locate(self->file, self->id, corner, size, &bytes, &skipped, error));
        }
        if (bytes.end == 0 || bytes.end > file_size) {
            return refuse_chunk(self, corner, "is damaged: its place or size is wrong", error);
        }
        if (grid) {
            lr_chunk chunk = {bytes.begin, (uint32_t)size, .skipped = (uint8_t)skipped};
            lr_reply_send(reply, &chunk, sizeof chunk);
        }
        if (++count % CHUNKS_BETWEEN_NOTES == 0) {
            lr_reply_note_progress();
        }
    } while (next_corner(self, corner));
    return LR_OK;
}

static lr_status plan_chunked(const lr_dataset *self, lr_hdf5_plan *plan, lr_error *error)
{
    if (chunk_bytes(self) == 0) {
        return LR_FAIL(error, LR_BAD_INPUT, "is damaged: its chunks have no size");
    }
    bool ours = self->content == LR_HDF5_NUMBERS &&
                H5Tget_size(self->record) == lr_type_size(self->layout.type);
    LR_TRY(read_filters(self, &plan->grid.filters, &ours, error));
    if (H5Pget_nfilters(self->creation) > 0 &&
        chunk_bytes(self) > self->memory / LR_CHUNK_MEMORY_SHARE) {
        return LR_FAIL(error, LR_NO_MEMORY,
                       "too little memory: its packed chunks need a limit of %zu MiB",
                       lr_divide_up(chunk_bytes(self), (1 << 20) / LR_CHUNK_MEMORY_SHARE));
    }
    if (ours && plan_grid(self, &plan->grid)) {
        plan->route = LR_HDF5_CHUNKS_FOLLOW;
    }
    return LR_OK;
}

static lr_status plan_unchunked(const lr_dataset *self, lr_hdf5_plan *plan, lr_error *error)
{
    size_t stored = H5Dget_storage_size(self->id);
    if (stored == 0) {
        return LR_FAIL(error, LR_BAD_INPUT, "its shape is %s, but its values were never written",
                       lr_shape_format(self->shape, " x ").text);
    }
    /* The file's record of a string of varying length is larger than the library's. */
    size_t record = H5Tget_size(self->record);
    size_t needed = product(record, self->lengths, self->rank);
    bool exact = H5Tdetect_class(self->record, H5T_STRING) <= 0 &&
                 H5Tdetect_class(self->record, H5T_VLEN) <= 0 &&
                 H5Tdetect_class(self->record, H5T_REFERENCE) <= 0;
    if (stored > self->file->file->size || (exact ? stored != needed : stored < needed)) {
        return LR_FAIL(error, LR_BAD_INPUT,
                       "is damaged: its shape, %s, needs %zu bytes, but it claims %zu of the "
                       "file's %zu",
                       lr_shape_format(self->shape, " x ").text, needed, stored,
                       self->file->file->size);
    }
    size_t item = H5Tget_size(self->item);
    bool item_is_row =
        !self->matlab && item == self->layout.columns * lr_type_size(self->layout.type);
    if (exact && H5Pget_layout(self->creation) == H5D_CONTIGUOUS &&
        self->content == LR_HDF5_NUMBERS && (item == record || item_is_row)) {
        plan->route = LR_HDF5_IN_PLACE;
        plan->layout.offset = lr_size_add(H5Dget_offset(self->id), self->item_offset);
        plan->layout.stride = item == record ? 0 : record;
    }
    return LR_OK;
}

lr_status lr_dataset_send(const lr_dataset *self, lr_reply *reply, lr_error *error)
{
    lr_hdf5_plan plan = {LR_HDF5_VALUES_FOLLOW, .layout = self->layout};
    bool chunked = false;
    if (!lr_dataset_is_attribute(self)) {
        chunked = H5Pget_layout(self->creation) == H5D_CHUNKED;
        LR_TRY(chunked ? plan_chunked(self, &plan, error) : plan_unchunked(self, &plan, error));
    }
    lr_reply_send(reply, &plan, sizeof plan);
    if (chunked) {
        LR_TRY(walk_chunks(self, plan.route == LR_HDF5_CHUNKS_FOLLOW ? &plan.grid : NULL, reply,
                           error));
    }
    if (plan.route != LR_HDF5_VALUES_FOLLOW) {
        return LR_OK;
    }
    size_t rows = self->content != LR_HDF5_NUMBERS ? self->layout.rows
                  : self->rank                     ? self->lengths[0]
                                                   : 1;
    return lr_dataset_send_values(self, rows, &(lr_hex_rows){.reply = reply}, error);
}
