#include "base/sizes.h"
#include "check.h"
#include "files.h"

#include <unistd.h>

#define KEY "000102030405060708090a0b0c0d0e0f"

static void assert_key(const char *given, const void *bytes, size_t size)
{
    lr_error error;
    lr_key key;
    assert_ok(lr_key_read(given, &key, &error));
    assert_int_equal(key.size, size);
    assert_memory_equal(key.bytes, bytes, size);
}

static void hex_is_read_as_people_type_it(void **state)
{
    (void)state;
    const char *forms[] = {
        "2b7e09cf",       "0X2B7E09CF",       " 2b 7e\t09 cf\r\n",        "2b:7e:09:cf",
        "2b,7e, 09,cf",   "2b7e-09cf",        "{0x2b, 0x7e, 0x9, 0xcf};", "\\x2b\\x7e\\x09\\xcf",
        "2b7e\n\n09cf\n", "0x2b0x7e0x090xcf", "2b7e\u00a009cf",
    };
    for (size_t i = 0; i < LR_COUNT_OF(forms); i++) {
        assert_key(forms[i], "\x2b\x7e\x09\xcf", 4);
        write_text("key.txt", forms[i]);
        assert_key("key.txt", "\x2b\x7e\x09\xcf", 4);
    }
}

static void files_give_their_one_key(void **state)
{
    (void)state;
    const char *bytes = "\0\1\2\3\4\5\6\7\10\11\12\13\14\15\16\17";
    lr_error error;
    lr_key key;
    write_text("key.txt", "\ufeff" KEY "\r\n\r\n" KEY "\r\n");
    assert_key("key.txt", bytes, 16);
    write_text("key.txt", KEY "\nff0102030405060708090a0b0c0d0e0f\n");
    assert_refused(lr_key_read("key.txt", &key, &error), LR_BAD_INPUT, "the keys differ");
    write_text("key.txt", "AES key\n0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15\n");
    assert_key("key.txt", bytes, 16);
    write_text("key.txt", "about 43,126,21,22\n");
    assert_refused(lr_key_read("key.txt", &key, &error), LR_BAD_INPUT, "line 1: 'about 43'");
    write_text("key.txt", "Key: " KEY);
    assert_key("key.txt", bytes, 16);
    assert_ok(lr_array_write((double[]){0, 1, 0, 1}, LR_F64, (size_t[]){2, 2}, 2, "k.npy", &error));
    assert_key("k.npy", bytes, 2);

    int ends[2];
    char path[32];
    assert_int_equal(pipe(ends), 0);
    assert_int_equal(write(ends[1], KEY, 32), 32);
    close(ends[1]);
    snprintf(path, sizeof path, "/dev/fd/%d", ends[0]);
    assert_key(path, bytes, 16);
    close(ends[0]);
}

static void what_is_not_hex_is_refused(void **state)
{
    (void)state;
    const char *cases[][2] = {
        {"2b7", "odd number"},
        {"43, 126, 21", "starts at character 5"},
        {"2b7g", "character 4"},
        {"0x", "character 3"},
        {"", "no digits"},
        {"absent.txt", "is no file"},
        {KEY KEY "00", "more than 32"},
    };
    for (size_t i = 0; i < LR_COUNT_OF(cases); i++) {
        lr_error error;
        lr_key key;
        assert_refused(lr_key_read(cases[i][0], &key, &error), LR_BAD_INPUT, cases[i][1]);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        scratch_test(hex_is_read_as_people_type_it),
        scratch_test(files_give_their_one_key),
        scratch_test(what_is_not_hex_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
