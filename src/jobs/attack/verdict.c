#include <leakrank/enumerate.h>
#include <leakrank/verdict.h>

#include "jobs/attack/combine.h"
#include "jobs/predictions.h"
#include "stats/chance.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

/* On a handful of traces, a wrong guess can fit almost exactly and lead by a wide margin. */
enum { DECISIVE_TRACES = 20 };

lr_sentence lr_contradiction_warning(const char *suspects, const char *places)
{
    lr_sentence warning = {""};
    lr_sentence_append(
        &warning,
        "%s is probably wrong, and the device weaker than this rank says: a guess that "
        "differs from the key leads by %d bits or more in %s",
        suspects, LR_DECISIVE_MARGIN_BITS, places);
    return warning;
}

lr_sentence lr_tie_note(const lr_rank_bounds *rank)
{
    lr_sentence note = {""};
    if (rank->log2_lower - rank->log2_best_case >= 1) {
        lr_sentence_append(
            &note, "That is the attacker's best case among tied keys; the worst is 2^%s to 2^%s.\n",
            lr_format_down(rank->log2_lower).text, lr_format_up(rank->log2_upper).text);
    }
    return note;
}

bool lr_attack_recovered(const lr_attack_result *attack, const lr_distinguisher_result *result)
{
    bool recovered = attack->ranked;
    for (size_t i = 0; recovered && i < result->scores.subkeys; i++) {
        recovered = result->subkeys[i].rank == 1;
    }
    return recovered;
}

/* Distinguishers may disagree where a model fits badly; the one with the widest lead is heard. */
static const lr_distinguisher_result *surest_result(const lr_attack_result *attack, size_t row)
{
    const lr_distinguisher_result *surest = attack->results;
    for (size_t i = 1; i < attack->result_count; i++) {
        const lr_subkey_result *own = &surest->subkeys[row];
        const lr_subkey_result *other = &attack->results[i].subkeys[row];
        if (other->decisive != own->decisive ? other->decisive : other->margin > own->margin) {
            surest = &attack->results[i];
        }
    }
    return surest;
}

lr_index_list lr_attack_contradicted(const lr_attack_result *attack)
{
    lr_index_list contradicted = {0};
    if (!attack->ranked || attack->traces < DECISIVE_TRACES) {
        return contradicted;
    }
    for (size_t row = 0; row < attack->results[0].scores.subkeys; row++) {
        const lr_subkey_result *subkey = &surest_result(attack, row)->subkeys[row];
        if (subkey->decisive && subkey->best != subkey->truth) {
            contradicted.indices[contradicted.count++] = subkey->index;
        }
    }
    return contradicted;
}

lr_index_list lr_attack_unscorable(const lr_attack_result *attack)
{
    lr_index_list list = {0};
    const lr_distinguisher_result *strongest = &attack->results[attack->verdict];
    for (size_t row = 0; row < strongest->scores.subkeys; row++) {
        if (strongest->subkeys[row].unscorable) {
            list.indices[list.count++] = strongest->subkeys[row].index;
        }
    }
    return list;
}

bool lr_attack_found_nothing(const lr_attack_result *attack)
{
    if (!attack->ranked || attack->search.found ||
        lr_attack_recovered(attack, &attack->results[attack->verdict])) {
        return false;
    }
    /* One leaking subkey of many lowers the rank by no more than chance may. */
    bool decisive = false;
    for (size_t row = 0; row < attack->results[0].scores.subkeys; row++) {
        decisive |= surest_result(attack, row)->subkeys[row].decisive;
    }
    return !decisive || attack->traces < DECISIVE_TRACES;
}

static bool leads_alone(const lr_subkey_result *subkey)
{
    return subkey->rank == 1 && subkey->margin >= LR_FOUND_BITS;
}

/* Of the n subkeys that have no clear lead, k come first by luck with a chance of at most
 * C(n, k) / guesses^k, in each result of each candidate. */
