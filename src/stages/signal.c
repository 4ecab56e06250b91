/* Stacks the sources: the watch for wild and dead traces, the kept and shifted rows, the samples
 * without their strays, the products. */
#include "stages/signal.h"

#include <leakrank/accumulator.h>

#include "base/chunks.h"
#include "base/error.h"
#include "base/findings.h"
#include "base/memory.h"
#include "base/range.h"
#include "base/sizes.h"
#include "base/team.h"
#include "stages/align.h"
#include "stages/dead.h"
#include "stages/options.h"
#include "stages/pick.h"
#include "stages/products.h"
#include "stages/reach.h"
#include "stages/wild_choice.h"

#include <stdlib.h>
#include <string.h>

struct lr_signal {
    lr_signal_view view;
    lr_set original;
    lr_range rows, samples;
    bool settled; /* the dead and wild traces are known */
    lr_watch watch;
    lr_alignment_reference reference, context;
    int32_t *shifts; /* for each of `rows`; NULL without alignment */
    double *means;   /* for each column, over the aligned traces that have it */
    lr_kept_rows kept;
    lr_pick traces, beside[3];
    lr_strays strays;
    lr_products products;
};

static lr_status reserve(lr_signal *self, size_t bytes, const lr_resources *resources,
                         lr_error *error)
{
    self->view.memory = lr_size_add(self->view.memory, bytes);
    if (self->view.memory > lr_memory_limit(resources) / 2) {
        return LR_FAIL(error, LR_NO_MEMORY,
                       "%s: too little memory: the job needs more than %zu MiB",
                       self->original.traces->name, self->view.memory >> 19);
    }
    return LR_OK;
}

static void note_shift(lr_signal_facts *facts, int32_t shift)
{
    facts->least_shift = shift < facts->least_shift ? shift : facts->least_shift;
    facts->greatest_shift = shift > facts->greatest_shift ? shift : facts->greatest_shift;
}

static void list_rows(lr_signal *self, bool constants_are_dead, lr_wild_choice drop)
{
    lr_signal_facts *facts = &self->view.facts;
    size_t count = lr_range_length(self->rows);
    bool any_varies = memchr(self->watch.states, LR_ROW_VARIES, count);
    bool all_sound =
        !self->kept.kept && lr_count_states(self->watch.states, count, LR_ROW_VARIES) == count;
    for (size_t i = 0; i < count && !all_sound; i++) {
        bool constant = self->watch.states[i] == LR_ROW_CONSTANT;
        bool wild = self->watch.states[i] >= LR_ROW_BURST;
        int32_t shift = self->shifts ? self->shifts[i] : 0;
        if (constant && constants_are_dead) {
            lr_findings_add(&facts->dead, self->rows.begin + i);
        } else if (wild && (self->watch.states[i] == LR_ROW_WILD ? drop.wild : drop.bursts)) {
            lr_findings_add(&facts->wild, self->rows.begin + i);
        } else if (!wild && drop.typical) {
            facts->typical++;
        } else if (shift == LR_UNMATCHED) {
            lr_findings_add(&facts->unmatched, self->rows.begin + i);
        } else {
            if (constant && any_varies) {
                lr_findings_add(&facts->constant, self->rows.begin + i);
            }
            if (wild) {
                lr_findings_add(&facts->outlying, self->rows.begin + i);
            }
            note_shift(facts, shift);
            if (self->kept.kept) {
                self->kept.kept[self->kept.count++] = (uint32_t)i;
            }
        }
    }
}

static void pick_rows(lr_signal *self)
{
    lr_set *set = &self->view.set;
    lr_source **beside[] = {&set->plaintexts, &set->ciphertexts, &set->keys};
    for (size_t i = 0; i < LR_COUNT_OF(beside); i++) {
        if (*beside[i] && !(beside[i] == &set->keys && set->keys->rows == 1)) {
            self->beside[i] = lr_pick_bytes(*beside[i], &self->kept);
            *beside[i] = &self->beside[i].source;
        }
    }
    self->traces = lr_pick_traces(self->original.traces, &self->kept, self->shifts);
    set->traces = &self->traces.source;
    self->view.traces = (lr_range){0, self->kept.count};
}

