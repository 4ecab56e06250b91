#include "check.h"

#include <leakrank/report.h>

#include <locale.h>
#include <stdlib.h>
#include <string.h>

enum { SAMPLES = 5000, PAGE_LIMIT = 2000000 };

/* As many subkeys as there may be, each of which jumps between its extremes at every sample. */
static char *render_snr(const lr_report_options *options)
{
    static double ratios[SAMPLES];
    static lr_snr_result result = {
        .traces = 100, .samples = {0, SAMPLES}, .subkey_count = LR_MAX_SUBKEYS, .mean = ratios};
    for (size_t i = 0; i < SAMPLES; i++) {
        ratios[i] = 1.5 * (double)(i % 2);
    }
    for (size_t i = 0; i < LR_MAX_SUBKEYS; i++) {
        result.subkeys[i] =
            (lr_subkey_snr){i, ratios, 9, .ceiling = 0.5, .peaks = {1}, .peak_count = 1};
    }
    char *text;
    size_t size;
    FILE *stream = open_memstream(&text, &size);
    assert_int_equal(lr_snr_report(&result, options, stream, NULL), LR_OK);
    assert_int_equal(fclose(stream), 0);
    return text;
}

static void a_body_has_the_verdict_but_no_run_in_any_locale(void **state)
{
    (void)state;
    assert_non_null(setlocale(LC_ALL, "de_DE.UTF-8"));
    char *body = render_snr(&(lr_report_options){.subject = "<b>"});
    assert_non_null(setlocale(LC_ALL, "C"));
    assert_ptr_equal(strstr(body, "<div class=\"leakrank\">"), body);
    assert_non_null(strstr(body, "the highest SNR is 1.5,"));
    assert_non_null(strstr(body, ">&#60;b&#62;<"));
    assert_null(strstr(body, "<body"));
    assert_null(strstr(body, "Repeating"));
    free(body);
}

static void the_largest_page_is_under_the_limit(void **state)
{
    (void)state;
    static char command[PAGE_LIMIT], path[80];
    static lr_report_input inputs[1000];
    memset(command, '&', sizeof command - 1);
    memset(path, '&', sizeof path - 1);
    for (size_t i = 0; i < 1000; i++) {
        inputs[i] = (lr_report_input){path, SIZE_MAX / 1000, path + 15};
    }
    const lr_report_run run = {command, .inputs = inputs, .input_count = 1000};
    char *page = render_snr(&(lr_report_options){.run = &run});
    assert_in_range(strlen(page), 1, PAGE_LIMIT);
    free(page);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_body_has_the_verdict_but_no_run_in_any_locale),
        cmocka_unit_test(the_largest_page_is_under_the_limit),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
