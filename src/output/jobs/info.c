/* The tree and the summary of a set's inspection. */
#include "base/sizes.h"
#include "output/html/page.h"
#include "output/members.h"

#include <string.h>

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

/* A row of `_inspection`. Its text may have a second line. */
static void add_row(json_t **rows, const char *label, lr_sentence text, bool is_fault)
{
    LR_PUSH(rows, json_pack("{ss so sb}", "label", label, "text", lr_text_node(text.text),
                            "is_fault", is_fault));
}

static lr_sentence list_findings(const lr_findings *findings, const char *meaning)
{
    enum { SHOWN = 8 };
    if (findings->count == 0) {
        return (lr_sentence){"none"};
    }
    lr_sentence text = {""};
    lr_sentence_append(&text, "%zu, %s: ", findings->count, meaning);
    for (size_t i = 0; i < findings->count && i < SHOWN; i++) {
        lr_sentence_append(&text, "%s%zu", i ? ", " : "", findings->first[i]);
    }
    lr_sentence_append(&text, "%s", findings->count > SHOWN ? ", ..." : "");
    return text;
}

static void add_findings(json_t **rows, const char *label, const lr_findings *findings,
                         const char *meaning)
{
    add_row(rows, label, list_findings(findings, meaning), findings->count);
}

static void add_texts(json_t **rows, const char *label, const lr_text_facts *texts)
{
    lr_sentence text = {""};
    if (!texts->present) {
        lr_sentence_append(&text, "none");
    } else if (*texts->problem.message) {
        lr_sentence_append(&text, "unusable: %s", texts->problem.message);
    } else if (texts->fixed_bytes == texts->bytes) {
        lr_sentence_append(&text, "%zu byte%s, the same in every trace", texts->bytes,
                           lr_plural(texts->bytes));
    } else if (texts->fixed_bytes > 0) {
        lr_sentence_append(&text, "%zu bytes, of which %zu never change", texts->bytes,
                           texts->fixed_bytes);
    } else {
        lr_sentence_append(&text, "%zu byte%s, varying", texts->bytes, lr_plural(texts->bytes));
    }
    add_row(rows, label, text, texts->present && *texts->problem.message);
}

static void add_faults(json_t **rows, const lr_inspection *found)
{
    const size_t traces = lr_range_length(found->rows);
    add_findings(rows, "Flat samples", &found->flat, "the same in every trace");
    add_findings(rows, "Clipped samples", &found->clipped, "often at the end of the range");
    if (found->infinities) {
        lr_sentence text = {""};
        lr_sentence_append(&text, "%zu in the set, read as saturated", found->infinities);
        add_row(rows, "Infinite samples", text, true);
    }
    if (found->spiky.count) {
        add_findings(rows, "Spiky samples", &found->spiky, "at times far from their usual value");
    }
    add_findings(rows, "Dead traces", &found->dead, "the same at every sample");
    add_findings(rows, "Wild traces", &found->wild, "far from the typical trace");
    if (found->non_finite.count) {
        add_findings(rows, "Non-finite traces", &found->non_finite, "with a NaN or an infinity");
        lr_sentence text = list_findings(&found->non_finite_samples, "in some trace");
        if (found->non_finite.count == traces) {
            lr_sentence_append(&text,
                               "\n(no trace is left for the other checks; narrow --samples)");
        }
        add_row(rows, "Non-finite samples", text, true);
    }
    lr_sentence text = {""};
    if (found->equal_by_chance) {
        lr_sentence_append(&text, "none beyond chance (%zu equal an earlier one)",
                           found->equal_by_chance);
    } else {
        text = list_findings(&found->duplicates, "equal to an earlier one");
    }
    if (found->compared < traces) {
        lr_sentence_append(&text, "\n(among the first %zu; more --memory searches more)",
                           found->compared);
    }
    add_row(rows, "Duplicate traces", text, found->duplicates.count);
}

