#include "output/summary.h"

#include "base/sizes.h"

#include <string.h>

/* Two distinguishers side by side fit in 80 columns. */
enum { RESULTS_ABREAST = 2 };

lr_index_list lr_tied_subkeys(const lr_distinguisher_result *result)
{
    lr_index_list tied = {0};
    for (size_t i = 0; i < result->scores.subkeys; i++) {
        if (result->subkeys[i].tied > 1) {
            tied.indices[tied.count++] = result->subkeys[i].index;
        }
    }
    return tied;
}

lr_phrase lr_format_guess(size_t guess, size_t guesses)
{
    lr_phrase cell;
    snprintf(cell.text, sizeof cell.text, guesses > UINT8_MAX + 1 ? "%zu" : "%02zx", guess);
    return cell;
}

void lr_print_best_key(FILE *stream, const lr_distinguisher_result *result, size_t most)
{
    const lr_scores *scores = &result->scores;
    bool in_decimal = scores->guesses > UINT8_MAX + 1;
    size_t count = in_decimal ? scores->subkeys : result->best_key_size;
    for (size_t i = 0; i < lr_min(count, most); i++) {
        size_t value = in_decimal ? result->subkeys[i].best : result->best_key[i];
        fprintf(stream, "%s%s", i && in_decimal ? " " : "",
                lr_format_guess(value, scores->guesses).text);
    }
    if (count > most) {
        fprintf(stream, " and %zu more", count - most);
    }
}

/* The rows that the tables show. */
static lr_index_list listed_rows(const lr_distinguisher_result *result)
{
    size_t subkeys = result->scores.subkeys;
    lr_index_list rows = {0};
    for (size_t row = 0; row < subkeys; row++) {
        const lr_subkey_result *own = &result->subkeys[row];
        size_t less_sure = 0;
        for (const lr_subkey_result *other = result->subkeys; other < result->subkeys + subkeys;
             other++) {
            less_sure += other->rank != own->rank       ? other->rank > own->rank
                         : other->margin != own->margin ? other->margin < own->margin
                                                        : other < own;
        }
        if (subkeys <= LR_ALL_LISTED || less_sure < LR_FEW_LISTED) {
            rows.indices[rows.count++] = row;
        }
    }
    return rows;
}

lr_phrase lr_format_place(const lr_attack_result *attack, const lr_distinguisher_result *result,
                          size_t row)
{
    return result->subkeys[row].rank == 1 && !lr_subkey_is_found(attack, result, row)
               ? (lr_phrase){"1?"}
               : lr_format_subkey_rank(&result->subkeys[row]);
}

static void print_overview(FILE *stream, const lr_attack_result *attack,
                           const lr_distinguisher_result *result)
{
    const char *noun = result->best_key_is_master ? "key" : "subkeys";
    lr_index_list tied = lr_tied_subkeys(result);
    fprintf(stream, "%s\n", result->distinguisher);
    if (attack->ranked && !result->all_tie) {
        fprintf(stream, "  %s\n", lr_describe_rank(&result->rank).text);
    }
    if (attack->ranked && result->scores.subkeys > LR_ALL_LISTED) {
        fprintf(stream, "  %zu of %zu subkeys are found\n", lr_subkeys_found(attack, result),
                result->scores.subkeys);
    }
    if (result->disclosure && lr_subkeys_found(attack, result)) {
        fprintf(stream, "  disclosed from %zu traces on\n", result->disclosure);
    }
    const lr_waveform_finding *waveform = &result->scores.waveform;
    if (waveform->sought && !waveform->found) {
        fputs("  found no shared waveform, so its scores are cpa's\n", stream);
        return;
    }
    if (waveform->found) {
        fprintf(stream, "  found a shared waveform in samples %zu:%zu (evidence %.0f)\n",
                waveform->samples.begin, waveform->samples.end, waveform->evidence);
    }
    const lr_profile_finding *profile = &result->scores.profile;
    if (profile->traces) {
        fprintf(stream, "  learnt from %zu trace%s, at %zu point%s for each subkey\n",
                profile->traces, lr_plural(profile->traces), profile->points,
                lr_plural(profile->points));
    }
    if (profile->masked_subkeys) {
        fprintf(stream, "  joined two shares of %zu subkey%s\n", profile->masked_subkeys,
                lr_plural(profile->masked_subkeys));
    }
    if (result->all_tie) {
        fputs("  every guess ties\n", stream);
        return;
    }
    if (tied.count == 0) {
        fprintf(stream, "  best %s ", noun);
    } else {
        fprintf(stream, "  no single best key: guesses tie in %s\n  one of the tied candidates is ",
                lr_name_indices("subkey", tied.indices, tied.count).text);
    }
    lr_print_best_key(stream, result,
                      result->scores.subkeys > LR_ALL_LISTED ? LR_FEW_LISTED : LR_ALL_LISTED);
    fputc('\n', stream);
}

