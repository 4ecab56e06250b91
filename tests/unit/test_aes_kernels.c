/* Every AES kernel that this CPU runs, against Nettle. */
#include "base/random.h"
#include "check.h"
#include "kernels/aes.h"
#include "kernels/aes_kernels.h"

#include <nettle/aes.h>
#include <stdlib.h>
#include <string.h>

enum { KEYS = 3 * LR_AES_KEY_GROUP };

typedef struct {
    lr_aes_block keys[KEYS], last_round_keys[KEYS];
    uint8_t plaintext[16], ciphertexts[KEYS][16];
} examples;

static examples draw_examples(void)
{
    examples drawn;
    lr_random random = {1};
    for (size_t i = 0; i < 16; i++) {
        drawn.plaintext[i] = (uint8_t)lr_random_next(&random);
    }
    for (size_t k = 0; k < KEYS; k++) {
        uint64_t halves[] = {lr_random_next(&random), lr_random_next(&random)};
        memcpy(&drawn.keys[k], halves, 16);
        struct aes128_ctx nettle;
        aes128_set_encrypt_key(&nettle, (const uint8_t *)halves);
        aes128_encrypt(&nettle, 16, drawn.ciphertexts[k], drawn.plaintext);
        memcpy(&drawn.last_round_keys[k], nettle.keys + 4 * LR_AES128_ROUNDS, 16);
    }
    return drawn;
}

static void finds_a_key_in_every_place(void **state)
{
    (void)state;
    examples drawn = draw_examples();
    for (lr_aes_isa isa = LR_AES_PORTABLE; isa <= lr_aes_isa_in_use(); isa++) {
        lr_aes_kernels kernels = lr_aes_kernels_for(isa);
        for (size_t k = 0; k < KEYS; k++) {
            lr_aes_trial trial = lr_aes_trial_of(drawn.plaintext, drawn.ciphertexts[k]);
            assert_int_equal(kernels.find(&trial, drawn.keys, KEYS), k);
            assert_int_equal(kernels.find(&trial, drawn.keys, k + 1), k);
            assert_true(kernels.find(&trial, drawn.keys, k) >= k);
            trial.ciphertext[k % 4] ^= 1u << k / 3;
            assert_true(kernels.find(&trial, drawn.keys, KEYS) >= KEYS);
        }
    }
}

static void rewinds_the_key_schedule(void **state)
{
    (void)state;
    for (lr_aes_isa isa = LR_AES_PORTABLE; isa <= lr_aes_isa_in_use(); isa++) {
        examples drawn = draw_examples();
        lr_aes_kernels_for(isa).rewind(drawn.last_round_keys, KEYS - 1);
        assert_memory_equal(drawn.last_round_keys, drawn.keys, 16 * (KEYS - 1));
    }
}

static void obeys_the_cap(void **state)
{
    (void)state;
    setenv("LEAKRANK_ISA", "avx2", 1);
    assert_true(lr_aes_isa_in_use() <= LR_AES_VAES256);
    setenv("LEAKRANK_ISA", "scalar", 1);
    assert_int_equal(lr_aes_isa_in_use(), LR_AES_PORTABLE);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(finds_a_key_in_every_place),
        cmocka_unit_test(rewinds_the_key_schedule),
        cmocka_unit_test(obeys_the_cap),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
