#include "base/random.h"
#include "base/sizes.h"
#include "check.h"
#include "rank/enumerate_order.h"

#include <math.h>
#include <nettle/aes.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
    double scores[16][256];
    lr_score_row rows[16];
    lr_score_table table;
} byte_table;

static void fill_table(byte_table *bytes, lr_score_kind kind, double score)
{
    for (size_t r = 0; r < 16; r++) {
        for (size_t value = 0; value < 256; value++) {
            bytes->scores[r][value] = score;
        }
        bytes->rows[r] = (lr_score_row){bytes->scores[r], 256};
    }
    bytes->table = (lr_score_table){kind, bytes->rows, 16};
}

/* Whole numbers, so that the oracle's sums are exact, times powers of two. */
static double draw_cost(int family, lr_random *random)
{
    double wide = (double)lr_random_below(random, 1 << 20);
    double narrow = (double)lr_random_below(random, 3);
    switch (family) {
    case 0: return wide;
    case 1: /* ties */ return narrow;
    case 2: /* plateaus that no histogram resolves */ return narrow * 0x1p40 + floor(wide / 1024);
    case 3: /* several scales */ return ldexp(1 + narrow, 7 * (int)lr_random_below(random, 6));
    case 4: return ldexp(wide, 1003);
    case 5: return ldexp(wide, -1074);
    default: return 5;
    }
}

enum { FAMILIES = 7, SMALL_BITS = 14, SMALL_KEYS = 1 << SMALL_BITS };

/* A table whose possible keys are numbered: each bit of the number belongs to one row. */
typedef struct {
    byte_table bytes;
    unsigned bits[16];
    long double costs[SMALL_KEYS], sorted[SMALL_KEYS];
} small_table;

static int rising(const void *first, const void *second)
{
    const long double *a = first, *b = second;
    return (*a > *b) - (*a < *b);
}

static void draw_small_table(int family, lr_random *random, small_table *small)
{
    fill_table(&small->bytes, LR_COSTS, INFINITY);
    memset(small->bits, 0, sizeof small->bits);
    size_t spread = 2 + lr_random_below(random, 15);
    for (unsigned given = 0; given < SMALL_BITS;) {
        unsigned *bits = &small->bits[lr_random_below(random, spread) * 7 % 16];
        given += *bits < 8;
        *bits += *bits < 8;
    }
    for (size_t r = 0; r < 16; r++) {
        for (size_t value = 0; value < 1u << small->bits[r]; value++) {
            small->bytes.scores[r][value] = draw_cost(family, random);
        }
    }
    for (size_t number = 0; number < SMALL_KEYS; number++) {
        long double cost = 0;
        for (size_t r = 0, rest = number; r < 16; rest >>= small->bits[r++]) {
            cost += small->bytes.scores[r][rest % (1u << small->bits[r])];
        }
        small->costs[number] = small->sorted[number] = cost;
    }
    qsort(small->sorted, SMALL_KEYS, sizeof small->sorted[0], rising);
}

static size_t number_of(const small_table *small, const lr_aes_block *key)
{
    size_t number = 0;
    for (size_t r = 16; r-- > 0;) {
        uint8_t value = ((const uint8_t *)key)[r];
        assert_true(value < 1u << small->bits[r]);
        number = number << small->bits[r] | value;
    }
    return number;
}

/* Also stores for each key how many had been given when its shell ended. */
static void list_keys(const lr_score_table *table, size_t limit, size_t memory, lr_aes_block *keys,
                      size_t *shell_ends)
{
    lr_error error;
    lr_resources resources = {.memory = memory};
    lr_key_order order;
    assert_ok(lr_key_order_open(table, limit, &resources, &error, &order));
    for (size_t count = 0; count < limit;) {
        uint64_t most;
        assert_ok(lr_key_order_next_shell(&order, &most));
        size_t first = count;
        lr_key_walk walk;
        for (size_t taken; (taken = lr_key_order_take(&order, 37, &walk)) > 0; count += taken) {
            assert_int_equal(lr_key_walk_read(&walk, taken, keys + count), taken);
        }
        assert_in_range(count - first, 1, most);
        while (first < count) {
            shell_ends[first++] = count;
        }
    }
    lr_key_order_free(&order);
}

static void gives_each_key_once_within_twice_its_rank(void **state)
{
    (void)state;
    static small_table small;
    static lr_aes_block keys[SMALL_KEYS + LR_KEY_WALK_OVERRUN];
    static size_t shell_ends[SMALL_KEYS];
    lr_random random = {1};
    for (int trial = 0; trial < 30 * FAMILIES; trial++) {
        draw_small_table(trial % FAMILIES, &random, &small);
        size_t limit = trial % 3 ? SMALL_KEYS : 1 + lr_random_below(&random, SMALL_KEYS);
        list_keys(&small.bytes.table, limit, trial % 2 ? 0 : 240000, keys, shell_ends);
        bool seen[SMALL_KEYS] = {0};
        for (size_t i = 0; i < limit; i++) {
            size_t number = number_of(&small, &keys[i]);
            assert_false(seen[number]);
            seen[number] = true;
            /* A rank above n means a cost no lower than that of the key at index n. */
            assert_true(small.costs[number] >= small.sorted[shell_ends[i] / 2]);
        }
        for (size_t number = 0; number < SMALL_KEYS; number++) {
            assert_true(seen[number] || small.costs[number] >= small.sorted[limit * 32 / 33]);
        }
    }
}

