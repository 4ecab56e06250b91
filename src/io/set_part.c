#include "io/set_part.h"

#include "base/join.h"
#include "base/range.h"
#include "base/scale.h"
#include "base/sizes.h"
#include "io/orient.h"
#include "io/text/bytes.h"

#include <stdio.h>
#include <stdlib.h>

/* Stands for texts or a key that are there but unusable. Its shape only has to pass a job's checks,
 * so that the job reads it and gets the cause. */
typedef struct {
    lr_source source;
    lr_error cause;
} refusal;

enum { REFUSAL_COLUMNS = 16 };

static lr_status read_refusal(lr_source *source, lr_range rows, lr_range columns, void *out,
                              lr_error *error)
{
    (void)rows;
    (void)columns;
    (void)out;
    const refusal *self = (const refusal *)source;
    return LR_FAIL(error, LR_BAD_INPUT, "%s", self->cause.message);
}

static void close_refusal(lr_source *source)
{
    free(source);
}

lr_status lr_set_part_defer(lr_set_part *part, lr_role role, lr_status status,
                            const lr_error *cause, lr_error *error)
{
    if (status != LR_BAD_INPUT) {
        return status == LR_OK ? LR_OK : LR_FAIL(error, status, "%s", cause->message);
    }
    refusal *self = malloc(sizeof *self);
    if (!self) {
        return LR_OUT_OF_MEMORY(error);
    }
    const lr_source *traces = part->of[LR_TRACES];
    *self = (refusal){{traces->name, LR_U8, traces->rows, role == LR_GROUPS ? 1 : REFUSAL_COLUMNS,
                       .read = read_refusal, .close = close_refusal},
                      *cause};
    part->of[role] = &self->source;
    return LR_OK;
}

bool lr_source_is_deferred(const lr_source *source)
{
    return source->read == read_refusal;
}

const char *lr_name_columns(const char *name, lr_range *columns)
{
    const char *last = strrchr(name, ':');
    const char *colon = last ? memrchr(name, ':', (size_t)(last - name)) : NULL;
    if (!colon || colon[strspn(colon, ":0123456789")]) {
        return NULL;
    }
    columns->begin = strtoul(colon + 1, NULL, 10);
    columns->end = last[1] ? strtoul(last + 1, NULL, 10) : LR_TO_END;
    return colon;
}

static const lr_array *array_named(const lr_container *container, const char *name)
{
    for (size_t i = 0; i < container->array_count; i++) {
        if (strcmp(container->arrays[i].name, name) == 0) {
            return &container->arrays[i];
        }
    }
    return NULL;
}

/* Of FILE, FILE:NAME, FILE:NAME:A:B or FILE:A:B. An array that has the whole name wins. */
static lr_status open_chosen(const lr_container *container, const lr_array **array,
                             lr_source **source, lr_error *error)
{
    lr_container view = *container;
    lr_range columns;
    char name[sizeof error->message];
    char *colon = NULL;
    if (view.chosen && !array_named(container, view.chosen)) {
        snprintf(name, sizeof name, ":%s", view.chosen);
        colon = (char *)lr_name_columns(name, &columns);
    }
    if (colon) {
        *colon = '\0';
        view.chosen = colon > name + 1 ? name + 1 : NULL;
    }
    LR_TRY(lr_role_find(&view, container->role, array, error));
    LR_TRY(lr_role_open(container, *array, container->role, source, error));
    if (!colon) {
        return LR_OK;
    }
    lr_status status =
        lr_range_resolve((*source)->name, "columns", (*source)->columns, &columns, error);
    if (status == LR_OK) {
        status = lr_source_crop(source, (lr_range){0, (*source)->rows}, columns, error);
    }
    if (status != LR_OK) {
        lr_source_close(*source);
        *source = NULL;
    }
    return status;
}

lr_status lr_set_part_open_chosen(const lr_container *container, lr_source **source,
                                  lr_error *error)
{
    const lr_array *array;
    return open_chosen(container, &array, source, error);
}

/* Whether it has a number or a row that a text file of bytes cannot have. */
static bool exceeds_bytes(lr_source *source)
{
    uint16_t row[LR_MAX_SUBKEYS];
    bool exceeds = source->columns > LR_MAX_ROW_BYTES;
    for (size_t i = 0; !exceeds && i < source->rows; i++) {
        if (lr_source_read_numbers(source, (lr_range){i, i + 1}, row, NULL) != LR_OK) {
            return false;
        }
        for (size_t column = 0; column < source->columns; column++) {
            exceeds |= row[column] > UINT8_MAX;
        }
    }
    return exceeds;
}

bool lr_set_part_open_decimal(const char *path, lr_request request, lr_source **source)
{
    lr_error ignored;
    lr_container container;
    request.role = LR_GROUPS;
    if (lr_container_open(path, request, &container, &ignored) != LR_OK) {
        return false;
    }
    lr_status status = lr_set_part_open_chosen(&container, source, &ignored);
    lr_container_close(&container);
    if (status != LR_OK) {
        return false;
    }
    if (!exceeds_bytes(*source)) {
        lr_source_close(*source);
        *source = NULL;
    }
    return *source != NULL;
}

