/* The scenarios. Section numbers are those of de Cherisey, Guilley, Heuser and Rioul, "On the
 * Optimality and Practicability of Mutual Information Analysis in Some Scenarios". */
#include "base/error.h"
#include "base/list.h"
#include "base/sizes.h"
#include "jobs/simulate/scenario.h"

#include <math.h>
#include <strings.h>

static lr_law hamming_weight(double noise)
{
    return (lr_law){9, {0, 1, 2, 3, 4, 5, 6, 7, 8}, 1, {0}, {1}, noise};
}

/* Section 3.1. */
static lr_law two_level(double noise)
{
    return (lr_law){2, {-1, 1}, 2, {-noise, noise}, {0.5, 0.5}, 0};
}

/* Section 3.2: the register's seven other bits. The paper's findings need a signal of 0 or 1. */
static lr_law bitslice(double noise)
{
    lr_law law = {.levels = 2, .signal = {0, 1}, .offset_count = 8};
    double ways = 1;
    for (int ones = 0; ones <= 7; ones++) {
        law.offsets[ones] = noise * ones;
        law.odds[ones] = ways / 128;
        ways = ways * (7 - ones) / (ones + 1);
    }
    return law;
}

/* Section 4. */
static lr_law psi(double noise)
{
    return (lr_law){9, {1, 2, 3, 4, 0, -4, -3, -2, -1}, 1, {0}, {1}, noise};
}

/* Unlike psi, this has no correlation with the Hamming weight. */
static lr_law psi_even(double noise)
{
    lr_law law = psi(noise);
    for (size_t level = 0; level < law.levels; level++) {
        law.signal[level] = fabs(law.signal[level]);
    }
    return law;
}

static const lr_scenario scenarios[] = {
    {"hw", "aes-sbox", "hw", NULL, 100, lr_leak_in_turn, hamming_weight, 0, 1},
    {"two-level", "present-sbox", "bit:1", "distinct", 16, lr_leak_in_turn, two_level, 0, 1},
    {"bitslice", "present-sbox", "bit:1", "distinct", 16, lr_leak_in_turn, bitslice, 0, 1},
    {"psi", "aes-sbox", "hw", "width:5", 16, lr_leak_in_turn, psi, 0, 1},
    {"psi-even", "aes-sbox", "hw", NULL, 16, lr_leak_in_turn, psi_even, 0, 1},
    {"hardware", "aes-last-round-hd", "hw", NULL, 700, lr_leak_at_once, hamming_weight, 16, 1},
    {"masked", "aes-sbox", "hw", NULL, 64, lr_leak_in_shares, hamming_weight, 32, 2},
    {"jitter", "aes-sbox", "hw", NULL, 512, lr_leak_delayed, hamming_weight, 32, 1},
};

lr_status lr_scenario_find(const char *name, const lr_scenario **scenario, lr_error *error)
{
    char names[256] = "";
    for (size_t i = 0; i < LR_COUNT_OF(scenarios); i++) {
        if (strcasecmp(name, scenarios[i].name) == 0) {
            *scenario = &scenarios[i];
            return LR_OK;
        }
        lr_list_append(names, sizeof names, ", ", "%s", scenarios[i].name);
    }
    return LR_FAIL(error, LR_BAD_ARGUMENT, "there is no scenario \"%s\"; choose from: %s", name,
                   names);
}
