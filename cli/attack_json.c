#include "attack_findings.h"
#include "attack_output.h"
#include "json.h"
#include "preprocessing.h"

static json_t *indices_json(index_list list)
{
    json_t *array = json_array();
    for (size_t i = 0; i < list.count; i++) {
        json_push(&array, json_of_count(list.indices[i]));
    }
    return array;
}

static json_t *subkey_json(const lr_subkey_result *subkey, bool ranked)
{
    json_t *object = json_object();
    json_put(&object, "index", json_of_count(subkey->index));
    json_put(&object, "best", json_of_count(subkey->best));
    json_put(&object, "score", json_of_number(subkey->score));
    json_put(&object, "sample", json_of_count(subkey->sample));
    json_put(&object, "margin", json_of_number(subkey->margin));
    json_put(&object, "tied", json_of_count(subkey->tied));
    if (ranked) {
        json_put(&object, "truth", json_of_count(subkey->truth));
        json_put(&object, "rank", json_of_count(subkey->rank));
        json_put(&object, "best_case_rank", json_of_count(subkey->best_case_rank));
    }
    return object;
}

static json_t *weights_json(const lr_scores *scores, size_t subkey, size_t guess)
{
    const double *weights =
        scores->weights + (subkey * scores->guesses + guess) * scores->weight_count;
    json_t *array = json_array();
    for (size_t bit = 0; bit < scores->weight_count; bit++) {
        json_push(&array, json_of_number(weights[bit]));
    }
    return array;
}

static json_t *waveform_json(const lr_waveform_finding *waveform)
{
    json_t *object = json_object();
    json_put(&object, "found", json_boolean(waveform->found));
    json_put(&object, "evidence", json_of_number(waveform->evidence));
    json_put(&object, "needed", json_of_number(waveform->needed));
    if (waveform->found) {
        json_put(&object, "samples",
                 json_pack("[oo]", json_of_count(waveform->samples.begin),
                           json_of_count(waveform->samples.end)));
    }
    return object;
}

static json_t *profile_json(const lr_profile_finding *profile)
{
    json_t *object = json_object();
    json_put(&object, "traces", json_of_count(profile->traces));
    json_put(&object, "points", json_of_count(profile->points));
    json_put(&object, "silent_subkeys", json_of_count(profile->silent_subkeys));
    json_put(&object, "singular", json_boolean(profile->singular));
    json_put(&object, "far", json_boolean(profile->far));
    return object;
}

static json_t *curve_json(const lr_curve_point *curve, size_t count)
{
    json_t *array = json_array();
    for (const lr_curve_point *point = curve; point < curve + count; point++) {
        json_t *object = json_of_bounds(&point->rank);
        json_put(&object, "traces", json_of_count(point->traces));
        json_push(&array, object);
    }
    return array;
}

static json_t *result_json(const lr_attack_result *attack, const lr_distinguisher_result *result)
{
    json_t *subkeys = json_array();
    for (size_t i = 0; i < result->scores.subkeys; i++) {
        json_t *subkey = subkey_json(&result->subkeys[i], attack->ranked);
        if (attack->signal.pairs) {
            json_put(&subkey, "second_sample", json_of_count(result->subkeys[i].second_sample));
        }
        if (result->scores.weight_count) {
            json_put(&subkey, "weights", weights_json(&result->scores, i, result->subkeys[i].best));
        }
        json_push(&subkeys, subkey);
    }
    json_t *object = json_object();
    json_put(&object, "distinguisher", json_string(result->distinguisher));
    json_put(&object, "statistic", json_string(result->statistic));
    json_put(&object, "best_key", json_of_hex(result->best_key, result->best_key_size));
    json_put(&object, "best_key_is_master", json_boolean(result->best_key_is_master));
    json_put(&object, "tied_subkeys", indices_json(tied_subkeys(result)));
    if (attack->ranked) {
        json_put(&object, "recovered", json_boolean(lr_attack_recovered(attack, result)));
        json_put(&object, "rank", json_of_bounds(&result->rank));
    }
    if (attack->curve_count) {
        json_put(&object, "curve", curve_json(result->curve, attack->curve_count));
        json_put(&object, "traces_to_disclosure",
                 result->disclosure ? json_of_count(result->disclosure) : json_null());
    }
    if (result->scores.waveform.sought) {
        json_put(&object, "waveform", waveform_json(&result->scores.waveform));
    }
    if (result->scores.profile.traces) {
        json_put(&object, "profile", profile_json(&result->scores.profile));
    }
    json_put(&object, "subkeys", subkeys);
    return object;
}

static json_t *verdict_json(const lr_attack_result *attack)
{
    const lr_distinguisher_result *strongest = &attack->results[attack->verdict];
    json_t *object = json_of_bounds(&strongest->rank);
    json_put(&object, "distinguisher", json_string(strongest->distinguisher));
    json_put(&object, "contradicted_subkeys", indices_json(lr_attack_contradicted(attack)));
    json_put(&object, "all_tie", json_boolean(strongest->all_tie));
    json_put(&object, "found_nothing", json_boolean(lr_attack_found_nothing(attack)));
    return object;
}

static json_t *table_json(const set_subject *attacked, const lr_sentence *doubt)
{
    json_t *object = json_object();
    json_put(&object, "guesses", json_of_count(attacked->table.rows));
    json_put(&object, "texts", json_of_count(attacked->table.columns));
    json_put(&object, "uses",
             json_string(attacked->options.table_uses_ciphertexts ? "ciphertexts" : "plaintexts"));
    json_put(&object, "doubt", *doubt->text ? json_string(doubt->text) : json_null());
    return object;
}

json_t *attack_json(const lr_attack_result *attack, const set_subject *attacked,
                    const lr_sentence *table_doubt)
{
    const lr_target_info *target = lr_target_describe(attacked->target);
    const char *assumed = attack->ranked ? NULL : target->assumed_cipher;
    json_t *results = json_array();
    for (size_t i = 0; i < attack->result_count; i++) {
        json_push(&results, result_json(attack, &attack->results[i]));
    }
    json_t *object = json_object();
    if (attack->ranked) {
        json_put(&object, "verdict", verdict_json(attack));
    }
    json_put(&object, "traces", json_of_count(attack->traces));
    json_put(&object, "samples", json_of_count(attack->samples));
    signal_put_json(&object, &attack->signal);
    if (attack->profile_signal.samples) {
        json_t *profile = json_object();
        signal_put_json(&profile, &attack->profile_signal);
        json_put(&object, "profile_preprocessing", profile);
    }
    json_put(&object, "target", json_string(target->name));
    json_put(&object, "model", json_string(target->model));
    if (attacked->options.table) {
        json_put(&object, "table", table_json(attacked, table_doubt));
    }
    json_put(&object, "key_bits", json_of_count(attack->key_bits));
    json_put(&object, "all_key_bits", json_of_count(attack->all_key_bits));
    json_put(&object, "assumed_cipher", assumed ? json_string(assumed) : json_null());
    json_put(&object, "key_origin", json_string(lr_key_origin_name(attack->key_origin)));
    json_put(&object, "results", results);
    return object;
}
