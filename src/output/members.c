#include "output/members.h"

#include "base/sizes.h"

#include <math.h>
#include <stdarg.h>
#include <string.h>

/* Fills `words`, an lr_sentence, from the calling function's last arguments. */
#define FORMAT_ARGUMENTS(words, format)                                 \
    do {                                                                \
        va_list arguments;                                              \
        va_start(arguments, format);                                    \
        vsnprintf((words).text, sizeof(words).text, format, arguments); \
        va_end(arguments);                                              \
    } while (0)

json_t *lr_note_node(const lr_note *note)
{
    return json_pack("{sb so}", "is_warning", note->is_warning, "text", lr_text_node(note->text));
}

json_t *lr_findings_node(const lr_findings *findings)
{
    return json_pack("{so so}", "count", lr_count_node(findings->count), "first",
                     lr_counts_node(findings->first, lr_min(findings->count, LR_LISTED_FINDINGS)));
}

json_t *lr_bounds_node(const lr_rank_bounds *bounds)
{
    json_t *node = json_object();
    LR_PUT(&node, "log2_lower", bounds->log2_lower);
    LR_PUT(&node, "log2_upper", bounds->log2_upper);
    LR_PUT(&node, "log2_best_case", bounds->log2_best_case);
    LR_PUT(&node, "_method", lr_rank_method_name(bounds->method));
    return node;
}

json_t *lr_key_node(const uint8_t *bytes, size_t size)
{
    char digits[4 * LR_MAX_SUBKEYS + 1];
    for (size_t i = 0; i < size; i++) {
        snprintf(digits + 2 * i, 3, "%02x", bytes[i]);
    }
    return size ? lr_text_node(digits) : json_null();
}

void lr_put_verdict(json_t **root, lr_verdict verdict)
{
    json_t *node = json_object();
    LR_PUT(&node, "headline", verdict.headline.text);
    LR_PUT(&node, "detail", verdict.detail.text);
    LR_PUT(&node, "warning", verdict.warning.text);
    LR_PUT(&node, "cautions", verdict.cautions.text);
    LR_PUT(&node, "limits", verdict.limits.text);
    LR_PUT(&node, "grade", (unsigned)verdict.grade);
    LR_PUT(root, "_verdict", node);
}

void lr_put_notes(json_t **root, const lr_notes *notes)
{
    json_t *list = json_array();
    for (size_t i = 0; i < notes->count; i++) {
        LR_PUSH(&list, lr_note_node(&notes->items[i]));
    }
    LR_PUT(root, "_notes", list);
}

void lr_put_gate(json_t **root, const lr_gate *gate, const char *rule)
{
    if (!gate->option) {
        LR_PUT(root, "gate", json_null());
        return;
    }
    char line[sizeof gate->reasons + sizeof(lr_phrase)];
    char *end = stpcpy(line, gate->option);
    json_t *reasons = json_array();
    for (size_t i = 0; i < gate->reason_count; i++) {
        LR_PUSH(&reasons, gate->reasons[i].text);
        end = stpcpy(stpcpy(end, i ? "; " : ": "), gate->reasons[i].text);
    }
    LR_PUT(root, "gate", json_pack("{sb so}", "passed", gate->passed, "reasons", reasons));
    if (!gate->passed) {
        LR_PUT(root, "_gate_failure", line);
    }
    LR_PUT(root, "_gate_rule", rule);
}

const char *lr_gate_outcome(const json_t *root)
{
    const json_t *passed = json_object_get(json_object_get(root, "gate"), "passed");
    return !passed ? "" : json_is_true(passed) ? "The gate passed." : "The gate failed.";
}

static void add_once(json_t *names, const char *name)
{
    json_object_set_new(names, name, json_null());
}

static void list_names(lr_sentence *line, const char *opening, json_t *names)
{
    const char *name;
    json_t *unused;
    json_object_foreach(names, name, unused)
    {
        lr_sentence_append(line, "%s%s", opening, name);
        opening = ", ";
    }
    json_decref(names);
}

