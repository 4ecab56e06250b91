/* The common contract, for every kind of accumulator. The values are checked against NumPy in the
 * command line's tests. */
#include "check.h"

#include "base/matrix.h"
#include "base/random.h"
#include "base/sizes.h"
#include "stats/sums.h"

#include <leakrank/accumulator.h>

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { TRACES = 300, SAMPLES = 35 };

typedef lr_status scorer(const lr_accumulator *, const lr_resources *, lr_scores *, lr_error *);

typedef struct {
    const char *bins; /* NULL for sums */
    scorer *score;
} kind;

static const kind kinds[] = {
    {NULL, lr_cpa_scores},       {"auto", lr_mia_scores},      {"20", lr_mia_scores},
    {"distinct", lr_mia_scores}, {"width:2.5", lr_mia_scores},
};

static lr_error error;
static lr_target *target;
static uint8_t texts[TRACES][16];
static int16_t narrow[TRACES][SAMPLES];
static int64_t wide[TRACES][SAMPLES];

static int set_up(void **state)
{
    (void)state;
    lr_random random = {1};
    for (size_t row = 0; row < TRACES; row++) {
        for (size_t i = 0; i < 16; i++) {
            texts[row][i] = (uint8_t)lr_random_next(&random);
        }
        /* From one value up to more than the automatic rule tells apart. */
        for (size_t i = 0; i < SAMPLES; i++) {
            narrow[row][i] = (int16_t)(lr_random_below(&random, i + 1) - 20);
            wide[row][i] = narrow[row][i] + ((int64_t)1 << 40);
        }
    }
    const size_t subkey = 3;
    return lr_target_create(&(lr_target_options){.subkeys = &subkey, .subkey_count = 1}, &target,
                            NULL);
}

static int tear_down(void **state)
{
    (void)state;
    lr_target_free(target);
    return 0;
}

static lr_matrix narrow_traces(void)
{
    return lr_matrix_dense(narrow, LR_I16, TRACES, SAMPLES);
}

static lr_accumulator *create(kind k, lr_matrix pilot)
{
    lr_accumulator *accumulator = NULL;
    lr_spread spreads[SAMPLES];
    lr_bins bins;
    if (!k.bins) {
        assert_ok(lr_sums_create(target, pilot.type, SAMPLES, 1, &accumulator, &error));
        return accumulator;
    }
    assert_ok(lr_bins_parse(k.bins, &bins, &error));
    assert_ok(lr_spreads_measure(pilot, spreads, &error));
    assert_ok(lr_counts_create(target, pilot.type, SAMPLES, bins, spreads, &accumulator, &error));
    return accumulator;
}

static lr_status update(lr_accumulator *accumulator, lr_matrix traces, size_t begin, size_t end,
                        lr_resources resources)
{
    lr_range rows = {begin, end};
    return lr_accumulator_update(accumulator, lr_matrix_rows(traces, rows),
                                 lr_matrix_rows(lr_matrix_dense(texts, LR_U8, TRACES, 16), rows),
                                 &resources, &error);
}

static lr_accumulator *filled(kind k, lr_matrix traces, size_t begin, size_t end)
{
    lr_accumulator *accumulator = create(k, traces);
    assert_ok(update(accumulator, traces, begin, end, (lr_resources){.threads = 1}));
    return accumulator;
}

/* Frees `actual`. */
static void assert_same_scores(kind k, lr_accumulator *actual, const lr_accumulator *expected,
                               double tolerance)
{
    lr_scores a, b;
    assert_ok(k.score(actual, &(lr_resources){.threads = 3}, &a, &error));
    assert_ok(k.score(expected, &(lr_resources){.threads = 1}, &b, &error));
    for (size_t i = 0; i < a.guesses; i++) {
        assert_close(a.log_likelihood[i], b.log_likelihood[i], tolerance);
        assert_close(a.statistic[i], b.statistic[i], tolerance);
        assert_int_equal(a.sample[i], b.sample[i]);
    }
    lr_scores_free(&a);
    lr_scores_free(&b);
    lr_accumulator_free(actual);
}

static lr_accumulator *in_batches(kind k, lr_matrix traces, size_t size)
{
    lr_accumulator *accumulator = create(k, traces);
    for (size_t row = 0; row < TRACES; row += size) {
        assert_ok(update(accumulator, traces, row, lr_min(row + size, TRACES),
                         (lr_resources){.threads = 1 + row % 3}));
        if (row == size) { /* a result leaves it usable */
            lr_scores scores;
            assert_ok(k.score(accumulator, NULL, &scores, &error));
            lr_scores_free(&scores);
        }
    }
    return accumulator;
}

