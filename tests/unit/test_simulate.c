#include <leakrank/simulate.h>

#include "check.h"
#include "files.h"
#include "kernels/aes.h"

#include <math.h>
#include <stdlib.h>

static lr_set open_simulation(lr_simulation simulation)
{
    lr_error error;
    lr_set set;
    assert_ok(lr_simulate(&simulation, &set, &error));
    return set;
}

static lr_set simulate(size_t traces, size_t samples, double noise, uint64_t seed)
{
    return open_simulation((lr_simulation){"hw", traces, samples, noise, seed});
}

static void check_leaks(size_t samples)
{
    lr_set set = simulate(20, samples, 0, 7);
    float *traces = read_whole(set.traces);
    uint8_t *plaintexts = read_whole(set.plaintexts);
    uint8_t *ciphertexts = read_whole(set.ciphertexts);
    uint8_t *key = read_whole(set.keys);
    lr_aes_schedule schedule;
    assert_true(lr_aes_expand_key(key, set.keys->columns, &schedule));
    size_t spacing = samples < 16 ? 1 : samples / 16;
    for (size_t row = 0; row < 20; row++) {
        for (size_t sample = 0; sample < samples; sample++) {
            size_t byte = sample / spacing;
            bool leaks = byte < 16 && sample % spacing == spacing / 2;
            int value = leaks ? lr_aes_sbox[plaintexts[16 * row + byte] ^ key[byte]] : 0;
            assert_close(traces[row * samples + sample], __builtin_popcount(value), 0);
        }
        uint8_t expected[16];
        lr_aes_encrypt(&schedule, plaintexts + 16 * row, expected);
        assert_memory_equal(ciphertexts + 16 * row, expected, 16);
    }
    free(traces);
    free(plaintexts);
    free(ciphertexts);
    free(key);
    lr_set_close(&set);
}

static void each_byte_leaks_at_its_own_sample(void **state)
{
    (void)state;
    for (size_t samples = 1; samples <= 100; samples++) {
        check_leaks(samples);
    }
}

static void check_blocks(const char *scenario)
{
    lr_set set = open_simulation((lr_simulation){scenario, 3, 70, 0.8, 1});
    float *whole = read_whole(set.traces);
    for (size_t begin = 0; begin < 70; begin++) {
        for (size_t end = begin + 1; end <= 70; end++) {
            float *block = read_block(set.traces, (lr_range){2, 3}, (lr_range){begin, end});
            assert_memory_equal(block, whole + 2 * 70 + begin, (end - begin) * sizeof *block);
            free(block);
        }
    }
    free(whole);
    lr_set_close(&set);
}

static void any_block_has_the_values_of_the_whole(void **state)
{
    (void)state;
    check_blocks("hw");
    check_blocks("bitslice");
    check_blocks("masked");
    check_blocks("jitter");
}

/* The rounds and their ringing straddle the filters' blocks. */
static void hardware_can_be_read_in_any_blocks(void **state)
{
    (void)state;
    enum { SAMPLES = 2300 };
    lr_set set = open_simulation((lr_simulation){"hardware", 2, SAMPLES, 2, 1});
    float *whole = read_whole(set.traces);
    for (size_t begin = 0; begin < SAMPLES; begin += 31) {
        for (size_t end = SAMPLES; end > begin; end = end > 319 ? end - 319 : 0) {
            float *block = read_block(set.traces, (lr_range){1, 2}, (lr_range){begin, end});
            assert_memory_equal(block, whole + SAMPLES + begin, (end - begin) * sizeof *block);
            free(block);
        }
    }
    free(whole);
    lr_set_close(&set);
}

/* Every tolerance is five standard errors. */
static void the_noise_is_normal_and_uncorrelated(void **state)
{
    (void)state;
    enum { ROWS = 1000, SAMPLES = 1000, COUNT = ROWS * SAMPLES };
    lr_set noisy = simulate(ROWS, SAMPLES, 3, 5);
    lr_set clean = simulate(ROWS, SAMPLES, 0, 5);
    float *noise = read_whole(noisy.traces);
    float *signal = read_whole(clean.traces);
    for (size_t i = 0; i < COUNT; i++) {
        noise[i] = (noise[i] - signal[i]) / 3;
    }
    for (int halves = -8; halves <= 8; halves++) {
        double below = 0;
        for (size_t i = 0; i < COUNT; i++) {
            below += noise[i] < halves / 2.0;
        }
        double share = erfc(-halves / 2.0 / sqrt(2)) / 2;
        assert_close(below / COUNT, share, 5 * sqrt(share * (1 - share) / COUNT));
    }
    const size_t lags[] = {0, 1, 16, 32, SAMPLES};
    for (size_t lag = 0; lag < 5; lag++) {
        double sum = 0;
        for (size_t i = 0; i < COUNT; i++) {
            sum += noise[i] * noise[(i + lags[lag]) % COUNT];
        }
        assert_close(sum / COUNT, lag == 0, 5 * sqrt((lag ? 1.0 : 2.0) / COUNT));
    }
    free(noise);
    free(signal);
    lr_set_close(&noisy);
    lr_set_close(&clean);
}

static uint64_t fingerprint(const char *scenario, uint64_t seed)
{
    lr_set set = open_simulation((lr_simulation){scenario, 100, 100, 2, seed});
    uint32_t *bits = read_whole(set.traces);
    uint64_t hash = 0;
    for (size_t i = 0; i < 100 * 100; i++) {
        hash = hash * 1000003 + bits[i];
    }
    free(bits);
    lr_set_close(&set);
    return hash;
}

/* A recorded value: it shows that compilers and CPUs agree, not that they are right. */
static void a_seed_gives_the_same_bits_everywhere(void **state)
{
    (void)state;
    assert_int_equal(fingerprint("hw", 1), 0x7f438f5ab070b5e5);
    assert_int_equal(fingerprint("bitslice", 1), 0x217e4c877c400000);
    assert_int_equal(fingerprint("hardware", 1), 0xa2b011c75562d8ee);
    assert_int_equal(fingerprint("masked", 1), 0xa96ad952109e5df1);
    assert_int_not_equal(fingerprint("hw", 2), fingerprint("hw", 1));
}

static void bad_settings_are_refused(void **state)
{
    (void)state;
    const struct {
        lr_simulation settings;
        const char *words;
    } cases[] = {
        {{"hd", 1, 0, 1, 0}, "choose from: hw"},
        {{"hw", 0, 0, 1, 0}, "0 traces"},
        {{"hw", SIZE_MAX, 2, 1, 0}, "cannot simulate"},
        {{"hardware", 1, 15, 1, 0}, "at least 16 samples"},
        {{"masked", 1, 31, 1, 0}, "at least 32 samples"},
        {{"hw", 1, 0, -1, 0}, "noise"},
        {{"hw", 1, 0, NAN, 0}, "noise"},
        {{"hw", 1, 0, 1e38, 0}, "noise"},
    };
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        lr_error error;
        lr_set set;
        assert_refused(lr_simulate(&cases[i].settings, &set, &error), LR_BAD_ARGUMENT,
                       cases[i].words);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_byte_leaks_at_its_own_sample),
        cmocka_unit_test(any_block_has_the_values_of_the_whole),
        cmocka_unit_test(hardware_can_be_read_in_any_blocks),
        cmocka_unit_test(the_noise_is_normal_and_uncorrelated),
        cmocka_unit_test(a_seed_gives_the_same_bits_everywhere),
        cmocka_unit_test(bad_settings_are_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
