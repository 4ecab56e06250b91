#include "jobs/snr/pairs.h"

#include "base/chunks.h"
#include "base/error.h"
#include "base/sizes.h"
#include "stats/scan.h"

#include <stdlib.h>

lr_range lr_pairs_of_one_sample(const lr_view *view, size_t column)
{
    size_t later = view->inner->samples.end - view->locate(view->state, column).first - 1;
    return (lr_range){column, column + 1 + lr_min(later, view->facts.options.pair_distance)};
}

lr_status lr_fold_pairs(const lr_view *view, const lr_resources *resources, lr_snr_result *result,
                        lr_error *error)
{
    const lr_view *inner = view->inner;
    size_t samples = lr_range_length(inner->samples), pairs = lr_range_length(view->samples);
    const double *ratios = result->mean + pairs;
    double *folded;
    LR_TRY(lr_scan_reserve(inner->set.traces, samples, 1 + result->subkey_count, resources, &folded,
                           &(lr_resources){0}, error));
    for (size_t column = 0; column < pairs; column++) {
        lr_sample_pair pair = view->locate(view->state, column);
        for (size_t i = 0; i < result->subkey_count; i++) {
            double ratio = ratios[i * pairs + column], *row = folded + (1 + i) * samples;
            double *first = row + (pair.first - inner->samples.begin);
            double *second = row + (pair.second - inner->samples.begin);
            *first = ratio > *first ? ratio : *first;
            *second = ratio > *second ? ratio : *second;
        }
    }
    free(result->mean);
    result->mean = folded;
    return lr_column_means(inner->set.traces, inner->traces, inner->samples, false, resources,
                           folded, error);
}
