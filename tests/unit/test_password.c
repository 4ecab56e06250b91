/* The meter's library on a small model. The default model is tested through the command line. */
#include "check.h"

#include "base/random.h"
#include "base/sizes.h"
#include "password/parts.h"
#include "password/trainer.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static lr_error error;
static char path[] = "/tmp/leakrank-model-XXXXXX";

static const struct {
    const char *password;
    double count;
} listed[] = {{"hello", 40},  {"hello1", 20}, {"Dragon", 10}, {"dragon12", 9},
              {"1monkey", 5}, {"m0nkey!", 3}, {"2468", 2},    {"ab", 1}};

static void store(const lr_trained_model *trained, size_t size)
{
    FILE *file = fopen(path, "wb");
    assert_int_equal(fwrite(trained->bytes, 1, size, file), size);
    assert_int_equal(fclose(file), 0);
}

static lr_trained_model train(lr_cost_tally tallies)
{
    lr_password_trainer *trainer;
    lr_trained_model trained;
    assert_ok(lr_password_trainer_create(NULL, &trainer, &error));
    for (size_t i = 0; i < LR_COUNT_OF(listed); i++) {
        assert_ok(lr_password_trainer_add(trainer, listed[i].password, strlen(listed[i].password),
                                          listed[i].count, &error));
    }
    assert_ok(lr_password_trainer_finish(trainer, &trained, &error));
    if (tallies) {
        memcpy(tallies, trainer->by_cost, sizeof trainer->by_cost);
    }
    lr_password_trainer_free(trainer);
    store(&trained, trained.size);
    return trained;
}

enum { ENUMERATED_COST = 24 * LR_EIGHTHS };

/* Spells out every string, character by character. */
static void enumerate_strings(const lr_spelling *spelling, unsigned escape, uint32_t *string,
                              size_t length, unsigned so_far, uint64_t *by_cost)
{
    unsigned whole = escape + lr_spelling_cost(spelling, string, length);
    by_cost[lr_min(whole, ENUMERATED_COST + 1)]++;
    for (uint32_t character = ' '; character < 128 + 64; character++) {
        if (character == 127 || (character >= 'A' && character <= 'Z')) {
            continue;
        }
        unsigned first = length > 1 ? lr_sound_of(string[length - 2]) : LR_EDGE,
                 second = length ? lr_sound_of(string[length - 1]) : LR_EDGE;
        unsigned cost = so_far + spelling->costs[first][second][lr_sound_of(character)];
        if (escape + cost < ENUMERATED_COST) {
            string[length] = character;
            enumerate_strings(spelling, escape, string, length + 1, cost, by_cost);
        }
    }
}

/* Every distinct part of the training list, at the cost that its frequency gives. A pattern is
 * already there, and keeps the lower of its two costs. */
static void enumerate_listed(lr_entry_kind kind, uint64_t *by_cost)
{
    uint64_t hashes[LR_COUNT_OF(listed)];
    unsigned back_offs[LR_COUNT_OF(listed)];
    double people = 0;
    for (size_t i = 0; i < LR_COUNT_OF(listed); i++) {
        lr_phrase phrase;
        lr_parts parts;
        assert_ok(lr_phrase_read(listed[i].password, strlen(listed[i].password), &phrase, &error));
        lr_parts_plain(&phrase, &parts);
        hashes[i] = parts.hashes[kind];
        back_offs[i] = lr_parts_pattern_cost(&parts, kind);
        people += listed[i].count;
    }
    for (size_t i = 0; i < LR_COUNT_OF(listed); i++) {
        double count = 0;
        bool first = true;
        for (size_t j = 0; j < LR_COUNT_OF(listed); j++) {
            count += hashes[j] == hashes[i] ? listed[j].count : 0;
            first &= j >= i || hashes[j] != hashes[i];
        }
        size_t cost = (size_t)lround(log2(people / count) * LR_EIGHTHS);
        if (kind >= LR_CAPITALS) {
            by_cost[back_offs[i]] -= first;
            cost = lr_min(cost, back_offs[i]);
        }
        by_cost[cost] += first;
    }
}

static double combinations_within(lr_cost_tally tallies, size_t dimension, int budget)
{
    double count = dimension == LR_DIMENSIONS && budget >= 0;
    for (int cost = 0; dimension < LR_DIMENSIONS && cost <= budget; cost++) {
        count += tallies[dimension][cost]
                     ? (double)tallies[dimension][cost] *
                           combinations_within(tallies, dimension + 1, budget - cost)
                     : 0;
    }
    return count;
}

static void the_rank_bounds_hold_against_enumeration(void **state)
{
    (void)state;
    static lr_cost_tally counted, enumerated;
    free(train(counted).bytes);
    lr_password_model *model;
    assert_ok(lr_password_model_open(path, &model, &error));
    lr_parts_tally_patterns(enumerated[LR_CAPITALS], enumerated[LR_LEET]);
    for (lr_entry_kind kind = 0; kind < LR_DIMENSIONS; kind++) {
        uint32_t string[ENUMERATED_COST];
        enumerate_listed(kind, enumerated[kind]);
        if (kind <= LR_SUFFIX) {
            enumerate_strings(&model->head->spellings[kind], model->head->escapes[kind], string, 0,
                              0, enumerated[kind]);
        }
        assert_memory_equal(enumerated[kind], counted[kind],
                            (ENUMERATED_COST + 1) * sizeof(uint64_t));
    }
    const char *const tried[] = {"hello",    "Hello", "HELLO1", "dragon1", "1dragon!",  "he11o",
                                 "m0nkey12", "2468",  "hell",   "ab2",     "dragonkey", "a"};
    for (size_t i = 0; i < LR_COUNT_OF(tried); i++) {
        lr_phrase phrase;
        lr_parts parts;
        lr_password_strength strength;
        bool is_listed;
        assert_ok(lr_phrase_read(tried[i], strlen(tried[i]), &phrase, &error));
        int cost = (int)lr_parts_likeliest(&(lr_lookup){model, false}, &phrase, &parts, &is_listed);
        assert_in_range(cost, 0, ENUMERATED_COST);
        assert_ok(lr_password_check(model, NULL, tried[i], strlen(tried[i]), &strength, &error));
        double rank = log2(combinations_within(enumerated, 0, cost));
        assert_true(strength.rank.log2_lower <= rank + 1e-9 &&
                    rank <= strength.rank.log2_upper + 1e-9);
        assert_close(strength.rank.log2_lower, strength.rank.log2_upper, 1);
        assert_true(strength.log10_guesses * log2(10) <=
                    log2(1 + combinations_within(enumerated, 0, cost - 1)) + 1e-5);
    }
    lr_password_model_close(model);
}

