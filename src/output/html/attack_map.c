#include "output/html/attack_map.h"

#include <leakrank/verdict.h>

#include "base/sizes.h"
#include "output/html/leak_map.h"
#include "output/html/search_section.h"

#include <math.h>
#include <string.h>

enum { MOST_OTHER_VALUES = 4, MOST_SUBKEYS = LR_MOST_STRIPS - 2 * MOST_OTHER_VALUES };

/* No wrong guess reaches the ceiling at any sample, so noise alone does not. */
static void shade(lr_strip *strip, const lr_timeline *timeline, size_t row)
{
    const size_t length = lr_range_length(timeline->samples);
    strip->values = timeline->marked + row * length;
    strip->type = LR_F32;
    for (size_t i = 0; i < length; i++) {
        double other = timeline->others[row * length + i]; /* fmax() here crashes GCC 12 for Arm */
        strip->ceiling = other > strip->ceiling ? other : strip->ceiling;
    }
}

static lr_strip subkey_strip(const lr_attack_result *attack, size_t row)
{
    const lr_distinguisher_result *result = &attack->results[attack->verdict];
    const lr_subkey_result *subkey = &result->subkeys[row];
    lr_strip strip = {.peak = subkey->sample, .second = subkey->second_sample};
    snprintf(strip.label.text, sizeof strip.label.text, "subkey %zu", subkey->index);
    if (attack->best_key_verified || lr_subkey_is_found(attack, result, row)) {
        strip.kind = LR_PEAK;
    } else if (!attack->ranked && attack->search.found && subkey->margin >= LR_FOUND_BITS) {
        strip.kind = LR_UNCONFIRMED_PEAK;
    }
    return strip;
}

/* Of many subkeys, only the first that leak. None if none does. */
static size_t add_subkeys(const lr_attack_result *attack, const lr_distinguisher_result *timed,
                          lr_strip *strips)
{
    const size_t subkeys = attack->results->scores.subkeys;
    size_t count = 0;
    bool any = false;
    for (size_t row = 0; row < subkeys && count < MOST_SUBKEYS; row++) {
        strips[count] = subkey_strip(attack, row);
        bool leaks = strips[count].kind != LR_NO_PEAK;
        if (leaks && timed && attack->ranked && !attack->signal.pairs) {
            shade(&strips[count], &timed->scores.timeline, row);
        }
        any |= leaks;
        count += leaks || subkeys <= MOST_SUBKEYS;
    }
    return any ? count : 0;
}

void lr_attack_map_write(FILE *stream, const lr_attack_result *attack,
                         const lr_distinguisher_result *timed)
{
    const lr_search_log *search = &attack->search;
    const lr_target_facts *target = &attack->target;
    lr_strip strips[LR_MOST_STRIPS];
    const size_t own = add_subkeys(attack, timed, strips);
    strips->heading = lr_value_name(target->name, target->model, target->decrypts);
    size_t count = own;
    for (size_t i = 0; i < search->tried_count && count < own + MOST_OTHER_VALUES; i++) {
        const lr_tried *best = lr_best_of_value(search, &search->tried[i]);
        lr_showing showing = best ? lr_showing_of(search, best) : LR_SHOWED_NOTHING;
        if (showing == LR_SHOWED_NOTHING || isnan(best->survey_bits)) {
            continue;
        }
        strips[count] =
            (lr_strip){lr_value_name(best->target, best->model, best->decrypts),
                       {"best fit"},
                       best->survey_sample,
                       best->survey_sample,
                       .kind = showing == LR_SHOWED_LEAK ? LR_PEAK : LR_UNCONFIRMED_PEAK};
        count += !own || strcmp(strips[count].heading.text, strips->heading.text) != 0;
    }
    if (count) {
        lr_leak_map_write(stream, strips, count, attack->recorded_samples,
                          attack->results->scores.subkeys > MOST_SUBKEYS
                              ? " Of so many subkeys, only the first that leak are shown."
                              : "");
    }
}
