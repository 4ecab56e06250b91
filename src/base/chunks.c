#include "base/chunks.h"

#include "base/error.h"
#include "base/matrix.h"
#include "base/memory.h"
#include "base/parallel.h"
#include "base/samples.h"
#include "base/sizes.h"
#include "base/team.h"

#include <math.h>
#include <stdlib.h>

size_t lr_chunk_rows(const lr_source *source, size_t columns)
{
    return lr_max(1, LR_CHUNK_BYTES / lr_type_size(source->type) / columns);
}

lr_status lr_view_or_read(lr_source *source, lr_range rows, lr_range columns, void *buffer,
                          lr_matrix *block, lr_error *error)
{
    if (source->resident) {
        *block = lr_resident_block(source, rows, columns);
        return LR_OK;
    }
    *block = lr_matrix_dense(buffer, source->type, lr_range_length(rows), lr_range_length(columns));
    return source->read(source, rows, columns, buffer, error);
}

lr_status lr_read_chunks(lr_source *source, lr_range rows, lr_range columns, size_t chunk_rows,
                         const lr_resources *resources, lr_chunk_user *use, void *user,
                         lr_error *error)
{
    size_t width = lr_range_length(columns);
    void *buffer = lr_allocate(source->resident ? 0 : lr_min(chunk_rows, lr_range_length(rows)),
                               width * lr_type_size(source->type));
    lr_status status = buffer ? LR_OK : LR_OUT_OF_MEMORY(error);
    for (size_t row = rows.begin; row < rows.end && status == LR_OK; row += chunk_rows) {
        lr_range part = {row, lr_min(row + chunk_rows, rows.end)};
        lr_matrix chunk;
        status = lr_poll(resources, error);
        if (status == LR_OK) {
            status = lr_view_or_read(source, part, columns, buffer, &chunk, error);
        }
        if (status == LR_OK) {
            status = use(user, chunk, row, error);
        }
    }
    free(buffer);
    return status;
}

lr_status lr_chunk_check(const lr_source *source, lr_matrix chunk, size_t first_row,
                         size_t first_column, unsigned threads, lr_error *error)
{
    lr_status status = lr_samples_check(chunk, first_row, first_column,
                                        &(lr_resources){.threads = threads}, error);
    if (status != LR_OK) {
        lr_error_prefix(error, "%s", source->name);
    }
    return status;
}

typedef struct {
    const lr_source *checked; /* may be NULL */
    size_t first_column;
    double *values, *sums, *counts;
} column_sums;

static lr_status add_chunk(void *user, lr_matrix chunk, size_t first_row, lr_error *error)
{
    const column_sums *self = user;
    if (self->checked) {
        LR_TRY(lr_chunk_check(self->checked, chunk, first_row, self->first_column, 1, error));
    }
    for (size_t row = 0; row < chunk.rows; row++) {
        lr_to_doubles(lr_matrix_row(chunk, row), chunk.type, chunk.columns, self->values);
        for (size_t i = 0; i < chunk.columns; i++) {
            bool present = !isnan(self->values[i]);
            self->sums[i] += present ? self->values[i] : 0;
            self->counts[i] += present;
        }
    }
    return LR_OK;
}

lr_status lr_column_means(lr_source *source, lr_range rows, lr_range columns, bool checked,
                          const lr_resources *resources, double *means, lr_error *error)
{
    size_t width = lr_range_length(columns);
    if (width == 0) {
        return LR_OK;
    }
    double *room = lr_allocate_zeroed(width, 3 * sizeof *room);
    if (!room) {
        return LR_OUT_OF_MEMORY(error);
    }
    column_sums self = {checked ? source : NULL, columns.begin, room, room + width,
                        room + 2 * width};
    lr_status status =
        lr_read_chunks(source, lr_team_share(resources, rows), columns,
                       lr_chunk_rows(source, width), resources, add_chunk, &self, error);
    if (status == LR_OK) { /* the sums and the counts */
        status = lr_team_add(resources, self.sums, 2 * width, error);
    }
    for (size_t i = 0; i < width; i++) {
        means[i] = self.sums[i] / fmax(self.counts[i], 1);
    }
    free(room);
    return status;
}
