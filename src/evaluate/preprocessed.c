#include "evaluate/preprocessed.h"

#include "base/error.h"
#include "base/memory.h"
#include "base/sizes.h"

lr_resources lr_left_by_signal(const lr_signal *signal, const lr_resources *resources)
{
    lr_resources left = lr_copy_resources(resources);
    left.memory = lr_memory_limit(resources) - lr_signal_get(signal)->memory;
    return left;
}

static lr_status run_once(const lr_preprocessed_job *job, const lr_signal *signal,
                          const lr_resources *resources, lr_error *error)
{
    lr_resources left = lr_left_by_signal(signal, resources);
    return job->run(job->job, lr_signal_get(signal), &left, error);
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
    if (status == LR_OK && job->finish) {
        status = job->finish(job->job, signal, resources, error);
    }
    lr_signal_close(signal);
    return status;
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
