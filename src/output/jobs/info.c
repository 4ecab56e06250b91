/* The tree and the summary of a set's inspection. */
#include "base/sizes.h"
#include "output/members.h"

static json_t *texts_node(const lr_text_facts *texts)
{
    if (!texts->present) {
        return json_null();
    }
    json_t *node = json_object();
    LR_PUT(&node, "rows", texts->rows);
    LR_PUT(&node, "bytes", texts->bytes);
    LR_PUT(&node, "fixed_bytes", texts->fixed_bytes);
    LR_PUT(&node, "usable", (bool)!*texts->problem.message);
    return node;
}

static void fill(json_t **root, const void *result, const void *options)
{
    (void)options;
    const lr_set_info *info = result;
    const lr_inspection *found = &info->found;
    LR_PUT(root, "traces", lr_range_length(found->rows));
    LR_PUT(root, "samples", lr_range_length(found->samples));
    LR_PUT(root, "dtype", lr_type_name(info->type));
    LR_PUT(root, "minimum", found->minimum);
    LR_PUT(root, "maximum", found->maximum);
    LR_PUT(root, "plaintexts", texts_node(&found->plaintexts));
    LR_PUT(root, "ciphertexts", texts_node(&found->ciphertexts));
    LR_PUT(root, "keys", texts_node(&found->keys));
    LR_PUT(root, "key", lr_key_node(found->key.bytes, found->key.size));
    LR_PUT(root, "flat_samples", lr_findings_node(&found->flat));
    LR_PUT(root, "clipped_samples", lr_findings_node(&found->clipped));
    LR_PUT(root, "infinities", found->infinities);
    LR_PUT(root, "dead_traces", lr_findings_node(&found->dead));
    LR_PUT(root, "wild_traces", lr_findings_node(&found->wild));
    LR_PUT(root, "non_finite_traces", lr_findings_node(&found->non_finite));
    LR_PUT(root, "non_finite_samples", lr_findings_node(&found->non_finite_samples));
    LR_PUT(root, "duplicate_traces", lr_findings_node(&found->duplicates));
    LR_PUT(root, "searched_for_duplicates", found->compared);
    LR_PUT(root, "equal_by_chance", found->equal_by_chance);
    LR_PUT(root, "spiky_samples", lr_findings_node(&found->spiky));
    LR_PUT(root, "repeated_texts", found->repeated_texts);
    LR_PUT(root, "drift", found->drift);
    LR_PUT(root, "jitter", found->jitter);
    LR_PUT(root, "clock", found->clock.cycles ? lr_clock_node(found->clock) : json_null());
    LR_PUT(root, "command", info->command);
    lr_put_notes(root, &info->notes);
}

static void print_findings(FILE *stream, const char *label, const lr_findings *findings,
                           const char *meaning)
{
    if (findings->count == 0) {
        fprintf(stream, "%-19snone\n", label);
        return;
    }
    enum { SHOWN = 8 };
    fprintf(stream, "%-19s%zu, %s: ", label, findings->count, meaning);
    for (size_t i = 0; i < findings->count && i < SHOWN; i++) {
        fprintf(stream, "%s%zu", i ? ", " : "", findings->first[i]);
    }
    fputs(findings->count > SHOWN ? ", ...\n" : "\n", stream);
}

static void print_texts(FILE *stream, const char *label, const lr_text_facts *texts)
{
    fprintf(stream, "%-19s", label);
    if (!texts->present) {
        fputs("none\n", stream);
    } else if (*texts->problem.message) {
        fprintf(stream, "unusable: %s\n", texts->problem.message);
    } else if (texts->fixed_bytes == texts->bytes) {
        fprintf(stream, "%zu byte%s, the same in every trace\n", texts->bytes,
                lr_plural(texts->bytes));
    } else if (texts->fixed_bytes > 0) {
        fprintf(stream, "%zu bytes, of which %zu never change\n", texts->bytes, texts->fixed_bytes);
    } else {
        fprintf(stream, "%zu byte%s, varying\n", texts->bytes, lr_plural(texts->bytes));
    }
}

