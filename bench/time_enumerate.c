/* Usage: time_enumerate [BITS]
 * Keys a second on one thread: lr_enumerate() through 2^BITS keys (default 28), with the work of
 * ordering them, against a loop over Nettle that only counts up. The sides take turns. */
#include "base/random.h"
#include "harness.h"

#include <leakrank/enumerate.h>

#include <math.h>
#include <nettle/aes.h>
#include <string.h>

enum { NETTLE_KEYS = 1 << 22 };

/* One cost, for the entry in this column. */
typedef double cost_family(lr_random *random, size_t column);

/* As an attack gives: the wrong guesses cluster, some way behind the best. */
static double attack_cost(lr_random *random, size_t column)
{
    (void)column;
    double radius = sqrt(-2 * log1p(-lr_random_uniform(random)));
    return radius * cos(2 * M_PI * lr_random_uniform(random));
}

static double uniform_cost(lr_random *random, size_t column)
{
    (void)random, (void)column;
    return 0;
}

/* The hardest that we know: all wrong guesses nearly tie, so few rows merge. */
static double plateau_cost(lr_random *random, size_t column)
{
    return column == 0 ? 0 : 1 + 1e-6 * lr_random_uniform(random);
}

/* Also sets the ciphertext to that of the last key, which no table makes likely. */
static double nettle_rate(lr_enumerate_options *options)
{
    uint8_t key[AES128_KEY_SIZE] = "....twelve bytes", block[AES_BLOCK_SIZE];
    struct aes128_ctx cipher;
    memcpy(key, &(uint32_t){NETTLE_KEYS}, sizeof(uint32_t));
    aes128_set_encrypt_key(&cipher, key);
    aes128_encrypt(&cipher, sizeof block, options->ciphertext, options->plaintext);
    uint32_t tried = 0;
    double start = now();
    do {
        tried++;
        memcpy(key, &tried, sizeof tried);
        aes128_set_encrypt_key(&cipher, key);
        aes128_encrypt(&cipher, sizeof block, block, options->plaintext);
    } while (memcmp(block, options->ciphertext, sizeof block) != 0);
    return tried / (now() - start);
}

static void race(const char *name, cost_family *family, lr_enumerate_options options)
{
    double costs[LR_ENUMERATE_BYTES][256];
    lr_score_row rows[LR_ENUMERATE_BYTES];
    lr_random random = {1};
    for (size_t r = 0; r < LR_ENUMERATE_BYTES; r++) {
        for (size_t column = 0; column < 256; column++) {
            costs[r][column] = family(&random, column);
        }
        rows[r] = (lr_score_row){costs[r], 256};
    }
    lr_score_table table = {LR_COSTS, rows, LR_ENUMERATE_BYTES};
    double theirs = nettle_rate(&options);
    lr_enumeration result;
    double start = now();
    require(lr_enumerate(&table, &options, &(lr_resources){.threads = 1}, &result, &error));
    double ours = (double)result.tried / (now() - start);
    printf("  %-24s %8.1f %8.1f %6.1f\n", name, ours / 1e6, theirs / 1e6, ours / theirs);
}

int main(int count, char **arguments)
{
    lr_enumerate_options options = {.limit_bits = count > 1 ? strtod(arguments[1], NULL) : 28};
    printf("  Million keys a second, over 2^%g keys (%s)\n  %-24s %8s %8s %6s\n",
           options.limit_bits, lr_instruction_set(), "table", "leakrank", "Nettle", "ratio");
    race("normal costs", attack_cost, options);
    race("uniform", uniform_cost, options);
    race("near ties", plateau_cost, options);
    options.last_round = true;
    race("normal costs, last round", attack_cost, options);
    return EXIT_SUCCESS;
}
