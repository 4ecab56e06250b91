#include "check.h"
#include "targets/aes.h"

/* FIPS 197, appendix C. */
static void encrypts_the_standards_examples(void **state)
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

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(encrypts_the_standards_examples)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
