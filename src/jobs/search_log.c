#include "jobs/search_log.h"

#include "base/error.h"

#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

const char *lr_search_effort_name(lr_search_effort effort)
{
    static const char *const names[] = {NULL, "off", "quick", "full"};
    return names[effort];
}

bool lr_is_found(double evidence_bits, double key_bits)
{
    return evidence_bits >= fmin(LR_FOUND_BITS, key_bits / 2);
}

void lr_gate_fail(lr_gate *gate, const char *format, ...)
{
    gate->passed = false;
    if (gate->reason_count < LR_MAX_GATE_REASONS) {
        va_list arguments;
        va_start(arguments, format);
        vsnprintf(gate->reasons[gate->reason_count++].text, sizeof(lr_sentence), format, arguments);
        va_end(arguments);
    }
}

/* In the order in which a trace passes through. Returns how many stages changed anything. */
static size_t list_stages(const lr_view *view, const lr_view *stages[LR_MAX_STAGES])
{
    size_t count = 0;
    for (const lr_view *outer = view; outer; outer = outer->inner) {
        count += *outer->name.text != 0;
    }
    for (size_t left = count; view; view = view->inner) {
        if (*view->name.text) {
            stages[--left] = view;
        }
    }
    return count;
}

static lr_tried describe(const lr_setup *setup, lr_views views)
{
    lr_tried tried = {.order = setup->order, .survey_bits = NAN};
    if (setup->target) {
        lr_target_facts facts = lr_target_facts_of(setup->target);
        tried.target = facts.name;
        tried.decrypts = facts.decrypts;
        snprintf(tried.model, sizeof tried.model, "%s", facts.model);
    }
    const lr_view *stages[LR_MAX_STAGES];
    tried.stage_count = list_stages(views.attacked, stages);
    for (size_t i = 0; i < tried.stage_count; i++) {
        tried.stages[i] = stages[i]->name;
    }
    /* Else two candidates that differ in the profile alone would read the same. */
    for (size_t i = 0, count = list_stages(views.profile, stages);
         i < count && tried.stage_count < LR_MAX_STAGES; i++) {
        snprintf(tried.stages[tried.stage_count++].text, sizeof(lr_stage_name), "profile: %.*s",
                 (int)(sizeof(lr_stage_name) - sizeof "profile: "), stages[i]->name.text);
    }
    return tried;
}

lr_status lr_log_candidate(lr_search_log *log, const lr_setup *setup, lr_views views,
                           lr_error *error)
{
    lr_tried *grown = reallocarray(log->tried, log->tried_count + 1, sizeof *grown);
    if (!grown) {
        return LR_OUT_OF_MEMORY(error);
    }
    log->tried = grown;
    grown[log->tried_count++] = describe(setup, views);
    return LR_OK;
}

lr_status lr_log_prepend(lr_search_log *log, const lr_search_log *earlier, lr_error *error)
{
    size_t count = earlier->tried_count;
    lr_tried *grown = reallocarray(log->tried, count + log->tried_count, sizeof *grown);
    if (!grown) {
        return LR_OUT_OF_MEMORY(error);
    }
    memmove(grown + count, grown, log->tried_count * sizeof *grown);
    log->tried = memcpy(grown, earlier->tried, count * sizeof *grown);
    log->tried_count += count;
    log->chosen += count;
    log->surest += count;
    for (size_t i = 0; i < earlier->not_tried_count; i++) {
        lr_search_not_tried(log, earlier->not_tried[i].text);
    }
    return LR_OK;
}

void lr_search_not_tried(lr_search_log *log, const char *line)
{
    for (size_t i = 0; i < log->not_tried_count; i++) {
        if (strcmp(log->not_tried[i].text, line) == 0) {
            return;
        }
    }
    size_t last = log->not_tried_count - (log->not_tried_count == LR_MAX_NOT_TRIED);
    snprintf(log->not_tried[last].text, sizeof(lr_sentence), "%s", line);
    log->not_tried_count = last + 1;
}

void lr_log_refusal(lr_search_log *log, const lr_setup *setup, lr_views views, const char *why)
{
    lr_tried candidate = describe(setup, views);
    lr_sentence line = {""};
    lr_sentence_append(&line, "%s", candidate.target ? candidate.target : "t-test");
    for (size_t i = 0; i < candidate.stage_count; i++) {
        lr_sentence_append(&line, ", %s", candidate.stages[i].text);
    }
    lr_sentence_append(&line, ": %s", why);
    lr_search_not_tried(log, line.text);
}

lr_sentence lr_options_that_pin(const lr_setup *setup, const lr_view *view)
{
    lr_sentence options = {""};
    const lr_target_info *target = setup->target ? lr_target_describe(setup->target) : NULL;
    if (target && target->round_key) { /* the user knows where a table is */
        lr_sentence_append(&options, " --target %s%s", target->name,
                           target->decrypts ? " --decrypt" : "");
    }
    if (setup->order == 2) {
        lr_sentence_append(&options, " --order 2");
    }
    const lr_view *stages[LR_MAX_STAGES];
    for (size_t i = 0, count = list_stages(view, stages); i < count; i++) {
        lr_sentence_append(&options, "%s%s", *stages[i]->option.text ? " " : "",
                           stages[i]->option.text);
    }
    memmove(options.text, options.text + (*options.text != 0), sizeof options.text - 1);
    return options;
}

void lr_search_log_free(lr_search_log *log)
{
    free(log->tried);
    free(log->overlay);
    log->overlay = NULL;
    log->tried = NULL;
    log->tried_count = 0;
}
