/* Tries the other readings of the user's table. */
#include "base/error.h"
#include "jobs/attack/checks.h"
#include "targets/target.h"

#include <math.h>

static lr_sentence advise(lr_table_reading reading, double bits)
{
    lr_sentence warning = {
        "the target's table is probably misread, and the device weaker than this rank says: "};
    if (reading.transposed) {
        lr_sentence_append(&warning, "transposed, so that its columns are the guesses, %s",
                           reading.as_leakage ? "and " : "");
    }
    if (reading.as_leakage) {
        lr_sentence_append(&warning, "with --model value, ");
    }
    lr_sentence_append(&warning, "CPA leaves only %s bits", lr_format_up(bits).text);
    return warning;
}

lr_status lr_target_doubt(const lr_set *set, const lr_target *target,
                          const lr_attack_options *options, const lr_attack_result *attack,
                          const lr_resources *resources, lr_sentence *warning, lr_error *error)
{
    static const lr_table_reading readings[] = {{true, false}, {false, true}, {true, true}};
    *warning = (lr_sentence){""};
    if (target->intermediate || !attack->ranked) {
        return LR_OK;
    }
    lr_attack_options by_cpa = *options;
    by_cpa.distinguishers = "cpa";
    double own = attack->results[attack->verdict].rank.log2_best_case;
    double gain = fmin(LR_FOUND_BITS, attack->key_bits / 2.0);
    /* To replace values can make up for much of a wrong model, and leave little to gain. */
    double lowest = attack->signal.swollen.count ? fmin(own, attack->key_bits - gain) : own - gain;
    for (size_t i = 0; lowest > 0 && i < sizeof readings / sizeof *readings; i++) {
        lr_target *other;
        LR_TRY(lr_target_reread(target, readings[i], &other, error));
        double bits = INFINITY;
        lr_status status =
            other ? lr_rank_under(set, other, by_cpa, resources, &bits, error) : LR_OK;
        lr_target_free(other);
        LR_TRY(status);
        if (bits < lowest) {
            lowest = bits;
            *warning = advise(readings[i], bits);
        }
    }
    return LR_OK;
}
