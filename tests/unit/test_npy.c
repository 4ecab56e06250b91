#include "base/random.h"
#include "base/sizes.h"
#include "check.h"
#include "files.h"
#include "io/container.h"
#include "io/reorder.h"
#include "io/strided.h"

#include <stdlib.h>
#include <unistd.h>

static lr_range random_range(lr_random *random, size_t length)
{
    size_t begin = lr_random_below(random, length);
    return (lr_range){begin, begin + 1 + lr_random_below(random, length - begin)};
}

static void check_block(lr_source *source, lr_layout layout, const char *stored, lr_range rows,
                        lr_range columns)
{
    size_t size = lr_type_size(layout.type);
    bool swapped = layout.big_endian != LR_HOST_IS_BIG_ENDIAN;
    char *block = read_block(source, rows, columns);
    const char *got = block;
    size_t wrong = 0;
    for (size_t row = rows.begin; row < rows.end; row++) {
        for (size_t column = columns.begin; column < columns.end; column++) {
            size_t at = layout.column_major ? column * layout.stride + row * size
                                            : row * layout.stride + column * size;
            for (size_t i = 0; i < size; i++) {
                wrong += *got++ != stored[layout.offset + at + (swapped ? size - 1 - i : i)];
            }
        }
    }
    assert_int_equal(wrong, 0);
    free(block);
}

/* The shapes pass the limits of the buffers, and lie on both sides of the stride that is near. */
static void every_layout_gives_every_block(void **state)
{
    (void)state;
    enum { FILE_BYTES = 1 << 20 };
    lr_error error;
    lr_random random = {1};
    char *stored = malloc(FILE_BYTES);
    for (size_t i = 0; i < FILE_BYTES; i++) {
        stored[i] = (char)lr_random_next(&random);
    }
    write_file("raw", stored, FILE_BYTES);
    lr_file file;
    assert_ok(lr_file_open("raw", NULL, &file, &error));
    const lr_type types[] = {LR_I8, LR_I16, LR_F32, LR_F64};
    const size_t lines_and_bytes[][2] = {{1, 8}, {37, 184}, {3000, 200}, {70, 8800}};
    for (size_t i = 0; i < 128; i++) {
        size_t lines = lines_and_bytes[i / 4 % 4][0];
        size_t bytes = lines_and_bytes[i / 4 % 4][1];
        size_t length = bytes / lr_type_size(types[i % 4]);
        bool turned = i & 16;
        lr_layout layout = {types[i % 4],
                            turned ? length : lines,
                            turned ? lines : length,
                            .offset = 5,
                            .stride = bytes + (i & 32 ? 3 : 0),
                            .big_endian = i & 64,
                            .column_major = turned};
        lr_source *source;
        assert_ok(lr_strided_open(&file, layout, &source, &error));
        check_block(source, layout, stored, (lr_range){0, layout.rows},
                    (lr_range){0, layout.columns});
        for (size_t repeat = 0; repeat < 3; repeat++) {
            lr_range rows = random_range(&random, layout.rows);
            check_block(source, layout, stored, rows, random_range(&random, layout.columns));
        }
        lr_source_close(source);
    }
    lr_source *source;
    assert_refused(
        lr_strided_open(&file, (lr_layout){LR_I16, 1024, .columns = 513}, &source, &error),
        LR_BAD_INPUT, "has 1048576 bytes, but 1024 x 513 values need 1050624");
    lr_file_close(&file);
    free(stored);
}

static const uint8_t counting[] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11};

#define HEADER(descr, order, shape) \
    "{'descr': " descr ", 'fortran_order': " order ", 'shape': " shape ", }\n"