static lr_accumulator *merged(kind k, lr_matrix traces, size_t first_part)
{
    const size_t cuts[] = {0, 1, 1, 60, TRACES};
    lr_accumulator *whole = create(k, traces);
    for (size_t i = 0; i < 4; i++) {
        size_t at = (first_part + 3 * i) % 4;
        lr_accumulator *part = filled(k, traces, cuts[at], cuts[at + 1]);
        void *bytes;
        size_t size;
        assert_ok(lr_accumulator_serialise(part, &bytes, &size, &error));
        assert_ok(i % 2 ? lr_accumulator_merge(whole, part, NULL, &error)
                        : lr_accumulator_merge_serialised(whole, bytes, size, NULL, &error));
        free(bytes);
        lr_accumulator_free(part);
    }
    assert_int_equal(lr_accumulator_traces(whole), TRACES);
    return whole;
}

static void check_splits(lr_matrix traces, double tolerance)
{
    for (const kind *k = kinds; k < kinds + LR_COUNT_OF(kinds); k++) {
        lr_accumulator *whole = filled(*k, traces, 0, TRACES);
        assert_same_scores(*k, in_batches(*k, traces, 7), whole, tolerance);
        assert_same_scores(*k, in_batches(*k, traces, 299), whole, tolerance);
        assert_same_scores(*k, merged(*k, traces, 0), whole, tolerance);
        assert_same_scores(*k, merged(*k, traces, 3), whole, tolerance);
        lr_accumulator_free(whole);
    }
}

static void integers_give_the_same_bits_however_they_are_split(void **state)
{
    (void)state;
    check_splits(narrow_traces(), 0);
    check_splits(lr_matrix_dense(wide, LR_I64, TRACES, SAMPLES), 0);
}

static void floats_at_an_offset_lose_nothing_however_they_are_split(void **state)
{
    (void)state;
    static float floats[TRACES][SAMPLES];
    for (size_t row = 0; row < TRACES; row++) {
        for (size_t i = 0; i < SAMPLES; i++) {
            floats[row][i] = 30000 + 0.3F * (float)narrow[row][i];
        }
    }
    check_splits(lr_matrix_dense(floats, LR_F32, TRACES, SAMPLES), 1e-11);
}

static void a_name_must_suit_the_accumulator(void **state)
{
    (void)state;
    lr_accumulator *sums;
    lr_scores scores;
    assert_ok(lr_sums_create(target, LR_I16, SAMPLES, 0, &sums, &error));
    const char *const refusals[][2] = {{"dpa", "use cpa, mia"},
                                       {"mia", "of counts"},
                                       {"window", "more than one"},
                                       {"joint", "more than one"},
                                       {"template", "more than one"}};
    for (size_t i = 0; i < LR_COUNT_OF(refusals); i++) {
        assert_refused(lr_accumulator_scores(sums, refusals[i][0], 1, NULL, &scores, &error),
                       LR_BAD_ARGUMENT, refusals[i][1]);
    }
    lr_accumulator_free(sums);
}

static void refusals_leave_it_as_it_was(void **state)
{
    (void)state;
    lr_matrix traces = lr_matrix_dense(wide, LR_I64, TRACES, SAMPLES);
    for (size_t i = 0; i < LR_COUNT_OF(kinds); i++) {
        lr_accumulator *tried = filled(kinds[i], traces, 0, 100);
        lr_accumulator *other = filled(kinds[(i + 1) % LR_COUNT_OF(kinds)], traces, 0, 100);
        assert_refused(lr_accumulator_merge(tried, other, NULL, &error), LR_BAD_INPUT,
                       "different settings");
        assert_refused(update(tried, narrow_traces(), 0, 5, (lr_resources){0}), LR_BAD_INPUT,
                       "int16");
        wide[7][2] *= 1000;
        assert_refused(update(tried, traces, 0, 9, (lr_resources){0}), LR_BAD_INPUT,
                       "trace 7, sample 2");
        wide[7][2] /= 1000;

        void *bytes;
        size_t size;
        assert_ok(lr_accumulator_serialise(tried, &bytes, &size, &error));
        assert_refused(lr_accumulator_merge_serialised(tried, bytes, size - 1, NULL, &error),
                       LR_BAD_INPUT, "damaged");
        assert_refused(lr_accumulator_merge_serialised(tried, bytes, 3, NULL, &error), LR_BAD_INPUT,
                       "not an accumulator");
        ((char *)bytes)[size / 2] ^= 1;
        assert_refused(lr_accumulator_merge_serialised(tried, bytes, size, NULL, &error),
                       LR_BAD_INPUT, "damaged");

        lr_accumulator *untouched = filled(kinds[i], traces, 0, 100);
        assert_same_scores(kinds[i], tried, untouched, 0);
        free(bytes);
        lr_accumulator_free(other);
        lr_accumulator_free(untouched);
    }
}

static bool always(void *user)
{
    (void)user;
    return true;
}

