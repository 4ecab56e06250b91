#include "table_checks.h"

#include "output.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
    bool transposed, as_leakage;
    double bits; /* the upper bound of the key's rank */
} reading;

typedef struct {
    const set_subject *attacked;
    lr_attack_options options;
    const lr_resources *resources;
    double *transposed; /* NULL unless the table is square, and its transpose another table */
} trial;

static lr_status transpose(trial *self, lr_error *error)
{
    const table_file *table = &self->attacked->table;
    size_t side = table->rows;
    if (table->columns != side) {
        return LR_OK;
    }
    double *values = calloc(side * side, sizeof *values);
    if (!values) {
        return OUT_OF_MEMORY(error);
    }
    bool symmetric = true;
    for (size_t i = 0; i < side * side; i++) {
        values[i] = table->values[i % side * side + i / side];
        symmetric &= values[i] == table->values[i];
    }
    if (symmetric) {
        free(values);
    } else {
        self->transposed = values;
    }
    return LR_OK;
}

static lr_status try_reading(const trial *self, reading other, reading *best, lr_error *error)
{
    lr_target_options options = self->attacked->options;
    options.table = other.transposed ? self->transposed : options.table;
    options.model = other.as_leakage ? "value" : options.model;
    lr_target *target;
    TRY(lr_target_create(&options, &target, error));
    lr_attack_result result;
    lr_status status =
        lr_attack(&self->attacked->set, target, &self->options, self->resources, &result, error);
    if (status == LR_OK && result.results->rank.log2_upper < best->bits) {
        *best = other;
        best->bits = result.results->rank.log2_upper;
    }
    lr_attack_result_free(&result);
    lr_target_free(target);
    return status;
}

static lr_status try_readings(const trial *self, reading *best, lr_error *error)
{
    /* A model that the user chose is taken as meant. */
    bool may_be_leakage = !self->attacked->options.model &&
                          lr_target_describe(self->attacked->target)->value_bits > 1;
    if (self->transposed) {
        TRY(try_reading(self, (reading){.transposed = true}, best, error));
    }
    if (may_be_leakage) {
        TRY(try_reading(self, (reading){.as_leakage = true}, best, error));
    }
    if (self->transposed && may_be_leakage) {
        TRY(try_reading(self, (reading){.transposed = true, .as_leakage = true}, best, error));
    }
    return LR_OK;
}

lr_status check_table_reading(const set_subject *attacked, const lr_attack_options *options,
                              const lr_attack_result *attack, const lr_resources *resources,
                              sentence *warning, lr_error *error)
{
    *warning = (sentence){""};
    if (!attacked->options.table || !attack->ranked) {
        return LR_OK;
    }
    double verdict = attack->results[attack->verdict].rank.log2_best_case;
    reading best = {.bits = verdict - fmin(FAR_LOWER_BITS, attack->key_bits / 2.0)};
    if (best.bits <= 0) {
        return LR_OK;
    }
    trial self = {attacked, *options, resources, NULL};
    self.options.distinguishers = "cpa";
    TRY(transpose(&self, error));
    lr_status status = try_readings(&self, &best, error);
    free(self.transposed);
    if (best.transposed || best.as_leakage) {
        sentence_append(warning,
                        "the target's table is probably misread, and the device weaker than this "
                        "rank says: %s%s%s, CPA leaves only %s bits",

                        best.transposed ? "transposed, so that its columns are the guesses" : "",
                        best.transposed && best.as_leakage ? ", and " : "",
                        best.as_leakage ? "with --model value" : "", format_up(best.bits).text);
    }
    return status;
}