static void headers_give_shape_and_order(void **state)
{
    (void)state;
    const struct {
        const char *header;
        size_t rows, columns;
        uint8_t values[12];
    } cases[] = {
        {HEADER("'|u1'", "False", "(12,)"), 1, 12, {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11}},
        {HEADER("'|b1'", "True", "(3L, 4L)"), 3, 4, {0, 3, 6, 9, 1, 4, 7, 10, 2, 5, 8, 11}},
        {HEADER("'i1'", "True", "(2, 6, 1)"), 2, 6, {0, 2, 4, 6, 8, 10, 1, 3, 5, 7, 9, 11}},
        {HEADER("'<u1'", "True", "(2, 3, 2)"), 6, 2, {0, 6, 2, 8, 4, 10, 1, 7, 3, 9, 5, 11}},
        {"{\"shape\":(12,1),\"fortran_order\":False,\"descr\":\"u1\"}",
         12,
         1,
         {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11}},
    };
    for (size_t i = 0; i < LR_COUNT_OF(cases); i++) {
        lr_error error;
        lr_container container;
        lr_source *source;
        write_npy("a:b.npy", (int)(1 + i % 3), cases[i].header, counting, sizeof counting);
        assert_ok(lr_container_open("a:b.npy", (lr_request){0}, &container, &error));
        assert_ok(container.format->open(&container, container.arrays, &source, &error));
        lr_container_close(&container);
        assert_int_equal(source->rows, cases[i].rows);
        assert_int_equal(source->columns, cases[i].columns);
        void *values = read_whole(source);
        assert_memory_equal(values, cases[i].values, 12);
        free(values);
        lr_source_close(source);
    }
}

static void bad_headers_are_refused_by_cause(void **state)
{
    (void)state;
    const char *cases[][2] = {
        {HEADER("'|O'", "False", "(12,)"), "a.npy: holds pickled"},
        {HEADER("'<c8'", "False", "(12,)"), "complex"},
        {HEADER("[('a', [('b', '<i4')])]", "False", "(3,)"), "structured type is nested"},
        {HEADER("'<U3'", "False", "()"), "not hex"},
        {HEADER("'<f16'", "False", "(1,)"), "long double"},
        {HEADER("'<i3'", "False", "(4,)"), "unknown type '<i3'"},
        {HEADER("'<i2'", "False", "(3, 4)"), "has 82 bytes, but its header (3 x 4 int16) says 94"},
        {HEADER("'|u1'", "False", "(2, 4)"), "goes on after its array"},
        {HEADER("'|u1'", "False", "(4611686018427387907, 4)"), "cut short"},
        {HEADER("'|u1'", "False", "(-3, -4)"), "garbled at byte 61"},
        {HEADER("'|u1'", "False", "(2, 3, 2)"), "shape is 2 x 3 x 2"},
        {HEADER("'|u1'", "False", "(1,1,1,1,1,1,1,1,12)"), "too many dimensions"},
        {"{'descr': '|u1', 'shape': (12,)}", "garbled"},
    };
    lr_error error;
    lr_set set;
    for (size_t i = 0; i < LR_COUNT_OF(cases); i++) {
        write_npy("a.npy", 1, cases[i][0], counting, sizeof counting);
        assert_refused(open_set("a.npy", &set, &error), LR_BAD_INPUT, cases[i][1]);
    }
    write_npy("a.npy", 4, cases[0][0], counting, 0);
    assert_refused(open_set("a.npy", &set, &error), LR_BAD_INPUT, "version 4");
    write_npy("a.npy", 1, HEADER("'|u1'", "False", "(0, 4)"), counting, 0);
    assert_refused(open_set("a.npy", &set, &error), LR_BAD_INPUT, "shape is 0 x 4");
    assert_refused(open_set("/dev/null", &set, &error), LR_BAD_INPUT, "device");
    assert_refused(open_set("b.npy", &set, &error), LR_IO_ERROR, "b.npy: No such file");
}

static void a_file_cut_anywhere_is_refused(void **state)
{
    (void)state;
    lr_error error;
    lr_set set;
    size_t size;
    assert_ok(lr_array_write(counting, LR_U8, (size_t[]){3, 4}, 2, "a.npy", &error));
    free(read_file("a.npy", &size));
    assert_ok(open_set("a.npy", &set, &error));
    while (size-- > 0) {
        lr_set cut;
        uint8_t values[12];
        assert_int_equal(truncate("a.npy", (off_t)size), 0);
        assert_refused(open_set("a.npy", &cut, &error), LR_BAD_INPUT, "a.npy: ");
        assert_refused(lr_source_read_bytes(set.traces, (lr_range){0, 3}, values, &error),
                       LR_IO_ERROR, "shrank");
    }
    lr_set_close(&set);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        scratch_test(every_layout_gives_every_block),
        scratch_test(headers_give_shape_and_order),
        scratch_test(bad_headers_are_refused_by_cause),
        scratch_test(a_file_cut_anywhere_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
