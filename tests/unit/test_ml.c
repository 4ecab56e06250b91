#include "attacks/ml.h"
#include "base/matrix.h"
#include "check.h"
#include "kernels/aes.h"

#include <math.h>

enum { ROWS = 2 };
static const uint8_t texts[ROWS][16] = {{0x00}, {0x35}};

static void score(lr_law law, const float samples[ROWS], double totals[256])
{
    lr_error error;
    lr_target *target;
    assert_ok(lr_target_create(&(lr_target_options){.model = "bit:0"}, &target, &error));
    lr_ml_add(&law, target, 0, samples, lr_matrix_dense(texts, LR_U8, ROWS, 16), totals);
    lr_target_free(target);
}

static int bit(int row, int guess)
{
    return lr_aes_sbox[texts[row][0] ^ guess] & 1;
}

static void gaussian_noise_gives_least_squares(void **state)
{
    (void)state;
    double totals[256] = {0};
    score((lr_law){2, {1, -3}, 1, {0}, {1}, 2}, (float[]){2, -1.5F}, totals);
    for (int guess = 0; guess < 256; guess++) {
        double squares = (bit(0, guess) ? 25 : 1) + (bit(1, guess) ? 2.25 : 6.25);
        assert_close(totals[guess], -squares / 8, 1e-12);
    }
}

/* A sample of 1 comes from either bit; a sample of 2 only from a set bit. */
static void discrete_noise_weighs_and_rules_out(void **state)
{
    (void)state;
    double totals[256] = {0};
    score((lr_law){2, {0, 1}, 2, {0, 1}, {0.25, 0.75}, 0}, (float[]){1, 2}, totals);
    for (int guess = 0; guess < 256; guess++) {
        assert_close(exp(totals[guess]), (bit(0, guess) ? 0.25 : 0.75) * 0.75 * bit(1, guess),
                     1e-15);
    }
}

static void without_noise_only_exact_fits_remain(void **state)
{
    (void)state;
    const double deviations[] = {0, 1e-300};
    for (int i = 0; i < 2; i++) {
        double totals[256] = {0};
        score((lr_law){2, {0.1, 0.7}, 1, {0}, {1}, deviations[i]}, (float[]){0.1F, 0.7F}, totals);
        for (int guess = 0; guess < 256; guess++) {
            assert_true(totals[guess] == (!bit(0, guess) && bit(1, guess) ? 0 : -INFINITY));
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(gaussian_noise_gives_least_squares),
        cmocka_unit_test(discrete_noise_weighs_and_rules_out),
        cmocka_unit_test(without_noise_only_exact_fits_remain),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