static bool first_places_beat_chance(const lr_attack_result *attack,
                                     const lr_distinguisher_result *result)
{
    size_t rest = 0, first = 0;
    for (size_t row = 0; row < result->scores.subkeys; row++) {
        rest += !leads_alone(&result->subkeys[row]);
        first += !leads_alone(&result->subkeys[row]) && result->subkeys[row].rank == 1;
    }
    double evidence = -log2((double)attack->result_count * (double)attack->search.tried_count);
    for (size_t i = 0; i < first; i++) {
        evidence += log2((double)(result->scores.guesses * (i + 1)) / (double)(rest - i));
    }
    return lr_is_found(evidence, INFINITY);
}

bool lr_attack_surely_leaks(const lr_attack_result *attack)
{
    const lr_search_log *search = &attack->search;
    return search->found && (search->effort != LR_SEARCH_OFF ||
                             lr_is_found(search->tried[search->surest].evidence_bits, INFINITY));
}

bool lr_subkey_is_found(const lr_attack_result *attack, const lr_distinguisher_result *result,
                        size_t row)
{
    if (result->subkeys[row].rank != 1 || lr_attack_found_nothing(attack)) {
        return false;
    }
    return leads_alone(&result->subkeys[row]) ||
           (lr_attack_surely_leaks(attack) && lr_attack_recovered(attack, result)) ||
           first_places_beat_chance(attack, result);
}

size_t lr_subkeys_found(const lr_attack_result *attack, const lr_distinguisher_result *result)
{
    size_t found = 0;
    for (size_t row = 0; row < result->scores.subkeys; row++) {
        found += lr_subkey_is_found(attack, result, row);
    }
    return found;
}

lr_index_list lr_attack_fallen_alone(const lr_attack_result *attack)
{
    lr_index_list fallen = {0};
    if (!attack->ranked) {
        return fallen;
    }
    const lr_distinguisher_result *strongest = &attack->results[attack->verdict];
    double bits = log2((double)strongest->scores.guesses), gained = 0;
    for (size_t row = 0; row < strongest->scores.subkeys; row++) {
        const lr_subkey_result *subkey = &strongest->subkeys[row];
        if (leads_alone(subkey)) {
            fallen.indices[fallen.count++] = subkey->index;
        } else if (!subkey->unscorable) {
            gained += bits - log2((double)subkey->best_case_rank);
        }
    }
    size_t rest = strongest->scores.subkeys - fallen.count - lr_attack_unscorable(attack).count;
    bool at_chance = rest && !lr_is_found(lr_combined_evidence(gained, rest), (double)rest * bits);
    return at_chance ? fallen : (lr_index_list){0};
}

double lr_attack_strength(const lr_attack_result *attack, const lr_distinguisher_result *result)
{
    if (result->all_tie || (result->scores.waveform.sought && !result->scores.waveform.found)) {
        return -INFINITY;
    }
    double margins = 0;
    for (size_t i = 0; i < result->scores.subkeys; i++) {
        margins += result->subkeys[i].margin;
    }
    return attack->ranked ? -result->rank.log2_best_case : margins;
}

static lr_sentence attack_warning(const lr_attack_result *attack)
{
    lr_index_list subkeys = lr_attack_contradicted(attack);
    if (subkeys.count > 0) {
        return lr_contradiction_warning(
            "the key, target or model",
            lr_name_indices("subkey", subkeys.indices, subkeys.count).text);
    }
    size_t later = attack->later_round_count;
    if (later && attack->later_rounds[later - 1].contradicted) {
        return lr_contradiction_warning("the rest of the key", "a later round");
    }
    subkeys = lr_attack_unscorable(attack);
    if (subkeys.count > 0) {
        lr_sentence warning = {""};
        lr_sentence_append(
            &warning,
            "the rank is too high: the key predicts the same for every text, as 0 does in a "
            "product, in %s. "
            "That correlates with nothing, but is no security. Rank the others with --subkeys",
            lr_name_indices("subkey", subkeys.indices, subkeys.count).text);
        return warning;
    }
    if (lr_attack_found_nothing(attack)) {
        return (lr_sentence){
            "nothing was found: no attack does better than chance. A wrong key or window of "
            "samples, texts paired with the wrong traces, too few traces and strong masking all "
            "look like this too. Check the set with leakrank info"};
    }
    return (lr_sentence){""};
}