/* The search deals with each, so the advice names the option that pins it. */
static void add_obstacles(json_t **rows, const lr_inspection *found)
{
    lr_sentence repeats = {""}, drift = {""}, jitter = {""}, clock = {""};
    lr_sentence_append(&repeats,
                       "%zu traces have an earlier one's; --distinct-texts avoids ghost peaks",
                       found->repeated_texts);
    lr_sentence_append(
        &drift,
        "%.0f%% of the variance changes slowly over the traces; --denoise undoes it\n"
        "(a t-test's groups must be interleaved, or the drift passes for a leak)",
        100 * found->drift);
    lr_sentence_append(&jitter,
                       "traces lie up to %zu sample%s apart; --align auto undoes it\n"
                       "(a tone that ignores the trigger looks the same, and needs --denoise)",
                       found->jitter, lr_plural(found->jitter));
    lr_sentence_append(&clock, "cycles of %.2f samples, give or take %.2f; --clock undoes it",
                       found->clock.period, found->clock.jitter);
    const lr_sentence none = {"none seen"};
    add_row(rows, "Repeated texts",
            found->repeated_texts ? repeats : (lr_sentence){"none beyond chance"},
            found->repeated_texts);
    add_row(rows, "Drift", found->drift > 0 ? drift : none, found->drift > 0);
    add_row(rows, "Jitter", found->jitter ? jitter : none, found->jitter);
    add_row(rows, "Unstable clock", found->clock.cycles ? clock : none, found->clock.cycles);
}

static lr_verdict verdict_of(const json_t *rows)
{
    lr_sentence faults = {""};
    for (size_t i = 0; i < json_array_size(rows); i++) {
        const json_t *row = json_array_get(rows, i);
        const char *label = lr_node_text(row, "label");
        if (json_is_true(json_object_get(row, "is_fault"))) {
            lr_sentence_append(&faults, "%s%c%s", *faults.text ? ", " : "", *label - 'A' + 'a',
                               label + 1);
        }
    }
    lr_verdict verdict = {0};
    lr_sentence_append(&verdict.headline, "%s%s.",
                       *faults.text ? "Seen in these traces: " : "No fault is seen in these traces",
                       faults.text);
    return verdict;
}

/* The set in words, for the summary and the report. It does not hold the key. */
static void put_account(json_t **root, const lr_set_info *info)
{
    const lr_inspection *found = &info->found;
    size_t traces = lr_range_length(found->rows), samples = lr_range_length(found->samples);
    lr_add_to_subject(root, "%zu trace%s of %zu %s sample%s, ", traces, lr_plural(traces), samples,
                      lr_type_name(info->type), lr_plural(samples));
    if (found->minimum <= found->maximum) {
        lr_add_to_subject(root, "from %.10g to %.10g", found->minimum, found->maximum);
    } else {
        lr_add_to_subject(root, "none of them finite");
    }
    json_t *rows = json_array();
    add_texts(&rows, "Plaintexts", &found->plaintexts);
    add_texts(&rows, "Ciphertexts", &found->ciphertexts);
    add_texts(&rows, "Key", &found->keys);
    add_faults(&rows, found);
    add_obstacles(&rows, found);
    lr_put_verdict(root, verdict_of(rows));
    LR_PUT(root, "_inspection", rows);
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
    put_account(root, info);
    lr_put_notes(root, &info->notes);
}

static void summarise(const lr_tree *tree, FILE *stream)
{
    const lr_set_info *info = tree->result;
    const json_t *rows = json_object_get(tree->root, "_inspection");
    fprintf(stream, "%s\n\n", lr_node_text(tree->root, "_subject"));
    for (size_t i = 0; i < json_array_size(rows); i++) {
        const char *label = lr_node_text(json_array_get(rows, i), "label");
        bool is_key = info->found.key.size && strcmp(label, "Key") == 0;
        const char *text = is_key ? lr_node_text(tree->root, "key")
                                  : lr_node_text(json_array_get(rows, i), "text");
        for (; *text; label = "") {
            int length = (int)strcspn(text, "\n");
            fprintf(stream, "%-19s%.*s\n", label, length, text);
            text += length + (text[length] == '\n');
        }
    }
    fputs("\nTo attack it", stream);
    if (info->remark) {
        fprintf(stream, " (%s)", info->remark);
    }
    fprintf(stream, ":\n  %s\n", info->command);
}

lr_status lr_info_tree(const lr_set_info *result, lr_tree **tree, lr_error *error)
{
    static const lr_job_output job = {"info", fill, summarise, &lr_info_page};
    return lr_tree_create(&job, result, NULL, tree, error);
}
