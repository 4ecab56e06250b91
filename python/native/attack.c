#include "binding.h"

// clang-format off
static PyObject *build_subkeys(const lr_distinguisher_result *result, bool ranked)
{
    PyObject *list = PyList_New(0);
    for (size_t i = 0; list && i < result->scores.subkeys; i++) {
        const lr_subkey_result *subkey = &result->subkeys[i];
        append(&list, build_record("Subkey", "{sn sn sn sd sn sn sd sN sN sN}",
            "index", subkey->index,
            "best", subkey->best,
            "tied", subkey->tied,
            "score", subkey->score,
            "sample", subkey->sample,
            "second_sample", subkey->second_sample,
            "margin", subkey->margin,
            "truth", OR_NONE(ranked, PyLong_FromSize_t(subkey->truth)),
            "rank", OR_NONE(ranked, PyLong_FromSize_t(subkey->rank)),
            "best_case_rank", OR_NONE(ranked, PyLong_FromSize_t(subkey->best_case_rank))));
    }
    return list;
}

static PyObject *build_curve(const lr_curve_point *curve, size_t count)
{
    PyObject *list = PyList_New(0);
    for (size_t i = 0; list && i < count; i++) {
        append(&list, build_record("CurvePoint", "(nN)", curve[i].traces,
                                   build_bounds(&curve[i].rank)));
    }
    return list;
}

static PyObject *build_distinguisher(const lr_attack_result *attack,
                                     const lr_distinguisher_result *result)
{
    const lr_waveform_finding *waveform = &result->scores.waveform;
    return build_record("DistinguisherResult", "{ss ss sN sN sy# sN sN sN sN sN sN}",
        "distinguisher", result->distinguisher,
        "statistic", result->statistic,
        "_tables", build_tables(&result->scores),
        "subkeys", build_subkeys(result, attack->ranked),
        "best_key", result->best_key, result->best_key_size,
        "best_key_is_master", PyBool_FromLong(result->best_key_is_master),
        "rank", OR_NONE(attack->ranked, build_bounds(&result->rank)),
        "recovered", PyBool_FromLong(lr_attack_recovered(attack, result)),
        "curve", build_curve(result->curve, attack->curve_count),
        "traces_to_disclosure", OR_NONE(result->disclosure, PyLong_FromSize_t(result->disclosure)),
        "waveform", OR_NONE(waveform->found,
                            Py_BuildValue("nn", waveform->samples.begin, waveform->samples.end)));
}

PyObject *build_attack(lr_job_result *job)
{
    PyObject *reporter = build_reporter(job);
    if (!reporter) {
        return NULL;
    }
    const lr_attack_result *attack = &job->attack;
    PyObject *results = PyList_New(0);
    for (size_t i = 0; results && i < attack->result_count; i++) {
        append(&results, build_distinguisher(attack, &attack->results[i]));
    }
    lr_index_list contradicted = lr_attack_contradicted(attack);
    return build_record("AttackResult", "{sN sN sN sN sN sz sn sn sI sI ss sN sN sN sN}",
        "gate", build_gate(&attack->gate),
        "_reporter", reporter,
        "verdict", build_verdict(lr_attack_verdict(attack)),
        "preprocessing", build_preprocessing(&attack->signal),
        "results", results,
        "strongest", attack->ranked ? attack->results[attack->verdict].distinguisher : NULL,
        "traces", attack->traces,
        "samples", attack->samples,
        "key_bits", attack->key_bits,
        "all_key_bits", attack->all_key_bits,
        "key_origin", lr_key_origin_name(attack->key_origin),
        "contradicted_subkeys", build_sizes(contradicted.indices, contradicted.count),
        "found_nothing", PyBool_FromLong(lr_attack_found_nothing(attack)),
        "all_tie", PyBool_FromLong(attack->results[attack->verdict].all_tie),
        "profile_preprocessing", OR_NONE(attack->profile_signal.samples,
                                         build_preprocessing(&attack->profile_signal)));
}
// clang-format on