static lr_sentence stages_tried(const lr_search_log *search)
{
    json_t *stages = json_object();
    for (const lr_tried *one = search->tried; one < search->tried + search->tried_count; one++) {
        for (size_t i = 0; i < one->stage_count; i++) {
            add_once(stages, one->stages[i].text);
        }
    }
    lr_sentence list = {""};
    list_names(&list, "", stages);
    return list;
}

static json_t *search_account(const lr_search_log *search, const char *stages)
{
    json_t *lines = json_array();
    if (search->tried_count > 1) {
        json_t *targets = json_object();
        for (size_t i = 0; i < search->tried_count; i++) {
            if (search->tried[i].target) {
                add_once(targets, search->tried[i].target);
            }
        }
        lr_sentence tried = {""};
        lr_sentence_append(&tried, "The search tried %zu candidates", search->tried_count);
        list_names(&tried, ": ", targets);
        lr_sentence_append(&tried, "%s%s.", *stages ? "; with " : "", stages);
        LR_PUSH(&lines, tried.text);
    }
    for (size_t i = 0; i < search->not_tried_count; i++) {
        lr_sentence line = {""};
        lr_sentence_append(&line, "Not tried: %s.", search->not_tried[i].text);
        LR_PUSH(&lines, line.text);
    }
    return lines;
}

static json_t *tried_node(const lr_tried *tried)
{
    json_t *node = json_object(), *stages = json_array();
    for (size_t i = 0; i < tried->stage_count; i++) {
        LR_PUSH(&stages, tried->stages[i].text);
    }
    LR_PUT(&node, "target", tried->target);
    LR_PUT(&node, "model", tried->target ? tried->model : NULL);
    LR_PUT(&node, "decrypts", tried->decrypts);
    LR_PUT(&node, "order", tried->order);
    LR_PUT(&node, "stages", stages);
    LR_PUT(&node, "ran", tried->ran);
    LR_PUT(&node, "evidence_bits", tried->evidence_bits);
    LR_PUT(&node, "survey_bits",
           isnan(tried->survey_bits) ? json_null() : json_real(tried->survey_bits));
    return node;
}

void lr_put_search(json_t **root, const lr_search_log *search)
{
    json_t *node = json_object(), *tried = json_array(), *not_tried = json_array();
    for (size_t i = 0; i < search->tried_count; i++) {
        LR_PUSH(&tried, tried_node(&search->tried[i]));
    }
    for (size_t i = 0; i < search->not_tried_count; i++) {
        LR_PUSH(&not_tried, search->not_tried[i].text);
    }
    LR_PUT(&node, "effort", lr_search_effort_name(search->effort));
    LR_PUT(&node, "found", search->found);
    LR_PUT(&node, "chosen", search->chosen);
    LR_PUT(&node, "surest", search->surest);
    LR_PUT(&node, "repeat", search->repeat.text);
    LR_PUT(&node, "tried", tried);
    LR_PUT(&node, "not_tried", not_tried);
    lr_put_setting(root, "Search", "%s", lr_node_text(node, "effort"));
    LR_PUT(root, "search", node);
    const lr_sentence stages = stages_tried(search);
    LR_PUT(root, "_stages_tried", stages.text);
    LR_PUT(root, "_search_account", search_account(search, stages.text));
}

static json_t *alignment_node(const lr_signal_facts *facts)
{
    json_t *node = json_object();
    LR_PUT(&node, "max_shift", facts->options.max_shift);
    LR_PUT(&node, "least_shift", facts->least_shift);
    LR_PUT(&node, "greatest_shift", facts->greatest_shift);
    LR_PUT(&node, "median_match", facts->match);
    LR_PUT(&node, "unmatched_traces", lr_findings_node(&facts->unmatched));
    LR_PUT(&node, "undone", facts->alignment_undone);
    LR_PUT(&node, "unconfirmed", facts->alignment_unconfirmed);
    if (facts->align_block) {
        LR_PUT(&node, "block", facts->align_block);
        LR_PUT(&node, "reference_trace", facts->reference);
    }
    return node;
}