lr_status lr_signal_drop_dead(lr_signal *signal, const lr_resources *resources, bool *again,
                              lr_error *error)
{
    *again = false;
    if (signal->settled) {
        return LR_OK;
    }
    signal->settled = true;
    bool dead;
    lr_wild_choice wild;
    LR_TRY(lr_watch_settle(&signal->watch, resources, &dead, error));
    LR_TRY(lr_choose_wild(&signal->watch, &signal->view.facts.options, signal->original.groups,
                          resources, &wild, error));
    if (!dead && !wild.wild && !wild.bursts && !wild.typical && !signal->shifts) {
        list_rows(signal, false, wild);
        return LR_OK;
    }
    size_t count = lr_range_length(signal->rows);
    LR_TRY(reserve(signal, count * sizeof(uint32_t) + LR_CHUNK_BYTES, resources, error));
    signal->kept = (lr_kept_rows){signal->original.traces->rows, signal->rows.begin, 0,
                                  lr_allocate(count, sizeof(uint32_t))};
    if (!signal->kept.kept) {
        return LR_OUT_OF_MEMORY(error);
    }
    list_rows(signal, dead, wild);
    pick_rows(signal);
    *again = true;
    return LR_OK;
}

static lr_status measure_means(lr_signal *self, lr_range columns, const lr_resources *resources,
                               lr_error *error)
{
    columns.begin = lr_max(columns.begin, self->samples.begin);
    columns.end = lr_max(columns.begin, lr_min(columns.end, self->samples.end));
    return lr_column_means(self->view.set.traces, self->view.traces, columns, !self->shifts,
                           resources, self->means + columns.begin, error);
}

static lr_status find_shifts(lr_signal *self, const lr_signal *like, const lr_resources *resources,
                             lr_error *error)
{
    lr_source *traces = self->original.traces;
    lr_signal_options *options = &self->view.facts.options;
    if (!like) {
        LR_TRY(lr_alignment_reference_read(traces, self->rows.begin, options->align,
                                           &self->reference, error));
        LR_TRY(lr_reach_read_context(&self->reference, &self->context, error));
    }
    lr_alignment job = {traces, self->rows, like ? &like->reference : &self->reference, resources};
    lr_range window = job.reference->window;
    LR_TRY(lr_range_resolve(traces->name, "samples", traces->columns, &window, error));
    bool chosen = options->max_shift != LR_AUTOMATIC;
    options->max_shift = chosen ? options->max_shift : lr_range_length(window) / 2;
    LR_TRY(lr_reach_settle(&job, like ? &like->context : &self->context, chosen,
                           &options->max_shift, error));
    options->align = job.reference->window;
    job.traces = &self->watch.source;
    return lr_align(&job, options->max_shift, self->shifts, &self->view.facts.match, error);
}

static lr_status align(lr_signal *self, const lr_signal *like, const lr_resources *resources,
                       lr_error *error)
{
    lr_signal_facts *facts = &self->view.facts;
    size_t count = lr_range_length(self->rows), columns = self->original.traces->columns;
    /* A shift, and for a while the match, a copy of it and the room to sort that. */
    LR_TRY(reserve(self, count * 4 * sizeof *self->shifts, resources, error));
    self->shifts = lr_allocate(count, sizeof *self->shifts);
    if (!self->shifts) {
        return LR_OUT_OF_MEMORY(error);
    }
    LR_TRY(find_shifts(self, like, resources, error));
    bool changed;
    LR_TRY(lr_signal_drop_dead(self, resources, &changed, error));
    /* A missing sample takes the others' mean, which adds nothing to any covariance. */
    size_t head = facts->pairs ? columns : (size_t)-facts->least_shift;
    size_t tail = lr_max(head, columns - (size_t)facts->greatest_shift);
    LR_TRY(measure_means(self, (lr_range){0, head}, resources, error));
    LR_TRY(measure_means(self, (lr_range){tail, columns}, resources, error));
    self->traces.fill = self->means;
    return LR_OK;
}

