#include "jobs/predictions.h"

#include "base/error.h"
#include "jobs/search.h"

#include <math.h>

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
