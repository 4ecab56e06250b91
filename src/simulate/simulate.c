/* A simulated set: four sources that compute each row from the seed and the row's number. */
#include <leakrank/simulate.h>

#include "base/error.h"
#include "base/list.h"
#include "base/sizes.h"
#include "simulate/noise.h"
#include "simulate/scenario.h"

#include <stdlib.h>
#include <string.h>

static const struct scenario {
    const char *name;
    size_t samples;
    lr_leakage *leak;
} scenarios[] = {
    {"hw", 100, lr_leak_hamming_weights},
};

#define MAX_NOISE 1e30               /* keeps every sample finite in float32 */
#define MAX_VALUES ((size_t)1 << 56) /* keeps every size in bytes within off_t */

enum { KEY_STREAM, PLAINTEXT_STREAM, NOISE_STREAM };

typedef struct device device;
typedef void row_maker(const device *self, size_t row, lr_range columns, void *out);

struct device {
    lr_source source;
    row_maker *make_row;
    lr_leakage *leak;
    lr_aes_schedule schedule;
    lr_random plaintexts, noise;
    float deviation;
};

static void draw_block(lr_random random, uint8_t block[LR_AES_BLOCK])
{
    for (size_t half = 0; half < LR_AES_BLOCK; half += 8) {
        uint64_t bits = lr_random_next(&random);
        for (size_t i = 0; i < 8; i++) {
            block[half + i] = (uint8_t)(bits >> 8 * i);
        }
    }
}

static void make_trace(const device *self, size_t row, lr_range columns, void *out)
{
    lr_encryption encryption = {.schedule = &self->schedule, .samples = self->source.columns};
    draw_block(lr_random_branch(self->plaintexts, row), encryption.plaintext);
    lr_gaussian_noise(lr_random_branch(self->noise, row), columns, self->deviation, out);
    self->leak(&encryption, columns, out);
}

static void make_plaintext(const device *self, size_t row, lr_range columns, void *out)
{
    uint8_t block[LR_AES_BLOCK];
    draw_block(lr_random_branch(self->plaintexts, row), block);
    memcpy(out, block + columns.begin, lr_range_length(columns));
}

static void make_ciphertext(const device *self, size_t row, lr_range columns, void *out)
{
    uint8_t block[LR_AES_BLOCK];
    make_plaintext(self, row, (lr_range){0, LR_AES_BLOCK}, block);
    lr_aes_encrypt(&self->schedule, block, block);
    memcpy(out, block + columns.begin, lr_range_length(columns));
}

static void make_key(const device *self, size_t row, lr_range columns, void *out)
{
    (void)row;
    memcpy(out, self->schedule.round_keys + columns.begin, lr_range_length(columns));
}

static lr_status read_rows(lr_source *source, lr_range rows, lr_range columns, void *out,
                           lr_error *error)
{
    (void)error;
    const device *self = (const device *)source;
    size_t row_bytes = lr_range_length(columns) * lr_type_size(source->type);
    for (size_t row = rows.begin; row < rows.end; row++) {
        self->make_row(self, row, columns, (char *)out + (row - rows.begin) * row_bytes);
    }
    return LR_OK;
}

static void close_device(lr_source *source)
{
    free(source);
}

static lr_source *new_source(const device *model, const char *name, row_maker *make_row,
                             lr_type type, size_t rows, size_t columns)
{
    device *self = malloc(sizeof *self);
    if (!self) {
        return NULL;
    }
    *self = *model;
    self->make_row = make_row;
    self->source = (lr_source){name, type, rows, columns, .read = read_rows, .close = close_device};
    return &self->source;
}

static lr_status find_scenario(const char *name, const struct scenario **found, lr_error *error)
{
    char names[256] = "";
    for (size_t i = 0; i < LR_COUNT_OF(scenarios); i++) {
        if (strcmp(name, scenarios[i].name) == 0) {
            *found = &scenarios[i];
            return LR_OK;
        }
        lr_list_append(names, sizeof names, ", ", "%s", scenarios[i].name);
    }
    return LR_FAIL(error, LR_BAD_ARGUMENT, "there is no scenario \"%s\"; choose from: %s", name,
                   names);
}

lr_simulation lr_simulation_defaults(void)
{
    return (lr_simulation){.scenario = "hw", .traces = 1000, .noise = 2, .seed = 1};
}

lr_status lr_simulate(const lr_simulation *simulation, lr_set *set, lr_error *error)
{
    *set = (lr_set){0};
    const struct scenario *scenario;
    LR_TRY(find_scenario(simulation->scenario, &scenario, error));
    size_t traces = simulation->traces;
    size_t samples = simulation->samples ? simulation->samples : scenario->samples;
    if (traces == 0 || lr_size_multiply(traces, samples) > MAX_VALUES) {
        return LR_FAIL(error, LR_BAD_ARGUMENT, "cannot simulate %zu traces of %zu samples", traces,
                       samples);
    }
    if (!(simulation->noise >= 0 && simulation->noise <= MAX_NOISE)) {
        return LR_FAIL(error, LR_BAD_ARGUMENT, "the noise must be from 0 to %g, not %g", MAX_NOISE,
                       simulation->noise);
    }
    lr_random root = {simulation->seed};
    device model = {.leak = scenario->leak,
                    .plaintexts = lr_random_branch(root, PLAINTEXT_STREAM),
                    .noise = lr_random_branch(root, NOISE_STREAM),
                    .deviation = (float)simulation->noise};
    uint8_t key[LR_AES_BLOCK];
    draw_block(lr_random_branch(root, KEY_STREAM), key);
    lr_aes_expand_key(key, sizeof key, &model.schedule);
    *set = (lr_set){
        new_source(&model, "simulated traces", make_trace, LR_F32, traces, samples),
        new_source(&model, "simulated plaintexts", make_plaintext, LR_U8, traces, LR_AES_BLOCK),
        new_source(&model, "simulated ciphertexts", make_ciphertext, LR_U8, traces, LR_AES_BLOCK),
        .keys = new_source(&model, "simulated key", make_key, LR_U8, 1, sizeof key),
    };
    if (!set->traces || !set->plaintexts || !set->ciphertexts || !set->keys) {
        lr_set_close(set);
        return LR_OUT_OF_MEMORY(error);
    }
    return LR_OK;
}
