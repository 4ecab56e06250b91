#include "attacks/template/profile.h"

#include "base/blas.h"
#include "base/error.h"
#include "base/matrix.h"
#include "base/parallel.h"
#include "base/sizes.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { CHUNK = 128 };

/* A text bit that the value's bits explain more than this cannot be told from them. */
#define MOST_EXPLAINED 0.75

typedef struct {
    uint8_t inputs[LR_SUBKEYS_AT_ONCE][CHUNK], classes[LR_SUBKEYS_AT_ONCE][CHUNK];
} chunk;

static lr_status read_subkeys(const lr_profile *self, lr_range rows, uint16_t (*out)[CHUNK],
                              lr_error *error)
{
    uint8_t keys[CHUNK * LR_MAX_KEY_BYTES];
    size_t subkeys[LR_SUBKEYS_AT_ONCE];
    bool single = self->keys->rows == 1;
    LR_TRY(lr_source_read_bytes(self->keys, single ? (lr_range){0, 1} : rows, keys, error));
    lr_key key = {.size = self->keys->columns};
    for (size_t row = 0; row < lr_range_length(rows); row++) {
        const uint8_t *bytes = keys + (single ? 0 : row * key.size);
        if (row == 0 || memcmp(bytes, key.bytes, key.size) != 0) {
            memcpy(key.bytes, bytes, key.size);
            lr_status status = lr_target_subkeys(self->classes.target, &key, subkeys, error);
            if (status != LR_OK) {
                lr_error_prefix(error, "%s", self->keys->name);
                return status;
            }
        }
        for (size_t subkey = 0; subkey < self->subkeys; subkey++) {
            out[subkey][row] = (uint16_t)subkeys[subkey];
        }
    }
    return LR_OK;
}

static lr_status read_chunk(const lr_profile *self, lr_range rows, chunk *out, lr_error *error)
{
    const lr_target *target = self->classes.target;
    lr_source *source = self->selection.texts;
    uint8_t bytes[CHUNK * LR_MAX_KEY_BYTES];
    LR_TRY(lr_source_read_bytes(source, rows, bytes, error));
    lr_matrix texts = lr_matrix_dense(bytes, LR_U8, lr_range_length(rows), source->columns);
    lr_status status = lr_target_check_texts(target, texts, rows.begin, error);
    if (status != LR_OK) {
        lr_error_prefix(error, "%s", source->name);
        return status;
    }
    uint16_t subkeys[LR_SUBKEYS_AT_ONCE][CHUNK];
    LR_TRY(read_subkeys(self, rows, subkeys, error));
    for (size_t subkey = 0; subkey < self->subkeys; subkey++) {
        uint8_t *inputs = out->inputs[subkey], *classes = out->classes[subkey];
        lr_label labels[CHUNK];
        lr_target_read_labels(target, subkey, texts, labels);
        for (size_t row = 0; row < lr_range_length(rows); row++) {
            lr_label_parts parts = lr_label_split(target->structure, labels[row]);
            inputs[row] = (uint8_t)parts.input;
            classes[row] =
                lr_classes_of(&self->classes, subkey, parts.input)[subkeys[subkey][row]] ^
                parts.previous;
        }
    }
    return LR_OK;
}

/* The feed reads whole rows of texts. */
static lr_status read_labels(lr_source *source, lr_range rows, lr_range columns, void *out,
                             lr_error *error)
{
    (void)columns;
    const lr_profile *self = (const lr_profile *)source;
    uint8_t *label = out;
    for (size_t first = rows.begin; first < rows.end; first += CHUNK) {
        chunk read;
        size_t count = lr_min(CHUNK, rows.end - first);
        LR_TRY(read_chunk(self, (lr_range){first, first + count}, &read, error));
        for (size_t row = 0; row < count; row++) {
            for (size_t subkey = 0; subkey < self->subkeys; subkey++) {
                *label++ = (self->of[subkey].by_text ? read.inputs : read.classes)[subkey][row];
            }
        }
    }
    return LR_OK;
}

static void count_labels(lr_labelling *self, const uint8_t *inputs, const uint8_t *classes,
                         size_t rows)
{
    for (size_t row = 0; row < rows; row++) {
        if (self->counts[inputs[row]]++ > 0 && self->class_of[inputs[row]] != classes[row]) {
            self->by_text = false;
        }
        self->class_of[inputs[row]] = classes[row];
        self->design.counts[classes[row]]++;
    }
}

/* Gram-Schmidt, which gives the bit's share in a joint regression with the design's functions.
 * Until they are folded, the effects are by text. */
