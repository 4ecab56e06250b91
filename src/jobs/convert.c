#include <leakrank/convert.h>
#include <leakrank/formats.h>

#include "base/error.h"
#include "base/sizes.h"
#include "io/notes.h"

#include <libgen.h>
#include <limits.h>
#include <sys/stat.h>

static lr_status check_usable(lr_source *source, const lr_set *set, lr_error *error)
{
    LR_TRY(lr_set_check_rows(set, source, error));
    double value;
    return source->read(source, (lr_range){0, 1}, (lr_range){0, 1}, &value, error);
}

/* Only on request, as the original may be deleted once it is converted. */
static lr_status drop_unusable(lr_set *set, bool allowed, lr_error *error)
{
    lr_source **sources[] = {&set->plaintexts, &set->ciphertexts, &set->keys, &set->groups};
    for (size_t i = 0; i < LR_COUNT_OF(sources); i++) {
        lr_error cause;
        lr_status status = *sources[i] ? check_usable(*sources[i], set, &cause) : LR_OK;
        if (status == LR_OK) {
            continue;
        }
        if (status != LR_BAD_INPUT || !allowed) {
            return LR_FAIL(error, status, "%s%s", cause.message,
                           status == LR_BAD_INPUT ? " (--skip-unusable leaves it out)" : "");
        }
        lr_notes_add(&set->notes, true, "left out: %s", cause.message);
        lr_source_close(*sources[i]);
        *sources[i] = NULL;
    }
    return LR_OK;
}

/* The output would be taken for more of the folder's traces. */
static lr_status refuse_input_folder(const lr_convert_options *options, lr_error *error)
{
    char copy[PATH_MAX];
    snprintf(copy, sizeof copy, "%s", options->path);
    struct stat home, input;
    if (stat(dirname(copy), &home) != 0) {
        return LR_OK;
    }
    for (size_t i = 0; i < options->input_count; i++) {
        if (stat(options->inputs[i], &input) == 0 && input.st_dev == home.st_dev &&
            input.st_ino == home.st_ino) {
            return LR_FAIL(
                error, LR_BAD_INPUT,
                "%s: is inside the set %s, whose traces would then count twice; write it "
                "outside that folder",
                options->path, options->inputs[i]);
        }
    }
    return LR_OK;
}

static lr_status convert_copy(lr_set *set, const lr_convert_options *options,
                              const lr_resources *resources, lr_conversion *result, lr_error *error)
{
    if (options->key.size) {
        lr_source_close(set->keys);
        set->keys = NULL;
        const lr_matrix row = {options->key.bytes, LR_U8, 1, options->key.size, options->key.size};
        LR_TRY(lr_source_from_memory(row, "--key", &set->keys, error));
    }
    LR_TRY(drop_unusable(set, options->skip_unusable, error));
    LR_TRY(lr_set_crop(set, options->traces, options->samples, error));
    *result = (lr_conversion){options->path,     set->traces->rows, set->traces->columns,
                              set->traces->type, set->plaintexts,   set->ciphertexts,
                              set->keys,         set->groups,       set->notes};
    return lr_set_write(set, options->path, resources, error);
}

/* Stands in for one of the caller's sources, so that it can be cropped and closed. */
typedef struct {
    lr_source source, *owned;
} borrowed_source;

static lr_status read_borrowed(lr_source *self, lr_range rows, lr_range columns, void *out,
                               lr_error *error)
{
    lr_source *owned = ((borrowed_source *)self)->owned;
    return owned->read(owned, rows, columns, out, error);
}

static void leave_open(lr_source *self)
{
    (void)self;
}

lr_status lr_convert(const lr_set *set, const lr_convert_options *options,
                     const lr_resources *resources, lr_conversion *result, lr_error *error)
{
    LR_TRY(refuse_input_folder(options, error));
    lr_set copy = *set;
    lr_set_cross_check(&copy, &options->key, options->traces);
    lr_source **sources[] = {&copy.traces, &copy.plaintexts, &copy.ciphertexts, &copy.keys,
                             &copy.groups};
    borrowed_source borrowed[LR_COUNT_OF(sources)];
    for (size_t i = 0; i < LR_COUNT_OF(sources); i++) {
        if (*sources[i]) {
            LR_TRY(lr_output_check(options->path, &(*sources[i])->name, 1, error));
            borrowed[i] = (borrowed_source){**sources[i], *sources[i]};
            borrowed[i].source.read = read_borrowed;
            borrowed[i].source.close = leave_open;
            *sources[i] = &borrowed[i].source;
        }
    }
    lr_status status = convert_copy(&copy, options, resources, result, error);
    lr_set_close(&copy);
    return status;
}
