/* Tries the attack without the stray values of the samples that faults have swollen. */
#include "base/error.h"
#include "doubts/advice.h"
#include "evaluate/preprocessed.h"

#include <math.h>

typedef struct {
    const lr_target *target;
    lr_attack_options options;
    double bits;
} retrial;

static lr_status attack_view(void *shared, const lr_signal_view *view,
                             const lr_resources *resources, lr_error *error)
{
    retrial *self = shared;
    lr_attack_options options = self->options;
    options.traces = view->traces;
    options.signal = lr_signal_after(options.signal);
    options.distinguishers = options.profile ? NULL : options.distinguishers;
    return lr_rank_under(&view->set, self->target, options, resources, &self->bits, error);
}

lr_status lr_stray_doubt(const lr_set *set, const lr_target *target,
                         const lr_attack_options *options, const lr_attack_result *attack,
                         double bits, const lr_resources *resources, lr_sentence *warning,
                         lr_error *error)
{
    *warning = (lr_sentence){""};
    retrial self = {target, *options, INFINITY};
    lr_preprocessed_job job = {
        set, options->traces, options->samples, &options->signal, attack_view, &self};
    LR_TRY(lr_run_without_strays(&job, &attack->signal, resources, error));
    if (self.bits < fmin(bits, lr_rank_beyond_luck(attack->key_bits))) {
        lr_sentence_append(warning,
                           "stray values hide a leak: without them, the attack leaves only %s bits",
                           lr_format_up(self.bits).text);
    }
    return LR_OK;
}
