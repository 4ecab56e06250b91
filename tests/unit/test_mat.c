#include "check.h"
#include "files.h"
#include "io/container.h"

#include <unistd.h>

static void a_file_that_shrinks_after_its_check_is_refused(void **state)
{
    (void)state;
    /* Version 4: a 10 x 10 matrix of doubles, named "abc". */
    const struct {
        uint32_t header[5];
        char name[4];
        double values[100];
    } contents = {{0, 10, 10, 0, 4}, "abc", {0}};
    write_file("set.mat", &contents, sizeof contents);

    lr_error error;
    lr_container container;
    lr_source *source;
    assert_ok(lr_container_open("set.mat", (lr_request){.role = LR_TRACES}, &container, &error));
    assert_int_equal(truncate("set.mat", sizeof contents / 2), 0);
    assert_refused(container.format->open(&container, container.arrays, &source, &error),
                   LR_BAD_INPUT, "changed while it was in use");
    lr_container_close(&container);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        scratch_test(a_file_that_shrinks_after_its_check_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
