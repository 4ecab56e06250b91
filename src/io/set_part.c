#include "io/set_part.h"

#include "base/join.h"
#include "base/range.h"
#include "io/transpose.h"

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

static lr_status open_arrays(const lr_container *container, const bool wanted[LR_SET_ROLES],
                             lr_set_part *part, lr_error *error)
{
    const lr_array *traces;
    LR_TRY(lr_role_find(container, LR_TRACES, &traces, error));
    LR_TRY(lr_role_open(container, traces, LR_TRACES, &part->of[LR_TRACES], error));
    for (lr_role role = LR_PLAINTEXTS; role <= LR_GROUPS; role++) {
        if (!wanted[role]) {
            continue;
        }
        lr_error cause;
        const lr_array *array;
        lr_status status = lr_role_find_beside(container, traces, role, &array, &cause);
        if (status == LR_OK && array) {
            status = lr_role_open(container, array, role, &part->of[role], &cause);
        }
        LR_TRY(lr_set_part_defer(part, role, status, &cause, error));
    }
    return LR_OK;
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

/* An array that has the whole name wins. */
static const char *find_columns(const lr_container *container, lr_range *columns)
{
    const char *name = container->chosen;
    for (size_t i = 0; name && i < container->array_count; i++) {
        if (strcmp(container->arrays[i].name, name) == 0) {
            return NULL;
        }
    }
    return name ? lr_name_columns(name, columns) : NULL;
}

static lr_status open_chosen(const lr_container *container, lr_source **source, lr_error *error)
{
    lr_range columns;
    const char *colon = find_columns(container, &columns);
    char *name = colon ? strndup(container->chosen, (size_t)(colon - container->chosen)) : NULL;
    if (colon && !name) {
        return LR_OUT_OF_MEMORY(error);
    }
    lr_container view = *container;
    view.chosen = colon ? name : container->chosen;
    const lr_array *array;
    lr_status status = lr_role_find(&view, container->role, &array, error);
    free(name);
    LR_TRY(status);
    LR_TRY(lr_role_open(container, array, container->role, source, error));
    if (colon) {
        status = lr_range_resolve((*source)->name, "columns", (*source)->columns, &columns, error);
        if (status == LR_OK) {
            status = lr_source_crop(source, (lr_range){0, (*source)->rows}, columns, error);
        }
        if (status != LR_OK) {
            lr_source_close(*source);
            *source = NULL;
        }
    }
    return status;
}

lr_status lr_set_part_open_given(const char *path, lr_request request, lr_source **source,
                                 lr_error *error)
{
    lr_container container;
    LR_TRY(lr_container_open(path, request, &container, error));
    lr_status status = open_chosen(&container, source, error);
    lr_container_close(&container);
    return status;
}

lr_status lr_set_part_orient(lr_set_part *part, lr_error *error)
{
    /* With as many traces as a text has bytes, the texts may be too few rather than transposed. */
    size_t traces = part->of[LR_TRACES]->rows;
    for (lr_role role = LR_PLAINTEXTS; role <= LR_GROUPS; role++) {
        const lr_source *source = part->of[role];
        bool is_one_key =
            source && role == LR_KEYS && source->rows == 1 && source->columns <= LR_MAX_KEY_BYTES;
        if (source && !is_one_key && source->rows != traces && source->columns == traces &&
            source->rows <= LR_MAX_KEY_BYTES && traces != 8 && traces != 16) {
            LR_TRY(lr_source_transpose(&part->of[role], error));
        }
    }
    return LR_OK;
}

void lr_set_part_close(lr_set_part *part)
{
    for (lr_role role = LR_TRACES; role <= LR_GROUPS; role++) {
        lr_source_close(part->of[role]);
    }
    *part = (lr_set_part){0};
}