/* Returns whether it marked a first place as lucky. */
static bool print_cells(FILE *stream, const lr_attack_result *attack,
                        const lr_distinguisher_result *result, size_t row)
{
    const lr_subkey_result *subkey = &result->subkeys[row];
    const lr_phrase place = lr_format_place(attack, result, row);
    fprintf(stream, " | %4s %6.3f %6zu", lr_format_guess(subkey->best, result->scores.guesses).text,
            subkey->score, subkey->sample);
    if (attack->ranked) {
        fprintf(stream, " %6s", place.text);
    }
    fprintf(stream, " %7s", lr_format_margin(subkey).text);
    return strchr(place.text, '?') != NULL;
}

static void print_headings(FILE *stream, const lr_distinguisher_result *results, size_t count,
                           bool ranked)
{
    const char *first = !ranked                                   ? "subkey"
                        : results->scores.guesses > UINT8_MAX + 1 ? "subkey  key"
                                                                  : "subkey key";
    fprintf(stream, "\n%*s", (int)strlen(first), "");
    for (size_t i = 0; i < count; i++) {
        int width = ranked ? 33 : 26;
        fprintf(stream, " | %-*s", i + 1 < count ? width : 0, results[i].distinguisher);
    }
    fprintf(stream, "\n%s", first);
    for (size_t i = 0; i < count; i++) {
        fprintf(stream, " | best %6s sample%s  margin", results[i].statistic,
                ranked ? "   rank" : "");
    }
    fputc('\n', stream);
}

static void print_table(FILE *stream, const lr_attack_result *attack,
                        const lr_distinguisher_result *results, size_t count,
                        const lr_index_list *rows)
{
    bool ranked = attack->ranked, lucky = false;
    size_t guesses = results->scores.guesses;
    print_headings(stream, results, count, ranked);
    for (size_t at = 0; at < rows->count; at++) {
        size_t row = rows->indices[at];
        fprintf(stream, "%6zu", results->subkeys[row].index);
        if (ranked) {
            fprintf(stream, " %*s", guesses > UINT8_MAX + 1 ? 4 : 3,
                    lr_format_guess(results->subkeys[row].truth, guesses).text);
        }
        for (size_t i = 0; i < count; i++) {
            lucky |= print_cells(stream, attack, &results[i], row);
        }
        fputc('\n', stream);
    }
    fputs(lucky ? LR_LUCKY_PLACE "\n" : "", stream);
}