/* The search deals with each, so the advice names the option that pins it. */
static void print_obstacles(FILE *stream, const lr_inspection *found)
{
    fprintf(stream, "%-19s", "Repeated texts");
    if (found->repeated_texts) {
        fprintf(stream, "%zu traces have an earlier one's; --distinct-texts avoids ghost peaks\n",
                found->repeated_texts);
    } else {
        fputs("none beyond chance\n", stream);
    }
    fprintf(stream, "%-19s", "Drift");
    if (found->drift > 0) {
        fprintf(stream,
                "%.0f%% of the variance changes slowly over the traces; --denoise undoes it\n"
                "%-19s(a t-test's groups must be interleaved, or the drift passes for a leak)\n",
                100 * found->drift, "");
    } else {
        fputs("none seen\n", stream);
    }
    fprintf(stream, "%-19s", "Jitter");
    if (found->jitter) {
        fprintf(stream,
                "traces lie up to %zu sample%s apart; --align auto undoes it\n"
                "%-19s(a tone that ignores the trigger looks the same, and needs --denoise)\n",
                found->jitter, lr_plural(found->jitter), "");
    } else {
        fputs("none seen\n", stream);
    }
    fprintf(stream, "%-19s", "Unstable clock");
    if (found->clock.cycles) {
        fprintf(stream, "cycles of %.2f samples, give or take %.2f; --clock undoes it\n",
                found->clock.period, found->clock.jitter);
    } else {
        fputs("none seen\n", stream);
    }
}

static void summarise(const lr_tree *tree, FILE *stream)
{
    const lr_set_info *info = tree->result;
    const lr_inspection *found = &info->found;
    size_t traces = lr_range_length(found->rows), samples = lr_range_length(found->samples);
    fprintf(stream, "%zu trace%s of %zu %s sample%s, ", traces, lr_plural(traces), samples,
            lr_type_name(info->type), lr_plural(samples));
    if (found->minimum <= found->maximum) {
        fprintf(stream, "from %.10g to %.10g\n\n", found->minimum, found->maximum);
    } else {
        fputs("none of them finite\n\n", stream);
    }
    print_texts(stream, "Plaintexts", &found->plaintexts);
    print_texts(stream, "Ciphertexts", &found->ciphertexts);
    if (found->key.size) {
        fprintf(stream, "%-19s%s\n", "Key", lr_format_hex(found->key.bytes, found->key.size).text);
    } else {
        print_texts(stream, "Key", &found->keys);
    }
    print_findings(stream, "Flat samples", &found->flat, "the same in every trace");
    print_findings(stream, "Clipped samples", &found->clipped, "often at the end of the range");
    if (found->infinities) {
        fprintf(stream, "%-19s%zu in the set, read as saturated\n", "Infinite samples",
                found->infinities);
    }
    if (found->spiky.count) {
        print_findings(stream, "Spiky samples", &found->spiky,
                       "at times far from their usual value");
    }
    print_findings(stream, "Dead traces", &found->dead, "the same at every sample");
    print_findings(stream, "Wild traces", &found->wild, "far from the typical trace");
    if (found->non_finite.count) {
        print_findings(stream, "Non-finite traces", &found->non_finite,
                       "with a NaN or an infinity");
        print_findings(stream, "Non-finite samples", &found->non_finite_samples, "in some trace");
    }
    if (found->non_finite.count == traces) {
        fprintf(stream, "%-19s(no trace is left for the other checks; narrow --samples)\n", "");
    }
    if (found->equal_by_chance) {
        fprintf(stream, "%-19snone beyond chance (%zu equal an earlier one)\n", "Duplicate traces",
                found->equal_by_chance);
    } else {
        print_findings(stream, "Duplicate traces", &found->duplicates, "equal to an earlier one");
    }
    if (found->compared < traces) {
        fprintf(stream, "%-19s(among the first %zu; more --memory searches more)\n", "",
                found->compared);
    }
    print_obstacles(stream, found);
    fputs("\nTo attack it", stream);
    if (info->remark) {
        fprintf(stream, " (%s)", info->remark);
    }
    fprintf(stream, ":\n  %s\n", info->command);
}

lr_status lr_info_tree(const lr_set_info *result, lr_tree **tree, lr_error *error)
{
    static const lr_job_output job = {"info", fill, summarise, NULL};
    return lr_tree_create(&job, result, NULL, tree, error);
}
