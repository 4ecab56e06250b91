#include "base/sizes.h"
#include "check.h"
#include "kernels/aes.h"
#include "kernels/kernels.h"
#include "targets/target.h"
#include "targets/words.h"

/* FIPS 197, appendix C. */
static void aes_encrypts_the_standards_examples(void **state)
{
    (void)state;
    const char *expected[] = {
        "\x69\xc4\xe0\xd8\x6a\x7b\x04\x30\xd8\xcd\xb7\x80\x70\xb4\xc5\x5a",
        "\xdd\xa9\x7c\xa4\x86\x4c\xdf\xe0\x6e\xaf\x70\xa0\xec\x0d\x71\x91",
        "\x8e\xa2\xb7\xca\x51\x67\x45\xbf\xea\xfc\x49\x90\x4b\x49\x60\x89",
    };
    uint8_t key[32];
    uint8_t plaintext[16];
    for (size_t i = 0; i < sizeof key; i++) {
        key[i] = (uint8_t)i;
        plaintext[i / 2] = (uint8_t)(i / 2 * 0x11);
    }
    lr_aes_schedule schedule;
    for (size_t i = 0; i < 3; i++) {
        uint8_t ciphertext[16];
        assert_true(lr_aes_expand_key(key, 16 + 8 * i, &schedule));
        lr_aes_encrypt(&schedule, plaintext, ciphertext);
        assert_memory_equal(ciphertext, expected[i], 16);
    }
    assert_false(lr_aes_expand_key(key, 20, &schedule));
}

/* FIPS 197, appendix A.1. */
static void aes_rewinds_its_last_round_key(void **state)
{
    (void)state;
    uint8_t key[] = "\xd0\x14\xf9\xa8\xc9\xee\x25\x89\xe1\x3f\x0c\xc8\xb6\x63\x0c\xa6";
    lr_aes_rewind_key(key, 16);
    assert_memory_equal(key, "\x2b\x7e\x15\x16\x28\xae\xd2\xa6\xab\xf7\x15\x88\x09\xcf\x4f\x3c",
                        16);
}

static uint64_t des(uint64_t key, uint64_t plaintext)
{
    uint8_t bytes[8];
    lr_key master = {.size = 8};
    lr_store_word(key, master.bytes);
    lr_store_word(plaintext, bytes);
    lr_des.encrypt(&master, bytes, bytes);
    return lr_load_word(bytes);
}

/* NIST SP 800-17, table B.4: between them, these use every entry of every S-box. */
static void des_encrypts_the_published_vectors(void **state)
{
    (void)state;
    static const uint64_t vectors[][3] = {
        {0x7ca110454a1a6e57, 0x01a1d6d039776742, 0x690f5b0d9a26939b},
        {0x0131d9619dc1376e, 0x5cd54ca83def57da, 0x7a389d10354bd271},
        {0x07a1133e4a0b2686, 0x0248d43806f67172, 0x868ebb51cab4599a},
        {0x3849674c2602319e, 0x51454b582ddf440a, 0x7178876e01f19b2a},
        {0x04b915ba43feb5b6, 0x42fd443059577fa2, 0xaf37fb421f8c4095},
        {0x0113b970fd34f2ce, 0x059b5e0851cf143a, 0x86a560f10ec6d85b},
        {0x0170f175468fb5e6, 0x0756d8e0774761d2, 0x0cd3da020021dc09},
        {0x43297fad38e373fe, 0x762514b829bf486a, 0xea676b2cb7db2b7a},
        {0x07a7137045da2a16, 0x3bdd119049372802, 0xdfd64a815caf1a0f},
        {0x04689104c2fd3b2f, 0x26955f6835af609a, 0x5c513c9c4886c088},
        {0x37d06bb516cb7546, 0x164d5e404f275232, 0x0a2aeeae3ff4ab77},
        {0x1f08260d1ac2465e, 0x6b056e18759f5cca, 0xef1bf03e5dfa575a},
        {0x584023641aba6176, 0x004bd6ef09176062, 0x88bf0db6d70dee56},
        {0x025816164629b007, 0x480d39006ee762f2, 0xa1f9915541020b56},
        {0x49793ebc79b3258f, 0x437540c8698f3cfa, 0x6fbf1cafcffd0556},
        {0x4fb05e1515ab73a7, 0x072d43a077075292, 0x2f22e49bab7ca1ac},
        {0x49e95d6d4ca229bf, 0x02fe55778117f12a, 0x5a6b612cc26cce4a},
        {0x018310dc409b26d6, 0x1d9d5c5018f728c2, 0x5f4c038ed12b2e41},
        {0x1c587f1c13924fef, 0x305532286d6f295a, 0x63fac0d034d9f793},
    };
    const uint64_t parity_bits = 0x0101010101010101;
    for (size_t i = 0; i < LR_COUNT_OF(vectors); i++) {
        assert_int_equal(des(vectors[i][0], vectors[i][1]), vectors[i][2]);
        assert_int_equal(des(vectors[i][0] ^ parity_bits, vectors[i][1]), vectors[i][2]);
    }
}