lr_status lr_set_part_open_given(const char *path, lr_request request, lr_source **source,
                                 lr_error *error)
{
    lr_container container;
    LR_TRY(lr_container_open(path, request, &container, error));
    lr_status status = lr_set_part_open_chosen(&container, source, error);
    bool may_be_decimal = status == LR_BAD_INPUT && request.options.for_table &&
                          container.format->is_text &&
                          (request.role == LR_PLAINTEXTS || request.role == LR_CIPHERTEXTS ||
                           request.role == LR_KEYS);
    lr_container_close(&container);
    return may_be_decimal && lr_set_part_open_decimal(path, request, source) ? LR_OK : status;
}

/* Lowers `*written` to the rows of an array that has fewer than it planned, as the traces do. */
static lr_status open_beside(const lr_container *container, const lr_array *traces,
                             const bool wanted[LR_SET_ROLES], lr_set_part *part, size_t *written,
                             lr_error *error)
{
    for (lr_role role = LR_PLAINTEXTS; role <= LR_GROUPS; role++) {
        if (!wanted[role] || part->of[role]) {
            continue;
        }
        lr_error cause;
        const lr_array *array;
        lr_status status = lr_role_find_beside(container, traces, role, &array, &cause);
        if (status == LR_OK && array) {
            status = lr_role_open(container, array, role, &part->of[role], &cause);
            if (status == LR_OK && *array->shape.lengths == part->planned_rows &&
                part->of[role]->rows > 1) {
                *written = lr_min(*written, part->of[role]->rows);
            }
        }
        LR_TRY(lr_set_part_defer(part, role, status, &cause, error));
    }
    return LR_OK;
}

/* Of a set that lr_set_write() wrote. */
static lr_status read_scale(const lr_container *container, const lr_array *array, lr_scale *scale,
                            lr_error *error)
{
    lr_source *source;
    LR_TRY(container->format->open(container, array, &source, error));
    double numbers[2] = {0};
    lr_status status =
        source->type == LR_F64 && source->rows == 1 && source->columns == 2
            ? source->read(source, (lr_range){0, 1}, (lr_range){0, 2}, numbers, error)
            : LR_OK;
    *scale = (lr_scale){numbers[0], numbers[1]};
    if (status == LR_OK && !lr_scale_is_usable(*scale)) {
        status =
            LR_FAIL(error, LR_BAD_INPUT,
                    "%s: must be two finite float64 numbers, and the gain not 0", source->name);
    }
    lr_source_close(source);
    return status;
}

static lr_status open_arrays(const lr_container *container, const bool wanted[LR_SET_ROLES],
                             lr_set_part *part, lr_error *error)
{
    const lr_array *traces;
    LR_TRY(open_chosen(container, &traces, &part->of[LR_TRACES], error));
    const lr_array *scale = array_named(container, LR_SCALE_ARRAY);
    if (scale && strcmp(traces->name, "traces") == 0) {
        LR_TRY(read_scale(container, scale, &part->of[LR_TRACES]->scale, error));
    }
    lr_tables planned;
    size_t written = part->of[LR_TRACES]->rows;
    bool stopped = !container->options.predictions && lr_shape_as_tables(traces->shape, &planned) &&
                   written < planned.rows;
    part->notes = container->notes;
    part->planned_rows = stopped ? planned.rows : 0;
    part->has_timebase = array_named(container, "Tinterval"); /* PicoScope's name */
    LR_TRY(open_beside(container, traces, wanted, part, &written, error));
    return stopped ? lr_set_part_keep_captured(part, written, error) : LR_OK;
}

lr_status lr_set_part_open(const char *path, lr_request request, const bool wanted[LR_SET_ROLES],
                           lr_set_part *part, lr_error *error)
{
    lr_container container;
    LR_TRY(lr_container_open(path, request, &container, error));
    lr_status status = open_arrays(&container, wanted, part, error);
    lr_container_close(&container);
    return status;
}

lr_status lr_set_part_add_named(const char *path, lr_request request,
                                const bool wanted[LR_SET_ROLES], lr_set_part *part, lr_error *error)
{
    lr_container container;
    request.role = LR_PLAINTEXTS;
    LR_TRY(lr_container_open(path, request, &container, error));
    const lr_array traces = {(char[]){"traces"}, .shape = {1, {part->of[LR_TRACES]->columns}}};
    lr_status status = open_beside(&container, &traces, wanted, part, &(size_t){0}, error);
    lr_container_close(&container);
    return status;
}

void lr_set_part_close(lr_set_part *part)
{
    for (lr_role role = LR_TRACES; role <= LR_GROUPS; role++) {
        lr_source_close(part->of[role]);
    }
    *part = (lr_set_part){0};
}