static void any_damage_is_refused(void **state)
{
    (void)state;
    lr_trained_model trained = train(NULL);
    lr_password_model *model;
    lr_password_strength strength;
    for (size_t at = 0; at < trained.size; at += 1 + at / 4) {
        ((char *)trained.bytes)[at] ^= 4;
        store(&trained, trained.size);
        ((char *)trained.bytes)[at] ^= 4;
        lr_status status = lr_password_model_open(path, &model, &error);
        if (status == LR_OK) {
            status = lr_password_check(model, NULL, "hello", 5, &strength, &error);
            lr_password_model_close(model);
        }
        assert_refused(status, LR_IO_ERROR, path);
        store(&trained, at);
        assert_refused(lr_password_model_open(path, &model, &error), LR_IO_ERROR, path);
    }
    ((char *)trained.bytes)[trained.size - 1] ^= 1;
    store(&trained, trained.size);
    assert_ok(lr_password_model_open(path, &model, &error)); /* opening does not read the slots */
    assert_refused(lr_password_check(model, NULL, "hello", 5, &strength, &error), LR_IO_ERROR,
                   "damaged");
    assert_refused(lr_password_model_verify(model, &error), LR_IO_ERROR, "damaged");
    lr_password_model_close(model);
    free(trained.bytes);
}

static void common_passwords_outlast_a_full_table(void **state)
{
    (void)state;
    lr_password_trainer *trainer;
    assert_ok(lr_password_trainer_create(&(lr_resources){.memory = 16 << 20}, &trainer, &error));
    lr_random random = {1};
    for (size_t i = 0; i < 80000; i++) {
        char text[32];
        uint64_t number = i % 20 ? lr_random_next(&random) : i / 20 % 50 * 0x9e3779b97f4a7c15;
        snprintf(text, sizeof text, "x%016llxx", (unsigned long long)number);
        assert_ok(lr_password_trainer_add(trainer, text, strlen(text), 1, &error));
    }
    lr_trained_model trained;
    assert_ok(lr_password_trainer_finish(trainer, &trained, &error));
    assert_true(trained.forgotten > 50000);
    store(&trained, trained.size);
    lr_password_model *model;
    assert_ok(lr_password_model_open(path, &model, &error));
    for (unsigned long long i = 0; i < 50; i++) {
        char text[32];
        lr_password_strength strength;
        snprintf(text, sizeof text, "x%016llxx", i * 0x9e3779b97f4a7c15);
        assert_ok(lr_password_check(model, NULL, text, strlen(text), &strength, &error));
        assert_true(strength.log10_guesses <= log10(50) + 1e-6);
    }
    lr_password_model_close(model);
    lr_password_trainer_free(trainer);
    free(trained.bytes);
}

/* Under the sanitizers, this also shows that no text leads outside an array. */
static void any_text_gets_a_finite_answer_or_a_refusal(void **state)
{
    (void)state;
    free(train(NULL).bytes);
    lr_password_model *model;
    lr_password_context *context;
    assert_ok(lr_password_model_open(path, &model, &error));
    assert_ok(lr_password_context_create((const char *[]){"aA1@a.b", "", "\xc3\x9f"}, 3, &context,
                                         &error));
    const char *const bits[] = {"a",
                                "a",
                                "A",
                                "b",
                                "1",
                                "!",
                                " ",
                                "9",
                                "0",
                                "\xc3\x9f",
                                "\xef\xb7\xba",
                                "\xcc\x81",
                                "\xe4\xb8\xad",
                                "\t",
                                "\xff"};
    lr_random random = {2};
    for (size_t round = 0; round < 2000; round++) {
        char text[400], *end = text;
        *end = '\0';
        for (uint64_t left = lr_random_below(&random, 90), kinds = 1 + round % LR_COUNT_OF(bits);
             left > 0; left--) {
            end = stpcpy(end, bits[lr_random_below(&random, kinds)]);
        }
        lr_password_strength strength;
        lr_status status = lr_password_check(model, context, text, strlen(text), &strength, &error);
        assert_int_equal(status, strchr(text, '\xff') ? LR_BAD_INPUT : LR_OK);
        assert_true(status != LR_OK || (strength.log10_guesses >= 0 &&
                                        strength.log10_guesses < 200 && strength.reason_count > 0));
    }
    lr_password_context_free(context);
    lr_password_model_close(model);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_rank_bounds_hold_against_enumeration),
        cmocka_unit_test(any_damage_is_refused),
        cmocka_unit_test(common_passwords_outlast_a_full_table),
        cmocka_unit_test(any_text_gets_a_finite_answer_or_a_refusal),
    };
    close(mkstemp(path));
    int failed = cmocka_run_group_tests(tests, NULL, NULL);
    unlink(path);
    return failed;
}
