#include <leakrank/simulate.h>

#include "check.h"
#include "files.h"
#include "io/containers/archive.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <zip.h>

/* Member i is 2 x 16 bytes, which count up from i. The names end with NULL. */
static void write_npz(const char *const *names, int method)
{
    zip_t *zip = zip_open("set.npz", ZIP_CREATE | ZIP_TRUNCATE, NULL);
    for (size_t i = 0; names[i]; i++) {
        uint8_t values[32];
        for (size_t j = 0; j < sizeof values; j++) {
            values[j] = (uint8_t)(i + j);
        }
        char name[64];
        snprintf(name, sizeof name, "%s.npy", names[i]);
        write_npy(name, 1, "{'descr':'u1','fortran_order':False,'shape':(2,16)}", values, 32);
        assert_int_equal(zip_file_add(zip, name, zip_source_file(zip, name, 0, -1), 0), i);
        assert_int_equal(zip_set_file_compression(zip, i, method, 0), 0);
    }
    assert_int_equal(zip_close(zip), 0);
}

static void assert_is_member(lr_source *source, size_t index)
{
    uint8_t *values = read_whole(source);
    assert_int_equal(source->rows * source->columns, 32);
    for (size_t j = 0; j < 32; j++) {
        assert_int_equal(values[j], index + j);
    }
    free(values);
}

static void arrays_are_found_by_their_usual_names(void **state)
{
    (void)state;
    lr_error error;
    lr_set set;
    write_npz((const char *[]){"KEYS", "ct", "key_mask", "Traces", "textin", NULL}, ZIP_CM_DEFLATE);
    assert_ok(open_set("set.npz", &set, &error));
    assert_is_member(set.keys, 0);
    assert_is_member(set.ciphertexts, 1);
    assert_is_member(set.traces, 3);
    assert_is_member(set.plaintexts, 4);
    assert_string_equal(set.plaintexts->name, "set.npz:textin");
    lr_set_close(&set);
    lr_key key;
    assert_refused(lr_key_read("set.npz", &key, &error), LR_BAD_INPUT, "KEYS: the keys differ");
    lr_set_paths paths = {(const char *[]){"set.npz:key_mask"}, 1, .plaintexts = "set.npz:ct",
                          .ciphertexts = "set.npz"};
    assert_ok(lr_set_open(&paths, NULL, &set, &error));
    assert_is_member(set.traces, 2);
    assert_is_member(set.plaintexts, 1);
    assert_is_member(set.ciphertexts, 1);
    lr_set_close(&set);
}

static void doubt_lists_the_candidates(void **state)
{
    (void)state;
    lr_error error;
    lr_set set;
    write_npz((const char *[]){"arr_0", "arr_1", NULL}, ZIP_CM_STORE);
    assert_refused(open_set("set.npz", &set, &error), LR_BAD_INPUT,
                   "arr_0 (2 x 16), arr_1 (2 x 16)");
    assert_refused(open_set("set.npz:arr", &set, &error), LR_BAD_INPUT, "no array named \"arr\"");
    write_npz((const char *[]){"plaintexts", NULL}, ZIP_CM_STORE);
    assert_refused(open_set("set.npz", &set, &error), LR_BAD_INPUT, "holds the traces");
    write_npz((const char *[]){"traces", "pt", "traces_b", "pt_b", NULL}, ZIP_CM_STORE);
    assert_ok(open_set("set.npz:traces_b", &set, &error));
    uint8_t texts[16];
    assert_refused(lr_source_read_bytes(set.plaintexts, (lr_range){0, 1}, texts, &error),
                   LR_BAD_INPUT, "pt (2 x 16), pt_b (2 x 16)");
    lr_set_close(&set);
}

