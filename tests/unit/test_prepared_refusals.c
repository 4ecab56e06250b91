/* What preparing, looking up and viewing stored bytes refuse. */
#include "check.h"

#include "base/sizes.h"
#include "rank/prepared_block.h"

#include <string.h>

static lr_error error;
static const double GOOD[] = {0.5, 0.25, 0.125, 0.125};
static const lr_prepare_options ONE_BIT = {.bits = 1};

/* With `row` as row 1 of a table of probabilities. */
static lr_status prepare(lr_sorted_row row, lr_prepare_options options,
                         const lr_resources *resources, lr_prepared **prepared)
{
    lr_sorted_row rows[] = {{GOOD, NULL, 4}, row};
    return lr_prepare(&(lr_sorted_table){LR_PROBABILITIES, rows, 2}, &options, resources, prepared,
                      &error);
}

static void faults_in_a_row_are_placed(void **state)
{
    (void)state;
    const struct {
        double scores[3];
        const char *words;
    } cases[] = {
        {{0.5, 0.25, 0.3}, "row 1 is not sorted: position 2"},
        {{0.25, 0.5, 1}, "row 1 is not sorted: position 1"},
        {{0.5, NAN, 0.1}, "row 1, position 1 is NaN"},
        {{0.5, 0, -0.1}, "row 1, position 2 is a negative probability"},
        {{INFINITY, 1, 0}, "row 1, position 0 is infinitely likely"},
    };
    const uint64_t counts[] = {1, 2, 3};
    lr_prepare_options trusting = {.bits = 0.1, .trust_rows = true}; /* samples every entry here */
    lr_prepared *prepared;
    for (size_t c = 0; c < LR_COUNT_OF(cases); c++) {
        lr_sorted_row array = {cases[c].scores, NULL, 3}, runs = {cases[c].scores, counts, 3};
        assert_refused(prepare(array, ONE_BIT, NULL, &prepared), LR_BAD_INPUT, cases[c].words);
        assert_refused(prepare(array, trusting, NULL, &prepared), LR_BAD_INPUT, cases[c].words);
        assert_refused(prepare(runs, trusting, NULL, &prepared), LR_BAD_INPUT, cases[c].words);
    }
    assert_refused(prepare((lr_sorted_row){0}, ONE_BIT, NULL, &prepared), LR_BAD_INPUT,
                   "row 1 has no entries");
    assert_refused(prepare((lr_sorted_row){GOOD, (uint64_t[]){0}, 1}, ONE_BIT, NULL, &prepared),
                   LR_BAD_INPUT, "row 1 has no entries");
}

static void a_long_row_is_read_in_full_unless_trusted(void **state)
{
    (void)state;
    enum { LENGTH = 600000, BETWEEN_BLOCKS = 1 << 18 };
    double *scores = test_malloc(LENGTH * sizeof *scores);
    for (size_t i = 0; i < LENGTH; i++) {
        scores[i] = 1 / (double)(i + 1);
    }
    scores[BETWEEN_BLOCKS] = 1;
    lr_sorted_row row = {scores, NULL, LENGTH};
    lr_prepared *prepared;
    assert_refused(prepare(row, ONE_BIT, NULL, &prepared), LR_BAD_INPUT, "position 262144");
    assert_ok(prepare(row, (lr_prepare_options){.bits = 1, .trust_rows = true}, NULL, &prepared));
    lr_prepared_free(prepared);
    test_free(scores);
}

static bool always(void *user)
{
    (void)user;
    return true;
}

