/* A simulated set: four sources that compute each row from the seed and the row's number. */
#include <leakrank/simulate.h>

#include "base/error.h"
#include "base/matrix.h"
#include "base/sizes.h"
#include "jobs/simulate/scenario.h"
#include "targets/model.h"

#include <stdlib.h>
#include <string.h>

#define MAX_NOISE 1e30               /* keeps every sample finite in float32 */
#define MAX_VALUES ((size_t)1 << 56) /* keeps every size in bytes within off_t */

enum { KEY_STREAM, PLAINTEXT_STREAM, NOISE_STREAM };
enum { LONGEST_TEXT = 16 };

typedef struct simulated simulated;
typedef void row_maker(const simulated *self, size_t row, lr_range columns, void *out);

struct simulated {
    lr_source source;
    row_maker *make_row;
    lr_device device;
    lr_random plaintexts, noise;
};

static void draw_bytes(lr_random random, size_t count, uint8_t *bytes)
{
    for (size_t first = 0; first < count; first += 8) {
        uint64_t bits = lr_random_next(&random);
        for (size_t i = 0; i < lr_min(8, count - first); i++) {
            bytes[first + i] = (uint8_t)(bits >> 8 * i);
        }
    }
}

static void draw_text(const simulated *self, size_t row, bool encrypted, uint8_t text[LONGEST_TEXT])
{
    const lr_device *device = &self->device;
    draw_bytes(lr_random_branch(self->plaintexts, row), LONGEST_TEXT, text);
    if (encrypted) {
        device->intermediate->cipher->encrypt(&device->key, text, text);
    }
}

unsigned lr_device_value(const lr_device *device, const uint8_t *text, size_t subkey)
{
    const lr_intermediate *row = device->intermediate;
    lr_label label;
    row->read_labels(lr_matrix_dense(text, LR_U8, 1, row->cipher->block_bytes), subkey, &label);
    lr_label_parts parts = lr_label_split(row->structure, label);
    return row->value(subkey, parts.input, device->subkeys[subkey]) ^ parts.previous;
}

static void make_trace(const simulated *self, size_t row, lr_range columns, void *out)
{
    const lr_device *device = &self->device;
    uint8_t text[LONGEST_TEXT];
    draw_text(self, row, device->intermediate->end->is_ciphertext, text);
    device->scenario->leak(device, text, lr_random_branch(self->noise, row), columns, out);
}

static void make_plaintext(const simulated *self, size_t row, lr_range columns, void *out)
{
    uint8_t text[LONGEST_TEXT];
    draw_text(self, row, false, text);
    memcpy(out, text + columns.begin, lr_range_length(columns));
}

static void make_ciphertext(const simulated *self, size_t row, lr_range columns, void *out)
{
    uint8_t text[LONGEST_TEXT];
    draw_text(self, row, true, text);
    memcpy(out, text + columns.begin, lr_range_length(columns));
}

static void make_key(const simulated *self, size_t row, lr_range columns, void *out)
{
    (void)row;
    memcpy(out, self->device.key.bytes + columns.begin, lr_range_length(columns));
}

static lr_status read_rows(lr_source *source, lr_range rows, lr_range columns, void *out,
                           lr_error *error)
{
    (void)error;
    const simulated *self = (const simulated *)source;
    size_t row_bytes = lr_range_length(columns) * lr_type_size(source->type);
    for (size_t row = rows.begin; row < rows.end; row++) {
        self->make_row(self, row, columns, (char *)out + (row - rows.begin) * row_bytes);
    }
    return LR_OK;
}

static void close_source(lr_source *source)
{
    free(source);
}

static lr_source *new_source(const simulated *model, const char *name, row_maker *make_row,
                             lr_type type, size_t rows, size_t columns)
{
    simulated *self = malloc(sizeof *self);
    if (!self) {
        return NULL;
    }
    *self = *model;
    self->make_row = make_row;
    self->source = (lr_source){name, type, rows, columns, .read = read_rows, .close = close_source};
    return &self->source;
}

