/* The plain forms of MIA against known values, each other, and the fast path. */
#include "check.h"

#include "base/random.h"
#include "base/sizes.h"
#include "kernels/aes.h"
#include "plain_mia.h"

#include <leakrank/accumulator.h>

#include <math.h>

enum { MAX_TRACES = 1500, TEXT_BYTES = 16, BINS = 64, GUESSES = 256 };

static lr_error error;
static uint8_t texts[MAX_TRACES][TEXT_BYTES];
static int8_t samples[MAX_TRACES]; /* at most BINS / 2 in size */
static uint16_t bins[MAX_TRACES];

static lr_observations observe(const lr_target *target, size_t traces, double width)
{
    for (size_t i = 0; i < traces; i++) {
        bins[i] = (uint16_t)(floor(samples[i] / width) + 0.5 * BINS);
    }
    size_t text_bytes = lr_target_describe(target)->text_bytes;
    return (lr_observations){target, 0, {texts, LR_U8, traces, text_bytes, TEXT_BYTES}, bins, BINS};
}

static lr_target *one_subkey(lr_target_options options, size_t subkey)
{
    options.subkeys = &subkey;
    options.subkey_count = 1;
    lr_target *target;
    assert_ok(lr_target_create(&options, &target, &error));
    return target;
}

static void check_theorem_4(const lr_observations *seen)
{
    double information[GUESSES], likelihood[GUESSES], n_x[BINS] = {0}, entropy = 0;
    assert_ok(lr_standard_mia(seen, information, &error));
    assert_ok(lr_universal_likelihood(seen, likelihood, &error));
    const double q = (double)seen->texts.rows;
    for (size_t i = 0; i < seen->texts.rows; i++) {
        n_x[seen->bins[i]]++;
    }
    for (size_t x = 0; x < BINS; x++) {
        entropy += n_x[x] > 0 ? n_x[x] / q * log2(q / n_x[x]) : 0;
    }
    for (size_t guess = 0; guess < lr_target_describe(seen->target)->guesses; guess++) {
        assert_close(likelihood[guess] / q, information[guess] - entropy, 1e-11);
    }
}

static void check_fast_path(const lr_observations *seen, lr_bins rule)
{
    double information[GUESSES];
    assert_ok(lr_standard_mia(seen, information, &error));
    const size_t traces = seen->texts.rows;
    lr_accumulator *counts;
    lr_scores fast;
    assert_ok(lr_counts_create(seen->target, LR_I8, 1, rule, NULL, &counts, &error));
    assert_ok(lr_accumulator_update(counts, (lr_matrix){samples, LR_I8, traces, 1, 1}, seen->texts,
                                    NULL, &error));
    assert_ok(lr_mia_scores(counts, NULL, &fast, &error));
    for (size_t guess = 0; guess < fast.guesses; guess++) {
        assert_close(fast.statistic[guess], information[guess], 1e-9);
        assert_close(fast.log_likelihood[guess] / (double)traces, information[guess] * M_LN2, 1e-9);
    }
    lr_scores_free(&fast);
    lr_accumulator_free(counts);
}

/* The expected values of q MI, in nats, come from NumPy. */
static void a_known_vector_gives_its_values(void **state)
{
    (void)state;
    enum { TRACES = 24, KEY = 0x2b };
    const int psi[] = {1, 2, 3, 4, 0, -4, -3, -2, -1};
    for (int i = 0; i < TRACES; i++) {
        texts[i][0] = (uint8_t)(37 * i + 11);
        samples[i] =
            (int8_t)(psi[__builtin_popcount(lr_aes_sbox[texts[i][0] ^ KEY])] + 7 * i % 5 - 2);
    }
    const struct {
        double width, right, wrong;
    } cases[] = {{5, 12.948581, 10.359442}, {1, 25.125650, 31.205174}};
    lr_target *target = one_subkey((lr_target_options){0}, 0);
    for (size_t i = 0; i < LR_COUNT_OF(cases); i++) {
        lr_observations seen = observe(target, TRACES, cases[i].width);
        double information[GUESSES];
        assert_ok(lr_standard_mia(&seen, information, &error));
        assert_close(TRACES * M_LN2 * information[KEY], cases[i].right, 1e-6);
        assert_close(TRACES * M_LN2 * information[0], cases[i].wrong, 1e-6);
        check_theorem_4(&seen);
        check_fast_path(&seen, (lr_bins){.rule = LR_BINS_WIDTH, .width = cases[i].width});
    }
    lr_target_free(target);
}

/* From one trace, through mostly empty cells, to full ones; texts are uneven, and samples leak. */
static void check_random_sets(const lr_target *target, unsigned text_values)
{
    const size_t sizes[] = {1, 2, 37, MAX_TRACES};
    lr_random random = {text_values};
    for (size_t size = 0; size < LR_COUNT_OF(sizes); size++) {
        for (size_t i = 0; i < sizes[size]; i++) {
            for (size_t byte = 0; byte < TEXT_BYTES; byte++) {
                texts[i][byte] = (uint8_t)(text_values * sqrt(lr_random_uniform(&random)));
            }
            samples[i] = (int8_t)(texts[i][1] % 7 + (int)lr_random_below(&random, 20) - 13);
        }
        lr_observations seen = observe(target, sizes[size], 1);
        check_theorem_4(&seen);
        check_fast_path(&seen, (lr_bins){.rule = LR_BINS_DISTINCT});
        seen = observe(target, sizes[size], 2.5);
        check_fast_path(&seen, (lr_bins){.rule = LR_BINS_WIDTH, .width = 2.5});
    }
}

static void all_three_forms_agree_on_ciphers(void **state)
{
    (void)state;
    const lr_target_options cases[] = {
        {.name = "aes-sbox"},
        {.name = "aes-sbox", .model = "bit:3"},
        {.name = "aes-sbox", .model = "value"},
        {.name = "aes-last-round-hd"},
        {.name = "des-sbox"},
        {.name = "des-round-hd"},
        {.name = "present-sbox", .model = "bit:1"},
    };
    for (size_t i = 0; i < LR_COUNT_OF(cases); i++) {
        lr_target *target = one_subkey(cases[i], 1);
        check_random_sets(target, 256);
        lr_target_free(target);
    }
}

static void all_three_forms_agree_on_a_table(void **state)
{
    (void)state;
    enum { ROWS = 5, COLUMNS = 11 };
    double table[ROWS * COLUMNS];
    lr_random random = {2};
    for (size_t i = 0; i < LR_COUNT_OF(table); i++) {
        table[i] = 0.5 * (double)lr_random_below(&random, 6) - 1;
    }
    lr_target_options options = {
        .table = table, .table_guesses = ROWS, .table_texts = COLUMNS, .text_bytes = 2};
    lr_target *target = one_subkey(options, 1);
    check_random_sets(target, COLUMNS);
    lr_target_free(target);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_known_vector_gives_its_values),
        cmocka_unit_test(all_three_forms_agree_on_ciphers),
        cmocka_unit_test(all_three_forms_agree_on_a_table),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