lr_phrase lr_format_subkey_rank(const lr_subkey_result *subkey)
{
    lr_phrase cell;
    if (subkey->best_case_rank < subkey->rank) {
        snprintf(cell.text, sizeof cell.text, "%zu-%zu", subkey->best_case_rank, subkey->rank);
    } else {
        snprintf(cell.text, sizeof cell.text, "%zu", subkey->rank);
    }
    return cell;
}

lr_phrase lr_format_margin(const lr_subkey_result *subkey)
{
    lr_phrase cell;
    if (subkey->tied > 1) {
        snprintf(cell.text, sizeof cell.text, "%zu tie", subkey->tied);
    } else {
        snprintf(cell.text, sizeof cell.text, subkey->margin < 1e5 ? "%.1f" : "%.1e",
                 subkey->margin);
    }
    return cell;
}

static void add_cautions(const lr_scores *scores, lr_sentence *lines)
{
    const lr_profile_finding *profile = &scores->profile;
    if (profile->silent_subkeys) {
        lr_sentence_append(lines,
                           "the profile shows no leakage of %zu of %zu subkeys, so their "
                           "templates are weak. Check its key and texts, or give it more traces\n",
                           profile->silent_subkeys, scores->subkeys);
    }
    if (profile->silent_subkeys && profile->pair_width > 1) {
        lr_sentence_append(
            lines,
            "to find shares in the profile, only sums of %zu samples or more were "
            "paired. Give --profile-masks, --order 2, or fewer --samples or --subkeys\n",
            profile->pair_width);
    }
    if (profile->silent_masks) {
        lr_sentence_append(lines,
                           "the profile's masks do not show both shares of %zu of %zu subkeys, and "
                           "were not used for those. Check their columns\n",
                           profile->silent_masks, scores->subkeys);
    }
    if (profile->singular) {
        lr_sentence_append(
            lines, "the profile's covariance is singular, and was regularised: samples repeat "
                   "each other or have no noise, or there are too few traces for the points\n");
    }
    if (profile->mismatched) {
        lr_sentence_append(
            lines,
            "the attacked traces are far from the profile in level or spread. An offset "
            "and a gain are allowed for, but drift or another timing weakens the templates\n");
    }
}

/* What leaks, where, after which stages, and how to repeat it. */
static void describe_leak(const lr_attack_result *attack, lr_sentence *lines)
{
    const lr_search_log *search = &attack->search;
    if (!search->found || search->effort == LR_SEARCH_OFF) {
        return;
    }
    const lr_tried *leak = &search->tried[search->surest];
    lr_range samples = {SIZE_MAX, 0};
    for (size_t row = 0; search->surest == search->chosen && row < attack->results->scores.subkeys;
         row++) {
        const lr_distinguisher_result *surest = surest_result(attack, row);
        const lr_subkey_result *subkey = &surest->subkeys[row];
        if (attack->ranked ? lr_subkey_is_found(attack, surest, row)
                           : subkey->margin >= LR_FOUND_BITS) {
            samples.begin = subkey->sample < samples.begin ? subkey->sample : samples.begin;
            samples.end = subkey->second_sample > samples.end ? subkey->second_sample : samples.end;
        }
    }
    if (samples.begin == SIZE_MAX && !isnan(leak->survey_bits)) {
        samples = (lr_range){leak->survey_sample, leak->survey_sample};
    }
    /* Without a key, the best key may have shown the chosen candidate's direction. */
    bool is_chosen = search->surest == search->chosen;
    const char *name = is_chosen ? attack->target.name : leak->target;
    bool decrypts = is_chosen ? attack->target.decrypts : leak->decrypts;
    lr_sentence_append(lines, "%s leak: %s%s under %s%s",
                       attack->ranked || attack->best_key_verified ? "The" : "A possible", name,
                       decrypts ? " of a decryption" : "", leak->model,
                       leak->order == 2 ? " at the second order" : "");
    if (samples.begin <= samples.end) {
        lr_sentence_append(
            lines, samples.begin < samples.end ? ", at samples %zu to %zu" : ", at sample %zu",
            samples.begin, samples.end);
    }
    for (size_t i = 0; i < leak->stage_count; i++) {
        lr_sentence_append(lines, "%s %s", i ? "," : ", after", leak->stages[i].text);
    }
    lr_sentence_append(lines, ".\n");
    /* Options that pin one candidate would lose what a combination takes from the others. */
    bool combined = strcmp(attack->results[attack->verdict].distinguisher, LR_COMBINED) == 0;
    if (search->chosen && is_chosen && *search->repeat.text && !combined) {
        lr_sentence_append(lines, "To repeat it, add: %s\n", search->repeat.text);
    }
}