static lr_status centre(lr_signal *self, const lr_resources *resources, lr_error *error)
{
    bool again;
    LR_TRY(measure_means(self, self->samples, resources, error));
    LR_TRY(lr_signal_drop_dead(self, resources, &again, error));
    return again ? measure_means(self, self->samples, resources, error) : LR_OK;
}

static void multiply(lr_signal *self)
{
    /* Only products of 16-bit samples are sure to stay within float32's range. */
    lr_type type = lr_type_size(self->original.traces->type) <= 2 ? LR_F32 : LR_F64;
    self->products = lr_products_of(self->view.set.traces, self->samples,
                                    self->view.facts.options.pair_distance, self->means, type);
    self->view.set.traces = &self->products.source;
    self->view.samples = (lr_range){0, self->products.source.columns};
}

static lr_status transform(lr_signal *self, const lr_signal *like, const lr_resources *resources,
                           lr_error *error)
{
    size_t columns = self->original.traces->columns;
    /* The means, and the rows of doubles and the chunks of the stacked reads. */
    size_t bytes = lr_size_add(columns, lr_size_multiply(lr_range_length(self->samples), 6));
    LR_TRY(reserve(self, lr_size_add(lr_size_multiply(bytes, sizeof(double)), LR_CHUNK_BYTES),
                   resources, error));
    self->means = calloc(columns, sizeof *self->means);
    if (!self->means) {
        return LR_OUT_OF_MEMORY(error);
    }
    LR_TRY(self->view.facts.options.align.end ? align(self, like, resources, error)
                                              : centre(self, resources, error));
    if (self->view.facts.pairs) {
        multiply(self);
    }
    return LR_OK;
}

lr_signal_view lr_signal_before_products(const lr_signal *signal)
{
    lr_signal_view view = signal->view;
    view.set.traces = view.facts.pairs ? signal->products.inner : view.set.traces;
    view.samples = signal->samples;
    return view;
}

static lr_status find_strays(lr_signal *self, const lr_stray_search *search,
                             const lr_resources *resources, lr_error *error)
{
    LR_TRY(lr_strays_find(search, resources, &self->strays, error));
    size_t bytes = lr_range_length(self->samples) * sizeof(lr_core) + LR_CHUNK_BYTES;
    return self->strays.swollen.count ? reserve(self, bytes, resources, error) : LR_OK;
}

/* The screen's widths are of the traces before alignment. */
static lr_status find_aligned_strays(lr_signal *self, lr_stray_search search,
                                     const lr_resources *resources, lr_error *error)
{
    lr_quartiles aligned;
    lr_status status = lr_quartiles_measure(search.traces, search.rows, search.samples, resources,
                                            &aligned, error);
    search.widths = aligned.widths;
    self->traces.fill = NULL; /* so many equal values would pass for a core */
    status = status == LR_OK ? find_strays(self, &search, resources, error) : status;
    self->traces.fill = self->means;
    lr_quartiles_free(&aligned);
    return status;
}

lr_status lr_signal_replace_strays(lr_signal *signal, const double *variances,
                                   const lr_resources *resources, lr_error *error)
{
    lr_signal_view view = lr_signal_before_products(signal);
    const lr_screen *screen = &signal->watch.screen;
    if (lr_range_length(view.traces) < LR_FEWEST_SCREENED) {
        return LR_OK;
    }
    lr_stray_search search = {view.set.traces, view.traces, view.samples, variances,
                              screen->widths +
                                  (view.samples.begin - screen->limits.bounds.columns.begin)};
    LR_TRY(signal->shifts ? find_aligned_strays(signal, search, resources, error)
                          : find_strays(signal, &search, resources, error));
    signal->view.facts.swollen = signal->strays.swollen;
    if (signal->strays.swollen.count) {
        signal->view.set.traces = &signal->strays.source;
    }
    if (signal->strays.swollen.count && view.facts.pairs) {
        LR_TRY(measure_means(signal, view.samples, resources, error));
        multiply(signal);
    }
    return LR_OK;
}

