/* Tries the set-ups that the user may have meant: the cipher's other targets, the usual model and
 * the first order. */
#include "base/error.h"
#include "jobs/attack/checks.h"
#include "stats/selection.h"
#include "targets/target.h"

#include <math.h>
#include <string.h>

lr_status lr_rank_under(const lr_set *set, const lr_target *target, lr_attack_options options,
                        const lr_resources *resources, double *bits, lr_error *error)
{
    options.profile = NULL;
    options.poi = options.curve_points = 0;
    options.keep_timelines = false;
    lr_attack_result result;
    LR_TRY(lr_attack_unchecked(set, target, &options, resources, &result, error));
    *bits = lr_attack_sure_bits(&result);
    lr_attack_result_free(&result);
    return LR_OK;
}

typedef struct {
    const lr_set *set;
    const lr_target *target;
    const lr_attack_options *options;
    const lr_resources *resources;
    double lowest; /* the bits to beat */
    lr_sentence *warning;
} contest;

/* Whether the rival has subkeys like the target's, and the set has the texts and a key for it. */
static bool fits(const contest *self, const lr_target *rival)
{
    lr_selection selection;
    lr_true_key key;
    lr_error ignored;
    uint8_t text[LR_MAX_KEY_BYTES];
    const lr_attack_options *options = self->options;
    return rival->info.guesses == self->target->info.guesses &&
           rival->info.all_subkeys == self->target->info.all_subkeys &&
           lr_select(self->set, rival, options->traces, options->samples, &selection, &ignored) ==
               LR_OK &&
           lr_source_read_bytes(selection.texts, (lr_range){0, 1}, text, &ignored) == LR_OK &&
           lr_select_key(self->set, rival, selection.rows, &options->key, &key, &ignored) == LR_OK;
}

static lr_status try_order(contest *self, const lr_target *rival, unsigned order, lr_error *error)
{
    lr_attack_options options = *self->options;
    if (rival->intermediate == self->target->intermediate && order == options.signal.order &&
        strcmp(rival->model, self->target->model) == 0) {
        return LR_OK;
    }
    options.signal.order = order;
    options.signal.pair_distance = order == 1 ? LR_AUTOMATIC : options.signal.pair_distance;
    options.distinguishers = order == 1 ? "cpa,lra,joint" : "cpa";
    options.lra_degree = 1;
    double bits;
    LR_TRY(lr_rank_under(self->set, rival, options, self->resources, &bits, error));
    if (bits < self->lowest) {
        self->lowest = bits;
        *self->warning = (lr_sentence){""};
        lr_sentence_append(
            self->warning,
            "with --target %s and --model %s, an attack of the %s order leaves only %s bits",
            rival->info.name, rival->model, order == 1 ? "first" : "second",
            lr_format_up(bits).text);
    }
    return LR_OK;
}

static lr_status try_intermediate(contest *self, const lr_intermediate *intermediate,
                                  lr_error *error)
{
    const lr_target_info *own = &self->target->info;
    if (intermediate->subkeys != own->all_subkeys) {
        return LR_OK;
    }
    lr_target_options options = {
        .name = intermediate->name, .subkeys = own->indices, .subkey_count = own->subkeys};
    lr_target *rival;
    LR_TRY(lr_target_create(&options, &rival, error));
    unsigned orders = fits(self, rival) ? self->options->signal.order : 0;
    lr_status status = LR_OK;
    for (unsigned order = 1; order <= orders && status == LR_OK; order++) {
        status = try_order(self, rival, order, error);
    }
    lr_target_free(rival);
    return status;
}

lr_status lr_rival_doubt(const lr_set *set, const lr_target *target,
                         const lr_attack_options *options, double bits,
                         const lr_resources *resources, lr_sentence *warning, lr_error *error)
{
    *warning = (lr_sentence){""};
    double lowest = fmin(bits, lr_rank_beyond_luck(target->info.key_bits));
    contest self = {set, target, options, resources, lowest, warning};
    for (size_t i = 0; self.lowest > 0 && lr_intermediate_at(i); i++) {
        LR_TRY(try_intermediate(&self, lr_intermediate_at(i), error));
    }
    return LR_OK;
}