static lr_enumerate_options options_for(const uint8_t key[16], double limit_bits)
{
    lr_enumerate_options options = {.plaintext = "any sixteen byte", .limit_bits = limit_bits};
    struct aes128_ctx nettle;
    aes128_set_encrypt_key(&nettle, key);
    aes128_encrypt(&nettle, 16, options.ciphertext, options.plaintext);
    return options;
}

static uint64_t tries_to_find(const byte_table *bytes, const uint8_t key[16], unsigned threads)
{
    lr_error error;
    lr_enumerate_options options = options_for(key, 24);
    lr_enumeration result;
    assert_ok(lr_enumerate(&bytes->table, &options, &(lr_resources){.threads = threads}, &result,
                           &error));
    assert_true(result.found);
    assert_memory_equal(result.key, key, 16);
    return result.tried;
}

/* Row 0 has the costs 0 to 255, row 1 the same times 256, and row 2 times 65536. */
static void keeps_small_costs_in_order_beside_huge_ones(void **state)
{
    (void)state;
    static byte_table bytes;
    fill_table(&bytes, LR_COSTS, 1e300);
    for (size_t r = 0; r < 16; r++) {
        for (size_t value = 0; value < (r < 3 ? 256 : 1); value++) {
            bytes.scores[r][value] = (double)(value << 8 * (r % 3));
        }
    }
    for (uint32_t rank = 1; rank < 1 << 21; rank = 3 * rank + 1) {
        uint8_t key[16] = {0};
        memcpy(key, &(uint32_t){rank - 1}, 4);
        assert_in_range(tries_to_find(&bytes, key, 1), rank / 2, 2 * rank - 1);
        assert_in_range(tries_to_find(&bytes, key, 7), rank / 2, 2 * rank - 1);
    }
}

static void reaches_keys_that_the_table_rules_out(void **state)
{
    (void)state;
    static byte_table bytes;
    const struct {
        lr_score_kind kind;
        double best, worst;
    } cases[] = {{LR_PROBABILITIES, 1, 0},   {LR_PROBABILITIES, 1e308, 5e-324},
                 {LR_PROBABILITIES, 1, -0.}, {LR_LOG_PROBABILITIES, -3, -INFINITY},
                 {LR_COSTS, 0, 1e300},       {LR_COSTS, -1.7e308, 1.7e308}};
    for (size_t c = 0; c < LR_COUNT_OF(cases); c++) {
        fill_table(&bytes, cases[c].kind, cases[c].worst);
        for (size_t r = 0; r < 16; r++) {
            bytes.scores[r][0] = cases[c].best;
        }
        assert_in_range(tries_to_find(&bytes, (uint8_t[16]){[9] = 200}, 2), 2, 1 + 16 * 255);
        for (size_t value = 0; value < 256; value++) {
            bytes.scores[9][value] = cases[c].worst;
        }
        assert_in_range(tries_to_find(&bytes, (uint8_t[16]){[9] = 200}, 2), 1, 256);
    }
}

static void note_progress(void *user, double done)
{
    assert_true(done >= *(double *)user && done <= 1);
    *(double *)user = done;
}

static bool has_begun(void *user)
{
    return *(double *)user > 0;
}

static void stops_at_the_limit_or_when_told(void **state)
{
    (void)state;
    static byte_table bytes;
    fill_table(&bytes, LR_PROBABILITIES, 1. / 256);
    lr_error error;
    lr_enumerate_options options = options_for((const uint8_t *)"a key far behind", 18.5);
    lr_enumeration result;
    assert_ok(lr_enumerate(&bytes.table, &options, &(lr_resources){.threads = 3}, &result, &error));
    assert_false(result.found);
    assert_int_equal(result.tried, 370727);

    double done = 0;
    lr_resources resources = {1, 0, has_begun, note_progress, .user = &done};
    options.limit_bits = LR_ENUMERATE_MAX_BITS;
    assert_refused(lr_enumerate(&bytes.table, &options, &resources, &result, &error),
                   LR_INTERRUPTED, "interrupted");
}

static void refuses_what_it_cannot_search(void **state)
{
    (void)state;
    static byte_table bytes;
    fill_table(&bytes, LR_PROBABILITIES, 1);
    const lr_score_table *table = &bytes.table;
    lr_error error;
    lr_enumerate_options options = {.limit_bits = NAN};
    lr_enumeration result;
    assert_refused(lr_enumerate(table, &options, NULL, &result, &error), LR_BAD_ARGUMENT, "limit");
    options.limit_bits = 8;
    assert_refused(
        lr_enumerate(table, &options, &(lr_resources){.memory = 150000}, &result, &error),
        LR_NO_MEMORY, "memory limit");
    bytes.scores[3][7] = -1;
    assert_refused(lr_enumerate(table, &options, NULL, &result, &error), LR_BAD_INPUT,
                   "row 3, column 7");
    bytes.rows[5].length = 255;
    assert_refused(lr_enumerate(table, &options, NULL, &result, &error), LR_BAD_INPUT,
                   "row 5 has 255");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(gives_each_key_once_within_twice_its_rank),
        cmocka_unit_test(keeps_small_costs_in_order_beside_huge_ones),
        cmocka_unit_test(reaches_keys_that_the_table_rules_out),
        cmocka_unit_test(stops_at_the_limit_or_when_told),
        cmocka_unit_test(refuses_what_it_cannot_search),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
