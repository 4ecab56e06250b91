/* Prints scores and ranks that must be the same on every CPU. It uses no part of the library that
 * needs more than libc, so it links for another architecture with only a cross compiler. */
#include <leakrank/accumulator.h>
#include <leakrank/rank.h>

#include "base/random.h"
#include "kernels/aes.h"

#include <stdio.h>
#include <stdlib.h>

/* More samples than the widest vector holds, and no multiple of any. */
enum { TRACES = 700, SAMPLES = 67, SUBKEYS = 2, TEXT_BYTES = 16 };

static const size_t key[SUBKEYS] = {0x2b, 0x7e};
static uint8_t texts[TRACES][TEXT_BYTES];
static int8_t narrow[TRACES][SAMPLES];
static int16_t wide[TRACES][SAMPLES];
static float real[TRACES][SAMPLES];
static lr_error error;

static void require(lr_status status)
{
    if (status != LR_OK) {
        fprintf(stderr, "%s\n", error.message);
        exit(EXIT_FAILURE);
    }
}

/* The leak is weak, so that the rank is not 1. */
static void make_traces(void)
{
    lr_random random = {1};
    for (size_t i = 0; i < TRACES; i++) {
        for (size_t j = 0; j < TEXT_BYTES; j++) {
            texts[i][j] = (uint8_t)lr_random_next(&random);
        }
        for (size_t j = 0; j < SAMPLES; j++) {
            int weight = __builtin_popcount(lr_aes_sbox[texts[i][j % SUBKEYS] ^ key[j % SUBKEYS]]);
            int value = weight + (int)lr_random_below(&random, 200) - 100;
            narrow[i][j] = (int8_t)value;
            wide[i][j] = (int16_t)(value * 300);
            real[i][j] = (float)value / 7;
        }
    }
}

/* Few enough digits to hide the last bit of a logarithm, which differs between C libraries. */
static void print_scores(const char *name, lr_type type, const lr_scores *scores)
{
    printf("%s %s\n", name, lr_type_name(type));
    for (size_t i = 0; i < scores->subkeys * scores->guesses; i++) {
        printf("%.6f %.6f %zu\n", scores->log_likelihood[i], scores->statistic[i],
               scores->sample[i]);
    }
    lr_score_row rows[SUBKEYS];
    for (size_t i = 0; i < SUBKEYS; i++) {
        rows[i] = (lr_score_row){scores->log_likelihood + i * scores->guesses, scores->guesses};
    }
    lr_score_table table = {LR_LOG_PROBABILITIES, rows, SUBKEYS};
    lr_rank_options options = lr_rank_defaults();
    lr_rank_bounds bounds;
    require(lr_rank(&table, key, &options, NULL, &bounds, &error));
    printf("rank %.6f %.6f %.6f\n", bounds.log2_lower, bounds.log2_upper, bounds.log2_best_case);
}

typedef lr_status scorer(const lr_accumulator *, const lr_resources *, lr_scores *, lr_error *);

static void score_and_free(const char *name, scorer *score, lr_accumulator *accumulator,
                           lr_matrix traces)
{
    lr_matrix text_matrix = {texts, LR_U8, TRACES, TEXT_BYTES, sizeof texts[0]};
    require(lr_accumulator_update(accumulator, traces, text_matrix, NULL, &error));
    lr_scores scores;
    require(score(accumulator, NULL, &scores, &error));
    print_scores(name, traces.type, &scores);
    lr_scores_free(&scores);
    lr_accumulator_free(accumulator);
}

static void attack(const lr_target *target, const void *data, lr_type type)
{
    lr_matrix traces = {data, type, TRACES, SAMPLES, SAMPLES * lr_type_size(type)};
    lr_accumulator *accumulator;
    require(lr_sums_create(target, type, SAMPLES, 1, &accumulator, &error));
    score_and_free("cpa", lr_cpa_scores, accumulator, traces);

    lr_spread spreads[SAMPLES];
    require(lr_spreads_measure(traces, spreads, &error));
    static const char *const rules[] = {"auto", "16"};
    for (size_t i = 0; i < sizeof rules / sizeof *rules; i++) {
        lr_bins bins;
        require(lr_bins_parse(rules[i], &bins, &error));
        require(lr_counts_create(target, type, SAMPLES, bins, spreads, &accumulator, &error));
        score_and_free(rules[i], lr_mia_scores, accumulator, traces);
    }
}

/* The tilted convolution calls on the C library for no rounded result, so every bit must agree. */
static void rank_long_keys(void)
{
    enum { ROWS = 100, COLUMNS = 500 };
    static double costs[ROWS][COLUMNS];
    static const size_t zeros[ROWS];
    lr_score_row rows[ROWS];
    lr_random random = {2};
    for (int lead = 2; lead <= 128; lead *= 8) {
        for (size_t r = 0; r < ROWS; r++) {
            for (size_t c = 0; c < COLUMNS; c++) {
                costs[r][c] = lr_random_uniform(&random) / (c ? 1 : lead);
            }
            rows[r] = (lr_score_row){costs[r], COLUMNS};
        }
        lr_score_table table = {LR_COSTS, rows, ROWS};
        lr_rank_options options = lr_rank_defaults();
        lr_rank_bounds bounds;
        require(lr_rank(&table, zeros, &options, NULL, &bounds, &error));
        printf("%s %a %a %a\n", lr_rank_method_name(bounds.method), bounds.log2_lower,
               bounds.log2_upper, bounds.log2_best_case);
    }
}

int main(void)
{
    fprintf(stderr, "kernels: %s\n", lr_instruction_set());
    make_traces();
    lr_target_options options = {.subkeys = (const size_t[]){0, 1}, .subkey_count = SUBKEYS};
    lr_target *target;
    require(lr_target_create(&options, &target, &error));
    attack(target, narrow, LR_I8);
    attack(target, wide, LR_I16);
    attack(target, real, LR_F32);
    lr_target_free(target);
    rank_long_keys();
    return EXIT_SUCCESS;
}