static void half_an_update_gives_no_answer(void **state)
{
    (void)state;
    for (const kind *k = kinds; k < kinds + LR_COUNT_OF(kinds); k++) {
        lr_scores scores;
        lr_accumulator *stopped = filled(*k, narrow_traces(), 0, 100);
        assert_refused(update(stopped, narrow_traces(), 100, 200,
                              (lr_resources){.threads = 1, .interrupted = always}),
                       LR_INTERRUPTED, NULL);
        assert_refused(k->score(stopped, NULL, &scores, &error), LR_BAD_ARGUMENT, "unusable");
        lr_accumulator *starved = create(*k, narrow_traces());
        assert_refused(k->score(starved, NULL, &scores, &error), LR_BAD_INPUT, "no traces");
        assert_refused(update(starved, narrow_traces(), 0, 100, (lr_resources){.memory = 1000}),
                       LR_NO_MEMORY, "too little memory");
        lr_accumulator_free(stopped);
        lr_accumulator_free(starved);
    }
}

/* One class is filled with the type's greatest value to the most that 31 bits hold, then past it.
 */
static void sums_outgrow_32_bits(void **state)
{
    (void)state;
    enum { MOST = 1 << 15, ROWS = 3 * MOST, COLUMNS = 40 };
    static uint16_t samples[ROWS][COLUMNS];
    static uint8_t labels[ROWS][16];
    lr_random random = {2};
    for (size_t row = 0; row < ROWS; row++) {
        labels[row][3] = row < TRACES ? (uint8_t)(1 + row % 255) : 0;
        for (size_t i = 0; i < COLUMNS; i++) {
            samples[row][i] = row < TRACES ? (uint16_t)lr_random_next(&random) : UINT16_MAX;
        }
    }
    lr_matrix traces = lr_matrix_dense(samples, LR_U16, ROWS, COLUMNS);
    lr_accumulator *in_steps;
    assert_ok(lr_sums_create(target, LR_U16, COLUMNS, 1, &in_steps, &error));
    const size_t stops[] = {0, TRACES, TRACES + MOST, TRACES + MOST + 1, ROWS};
    for (size_t i = 1; i < LR_COUNT_OF(stops); i++) {
        lr_range rows = {stops[i - 1], stops[i]};
        assert_ok(lr_accumulator_update(
            in_steps, lr_matrix_rows(traces, rows),
            lr_matrix_rows(lr_matrix_dense(labels, LR_U8, ROWS, 16), rows), NULL, &error));
        lr_sums_panel panel = lr_sums_open_panel(in_steps, COLUMNS / LR_PANEL - 1);
        lr_kernels kernels = lr_kernels_in_use();
        lr_panel centred[LR_MAX_INPUTS];
        lr_sums_centre(in_steps, &kernels, &panel, 0, centred);
        double total = 0, sums[LR_MAX_INPUTS] = {0}, sizes[LR_MAX_INPUTS] = {0};
        for (size_t row = 0; row < rows.end; row++) {
            total += samples[row][COLUMNS - 1];
            sums[labels[row][3]] += samples[row][COLUMNS - 1];
            sizes[labels[row][3]]++;
        }
        for (size_t c = 0; c < LR_MAX_INPUTS; c++) {
            assert_close(centred[c].lane[LR_PANEL - 1],
                         sums[c] - sizes[c] * total / (double)rows.end, 1e-5);
        }
    }
    lr_accumulator_free(in_steps);
}

/* Repeating every trace leaves rho and MI as they are, and takes the counts past the table of
 * n ln n and past what the convolution can hold. */
static void billions_of_traces_do_not_overflow(void **state)
{
    (void)state;
    for (const kind *k = kinds; k < kinds + 3; k++) {
        lr_accumulator *accumulator = filled(*k, narrow_traces(), 0, TRACES);
        lr_scores few, many;
        assert_ok(k->score(accumulator, NULL, &few, &error));
        for (size_t doubling = 1; doubling <= 23; doubling++) {
            assert_ok(lr_accumulator_merge(accumulator, accumulator, NULL, &error));
            if (doubling != 14 && doubling != 23) {
                continue;
            }
            assert_ok(k->score(accumulator, NULL, &many, &error));
            size_t compared = 0; /* with automatic bins the peak moves as the bias fades */
            for (size_t i = 0; i < few.guesses; i++) {
                assert_true(isfinite(many.log_likelihood[i]));
                if (many.sample[i] == few.sample[i]) {
                    assert_close(many.statistic[i], few.statistic[i], 1e-7);
                    compared++;
                }
            }
            assert_true(compared > 0);
            lr_scores_free(&many);
        }
        assert_refused(lr_accumulator_merge(accumulator, accumulator, NULL, &error), LR_BAD_INPUT,
                       "limit");
        lr_scores_free(&few);
        lr_accumulator_free(accumulator);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(integers_give_the_same_bits_however_they_are_split),
        cmocka_unit_test(floats_at_an_offset_lose_nothing_however_they_are_split),
        cmocka_unit_test(a_name_must_suit_the_accumulator),
        cmocka_unit_test(refusals_leave_it_as_it_was),
        cmocka_unit_test(half_an_update_gives_no_answer),
        cmocka_unit_test(sums_outgrow_32_bits),
        cmocka_unit_test(billions_of_traces_do_not_overflow),
    };
    return cmocka_run_group_tests(tests, set_up, tear_down);
}
