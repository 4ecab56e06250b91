#include "stages/watch.h"

#include "base/error.h"
#include "base/matrix.h"
#include "base/sizes.h"

#include <stdlib.h>
#include <string.h>

static bool is_constant(const char *values, lr_type type, size_t size, size_t count)
{
    /* Nearly every trace differs within its first bytes, which spares a call. */
    enum { HEAD = 8 };
    bool head_differs = count * size >= HEAD + size && memcmp(values, values + size, HEAD) != 0;
    if (!head_differs && memcmp(values, values + size, (count - 1) * size) == 0) {
        return true;
    }
    /* Zeros of both signs differ in their bytes. */
    double value = 0;
    for (size_t i = 0; i < count && value == 0 && !lr_type_is_integer(type); i++) {
        lr_to_doubles(values + i * size, type, 1, &value);
    }
    return value == 0 && !lr_type_is_integer(type);
}

void lr_watch_note_rows(const lr_watch *watch, lr_matrix block, size_t first_row)
{
    enum { ROWS_AHEAD = 32 };
    lr_range rows = lr_range_within(watch->screen.rows, first_row, block.rows);
    size_t size = lr_type_size(block.type), before = watch->screen.rows.begin;
    uint8_t *states = watch->states;
    lr_row_state if_constant =
        block.columns == watch->source.columns ? LR_ROW_CONSTANT : LR_ROW_UNKNOWN;
    for (size_t row = rows.begin; row < rows.end; row++) {
        lr_prefetch(lr_matrix_row(block, row), ROWS_AHEAD * block.stride);
        uint8_t *state = &states[first_row + row - before];
        if (*state == LR_ROW_UNKNOWN) {
            *state = is_constant(lr_matrix_row(block, row), block.type, size, block.columns)
                         ? if_constant
                         : LR_ROW_VARIES;
        }
    }
}

static lr_status read_watched(lr_source *source, lr_range rows, lr_range columns, void *out,
                              lr_error *error)
{
    lr_watch *self = (lr_watch *)source;
    LR_TRY(self->screen.traces->read(self->screen.traces, rows, columns, out, error));
    lr_matrix block =
        lr_matrix_dense(out, source->type, lr_range_length(rows), lr_range_length(columns));
    lr_screen_note(&self->screen, (lr_shown){block, rows.begin, .first_column = columns.begin});
    lr_watch_note_rows(self, block, rows.begin);
    return LR_OK;
}

/* Only one of the threads that share a row has its first sample. */
static void observe(void *user, lr_shown shown)
{
    lr_watch *self = user;
    lr_screen_note(&self->screen, shown);
    if (shown.first_column == self->first_sample) {
        lr_watch_note_rows(self, shown.block, shown.first_row);
    }
}

lr_observer lr_watch_observer(lr_source *source, size_t first_row)
{
    bool wanted = source->read == read_watched && source->resident;
    return (lr_observer){wanted ? observe : NULL, source, first_row};
}

size_t lr_watch_bytes(const lr_source *inner, lr_range rows, lr_range samples)
{
    return lr_size_add(lr_range_length(rows), lr_screen_bytes(inner, rows, samples));
}

lr_status lr_watch_open(lr_watch *watch, lr_source *inner, lr_range rows, lr_range samples,
                        const lr_resources *resources, lr_error *error)
{
    *watch = (lr_watch){*inner, samples.begin, .states = calloc(lr_range_length(rows), 1)};
    watch->source.read = read_watched;
    watch->source.close = NULL;
    return watch->states ? lr_screen_open(&watch->screen, inner, rows, samples, resources, error)
                         : LR_OUT_OF_MEMORY(error);
}

void lr_watch_close(lr_watch *watch)
{
    lr_screen_close(&watch->screen);
    free(watch->states);
}
