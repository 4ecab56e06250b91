/* No guess's information or Bayes factor exceeds its ceiling, and on noise they are near. */
#include "check.h"

#include "attacks/mia/discrete.h"
#include "base/random.h"
#include "base/sizes.h"
#include "plain_mia.h"

#include <math.h>
#include <stdlib.h>

enum { MOST_TRACES = 30000, GUESSES = 256 };

static lr_error error;
static uint8_t texts[MOST_TRACES][16], samples[MOST_TRACES];
static uint16_t bins[MOST_TRACES];

static void check_ceilings(const lr_cells *cells, const lr_observations *seen, bool is_noise)
{
    lr_ceilings ceilings;
    lr_nlogn nlogn;
    lr_bin_counts by_input[GUESSES];
    float bounds[GUESSES];
    double information[GUESSES], factors[GUESSES], factor_bounds[GUESSES];
    assert_ok(lr_ceilings_create(cells, 1, &ceilings, &error));
    assert_ok(lr_nlogn_create(seen->texts.rows, &nlogn, &error));
    lr_counts_unslice(cells->counts, &cells->kernels, 0, 1, 0, 0, by_input);
    assert_true(lr_ceilings_of(&ceilings, 0, by_input, bounds));
    assert_ok(lr_standard_mia(seen, information, &error));
    lr_discrete *discrete = lr_discrete_create(cells, &nlogn);
    lr_discrete_start(discrete, 0);
    assert_true(lr_discrete_factors(discrete, 0, factors));
    assert_true(lr_discrete_ceilings(discrete, &ceilings, 0, factor_bounds));
    for (size_t guess = 0; guess < GUESSES; guess++) {
        double nats = information[guess] * M_LN2 * (double)seen->texts.rows;
        assert_true(nats <= bounds[guess]);
        assert_true(factors[guess] <= factor_bounds[guess]);
        assert_true(!is_noise || bounds[guess] < 1.1 * nats);
        assert_true(!is_noise || factor_bounds[guess] < factors[guess] + 50); /* for 288 cells */
        assert_close(lr_discrete_factor(discrete, &ceilings, 0, guess), factors[guess], 0);
    }
    free(discrete);
    lr_nlogn_free(&nlogn);
    lr_ceilings_free(&ceilings);
}

/* With this spread, the fine bins are the pairs of values. */
static void check_set(const lr_target *target, size_t traces, unsigned values, bool leaks)
{
    const lr_spread spread = {15.5, 2 / 0.375, 0, 31};
    lr_random random = {traces + values};
    for (size_t i = 0; i < traces; i++) {
        texts[i][0] = (uint8_t)lr_random_below(&random, 256);
        double share = lr_random_uniform(&random);
        share = leaks ? pow(share, 2 + 3 * lr_target_levels(target, 0, texts[i][0])[7]) : share;
        samples[i] = (uint8_t)(values * share);
        bins[i] = samples[i] / 2;
    }
    lr_observations seen = {target, 0, {texts, LR_U8, traces, 16, 16}, bins, LR_LAYER_BINS};
    lr_accumulator *counts;
    lr_cells cells;
    assert_ok(lr_counts_create(target, LR_U8, 1, (lr_bins){.rule = LR_BINS_AUTO}, &spread, &counts,
                               &error));
    assert_ok(lr_accumulator_update(counts, (lr_matrix){samples, LR_U8, traces, 1, 1}, seen.texts,
                                    NULL, &error));
    assert_ok(lr_cells_create((const lr_counts *)counts, &cells, &error));
    if (lr_ceilings_apply(&cells)) {
        check_ceilings(&cells, &seen, !leaks && traces > 1000 && values > 2);
    }
    lr_cells_free(&cells);
    lr_accumulator_free(counts);
}

static void ceilings_hold(void **state)
{
    setenv("LEAKRANK_ISA", *state, 1);
    if (!lr_kernels_in_use().add_divergences) {
        skip();
    }
    const size_t sizes[] = {12, 100, 2000, MOST_TRACES}, subkey = 0;
    const unsigned values[] = {2, 11, 32};
    lr_target *target;
    assert_ok(lr_target_create(&(lr_target_options){.subkeys = &subkey, .subkey_count = 1}, &target,
                               &error));
    for (size_t i = 0; i < 2 * LR_COUNT_OF(sizes); i++) {
        for (size_t j = 0; j < LR_COUNT_OF(values); j++) {
            check_set(target, sizes[i / 2], values[j], i % 2);
        }
    }
    lr_target_free(target);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_prestate(ceilings_hold, "avx2"),
        cmocka_unit_test_prestate(ceilings_hold, "avx512"),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
