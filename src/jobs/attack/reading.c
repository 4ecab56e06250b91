#include "jobs/attack/reading.h"

#include <leakrank/verdict.h>

#include "io/notes.h"

lr_better_reading lr_find_better_reading(const lr_setups *setups, const lr_attack_options *options,
                                         const lr_attack_result *attack)
{
    lr_better_reading best = {.given_bits = attack->results[attack->verdict].rank.log2_best_case};
    double most = 0;
    for (size_t i = 1; attack->ranked && i < setups->count; i++) {
        const lr_setup *setup = &setups->items[i];
        lr_table_reading how = setups->readings[i];
        double gain = best.given_bits + setup->strength;
        if (!(how.transposed || how.as_leakage) || !setup->found || gain <= most ||
            (options->signal.order && setup->order != options->signal.order)) {
            continue;
        }
        /* Two sound models may both find the leak, so the gain itself must be beyond chance. But
         * replacing strays, or squares at the second order, can make up for much of a wrong model,
         * and leave little to gain. */
        bool made_up = attack->signal.replaced.count || (attack->signal.pairs && setup->order == 1);
        most = gain;
        best.target = setup->target;
        best.how = how;
        best.misread = how.transposed || made_up || lr_is_found(gain, attack->key_bits);
    }
    return best;
}

void lr_keep_reading(lr_setups *setups, const lr_target *reading)
{
    const lr_target *given = setups->items->target;
    size_t kept = 0;
    for (size_t i = 0; i < setups->count; i++) {
        if (setups->items[i].target == given && setups->items[i].role != LR_CHECK) {
            setups->items[kept] = setups->items[i];
            setups->items[kept++].target = reading;
        }
    }
    setups->count = kept;
}

void lr_note_reading(const lr_better_reading *reading, lr_attack_result *attack)
{
    if (!reading->target) {
        return;
    }
    lr_table_reading how = reading->how;
    lr_sentence taken = {""};
    lr_sentence_append(&taken, "%s %s%s%s. As it was given, it leaves %s bits",
                       reading->taken ? "the result takes it" : "cpa leaves fewer bits on it",
                       how.transposed ? "transposed, so that its columns are the guesses" : "",
                       how.transposed && how.as_leakage ? ", and " : "",
                       how.as_leakage ? "with --model value" : "",
                       lr_format_down(reading->given_bits).text);
    if (reading->misread) {
        lr_sentence_append(&attack->table_warning, "the target's table is probably misread, so %s",
                           taken.text);
    } else {
        lr_notes_add(&attack->notes, false, "the target's table fits two models, and %s",
                     taken.text);
    }
}
