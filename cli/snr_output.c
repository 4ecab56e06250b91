#include "snr_output.h"

#include "json.h"
#include "output.h"
#include "preprocessing.h"

#include <stdio.h>

void snr_print_summary(const lr_snr_result *result, const set_subject *measured)
{
    const lr_target_info *target = lr_target_describe(measured->target);
    lr_verdict verdict = lr_snr_verdict(result);
    verdict_print(&verdict);
    printf("\n%zu traces of %zu sample%s, target %s, model %s%s\n", result->traces,
           result->signal.samples, lr_plural(result->signal.samples), target->name, target->model,
           measured->key.size ? "" : ", key from the set");
    signal_print(&result->signal);
    subject_print_table_reading(measured);
    printf("\nsubkey   chance  ceiling");
    for (size_t peak = 0; peak < LR_SNR_PEAKS; peak++) {
        printf(" |      SNR sample");
    }
    for (size_t i = 0; i < result->subkey_count; i++) {
        const lr_subkey_snr *subkey = &result->subkeys[i];
        printf("\n%6zu %8.3g %8.3g", subkey->index, subkey->chance, subkey->ceiling);
        for (size_t peak = 0; peak < subkey->peak_count; peak++) {
            printf(" |%9.3g%c%6zu", lr_snr_at_peak(result, subkey, peak),
                   lr_snr_stands_out(result, subkey, peak) ? '*' : ' ', subkey->peaks[peak]);
        }
    }
    puts("\nNoise alone gives `chance` on average, and passes a ceiling in one run in a\n"
         "thousand. A peak above its ceiling has a *.");
}

static json_t *peak_json(const lr_snr_result *result, const lr_subkey_snr *subkey, size_t peak)
{
    json_t *object = json_object();
    json_put(&object, "snr", json_of_number(lr_snr_at_peak(result, subkey, peak)));
    json_put(&object, "sample", json_of_count(subkey->peaks[peak]));
    json_put(&object, "leaks", json_boolean(lr_snr_stands_out(result, subkey, peak)));
    return object;
}

static json_t *subkey_json(const lr_snr_result *result, const lr_subkey_snr *subkey)
{
    json_t *peaks = json_array();
    for (size_t peak = 0; peak < subkey->peak_count; peak++) {
        json_push(&peaks, peak_json(result, subkey, peak));
    }
    json_t *object = peak_json(result, subkey, 0);
    json_put(&object, "index", json_of_count(subkey->index));
    json_put(&object, "classes", json_of_count(subkey->classes));
    json_put(&object, "chance", json_of_number(subkey->chance));
    json_put(&object, "ceiling", json_of_number(subkey->ceiling));
    json_put(&object, "peaks", peaks);
    return object;
}

json_t *snr_json(const lr_snr_result *result, const set_subject *measured)
{
    const lr_target_info *target = lr_target_describe(measured->target);
    json_t *subkeys = json_array();
    for (size_t i = 0; i < result->subkey_count; i++) {
        json_push(&subkeys, subkey_json(result, &result->subkeys[i]));
    }
    json_t *object = json_object();
    json_put(&object, "traces", json_of_count(result->traces));
    json_put(&object, "samples", json_of_count(result->signal.samples));
    signal_put_json(&object, &result->signal);
    json_put(&object, "target", json_string(target->name));
    json_put(&object, "model", json_string(target->model));
    json_put(&object, "subkeys", subkeys);
    return object;
}