static void requests_that_cannot_be_met(void **state)
{
    (void)state;
    lr_sorted_row row = {GOOD, NULL, 4};
    lr_prepared *prepared;
    assert_refused(prepare(row, (lr_prepare_options){.bits = NAN}, NULL, &prepared),
                   LR_BAD_ARGUMENT, "bits is nan");
    assert_refused(prepare(row, (lr_prepare_options){.gamma = 1}, NULL, &prepared), LR_BAD_ARGUMENT,
                   "gamma is 1");
    assert_refused(prepare(row, (lr_prepare_options){.bits = 1e-17}, NULL, &prepared), LR_BAD_INPUT,
                   "within 1e-17 bits: rounding alone");
    assert_refused(lr_prepare(&(lr_sorted_table){0}, &ONE_BIT, NULL, &prepared, &error),
                   LR_BAD_INPUT, "0 rows");
    assert_int_equal(prepare(row, ONE_BIT, &(lr_resources){.interrupted = always}, &prepared),
                     LR_INTERRUPTED);
    /* Every allocation fails in its turn. */
    lr_resources resources = {.memory = 1};
    for (lr_status status; (status = prepare(row, ONE_BIT, &resources, &prepared)) != LR_OK;) {
        assert_refused(status, LR_NO_MEMORY, "within 1 bits: the memory limit");
        resources.memory += 8;
    }
    lr_prepared_free(prepared);
}

static void scores_that_cannot_be_ranked(void **state)
{
    (void)state;
    lr_prepared *prepared;
    lr_rank_bounds bounds;
    assert_ok(prepare((lr_sorted_row){(double[]){1, 1e-323}, NULL, 2}, ONE_BIT, NULL, &prepared));
    assert_refused(lr_prepared_rank(prepared, NAN, &bounds, &error), LR_BAD_INPUT, "NaN");
    assert_refused(lr_prepared_rank(prepared, -1, &bounds, &error), LR_BAD_INPUT, "negative");
    assert_refused(lr_prepared_rank(prepared, INFINITY, &bounds, &error), LR_BAD_INPUT,
                   "infinitely likely");
    assert_refused(lr_prepared_rank(prepared, 0, &bounds, &error), LR_BAD_INPUT, "underflowed");
    assert_refused(lr_prepared_rank(prepared, 5e-324, &bounds, &error), LR_BAD_INPUT,
                   "underflowed");
    lr_prepared_free(prepared);
}

static void stored_bytes_work_elsewhere_unless_damaged(void **state)
{
    (void)state;
    lr_prepared *prepared;
    assert_ok(prepare((lr_sorted_row){GOOD, NULL, 4}, (lr_prepare_options){.bits = 0.01}, NULL,
                      &prepared));
    size_t size = lr_prepared_size(prepared);
    unsigned char *bytes = test_calloc(size + 8, 1);
    memcpy(bytes, prepared, size);
    lr_prepared_free(prepared);

    const lr_prepared *view;
    lr_rank_bounds bounds;
    assert_ok(lr_prepared_view(bytes, size, &view, &error));
    assert_int_equal(lr_prepared_kind(view), LR_PROBABILITIES);
    assert_ok(lr_prepared_rank(view, 0.0625, &bounds, &error));
    assert_close(bounds.log2_upper, 3, 0);
    assert_close(bounds.log2_best_case, 2, 0);

    for (size_t other = 0; other <= size + 8; other++) {
        assert_int_equal(lr_prepared_view(bytes, other, &view, &error),
                         other == size ? LR_OK : LR_BAD_INPUT);
    }
    for (size_t bit = 0; bit < 8 * size; bit++) {
        bytes[bit / 8] ^= 1 << bit % 8;
        assert_int_equal(lr_prepared_view(bytes, size, &view, &error), LR_BAD_INPUT);
        bytes[bit / 8] ^= 1 << bit % 8;
    }
    lr_prepared *block = (lr_prepared *)bytes;
    block->version = 2;
    assert_refused(lr_prepared_view(bytes, size, &view, &error), LR_BAD_INPUT, "version 2");
    block->costs[2] = NAN;
    lr_prepared_seal(block);
    assert_refused(lr_prepared_view(bytes, size, &view, &error), LR_BAD_INPUT, "inconsistent");
    memmove(bytes + 1, bytes, size);
    assert_refused(lr_prepared_view(bytes + 1, size, &view, &error), LR_BAD_ARGUMENT, "aligned");
    test_free(bytes);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(faults_in_a_row_are_placed),
        cmocka_unit_test(a_long_row_is_read_in_full_unless_trusted),
        cmocka_unit_test(requests_that_cannot_be_met),
        cmocka_unit_test(scores_that_cannot_be_ranked),
        cmocka_unit_test(stored_bytes_work_elsewhere_unless_damaged),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