static void add_text_bit(lr_labelling *self, unsigned bit)
{
    double *probe = self->probes[self->text_bits], *effect = self->effects[self->text_bits];
    for (size_t text = 0; text < LR_CLASSES; text++) {
        effect[text] = (double)(text >> bit & 1);
    }
    lr_weighted_centre(self->counts, effect);
    memcpy(probe, effect, sizeof *self->probes);
    double whole = lr_weighted_dot(self->counts, probe, probe);
    for (size_t i = 0; i < self->design.function_count; i++) {
        double function[LR_CLASSES];
        for (size_t text = 0; text < LR_CLASSES; text++) {
            function[text] = self->design.functions[i][self->class_of[text]];
        }
        cblas_daxpy(LR_CLASSES, -lr_weighted_dot(self->counts, probe, function), function, 1, probe,
                    1);
    }
    for (size_t i = 0; i < self->text_bits; i++) {
        double share = lr_weighted_dot(self->counts, probe, self->probes[i]);
        cblas_daxpy(LR_CLASSES, -share, self->probes[i], 1, probe, 1);
        cblas_daxpy(LR_CLASSES, -share, self->effects[i], 1, effect, 1);
    }
    double left = lr_weighted_dot(self->counts, probe, probe);
    if (left > (1 - MOST_EXPLAINED) * whole) {
        cblas_dscal(LR_CLASSES, 1 / sqrt(left), probe, 1);
        cblas_dscal(LR_CLASSES, 1 / sqrt(left), effect, 1);
        self->text_bits++;
    } else {
        memset(effect, 0, sizeof *self->effects);
    }
}

static void complete_labelling(lr_labelling *self, const lr_classes *classes)
{
    lr_design_complete(&self->design, classes);
    for (size_t label = 0; !self->by_text && label < LR_CLASSES; label++) {
        self->counts[label] = self->design.counts[label];
        self->class_of[label] = (uint8_t)label;
    }
    for (unsigned bit = 0; self->by_text && bit < LR_TEXT_BITS; bit++) {
        add_text_bit(self, bit);
    }
    for (size_t i = 0; i < self->text_bits; i++) {
        double folded[LR_CLASSES] = {0};
        for (size_t text = 0; text < LR_CLASSES; text++) {
            folded[self->class_of[text]] += self->counts[text] * self->effects[i][text];
        }
        memcpy(self->effects[i], folded, sizeof folded);
    }
    for (size_t function = 0; function < self->design.function_count; function++) {
        double added[LR_TEXT_BITS] = {0};
        cblas_dgemv(CblasRowMajor, CblasNoTrans, (int)self->text_bits, LR_CLASSES, 1,
                    self->effects[0], LR_CLASSES, self->design.functions[function], 1, 0, added, 1);
        self->inflations[function] = 1 + cblas_ddot(LR_TEXT_BITS, added, 1, added, 1);
        cblas_dcopy(LR_CLASSES, self->design.functions[function], 1,
                    &self->functions_by_class[0][function], LR_FUNCTION_STRIDE);
    }
    for (size_t i = 0; i < self->text_bits; i++) {
        cblas_dcopy(LR_CLASSES, self->probes[i], 1, &self->probes_by_text[0][i], LR_TEXT_BITS);
    }
}

lr_status lr_profile_create(lr_selection selection, lr_source *keys, const lr_target *target,
                            const lr_resources *resources, lr_profile **profile, lr_error *error)
{
    size_t subkeys = target->info.subkeys;
    lr_profile *self = *profile = calloc(1, sizeof *self + subkeys * sizeof *self->of);
    if (!self) {
        return LR_OUT_OF_MEMORY(error);
    }
    self->labels = (lr_source){selection.texts->name, LR_U8, selection.texts->rows, subkeys,
                               .read = read_labels};
    self->selection = selection;
    self->keys = keys;
    self->subkeys = subkeys;
    LR_TRY(lr_classes_init(&self->classes, target, error));
    for (size_t subkey = 0; subkey < subkeys; subkey++) {
        self->of[subkey].by_text = target->inputs <= LR_MAX_INPUTS;
    }
    for (size_t first = selection.rows.begin; first < selection.rows.end; first += CHUNK) {
        chunk read;
        size_t count = lr_min(CHUNK, selection.rows.end - first);
        LR_TRY(lr_poll(resources, error));
        LR_TRY(read_chunk(self, (lr_range){first, first + count}, &read, error));
        for (size_t subkey = 0; subkey < subkeys; subkey++) {
            count_labels(&self->of[subkey], read.inputs[subkey], read.classes[subkey], count);
        }
    }
    for (size_t subkey = 0; subkey < subkeys; subkey++) {
        complete_labelling(&self->of[subkey], &self->classes);
    }
    return LR_OK;
}

lr_status lr_profile_stream(lr_profile *profile, lr_stream stream, const lr_resources *resources,
                            lr_error *error)
{
    stream.selection = profile->selection;
    stream.selection.texts = &profile->labels;
    return lr_stream_run(&stream, resources, error);
}