json_t *lr_clock_node(lr_clock_facts clock)
{
    json_t *node = json_object();
    LR_PUT(&node, "period", clock.period);
    LR_PUT(&node, "jitter", clock.jitter);
    LR_PUT(&node, "cycles", clock.cycles);
    LR_PUT(&node, "points", clock.points);
    return node;
}

static json_t *windows_node(const lr_windows *windows)
{
    json_t *node = json_array();
    for (const lr_range *each = windows->items; each < windows->items + windows->count; each++) {
        LR_PUSH(&node, json_pack("[II]", (json_int_t)each->begin, (json_int_t)each->end));
    }
    return node;
}

void lr_put_stages(json_t **object, const lr_signal_facts *facts)
{
    LR_PUT(object, "dropped", lr_signal_dropped(facts));
    LR_PUT(object, "_account", lr_signal_account(facts).text);
    if (facts->clock.cycles) {
        LR_PUT(object, "clock", lr_clock_node(facts->clock));
    }
    if (facts->options.align.end || facts->align_block) {
        LR_PUT(object, "alignment", alignment_node(facts));
    }
    if (facts->options.windows.count) {
        LR_PUT(object, "windows", windows_node(&facts->options.windows));
    }
    if (facts->options.distinct_texts) {
        LR_PUT(object, "repeated_texts", facts->repeated);
    }
    if (facts->options.denoise) {
        LR_PUT(object, "denoised_components", facts->components);
    }
    if (facts->options.smooth > 1) {
        LR_PUT(object, "smooth", facts->options.smooth);
    }
    if (facts->pairs) {
        LR_PUT(object, "pairs", facts->pairs);
        LR_PUT(object, "pair_distance", facts->options.pair_distance);
    }
}

void lr_put_signal(json_t **object, const lr_signal_facts *facts)
{
    lr_put_stages(object, facts);
    LR_PUT(object, "dead_traces", lr_findings_node(&facts->dead));
    LR_PUT(object, "wild_traces", lr_findings_node(&facts->wild));
    LR_PUT(object, "outlying_traces", lr_findings_node(&facts->outlying));
    LR_PUT(object, "constant_traces", lr_findings_node(&facts->constant));
    LR_PUT(object, "saturated_samples", lr_findings_node(&facts->saturated));
    LR_PUT(object, "swollen_samples", lr_findings_node(&facts->replaced));
    LR_PUT(object, "_inliers", facts->inliers);
}

void lr_put_setting(json_t **root, const char *name, const char *format, ...)
{
    lr_sentence value;
    FORMAT_ARGUMENTS(value, format);
    json_t *settings = json_incref(json_object_get(*root, "_settings"));
    LR_PUT(&settings, name, value.text);
    LR_PUT(root, "_settings", settings);
}

void lr_add_to_subject(json_t **root, const char *format, ...)
{
    lr_sentence part, subject = {""};
    FORMAT_ARGUMENTS(part, format);
    lr_sentence_append(&subject, "%s%s", lr_node_text(*root, "_subject"), part.text);
    LR_PUT(root, "_subject", subject.text);
}

static lr_phrase format_range(lr_range range)
{
    lr_phrase words = {"all"};
    if (range.end != LR_TO_END) {
        snprintf(words.text, sizeof words.text, "%zu:%zu", range.begin, range.end);
    } else if (range.begin > 0) {
        snprintf(words.text, sizeof words.text, "from %zu on", range.begin);
    }
    return words;
}

