#include "evaluate/preprocessed.h"

#include "base/error.h"
#include "base/memory.h"
#include "base/sizes.h"
#include "signal/strays.h"

#include <stdlib.h>

static lr_status run_once(const lr_preprocessed_job *job, const lr_signal *signal,
                          const lr_resources *resources, lr_error *error)
{
    const lr_signal_view *view = lr_signal_get(signal);
    lr_resources left = resources ? *resources : (lr_resources){0};
    left.memory = lr_memory_limit(resources) - view->memory;
    return job->run(job->job, view, &left, error);
}

static lr_status run_until_settled(const lr_preprocessed_job *job, lr_signal *signal,
                                   const lr_resources *resources, lr_error *error)
{
    bool again;
    LR_TRY(run_once(job, signal, resources, error));
    LR_TRY(lr_signal_drop_dead(signal, resources, &again, error));
    return again ? run_once(job, signal, resources, error) : LR_OK;
}

lr_status lr_run_preprocessed(const lr_preprocessed_job *job, const lr_resources *resources,
                              lr_signal_facts *facts, lr_error *error)
{
    if (job->options->order != 1) {
        return LR_FAIL(error, LR_BAD_ARGUMENT, "this job takes samples, and not their products");
    }
    lr_signal *signal;
    LR_TRY(lr_signal_open(job->set, job->traces, job->samples, job->options, NULL, resources,
                          &signal, error));
    lr_status status = run_until_settled(job, signal, resources, error);
    *facts = lr_signal_get(signal)->facts;
    lr_signal_close(signal);
    return status;
}

static lr_status replace_strays(void *shared, const lr_signal_view *view,
                                const lr_resources *resources, lr_error *error)
{
    const lr_preprocessed_job *job = shared;
    size_t held = lr_strays_bytes(view->samples);
    if (held > resources->memory / 2) {
        return LR_FAIL(error, LR_NO_MEMORY,
                       "%s: too little memory: the search for stray values needs more than %zu MiB",
                       view->set.traces->name, held >> 19);
    }
    lr_resources left = *resources;
    left.memory -= held;
    lr_strays strays;
    lr_status status =
        lr_strays_find(view->set.traces, view->traces, view->samples, &left, &strays, error);
    if (status == LR_OK && strays.swollen) {
        lr_signal_view without = *view;
        without.set.traces = &strays.source;
        status = job->run(job->job, &without, &left, error);
    }
    free(strays.cores);
    return status;
}

lr_status lr_run_without_strays(const lr_preprocessed_job *job, const lr_signal_facts *earlier,
                                const lr_resources *resources, lr_error *error)
{
    lr_signal_options options = *job->options;
    options.order = 1;
    options.pair_distance = LR_AUTOMATIC;
    lr_signal *signal;
    LR_TRY(lr_signal_open(job->set, job->traces, job->samples, &options, NULL, resources, &signal,
                          error));
    bool again;
    /* This reads every trace once more, which a clean set is spared. */
    lr_status status =
        lr_signal_dropped(earlier) ? lr_signal_drop_dead(signal, resources, &again, error) : LR_OK;
    lr_preprocessed_job inner = *job, outer = {.run = replace_strays, .job = &inner};
    status = status == LR_OK ? run_once(&outer, signal, resources, error) : status;
    lr_signal_close(signal);
    return status;
}

lr_signal_options lr_signal_after(lr_signal_options options)
{
    options.align = (lr_range){0, 0};
    options.max_shift = LR_AUTOMATIC;
    options.keep_wild = true; /* so many equal values narrow the quartiles */
    return options;
}

bool lr_wild_is_untried(const lr_signal_facts *facts)
{
    return facts->wild.count && (facts->options.align.end || facts->pairs || facts->dead.count);
}

static size_t listed_at(const lr_findings *findings, size_t place)
{
    return place < findings->count ? findings->first[place] : SIZE_MAX;
}

static void move_findings(lr_findings *from, lr_findings *to)
{
    lr_findings both = {.count = from->count + to->count};
    for (size_t a = 0, b = 0; a + b < lr_min(both.count, LR_LISTED_FINDINGS);) {
        size_t one = listed_at(from, a), other = listed_at(to, b);
        both.first[a + b] = lr_min(one, other);
        a += one < other;
        b += one >= other;
    }
    *to = both;
    *from = (lr_findings){0};
}

lr_signal_facts lr_facts_before_dropping(lr_signal_facts facts)
{
    move_findings(&facts.wild, &facts.outlying);
    move_findings(&facts.dead, &facts.constant);
    return facts;
}