lr_strays lr_signal_strays(const lr_signal *signal)
{
    return signal->strays;
}

/* A node may hold an older copy, or see a folder while it is being filled. */
static lr_status check_team_agrees(const lr_source *traces, const lr_resources *resources,
                                   lr_error *error)
{
    size_t shape[] = {traces->rows, traces->columns, traces->type};
    LR_TRY(lr_team_broadcast(resources, shape, sizeof shape, error));
    if (shape[0] != traces->rows || shape[1] != traces->columns || shape[2] != traces->type) {
        return LR_FAIL(
            error, LR_BAD_INPUT, "%s: is %zu x %zu %s to process %u, but %zu x %zu %s to process 0",
            traces->name, traces->rows, traces->columns, lr_type_name(traces->type),
            lr_team_member(resources), shape[0], shape[1], lr_type_name((lr_type)shape[2]));
    }
    return LR_OK;
}

static lr_status start(lr_signal *self, const lr_signal_options *options, const lr_signal *like,
                       const lr_resources *resources, lr_error *error)
{
    lr_source *traces = self->original.traces;
    LR_TRY(check_team_agrees(traces, resources, error));
    LR_TRY(lr_range_resolve(traces->name, "traces", traces->rows, &self->rows, error));
    LR_TRY(lr_range_resolve(traces->name, "samples", traces->columns, &self->samples, error));
    size_t count = lr_range_length(self->rows);
    if (count > LR_MAX_TRACES) {
        return LR_FAIL(error, LR_BAD_INPUT, "%s: has more than the limit of %u traces",
                       traces->name, LR_MAX_TRACES);
    }
    self->view =
        (lr_signal_view){self->original, self->rows, self->samples,
                         .facts = {.options = *options, .samples = lr_range_length(self->samples)}};
    LR_TRY(lr_signal_settle_options(traces, &self->view.facts, error));
    LR_TRY(reserve(self, lr_watch_bytes(traces, self->rows, self->samples), resources, error));
    LR_TRY(lr_watch_open(&self->watch, traces, self->rows, self->samples, resources, error));
    self->view.facts.saturated = self->watch.screen.saturated;
    self->view.set.traces = &self->watch.source;
    return options->align.end || options->order == 2 ? transform(self, like, resources, error)
                                                     : LR_OK;
}

lr_status lr_signal_open(const lr_set *set, lr_range traces, lr_range samples,
                         const lr_signal_options *options, const lr_signal *like,
                         const lr_resources *resources, lr_signal **signal, lr_error *error)
{
    lr_signal *self = calloc(1, sizeof *self);
    if (!self) {
        return LR_OUT_OF_MEMORY(error);
    }
    self->original = *set;
    self->rows = traces;
    self->samples = samples;
    lr_status status = start(self, options, like, resources, error);
    if (status != LR_OK) {
        lr_signal_close(self);
        self = NULL;
    }
    *signal = self;
    return status;
}

const lr_signal_view *lr_signal_get(const lr_signal *signal)
{
    return &signal->view;
}

size_t lr_signal_dropped(const lr_signal_facts *facts)
{
    return facts->dead.count + facts->wild.count + facts->unmatched.count + facts->typical;
}

lr_sample_pair lr_signal_locate(const lr_signal *signal, size_t column)
{
    return signal->view.facts.pairs ? lr_products_locate(&signal->products, column)
                                    : (lr_sample_pair){column, column};
}

void lr_signal_close(lr_signal *signal)
{
    if (signal) {
        lr_watch_close(&signal->watch);
        free(signal->reference.values);
        free(signal->context.values);
        free(signal->shifts);
        free(signal->means);
        free(signal->kept.kept);
        free(signal->strays.cores);
        free(signal);
    }
}