static lr_status build_device(const lr_simulation *simulation, lr_device *device, lr_error *error)
{
    const lr_scenario *scenario;
    LR_TRY(lr_scenario_find(simulation->scenario, &scenario, error));
    size_t traces = simulation->traces;
    size_t samples = simulation->samples ? simulation->samples : scenario->samples;
    if (traces == 0 || lr_size_multiply(traces, samples) > MAX_VALUES) {
        return LR_FAIL(error, LR_BAD_ARGUMENT, "cannot simulate %zu traces of %zu samples", traces,
                       samples);
    }
    if (samples < scenario->whole_key_samples) {
        return LR_FAIL(error, LR_BAD_ARGUMENT,
                       "the scenario %s needs at least %zu samples, not %zu", scenario->name,
                       scenario->whole_key_samples, samples);
    }
    if (!(simulation->noise >= 0 && simulation->noise <= MAX_NOISE)) {
        return LR_FAIL(error, LR_BAD_ARGUMENT, "the noise must be from 0 to %g, not %g", MAX_NOISE,
                       simulation->noise);
    }
    *device = (lr_device){.scenario = scenario,
                          .law = scenario->law(simulation->noise),
                          .samples = samples,
                          .sign = simulation->seed % 2 ? 1 : -1};
    LR_TRY(lr_intermediate_find(scenario->target, false, &device->intermediate, error));
    device->key.size = device->intermediate->cipher->key_sizes[0].bytes;
    char model_name[16];
    LR_TRY(lr_model_tabulate(&(lr_target_options){.model = scenario->model},
                             device->intermediate->value_bits, device->model, model_name, error));
    draw_bytes(lr_random_branch((lr_random){simulation->seed}, KEY_STREAM), device->key.size,
               device->key.bytes);
    const lr_cipher_end *end = device->intermediate->end;
    end->split_key(end, &device->key, 0, device->subkeys);
    return LR_OK;
}

lr_simulation lr_simulation_defaults(void)
{
    return (lr_simulation){.scenario = "hw", .traces = 1000, .noise = 2, .seed = 1};
}

lr_status lr_simulation_describe(const lr_simulation *simulation, lr_simulation_info *info,
                                 lr_error *error)
{
    lr_device device;
    LR_TRY(build_device(simulation, &device, error));
    const lr_scenario *scenario = device.scenario;
    *info = (lr_simulation_info){scenario->target,
                                 scenario->model,
                                 scenario->bins,
                                 scenario->order,
                                 lr_min(device.samples, device.intermediate->subkeys),
                                 device.intermediate->subkeys,
                                 device.intermediate->end->is_ciphertext};
    return LR_OK;
}

lr_status lr_simulate(const lr_simulation *simulation, lr_set *set, lr_error *error)
{
    *set = (lr_set){0};
    lr_random root = {simulation->seed};
    simulated model = {.plaintexts = lr_random_branch(root, PLAINTEXT_STREAM),
                       .noise = lr_random_branch(root, NOISE_STREAM)};
    LR_TRY(build_device(simulation, &model.device, error));
    const lr_device *device = &model.device;
    size_t rows = simulation->traces;
    size_t text_bytes = device->intermediate->cipher->block_bytes;
    *set = (lr_set){
        new_source(&model, "simulated traces", make_trace, LR_F32, rows, device->samples),
        new_source(&model, "simulated plaintexts", make_plaintext, LR_U8, rows, text_bytes),
        new_source(&model, "simulated ciphertexts", make_ciphertext, LR_U8, rows, text_bytes),
        .keys = new_source(&model, "simulated key", make_key, LR_U8, 1, device->key.size),
    };
    if (!set->traces || !set->plaintexts || !set->ciphertexts || !set->keys) {
        lr_set_close(set);
        return LR_OUT_OF_MEMORY(error);
    }
    return LR_OK;
}
