#include "check.h"
#include "files.h"

#include <signal.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

static lr_status write_new(void *status, FILE *stream, lr_error *error)
{
    (void)error;
    fputs("new", stream);
    return *(lr_status *)status;
}

static void assert_holds(const char *path, const char *expected)
{
    size_t size;
    char *text = read_file(path, &size);
    assert_string_equal(text, expected);
    free(text);
}

static void a_failure_leaves_only_the_earlier_output(void **state)
{
    (void)state;
    lr_error error;
    write_text("out", "old");
    assert_refused(lr_output_write("out", write_new, &(lr_status){LR_INTERRUPTED}, &error),
                   LR_INTERRUPTED, NULL);
    struct rlimit limit;
    getrlimit(RLIMIT_FSIZE, &limit);
    signal(SIGXFSZ, SIG_IGN);
    setrlimit(RLIMIT_FSIZE, &(struct rlimit){2, limit.rlim_max});
    lr_status full = lr_output_write("out", write_new, &(lr_status){LR_OK}, &error);
    setrlimit(RLIMIT_FSIZE, &limit);
    assert_refused(full, LR_IO_ERROR, "out: File too large");
    assert_holds("out", "old");
    assert_int_equal(count_files(), 1);
}

static void links_modes_and_pipes_are_kept(void **state)
{
    (void)state;
    lr_error error;
    write_text("out", "old");
    assert_int_equal(chmod("out", 0600) | symlink("out", "link"), 0);
    assert_ok(lr_output_write("link", write_new, &(lr_status){LR_OK}, &error));
    assert_holds("out", "new");
    struct stat facts;
    assert_int_equal(stat("out", &facts), 0);
    assert_int_equal(facts.st_mode & 0777, 0600);
    assert_int_equal(count_files(), 2);

    int ends[2];
    char text[32];
    assert_int_equal(pipe(ends), 0);
    snprintf(text, sizeof text, "/dev/fd/%d", ends[1]);
    assert_ok(lr_output_write(text, write_new, &(lr_status){LR_OK}, &error));
    assert_int_equal(read(ends[0], text, sizeof text), 3);
    close(ends[0]);
    close(ends[1]);
}

static void an_input_is_no_output_under_any_name(void **state)
{
    (void)state;
    lr_error error;
    write_text("in", "traces");
    write_text("other", "scores");
    assert_int_equal(symlink("in", "soft") | link("in", "hard"), 0);
    const char *inputs[] = {NULL, "2b:7e", "in:traces"};
    const char *same[] = {"in", "./in", "soft", "hard"};
    for (size_t i = 0; i < 4; i++) {
        assert_refused(lr_output_check(same[i], inputs, 3, &error), LR_BAD_INPUT, "overwrite");
    }
    assert_ok(lr_output_check("other", inputs, 3, &error));
    assert_ok(lr_output_check("new", inputs, 3, &error));
    assert_refused(lr_output_check("absent/new", inputs, 3, &error), LR_IO_ERROR, "absent/new");
    assert_refused(lr_output_check(".", inputs, 3, &error), LR_IO_ERROR, "folder");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        scratch_test(a_failure_leaves_only_the_earlier_output),
        scratch_test(links_modes_and_pipes_are_kept),
        scratch_test(an_input_is_no_output_under_any_name),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
