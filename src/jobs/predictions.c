#include "jobs/predictions.h"

#include "attacks/predictions/classes.h"
#include "base/error.h"
#include "base/memory.h"
#include "base/sizes.h"
#include "jobs/search.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static lr_status refuse_stages(const lr_signal_options *signal, lr_range samples, lr_error *error)
{
    const char *option = samples.begin || samples.end != LR_TO_END || signal->windows.count
                             ? "samples"
                         : signal->align.end || signal->align_auto ? "align"
                         : signal->max_shift != LR_AUTOMATIC       ? "max-shift"
                         : signal->distinct_texts                  ? "distinct-texts"
                         : signal->clock                           ? "clock"
                         : signal->denoise                         ? "denoise"
                         : signal->smooth > 1                      ? "smooth"
                         : signal->order > 1                       ? "order"
                         : signal->pair_distance != LR_AUTOMATIC   ? "pair-distance"
                                                                   : NULL;
    return option ? LR_FAIL(error, LR_BAD_ARGUMENT, "--%s does not apply to --predictions", option)
                  : LR_OK;
}

lr_status lr_predictions_suit_attack(lr_attack_options *options, lr_error *error)
{
    if (!options->predictions) {
        return LR_OK;
    }
    if (options->profile) {
        return LR_FAIL(error, LR_BAD_ARGUMENT, "--profile does not apply to --predictions");
    }
    options->search = LR_SEARCH_OFF;
    options->keep_timelines = false;
    return refuse_stages(&options->signal, options->samples, error);
}

lr_status lr_predictions_suit_comparison(lr_compare_options *options, lr_error *error)
{
    if (!options->predictions) {
        return LR_OK;
    }
    options->search = LR_SEARCH_OFF;
    return refuse_stages(&options->signal, options->samples, error);
}

static lr_status read_turned(lr_source *source, lr_range rows, lr_range columns, void *out,
                             lr_error *error)
{
    enum { ROWS_AT_ONCE = 16 };
    lr_source *stored = ((lr_turned_predictions *)source)->stored;
    size_t size = lr_type_size(source->type), subkeys = stored->last_axis;
    size_t classes = source->columns / subkeys;
    char *block = lr_allocate(ROWS_AT_ONCE * source->columns, size);
    lr_status status = block ? LR_OK : LR_OUT_OF_MEMORY(error);
    for (size_t row = rows.begin; status == LR_OK && row < rows.end; row += ROWS_AT_ONCE) {
        lr_range part = {row, lr_min(row + ROWS_AT_ONCE, rows.end)};
        status = stored->read(stored, part, (lr_range){0, source->columns}, block, error);
        for (size_t i = 0; status == LR_OK && i < lr_range_length(part); i++) {
            for (size_t j = columns.begin; j < columns.end; j++) {
                size_t at = i * source->columns + j % classes * subkeys + j / classes;
                out = mempcpy(out, block + at * size, size);
            }
        }
    }
    free(block);
    return status;
}

lr_status lr_predictions_turn(const lr_set **set, const lr_target *target,
                              lr_turned_predictions *turned, lr_error *error)
{
    lr_source *stored = (*set)->traces;
    size_t last = stored ? stored->last_axis : 0;
    if (last <= 1 || last == stored->columns || target->info.is_large) {
        return LR_OK;
    }
    lr_prediction_classes classes;
    lr_status status = lr_prediction_classes_find(stored, target, &classes, error);
    lr_prediction_classes_free(&classes);
    LR_TRY(status);
    size_t middle = stored->columns / last, subkeys = stored->columns / classes.count;
    if ((last == classes.count) == (last == subkeys)) {
        return LR_FAIL(
            error, LR_BAD_INPUT,
            "%s: its shape is %zu x %zu x %zu, which does not show which axis has the %zu "
            "classes and which the %zu subkeys; give it as %zu x %zu, with each "
            "subkey's classes side by side",
            stored->name, stored->rows, middle, last, classes.count, subkeys, stored->rows,
            stored->columns);
    }
    if (last == subkeys) {
        *turned = (lr_turned_predictions){
            {stored->name, stored->type, stored->rows, stored->columns, .read = read_turned},
            stored,
            **set};
        turned->set.traces = &turned->source;
        *set = &turned->set;
    }
    return LR_OK;
}

/* Why a high rank may be the predictions' fault; empty if nothing says so. */
static lr_sentence doubt_of(const lr_prediction_finding *finding)
{
    lr_sentence doubt = {""};
    if (finding->constant_subkeys) {
        lr_sentence_append(&doubt,
                           "for %zu subkey%s the model gives every trace the same output, so the "
                           "rank says nothing of the device",
                           finding->constant_subkeys, lr_plural(finding->constant_subkeys));
    } else if (finding->unnormalised) {
        lr_sentence_append(&doubt,
                           "%zu of the %zu outputs do not add up to 1. If they are logits, the "
                           "rank is too high: give --predictions log",
                           finding->unnormalised, finding->outputs);
    } else if (finding->ruled_out) {
        lr_sentence_append(&doubt,
                           "%zu of the %zu outputs all but rule out the true class, so the rank "
                           "may be far too high. The model is overconfident, or the key, texts or "
                           "subkeys are not its own",
                           finding->ruled_out, finding->outputs);
    }
    return doubt;
}

void lr_predictions_explain(const lr_prediction_finding *finding, bool recovered,
                            lr_verdict *verdict)
{
    if (!finding->classes) {
        return;
    }
    if (finding->uniform == finding->outputs) {
        verdict->limits =
            (lr_sentence){"This says nothing of the key: every output of the model is uniform.\n"};
        return;
    }
    lr_sentence doubt = doubt_of(finding);
    if (*doubt.text && !recovered) {
        verdict->warning = doubt;
    }
    double information = finding->perceived_information;
    if (!isnan(information)) {
        lr_sentence_append(
            &verdict->detail, "Perceived information: %.4g bits a trace%s.\n", information,
            information < 0 ? ", so the model is surer than it has reason to be" : "");
    }
    if (finding->with_zeros) {
        lr_sentence_append(
            &verdict->detail,
            "Probabilities of 0, in %zu of the %zu outputs, were raised to a floor.\n",
            finding->with_zeros, finding->outputs);
    }
}

void lr_predictions_judge(const lr_attack_result *attack, lr_gate *gate)
{
    lr_sentence doubt = doubt_of(&attack->results->scores.predictions);
    if (*doubt.text && !lr_attack_recovered(attack, &attack->results[attack->verdict])) {
        lr_gate_fail(gate, "%s", doubt.text);
    }
}
