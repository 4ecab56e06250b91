/* The tree and the summary of the signal-to-noise ratios. */
#include "base/sizes.h"
#include "output/html/page.h"
#include "output/members.h"
#include "output/summary.h"

#include <string.h>

static json_t *peak_node(const lr_snr_result *result, const lr_subkey_snr *subkey, size_t peak)
{
    json_t *node = json_object();
    LR_PUT(&node, "snr", lr_snr_at_peak(result, subkey, peak));
    LR_PUT(&node, "sample", subkey->peaks[peak]);
    if (result->signal.pairs) {
        LR_PUT(&node, "second_sample", subkey->second_samples[peak]);
    }
    LR_PUT(&node, "leaks", lr_snr_stands_out(result, subkey, peak));
    LR_PUT(&node, "unconfirmed", subkey->unconfirmed[peak]);
    return node;
}

static json_t *subkey_node(const lr_snr_result *result, const lr_subkey_snr *subkey)
{
    json_t *peaks = json_array();
    for (size_t peak = 0; peak < subkey->peak_count; peak++) {
        LR_PUSH(&peaks, peak_node(result, subkey, peak));
    }
    json_t *node = peak_node(result, subkey, 0);
    LR_PUT(&node, "index", subkey->index);
    LR_PUT(&node, "classes", subkey->classes);
    LR_PUT(&node, "chance", subkey->chance);
    LR_PUT(&node, "ceiling", subkey->ceiling);
    LR_PUT(&node, "peaks", peaks);
    LR_PUT(&node, "_ratios", lr_vector_node(subkey->snr, lr_range_length(result->samples)));
    return node;
}

static void fill(json_t **root, const void *measured, const void *given)
{
    const lr_snr_result *result = measured;
    const lr_snr_options *options = given;
    const size_t length = lr_range_length(result->samples);
    json_t *subkeys = json_array(), *table = json_array();
    lr_push_column(&table, lr_count_node(result->samples.begin), "sample");
    lr_push_column(&table, lr_vector_node(result->mean, length), "mean");
    for (size_t i = 0; i < result->subkey_count; i++) {
        const lr_subkey_snr *subkey = &result->subkeys[i];
        LR_PUSH(&subkeys, subkey_node(result, subkey));
        lr_push_column(&table, lr_vector_node(subkey->snr, length), "snr%zu", subkey->index);
    }
    LR_PUT(root, "traces", result->traces);
    LR_PUT(root, "samples", result->signal.samples);
    lr_put_signal(root, &result->signal);
    lr_put_trace_settings(root, result->traces, options->traces, options->samples, &result->signal);
    if (*result->labels.text) {
        LR_PUT(root, "target", result->target.name);
        LR_PUT(root, "model", "value");
        lr_put_setting(root, "Labels", "%s", result->labels.text);
        lr_add_to_subject(root, ", labelled in %s", result->labels.text);
    } else {
        lr_put_target(root, &result->target, result->subkey_count);
        lr_put_setting(root, "Key", "%s", options->key.size ? "given" : "from the set");
    }
    LR_PUT(root, "subkeys", subkeys);
    LR_PUT(root, "_key_from_set", (bool)(!options->key.size && !*result->labels.text));
    LR_PUT(root, "_first_sample", result->samples.begin);
    LR_PUT(root, "_mean", lr_vector_node(result->mean, length));
    LR_PUT(root, "_data_table", table);
    lr_put_search(root, &result->search);
    lr_put_notes(root, &result->notes);
    lr_put_verdict(root, lr_snr_verdict(result));
}

static void summarise(const lr_tree *tree, FILE *stream)
{
    const lr_snr_result *result = tree->result;
    lr_summary_verdict(tree, stream);
    fprintf(stream, "\n%s%s\n", lr_node_text(tree->root, "_subject"),
            json_is_true(json_object_get(tree->root, "_key_from_set")) ? ", key from the set" : "");
    lr_summary_accounts(tree, stream);
    lr_summary_table_reading(&result->target, stream);
    const char *noun = lr_snr_noun(result);
    int place_width = result->signal.pairs ? 15 : 6;
    fprintf(stream, "\n%s   chance  ceiling", noun);
    for (size_t peak = 0; peak < LR_SNR_PEAKS; peak++) {
        fprintf(stream, " |      SNR %*s", place_width,
                result->signal.pairs ? "samples" : "sample");
    }
    size_t listed = result->subkey_count > LR_ALL_LISTED ? LR_FEW_LISTED : result->subkey_count;
    for (size_t i = 0; i < listed; i++) {
        const lr_subkey_snr *subkey = &result->subkeys[i];
        fprintf(stream, "\n%*zu %8.3g %8.3g", (int)strlen(noun), subkey->index, subkey->chance,
                subkey->ceiling);
        for (size_t peak = 0; peak < subkey->peak_count; peak++) {
            fprintf(stream, " |%9.3g%c%*s", lr_snr_at_peak(result, subkey, peak),
                    lr_snr_stands_out(result, subkey, peak) ? '*'
                    : subkey->unconfirmed[peak]             ? '?'
                                                            : ' ',
                    place_width, lr_snr_place(result, subkey, peak).text);
        }
    }
    if (listed < result->subkey_count) {
        fprintf(stream, "\nThese are the first %zu of the %zu subkeys; --json has all.", listed,
                result->subkey_count);
    }
    fputs("\nNoise alone gives `chance` on average, and normal noise passes a ceiling in one run\n"
          "in a thousand. A peak above its ceiling is a leak and has a *, or has a ? if that\n"
          "sample's own noise could give as much.\n",
          stream);
}

lr_status lr_snr_tree(const lr_snr_result *result, const lr_snr_options *options, lr_tree **tree,
                      lr_error *error)
{
    static const lr_job_output job = {"snr", fill, summarise, &lr_snr_page};
    return lr_tree_create(&job, result, options, tree, error);
}