/* The 80-bit vectors are the paper's appendix I; it has none of 128 bits, so those are the ones
 * that other implementations publish. */
static void present_encrypts_the_published_vectors(void **state)
{
    (void)state;
    static const struct {
        size_t key_size;
        uint64_t key_half, plaintext, ciphertext;
    } vectors[] = {
        {10, 0, 0, 0x5579c1387b228445},
        {10, UINT64_MAX, 0, 0xe72c46c0f5945049},
        {10, 0, UINT64_MAX, 0xa112ffc72f68417b},
        {10, UINT64_MAX, UINT64_MAX, 0x3333dcd3213210d2},
        {16, 0, 0, 0x96db702a2e6900af},
        {16, UINT64_MAX, UINT64_MAX, 0x628d9fbd4218e5b4},
        {16, 0x0123456789abcdef, 0x0123456789abcdef, 0x0e9d28685e671dd6},
    };
    for (size_t i = 0; i < LR_COUNT_OF(vectors); i++) {
        lr_key key = {.size = vectors[i].key_size};
        uint8_t block[8];
        lr_store_word(vectors[i].key_half, key.bytes);
        lr_store_word(vectors[i].key_half, key.bytes + 8);
        lr_store_word(vectors[i].plaintext, block);
        lr_present.encrypt(&key, block, block);
        assert_int_equal(lr_load_word(block), vectors[i].ciphertext);
    }
}

/* The fast paths trust a row, so a new one that is mistaken would score wrongly without an error.
 */
static void every_row_has_the_sizes_and_structure_that_it_states(void **state)
{
    (void)state;
    const lr_intermediate *row;
    for (size_t i = 0; (row = lr_intermediate_at(i)); i++) {
        assert_in_range(row->subkeys, 1, LR_MAX_KEY_BYTES);
        assert_in_range(row->cipher->block_bytes, 1, LR_MAX_KEY_BYTES);
        assert_in_range(row->guesses, 2, LR_MAX_GUESSES);
        assert_in_range(row->inputs, 2, LR_MAX_INPUTS);
        assert_in_range(row->value_bits, 1, LR_MAX_VALUE_BITS);
        bool is_xor = row->structure != LR_GENERAL;
        assert_true(!is_xor || (row->inputs == row->guesses && lr_walsh_takes(row->inputs)));
        for (size_t subkey = 0; subkey < row->subkeys; subkey++) {
            size_t table = row->differs_by_subkey ? subkey : 0;
            for (unsigned input = 0; input < row->inputs; input++) {
                for (unsigned guess = 0; guess < row->guesses; guess++) {
                    unsigned value = row->value(subkey, input, guess);
                    assert_int_equal(value >> row->value_bits, 0);
                    assert_int_equal(value, is_xor ? row->value(table, 0, input ^ guess)
                                                   : row->value(table, input, guess));
                }
            }
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(aes_encrypts_the_standards_examples),
        cmocka_unit_test(aes_rewinds_its_last_round_key),
        cmocka_unit_test(des_encrypts_the_published_vectors),
        cmocka_unit_test(present_encrypts_the_published_vectors),
        cmocka_unit_test(every_row_has_the_sizes_and_structure_that_it_states),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