static void print_curve(FILE *stream, const lr_attack_result *attack)
{
    fprintf(stream, "\nBits left, by the number of traces:\n%10s", "traces");
    for (size_t i = 0; i < attack->result_count; i++) {
        fprintf(stream, " %8s", attack->results[i].distinguisher);
    }
    for (size_t point = 0; point < attack->curve_count; point++) {
        fprintf(stream, "\n%10zu", attack->results->curve[point].traces);
        for (size_t i = 0; i < attack->result_count; i++) {
            fprintf(stream, " %*s", (int)lr_max(8, strlen(attack->results[i].distinguisher)),
                    lr_format_down(attack->results[i].curve[point].rank.log2_best_case).text);
        }
    }
    fputc('\n', stream);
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

static void print_pairs(FILE *stream, const lr_distinguisher_result *result,
                        const lr_index_list *rows)
{
    enum { ABREAST = 4 };
    fprintf(stream, "The pair of samples at each subkey's peak, under %s:", result->distinguisher);
    for (size_t row = 0; row < rows->count; row++) {
        const lr_subkey_result *subkey = &result->subkeys[rows->indices[row]];
        fprintf(stream, "%s%6zu: %4zu x %4zu", row % ABREAST ? "" : "\n", subkey->index,
                subkey->sample, subkey->second_sample);
    }
    fputc('\n', stream);
}

static void print_weights(FILE *stream, const lr_distinguisher_result *result,
                          const lr_index_list *rows)
{
    const lr_scores *scores = &result->scores;
    fprintf(stream, "\nWhat each bit adds to the leakage under %s's best guess, bit 0 first:\n",
            result->distinguisher);
    for (size_t at = 0; at < rows->count; at++) {
        size_t row = rows->indices[at];
        size_t first = (row * scores->guesses + result->subkeys[row].best) * scores->weight_count;
        fprintf(stream, "%6zu", result->subkeys[row].index);
        for (size_t bit = 0; bit < scores->weight_count; bit++) {
            fprintf(stream, " %8.2g", scores->weights[first + bit]);
        }
        fputc('\n', stream);
    }
}

static void print_key_reading(FILE *stream, const lr_attack_result *attack)
{
    const lr_target_facts *target = &attack->target;
    bool is_master = attack->results->best_key_is_master;
    if (target->round_key && !is_master) {
        fprintf(stream, "The subkeys are of the %s: %u of the key's %u bits.\n", target->round_key,
                attack->key_bits, attack->all_key_bits);
    } else if (target->round_key && strcmp(target->round_key, "last round key") == 0) {
        fprintf(stream,
                "The subkeys are of the %s; the best key is the master key that gives them.\n",
                target->round_key);
    }
    if (!attack->ranked && target->assumed_cipher && !attack->completed_by_texts) {
        fprintf(stream, "Without a key, %s is assumed.%s\n", target->assumed_cipher,
                is_master ? " If the key is longer, only the subkeys hold." : "");
    }
}

void lr_attack_summary(const lr_tree *tree, FILE *stream)
{
    const lr_attack_result *attack = tree->result;
    lr_summary_verdict(tree, stream);
    fprintf(stream, "\n%s%s\n", lr_node_text(tree->root, "_subject"),
            attack->key_origin == LR_KEY_FROM_SET ? ", key from the set"
            : attack->key_origin == LR_KEY_VARIES && attack->ranked
                ? ", each trace's key folded into its text"
                : "");
    lr_summary_accounts(tree, stream);
    size_t unused = lr_signal_dropped(&attack->profile_signal);
    if (unused) {
        fprintf(stream, "Dropped %zu dead, wild or unmatched trace%s of the profile.\n", unused,
                lr_plural(unused));
    }
    if (attack->profile_signal.replaced.count) {
        fputs("Replaced the stray values of the profile.\n", stream);
    }
    lr_summary_table_reading(&attack->target, stream);
    print_key_reading(stream, attack);
    for (size_t i = 0; i < attack->result_count; i++) {
        print_overview(stream, attack, &attack->results[i]);
    }
    if (attack->curve_count) {
        print_curve(stream, attack);
    }
    size_t second = attack->result_count > 1 ? strongest_after_first(attack) : 0;
    const lr_distinguisher_result shown[RESULTS_ABREAST] = {attack->results[0],
                                                            attack->results[second]};
    const lr_index_list rows = listed_rows(&attack->results[attack->verdict]);
    print_table(stream, attack, shown, second ? 2 : 1, &rows);
    if (rows.count < shown->scores.subkeys) {
        fprintf(stream, "These are the %zu least sure of the %zu subkeys; --json has all.\n",
                rows.count, shown->scores.subkeys);
    }
    fputs("The margin is the best guess's lead over the next, in bits.\n", stream);
    if (attack->signal.pairs) {
        print_pairs(stream, &attack->results[attack->verdict], &rows);
    }
    if (attack->result_count > RESULTS_ABREAST) {
        fputs("For the other distinguishers' subkeys, use --with or --json.\n", stream);
    }
    /* Beside other distinguishers the weights would crowd the summary; the JSON always has them. */
    if (attack->result_count == 1 && attack->results->scores.weight_count) {
        print_weights(stream, attack->results, &rows);
    }
}
