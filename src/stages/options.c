#include "stages/options.h"

#include "base/error.h"
#include "base/range.h"
#include "base/sizes.h"
#include "stages/products.h"

lr_signal_options lr_signal_defaults(void)
{
    return (lr_signal_options){
        .max_shift = LR_AUTOMATIC, .order = 1, .pair_distance = LR_AUTOMATIC};
}

static lr_status settle_alignment(const lr_source *traces, lr_signal_options *options,
                                  lr_error *error)
{
    enum { SHORTEST_WINDOW = 4 };
    if (options->align.end == 0) {
        return options->max_shift == LR_AUTOMATIC
                   ? LR_OK
                   : LR_FAIL(error, LR_BAD_ARGUMENT, "--max-shift needs --align");
    }
    LR_TRY(lr_range_resolve(traces->name, "samples", traces->columns, &options->align, error));
    if (lr_range_length(options->align) < SHORTEST_WINDOW) {
        return LR_FAIL(error, LR_BAD_ARGUMENT, "--align needs a window of at least %d samples",
                       SHORTEST_WINDOW);
    }
    return LR_OK;
}

static lr_status settle_pairs(const lr_source *traces, lr_signal_facts *facts, lr_error *error)
{
    size_t *distance = &facts->options.pair_distance;
    if (facts->options.order == 1) {
        return *distance == LR_AUTOMATIC
                   ? LR_OK
                   : LR_FAIL(error, LR_BAD_ARGUMENT, "--pair-distance needs --order 2");
    }
    if (facts->options.order != 2) {
        return LR_FAIL(error, LR_BAD_ARGUMENT, "--order must be 1 or 2");
    }
    if (*distance == LR_AUTOMATIC) {
        *distance = lr_default_pair_distance(facts->samples);
    }
    *distance = lr_min(*distance, facts->samples - 1);
    facts->pairs = lr_pair_count(facts->samples, *distance);
    if (facts->pairs > LR_MAX_PAIRS) {
        return LR_FAIL(error, LR_BAD_INPUT,
                       "%s: %zu samples up to %zu apart make %zu pairs, more than the limit of "
                       "%zu: use fewer --samples or a smaller --pair-distance",
                       traces->name, facts->samples, *distance, facts->pairs, LR_MAX_PAIRS);
    }
    return LR_OK;
}

lr_status lr_signal_settle_options(const lr_source *traces, lr_signal_facts *facts, lr_error *error)
{
    LR_TRY(settle_alignment(traces, &facts->options, error));
    return settle_pairs(traces, facts, error);
}