/* Where the best key's bits beyond the attacked subkeys come from. */
static void describe_completion(const lr_attack_result *attack, lr_sentence *lines)
{
    size_t rounds = 0;
    for (size_t i = 0; i < attack->later_round_count; i++) {
        rounds += attack->later_rounds[i].found;
    }
    if (!attack->results[attack->verdict].best_key_is_master ||
        attack->key_bits >= attack->all_key_bits) {
        return;
    }
    lr_sentence_append(lines, "The key's other %u bits follow from ",
                       attack->all_key_bits - attack->key_bits);
    if (rounds) {
        lr_sentence_append(lines, "the same attack on %zu more round%s%s", rounds,
                           lr_plural(rounds), attack->completed_by_texts ? ", and " : "");
    }
    lr_sentence_append(lines, "%s.\n", attack->completed_by_texts ? "a pair of texts" : "");
}

static lr_verdict unranked_verdict(const lr_attack_result *attack)
{
    if (attack->key_origin == LR_KEY_VARIES) {
        return (lr_verdict){
            {"No rank: the key varies between these traces, and this target needs one fixed key."},
            .limits = {
                "The guesses below mean little. Choose traces that share a key with --traces.\n"}};
    }
    lr_verdict verdict = {
        {"No rank: the true key is not known. Give it with --key to see the bits left."},
        .limits = {
            "The guesses below are unchecked, and weak ones are not a proof of security.\n"}};
    if (attack->best_key_verified) {
        lr_sentence_append(
            &verdict.detail,
            "The key is recovered: the best key of %s turns a plaintext into its ciphertext.\n",
            attack->results[attack->verdict].distinguisher);
        verdict.limits = (lr_sentence){""};
    }
    describe_leak(attack, &verdict.detail);
    describe_completion(attack, &verdict.detail);
    if (attack->search.found && !attack->best_key_verified &&
        attack->search.effort != LR_SEARCH_OFF) {
        lr_sentence_append(&verdict.detail, "A text that leaks also gives some guess a lead. Only "
                                            "the key can tell the two apart.\n");
    }
    return verdict;
}

/* Where the set-up is in doubt, the warning says all that can be said. */
static bool is_trusted(const lr_attack_result *attack)
{
    return !*attack->table_warning.text && lr_attack_contradicted(attack).count == 0;
}

