#include <leakrank/convert.h>
#include <leakrank/formats.h>

#include "base/error.h"
#include "base/memory.h"
#include "base/sizes.h"
#include "io/notes.h"
#include "io/set_write.h"
#include "stages/stage.h"

#include <libgen.h>
#include <limits.h>
#include <sys/stat.h>

static lr_status check_usable(lr_source *source, const lr_set *set, lr_error *error)
{
    LR_TRY(lr_set_check_rows(set, source, error));
    double value;
    return source->read(source, (lr_range){0, 1}, (lr_range){0, 1}, &value, error);
}

/* Only on request, as the original may be deleted once it is converted. Masks that fit no
 * traces may be something else of that name. */
static lr_status drop_unusable(lr_set *set, bool allowed, lr_error *error)
{
    lr_source **sources[] = {&set->plaintexts, &set->ciphertexts, &set->keys, &set->groups,
                             &set->masks};
    for (size_t i = 0; i < LR_COUNT_OF(sources); i++) {
        lr_error cause;
        lr_status status = *sources[i] ? check_usable(*sources[i], set, &cause) : LR_OK;
        if (status == LR_OK) {
            continue;
        }
        if (status != LR_BAD_INPUT || !(allowed || sources[i] == &set->masks)) {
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

lr_convert_options lr_convert_defaults(void)
{
    return (lr_convert_options){
        .traces = {0, LR_TO_END}, .samples = {0, LR_TO_END}, .signal = lr_signal_defaults()};
}

/* Stands in for a source that is not ours, so that it can be cropped and closed. */
typedef struct {
    lr_source source, *owned;
} borrowed_source;

enum { SOURCES = 6 };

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

static lr_set borrow(lr_set set, borrowed_source borrowed[SOURCES])
{
    lr_source **sources[SOURCES] = {&set.traces, &set.plaintexts, &set.ciphertexts,
                                    &set.keys,   &set.groups,     &set.masks};
    for (size_t i = 0; i < SOURCES; i++) {
        if (*sources[i]) {
            borrowed[i] = (borrowed_source){**sources[i], *sources[i]};
            borrowed[i].source.read = read_borrowed;
            borrowed[i].source.close = leave_open;
            *sources[i] = &borrowed[i].source;
        }
    }
    return set;
}

static lr_status write_view(const lr_view *view, const char *path, const lr_resources *resources,
                            lr_conversion *result, lr_error *error)
{
    borrowed_source borrowed[SOURCES];
    lr_set set = borrow(view->set, borrowed);
    lr_status status = lr_set_crop(&set, view->traces, view->samples, error);
    if (status == LR_OK) {
        set.traces->scale = lr_view_recorded(view)->set.traces->scale; /* no stage changes it */
        bool labels = lr_groups_are_labels(set.groups);
        *result = (lr_conversion){path,
                                  set.traces->rows,
                                  set.traces->columns,
                                  set.traces->type,
                                  set.plaintexts,
                                  set.ciphertexts,
                                  set.keys,
                                  set.groups && !labels,
                                  set.notes,
                                  view->facts,
                                  set.masks,
                                  labels};
        lr_resources left = lr_copy_resources(resources);
        left.memory = lr_memory_limit(resources) - view->memory;
        status = lr_set_write(&set, path, &left, error);
    }
    lr_set_close(&set);
    return status;
}

/* Each stage does just what the options ask for. */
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
    lr_view *views[1 + LR_MAX_STAGES] = {NULL};
    LR_TRY(lr_view_open(set, options->traces, options->samples, &options->signal, views, error));
    const lr_stage_request request = {.textbook = true, .resources = resources};
    lr_status status = LR_OK;
    size_t last = 0;
    for (; lr_stage_at(last) && status == LR_OK; last++) {
        status = lr_stage_open(lr_stage_at(last), views[last], &request, &views[last + 1], error);
        if (status == LR_OK && *views[last + 1]->refusal.message) {
            status = LR_FAIL(error, LR_BAD_INPUT, "%s", views[last + 1]->refusal.message);
        }
    }
    if (status == LR_OK) {
        status = write_view(views[last], options->path, resources, result, error);
    }
    for (size_t i = last + 1; i-- > 0;) {
        lr_view_close(views[i]);
    }
    return status;
}

lr_status lr_convert(const lr_set *set, const lr_convert_options *options,
                     const lr_resources *resources, lr_conversion *result, lr_error *error)
{
    LR_TRY(refuse_input_folder(options, error));
    const lr_source *sources[SOURCES] = {set->traces, set->plaintexts, set->ciphertexts,
                                         set->keys,   set->groups,     set->masks};
    for (size_t i = 0; i < SOURCES; i++) {
        LR_TRY(sources[i] ? lr_output_check(options->path, &sources[i]->name, 1, error) : LR_OK);
    }
    borrowed_source borrowed[SOURCES];
    lr_set copy = borrow(*set, borrowed);
    lr_set_cross_check(&copy, &options->key, options->traces);
    lr_status status = convert_copy(&copy, options, resources, result, error);
    lr_set_close(&copy);
    return status;
}
