/* Puts a trace set together from its files. */
#include <leakrank/formats.h>

#include "formats/roles.h"

#include <stdlib.h>

/* Stands for texts or a key that are there but unusable. Any shape that lets a job get as far as
 * reading will do. */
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

static lr_status open_beside(const lr_container *container, const lr_array *traces,
                             const lr_set *set, lr_role role, lr_source **source, lr_error *error)
{
    lr_error cause;
    const lr_array *array;
    lr_status status = lr_role_find_beside(container, traces, role, &array, &cause);
    if (status == LR_OK && array) {
        status = lr_role_open(container, array, role, source, &cause);
    }
    if (status != LR_BAD_INPUT) {
        return status == LR_OK ? LR_OK : LR_FAIL(error, status, "%s", cause.message);
    }
    refusal *self = malloc(sizeof *self);
    if (!self) {
        return LR_OUT_OF_MEMORY(error);
    }
    *self = (refusal){{set->traces->name, LR_U8, set->traces->rows, REFUSAL_COLUMNS,
                       .read = read_refusal, .close = close_refusal},
                      cause};
    *source = &self->source;
    return LR_OK;
}

static lr_status open_given(const char *path, lr_role role, const lr_resources *resources,
                            lr_source **source, lr_error *error)
{
    if (!path) {
        return LR_OK;
    }
    lr_container container;
    LR_TRY(lr_container_open(path, (lr_request){role, .resources = resources}, &container, error));
    const lr_array *array;
    lr_status status = lr_role_find(&container, role, &array, error);
    if (status == LR_OK) {
        status = lr_role_open(&container, array, role, source, error);
    }
    lr_container_close(&container);
    return status;
}

static lr_status fill_set(const lr_set_paths *paths, const lr_container *container, lr_set *set,
                          lr_error *error)
{
    /* The small files first: checking the traces may take long. */
    const lr_resources *resources = container->resources;
    LR_TRY(open_given(paths->plaintexts, LR_PLAINTEXTS, resources, &set->plaintexts, error));
    LR_TRY(open_given(paths->ciphertexts, LR_CIPHERTEXTS, resources, &set->ciphertexts, error));
    const lr_array *traces;
    LR_TRY(lr_role_find(container, LR_TRACES, &traces, error));
    LR_TRY(lr_role_open(container, traces, LR_TRACES, &set->traces, error));
    if (!set->plaintexts) {
        LR_TRY(open_beside(container, traces, set, LR_PLAINTEXTS, &set->plaintexts, error));
    }
    if (!set->ciphertexts) {
        LR_TRY(open_beside(container, traces, set, LR_CIPHERTEXTS, &set->ciphertexts, error));
    }
    return open_beside(container, traces, set, LR_KEYS, &set->keys, error);
}

lr_status lr_set_open(const lr_set_paths *paths, const lr_resources *resources, lr_set *set,
                      lr_error *error)
{
    *set = (lr_set){0};
    if (paths->trace_file_count != 1) {
        return LR_FAIL(error, LR_BAD_ARGUMENT, "a set is read from one trace file, not %zu",
                       paths->trace_file_count);
    }
    lr_container container;
    lr_request request = {LR_TRACES, resources, paths->options, &set->notes, paths->output};
    LR_TRY(lr_container_open(paths->traces[0], request, &container, error));
    lr_status status = fill_set(paths, &container, set, error);
    lr_container_close(&container);
    if (status != LR_OK) {
        lr_set_close(set);
    }
    return status;
}