static lr_verdict ranked_verdict(const lr_attack_result *attack)
{
    const lr_distinguisher_result *strongest = &attack->results[attack->verdict];
    if (strongest->all_tie) {
        return (lr_verdict){{"No verdict: every guess ties."},
                            .limits = {"This says nothing of the key. The traces are too few for "
                                       "the attack, or they or the texts do not vary.\n"}};
    }
    bool whole_key = attack->key_bits == attack->all_key_bits || strongest->best_key_is_master;
    lr_verdict verdict = {.detail = lr_tie_note(&strongest->rank),
                          .warning = attack_warning(attack)};
    lr_sentence left = {""};
    lr_sentence_append(&left, "%s of %u bits left (%s)",
                       lr_format_down(strongest->rank.log2_best_case).text, attack->key_bits,
                       strongest->distinguisher);
    lr_index_list fallen = lr_attack_fallen_alone(attack);
    bool trusted = is_trusted(attack);
    if (trusted && lr_attack_found_nothing(attack)) {
        lr_sentence_append(&verdict.headline, "Verdict: no leak found in %zu trace%s.",
                           attack->traces, lr_plural(attack->traces));
        lr_sentence_append(&verdict.detail, "The rank is no more than chance gives: %s.\n",
                           left.text);
    } else if (trusted && fallen.count) {
        lr_sentence_append(&verdict.headline, "Verdict: %s fell, and the rest are at chance; %s.",
                           lr_name_indices("subkey", fallen.indices, fallen.count).text, left.text);
        lr_sentence_append(&verdict.detail, "The rest may be masked, or leak in other samples, and "
                                            "then the whole key can fall too.\n");
    } else if (trusted && attack->search.found && !lr_attack_unscorable(attack).count &&
               strongest->rank.log2_best_case > attack->key_bits / 2.0) {
        lr_sentence_append(&verdict.headline,
                           "Verdict: the key leaks, and more traces will lower its rank; %s.",
                           left.text);
    } else {
        lr_sentence_append(&verdict.headline, "Verdict: %s.", left.text);
    }
    if (trusted) {
        describe_leak(attack, &verdict.detail);
    }
    if (lr_subkeys_found(attack, strongest) == strongest->scores.subkeys) {
        lr_sentence_append(&verdict.headline, whole_key ? " The key is recovered."
                                                        : " Every attacked subkey is recovered.");
    } else if (lr_attack_recovered(attack, strongest)) {
        lr_sentence_append(&verdict.headline, " So narrow a first place may be luck.");
    }
    describe_completion(attack, &verdict.detail);
    if (!whole_key) {
        lr_sentence_append(&verdict.limits, "The rank covers only %u of the key's %u bits.\n",
                           attack->key_bits, attack->all_key_bits);
    }
    if (!whole_key && attack->later_round_count &&
        !attack->later_rounds[attack->later_round_count - 1].contradicted) {
        lr_sentence_append(&verdict.limits,
                           "A later round did not fall in these traces, but it runs the same "
                           "steps: do not count the rest as security.\n");
    }
    lr_sentence_append(&verdict.limits,
                       "This is the rank under these attacks, not a proof of security.\n");
    return verdict;
}

static lr_grade grade_of(const lr_attack_result *attack)
{
    const lr_distinguisher_result *strongest = &attack->results[attack->verdict];
    if (!attack->ranked || strongest->all_tie) {
        return attack->best_key_verified ? LR_BROKEN : LR_NO_VERDICT;
    }
    size_t found = lr_subkeys_found(attack, strongest);
    if (lr_attack_recovered(attack, strongest)) {
        return found == strongest->scores.subkeys ? LR_BROKEN : LR_NO_VERDICT;
    }
    if (!lr_attack_surely_leaks(attack) && !found) {
        return is_trusted(attack) && lr_attack_found_nothing(attack) ? LR_NOT_FOUND : LR_NO_VERDICT;
    }
    /* Ties alone may bring the best case within reach, so the upper bound must be there. */
    double reach = fmin(lr_enumerate_defaults().limit_bits, attack->key_bits / 2.0);
    return strongest->rank.log2_upper <= reach ? LR_BROKEN : LR_LEAKS;
}

lr_verdict lr_attack_verdict(const lr_attack_result *attack)
{
    lr_verdict verdict = attack->ranked ? ranked_verdict(attack) : unranked_verdict(attack);
    verdict.grade = grade_of(attack);
    if (*attack->table_warning.text) {
        verdict.warning = attack->table_warning;
    }
    lr_predictions_explain(&attack->results->scores.predictions,
                           lr_attack_recovered(attack, &attack->results[attack->verdict]),
                           &verdict);
    for (size_t i = 0; i < attack->result_count; i++) {
        add_cautions(&attack->results[i].scores, &verdict.cautions);
        if (!attack->ranked && attack->results[i].scores.complement_ties) {
            lr_sentence_append(&verdict.cautions,
                               "the leakage's sign is not known, so the best key's complement, "
                               "with every bit flipped, is as likely\n");
        }
    }
    return verdict;
}
