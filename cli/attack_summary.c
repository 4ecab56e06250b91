#include "attack_findings.h"
#include "attack_output.h"
#include "output.h"
#include "preprocessing.h"
#include "rank_output.h"

#include <stdio.h>
#include <string.h>

/* Two distinguishers side by side fit in 80 columns. */
enum { RESULTS_ABREAST = 2 };

static void print_overview(const lr_attack_result *attack, const lr_distinguisher_result *result)
{
    const char *noun = result->best_key_is_master ? "key" : "subkeys";
    lr_phrase key = lr_format_hex(result->best_key, result->best_key_size);
    index_list tied = tied_subkeys(result);
    printf("%s\n", result->distinguisher);
    if (attack->ranked && !result->all_tie) {
        printf("  %s\n", describe_rank(&result->rank).text);
    }
    if (result->disclosure) {
        printf("  disclosed from %zu traces on\n", result->disclosure);
    }
    const lr_waveform_finding *waveform = &result->scores.waveform;
    if (waveform->sought && !waveform->found) {
        puts("  found no shared waveform, so its scores are cpa's");
        return;
    }
    if (waveform->found) {
        printf("  found a shared waveform in samples %zu:%zu (evidence %.0f)\n",
               waveform->samples.begin, waveform->samples.end, waveform->evidence);
    }
    const lr_profile_finding *profile = &result->scores.profile;
    if (profile->traces) {
        printf("  learnt from %zu trace%s, at %zu point%s for each subkey\n", profile->traces,
               lr_plural(profile->traces), profile->points, lr_plural(profile->points));
    }
    if (result->all_tie) {
        puts("  every guess ties");
    } else if (tied.count == 0) {
        printf("  best %s %s\n", noun, key.text);
    } else {
        printf("  no single best key: guesses tie in %s\n  one of the tied candidates is %s\n",
               name_subkeys(&tied).text, key.text);
    }
}

static void print_cells(const lr_subkey_result *subkey, bool ranked)
{
    printf(" |   %02zx %6.3f %6zu", subkey->best, subkey->score, subkey->sample);
    if (ranked) {
        printf(" %6s", lr_format_subkey_rank(subkey).text);
    }
    printf(" %7s", lr_format_margin(subkey).text);
}

static void print_headings(const lr_distinguisher_result *results, size_t count, bool ranked)
{
    const char *first = ranked ? "subkey key" : "subkey";
    printf("\n%*s", (int)strlen(first), "");
    for (size_t i = 0; i < count; i++) {
        int width = ranked ? 33 : 26;
        printf(" | %-*s", i + 1 < count ? width : 0, results[i].distinguisher);
    }
    printf("\n%s", first);
    for (size_t i = 0; i < count; i++) {
        printf(" | best %6s sample%s  margin", results[i].statistic, ranked ? "   rank" : "");
    }
    putchar('\n');
}

static void print_table(const lr_distinguisher_result *results, size_t count, bool ranked)
{
    print_headings(results, count, ranked);
    for (size_t row = 0; row < results->scores.subkeys; row++) {
        printf("%6zu", results->subkeys[row].index);
        if (ranked) {
            printf("  %02zx", results->subkeys[row].truth);
        }
        for (size_t i = 0; i < count; i++) {
            print_cells(&results[i].subkeys[row], ranked);
        }
        putchar('\n');
    }
}

static void print_curve(const lr_attack_result *attack)
{
    printf("\nBits left, by the number of traces:\n%10s", "traces");
    for (size_t i = 0; i < attack->result_count; i++) {
        printf(" %8s", attack->results[i].distinguisher);
    }
    for (size_t point = 0; point < attack->curve_count; point++) {
        printf("\n%10zu", attack->results->curve[point].traces);
        for (size_t i = 0; i < attack->result_count; i++) {
            printf(" %8s",
                   lr_format_down(attack->results[i].curve[point].rank.log2_best_case).text);
        }
    }
    putchar('\n');
}

