#include "stats/scorer.h"

#include "base/error.h"
#include "stats/peaks.h"
#include "stats/products.h"

static lr_status score(const lr_scorer *scorer, const lr_accumulator *accumulator,
                       lr_scoring settings, const lr_resources *resources, lr_scores *scores,
                       lr_error *error)
{
    LR_TRY(lr_accumulator_check_result(accumulator, scorer->reads, error));
    const lr_target_info *info = &accumulator->target->info;
    LR_TRY(lr_peaks_create(info->subkeys, info->guesses, scores, error));
    lr_status status = scorer->offer(accumulator, &settings, resources, scores, error);
    if (status != LR_OK) {
        lr_scores_free(scores);
        return status;
    }
    scorer->finish(accumulator->target, &settings, accumulator->traces, scores);
    return LR_OK;
}

lr_status lr_cpa_scores(const lr_accumulator *sums, const lr_resources *resources,
                        lr_scores *scores, lr_error *error)
{
    return score(&lr_cpa_scorer, sums, (lr_scoring){0}, resources, scores, error);
}

lr_status lr_mia_scores(const lr_accumulator *counts, const lr_resources *resources,
                        lr_scores *scores, lr_error *error)
{
    return score(&lr_mia_scorer, counts, (lr_scoring){0}, resources, scores, error);
}

lr_status lr_lra_scores(const lr_accumulator *sums, unsigned degree, const lr_resources *resources,
                        lr_scores *scores, lr_error *error)
{
    return score(&lr_lra_scorer, sums, (lr_scoring){.lra_degree = degree}, resources, scores,
                 error);
}

lr_status lr_window_scores(const lr_accumulator *sums, const lr_accumulator *products,
                           const lr_resources *resources, lr_scores *scores, lr_error *error)
{
    LR_TRY(lr_accumulator_check_result(products, &lr_products_kind, error));
    if (sums->traces != products->traces || sums->samples != products->samples ||
        sums->type != products->type) {
        return LR_FAIL(error, LR_BAD_ARGUMENT, "the sums and the products are of different traces");
    }
    lr_scoring settings = {.window = lr_products_window(products), .products = products};
    return score(&lr_window_scorer, sums, settings, resources, scores, error);
}