void lr_put_trace_settings(json_t **root, size_t used, lr_range traces, lr_range samples,
                           const lr_signal_facts *facts)
{
    lr_put_setting(root, "Traces", "%zu used and %zu dropped (range: %s)", used,
                   lr_signal_dropped(facts), format_range(traces).text);
    const lr_windows *windows = &facts->options.windows;
    lr_put_setting(root, "Samples", "%zu used (range: %s)", facts->samples,
                   (windows->count ? lr_format_windows(windows) : format_range(samples)).text);
    if (facts->clock.cycles) {
        lr_put_setting(root, "Clock", "%zu cycles of %.2f samples", facts->clock.cycles,
                       facts->clock.period);
    }
    if (facts->align_block) {
        lr_put_setting(root, "Alignment", "in blocks of %zu samples, by at most %zu%s",
                       facts->align_block, facts->options.max_shift,
                       facts->alignment_undone ? ", but undone" : "");
    }
    if (facts->options.align.end) {
        lr_put_setting(root, "Alignment", "on samples %s, by at most %zu%s",
                       format_range(facts->options.align).text, facts->options.max_shift,
                       facts->alignment_undone ? ", but undone" : "");
    }
    if (facts->pairs) {
        lr_put_setting(root, "Second order", "samples at most %zu apart",
                       facts->options.pair_distance);
    }
    lr_add_to_subject(root, "%zu trace%s of %zu sample%s", used, lr_plural(used), facts->samples,
                      lr_plural(facts->samples));
}

void lr_put_predictions(json_t **root, const lr_prediction_finding *finding)
{
    if (!finding->classes) {
        return;
    }
    json_t *node = json_object();
    LR_PUT(&node, "classes", finding->classes);
    LR_PUT(&node, "of_levels", finding->of_levels);
    LR_PUT(&node, "outputs", finding->outputs);
    LR_PUT(&node, "with_zeros", finding->with_zeros);
    LR_PUT(&node, "uniform", finding->uniform);
    LR_PUT(&node, "unnormalised", finding->unnormalised);
    LR_PUT(&node, "ruled_out", finding->ruled_out);
    LR_PUT(&node, "constant_subkeys", finding->constant_subkeys);
    LR_PUT(&node, "perceived_information", finding->perceived_information);
    LR_PUT(root, "predictions", node);
    const char *kind = finding->of_levels ? "the model's levels" : "the target's values";
    lr_put_setting(root, "Predictions", "%zu classes: %s", finding->classes, kind);
    lr_add_to_subject(root, ", which are predictions of %s", kind);
}

void lr_put_target(json_t **root, const lr_target_facts *target, size_t subkeys)
{
    LR_PUT(root, "target", target->name);
    LR_PUT(root, "model", target->model);
    LR_PUT(root, "decrypts", target->decrypts);
    const char *direction = target->decrypts ? " of a decryption" : "";
    lr_put_setting(root, "Target", "%s%s, on the %s", target->name, direction,
                   target->uses_ciphertexts ? "ciphertexts" : "plaintexts");
    lr_put_setting(root, "Model", "%s", target->model);
    lr_put_setting(root, "Subkeys", "%zu of %zu%s%s, with %zu guesses each", subkeys,
                   target->all_subkeys, target->round_key ? " of the " : "",
                   target->round_key ? target->round_key : "", target->guesses);
    lr_add_to_subject(root, ", target %s%s, model %s", target->name, direction, target->model);
}

void lr_push_column(json_t **table, json_t *values, const char *format, ...)
{
    lr_sentence name;
    FORMAT_ARGUMENTS(name, format);
    LR_PUSH(table, json_pack("{ss so}", "name", name.text, "values", values));
}

json_t *lr_gather(const json_t *objects, const char *inner, const char *name)
{
    json_t *list = json_array();
    for (size_t i = 0; i < json_array_size(objects); i++) {
        json_t *object = json_array_get(objects, i);
        object = inner ? json_object_get(object, inner) : object;
        LR_PUSH(&list, json_incref(json_object_get(object, name)));
    }
    return list;
}