static size_t strongest_after_first(const lr_attack_result *attack)
{
    size_t strongest = 1;
    for (size_t i = 2; i < attack->result_count; i++) {
        if (lr_attack_strength(attack, &attack->results[i]) >
            lr_attack_strength(attack, &attack->results[strongest])) {
            strongest = i;
        }
    }
    return strongest;
}

static void print_pairs(const lr_distinguisher_result *result)
{
    enum { ABREAST = 4 };
    printf("The pair of samples at each subkey's peak, under %s:", result->distinguisher);
    for (size_t row = 0; row < result->scores.subkeys; row++) {
        const lr_subkey_result *subkey = &result->subkeys[row];
        printf("%s%6zu: %4zu x %4zu", row % ABREAST ? "" : "\n", subkey->index, subkey->sample,
               subkey->second_sample);
    }
    putchar('\n');
}

static void print_weights(const lr_distinguisher_result *result)
{
    const lr_scores *scores = &result->scores;
    printf("\nWhat each bit adds to the leakage under %s's best guess, bit 0 first:\n",
           result->distinguisher);
    for (size_t row = 0; row < scores->subkeys; row++) {
        size_t first = (row * scores->guesses + result->subkeys[row].best) * scores->weight_count;
        printf("%6zu", result->subkeys[row].index);
        for (size_t bit = 0; bit < scores->weight_count; bit++) {
            printf(" %8.2g", scores->weights[first + bit]);
        }
        putchar('\n');
    }
}

static void print_key_reading(const lr_attack_result *attack, const lr_target_info *target)
{
    bool is_master = attack->results->best_key_is_master;
    if (target->round_key && !is_master) {
        printf("The subkeys are of the %s: %u of the key's %u bits.\n", target->round_key,
               attack->key_bits, attack->all_key_bits);
    } else if (target->round_key && target->uses_ciphertexts) {
        printf("The subkeys are of the %s; the best key is the master key that gives them.\n",
               target->round_key);
    }
    if (!attack->ranked && target->assumed_cipher) {
        printf("Without a key, %s is assumed.%s\n", target->assumed_cipher,
               is_master ? " If the key is longer, only the subkeys hold." : "");
    }
}

void attack_print_summary(const lr_attack_result *attack, const set_subject *attacked,
                          const lr_verdict *verdict)
{
    const lr_target_info *target = lr_target_describe(attacked->target);
    verdict_print(verdict);
    printf("\n%zu trace%s of %zu sample%s, target %s, model %s%s\n", attack->traces,
           lr_plural(attack->traces), attack->samples, lr_plural(attack->samples), target->name,
           target->model, attack->key_origin == LR_KEY_FROM_SET ? ", key from the set" : "");
    signal_print(&attack->signal);
    size_t unused = lr_signal_dropped(&attack->profile_signal);
    if (unused) {
        printf("Dropped %zu dead, wild or unmatched trace%s of the profile.\n", unused,
               lr_plural(unused));
    }
    if (attack->profile_signal.swollen.count) {
        puts("Replaced the stray values of the profile.");
    }
    subject_print_table_reading(attacked);
    print_key_reading(attack, target);
    for (size_t i = 0; i < attack->result_count; i++) {
        print_overview(attack, &attack->results[i]);
    }
    if (attack->curve_count) {
        print_curve(attack);
    }
    size_t second = attack->result_count > 1 ? strongest_after_first(attack) : 0;
    const lr_distinguisher_result shown[RESULTS_ABREAST] = {attack->results[0],
                                                            attack->results[second]};
    print_table(shown, second ? 2 : 1, attack->ranked);
    puts("The margin is the best guess's lead over the next, in bits.");
    if (attack->signal.pairs) {
        print_pairs(&attack->results[attack->verdict]);
    }
    if (attack->result_count > RESULTS_ABREAST) {
        puts("For the other distinguishers' subkeys, use --with or --json.");
    }
    /* Beside other distinguishers the weights would crowd the summary; the JSON always has them. */
    if (attack->result_count == 1 && attack->results->scores.weight_count) {
        print_weights(attack->results);
    }
}