static void damage_never_changes_a_value(void **state)
{
    (void)state;
    for (int method = ZIP_CM_STORE; method <= ZIP_CM_DEFLATE; method += ZIP_CM_DEFLATE) {
        write_npz((const char *[]){"traces", NULL}, method);
        size_t size;
        char *bytes = read_file("set.npz", &size);
        for (size_t at = 0; at < size; at++) {
            lr_error error;
            lr_set set;
            write_file("bad.npz", bytes, at);
            assert_refused(open_set("bad.npz", &set, &error), LR_BAD_INPUT, "bad.npz");
            char good = bytes[at];
            bytes[at] = (char)(good ^ 1 << at % 8);
            write_file("bad.npz", bytes, size);
            bytes[at] = good;
            if (open_set("bad.npz", &set, &error) == LR_OK) {
                assert_is_member(set.traces, 0);
                lr_set_close(&set);
            }
        }
        free(bytes);
    }
}

static void unpack_and_lose_the_file(int method)
{
    lr_error error;
    lr_file file, part;
    lr_archive *archive;
    lr_member member;
    write_npz((const char *[]){"traces", NULL}, method);
    assert_ok(lr_file_open("set.npz", NULL, &file, &error));
    assert_ok(lr_archive_open(&file, &archive, &error));
    assert_ok(lr_archive_find(archive, "traces.npy", &member, &error));
    assert_ok(lr_archive_extract(archive, &member, "it", NULL, NULL, &part, &error));
    lr_file_close(&part);
    assert_int_equal(lseek(file.descriptor, 0, SEEK_CUR), 0); /* a forked process shares it */

    assert_int_equal(truncate("set.npz", 0), 0);
    assert_refused(lr_archive_extract(archive, &member, "it", NULL, NULL, &part, &error),
                   LR_IO_ERROR, "shrank");
    lr_archive_close(archive);
    assert_refused(lr_archive_open(&file, &archive, &error), LR_IO_ERROR, "shrank");
    lr_file_close(&file);
}

static void reads_leave_the_offset_and_their_failure_is_no_damage(void **state)
{
    (void)state;
    unpack_and_lose_the_file(ZIP_CM_STORE);
    unpack_and_lose_the_file(ZIP_CM_DEFLATE);
}

static void assert_same(lr_source *a, lr_source *b)
{
    assert_true(a->type == b->type && a->rows == b->rows && a->columns == b->columns);
    void *first = read_whole(a);
    void *second = read_whole(b);
    assert_memory_equal(first, second, a->rows * a->columns * lr_type_size(a->type));
    free(first);
    free(second);
}

static bool stop_at_once(void *user)
{
    (void)user;
    return true;
}

static void a_written_set_reads_back(void **state)
{
    (void)state;
    lr_error error;
    lr_set set;
    lr_set back;
    lr_simulation simulation = lr_simulation_defaults();
    assert_ok(lr_simulate(&simulation, &set, &error));
    for (size_t memory = 100; memory <= 1000000; memory *= 100) { /* the first is under a row */
        assert_ok(lr_set_write(&set, "set.npz", &(lr_resources){.memory = memory}, &error));
        assert_refused(
            lr_set_write(&set, "set.npz", &(lr_resources){.interrupted = stop_at_once}, &error),
            LR_INTERRUPTED, NULL);
        assert_int_equal(count_files(), 1);
        assert_ok(open_set("set.npz", &back, &error));
        assert_same(set.traces, back.traces);
        assert_same(set.plaintexts, back.plaintexts);
        assert_same(set.ciphertexts, back.ciphertexts);
        assert_same(set.keys, back.keys);
        lr_set_close(&back);
    }
    assert_refused(lr_set_write(&set, "set.npy", NULL, &error), LR_BAD_ARGUMENT, ".npz");
    lr_set_close(&set);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        scratch_test(arrays_are_found_by_their_usual_names),
        scratch_test(doubt_lists_the_candidates),
        scratch_test(damage_never_changes_a_value),
        scratch_test(reads_leave_the_offset_and_their_failure_is_no_damage),
        scratch_test(a_written_set_reads_back),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
