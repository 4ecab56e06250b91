#include "check.h"

#include "base/random.h"
#include "base/sizes.h"
#include "output/html/plot.h"

#include <locale.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

static lr_error error;
static char *svg;

static int tear_down(void **state)
{
    (void)state;
    free(svg);
    return 0;
}

static lr_status draw_figure(lr_figure figure)
{
    free(svg);
    size_t size;
    FILE *stream = open_memstream(&svg, &size);
    lr_status status = lr_figure_write(&figure, stream, &error);
    assert_int_equal(fclose(stream), 0);
    return status;
}

static lr_status draw(lr_chart panel, lr_series series)
{
    panel.series = &series;
    panel.series_count = 1;
    return draw_figure((lr_figure){.panels = &panel, .panel_count = 1});
}

static size_t occurrences(const char *text)
{
    size_t count = 0;
    for (const char *at = svg; (at = strstr(at, text)); at++) {
        count++;
    }
    return count;
}

/* All the texts that are drawn, each followed by a space. */
static const char *texts(void)
{
    static char all[1000];
    FILE *stream = fmemopen(all, sizeof all, "w");
    for (const char *at = svg; (at = strstr(at, "<text"));) {
        at = strchr(at, '>') + 1;
        fprintf(stream, "%.*s ", (int)strcspn(at, "<"), at);
    }
    assert_int_equal(fclose(stream), 0);
    return all;
}

typedef struct {
    double x, y;
} point;

/* Where a tick's label is centred. */
static point tick(const char *label)
{
    char element[32];
    snprintf(element, sizeof element, ">%s</text>", label);
    const char *at = strstr(svg, element);
    assert_non_null(at);
    at = memrchr(svg, '<', (size_t)(at - svg));
    return (point){strtod(strstr(at, "x=\"") + 3, NULL), strtod(strstr(at, "y=\"") + 3, NULL) - 6};
}

/* The point of the last path's last part that is highest (direction -1) or lowest (1). */
static point extreme(double direction)
{
    char *at = strrchr(svg, 'M') + 1;
    point pen;
    pen.x = strtod(at, &at);
    pen.y = strtod(at, &at);
    point best = pen;
    for (at++; *at != '"' && *at != 'z';) {
        pen.x += strtod(at, &at);
        pen.y += strtod(at, &at);
        best = direction * (pen.y - best.y) > 0 ? pen : best;
    }
    return best;
}

static void assert_at(point actual, const char *x_tick, const char *y_tick)
{
    assert_close(actual.x, tick(x_tick).x, 1);
    assert_close(actual.y, tick(y_tick).y, 1);
}

static void one_sample_in_a_million_survives_in_a_few_kilobytes(void **state)
{
    (void)state;
    enum { COUNT = 1000000, FIRST = 100000 };
    static double y[COUNT];
    lr_random random = {1};
    for (size_t i = 0; i < COUNT; i++) {
        y[i] = i % 2 ? NAN : 4 * lr_random_uniform(&random) - 2;
    }
    y[600000 - FIRST] = 15;
    y[800000 - FIRST] = -5;
    const lr_series kinds[] = {
        {.style = LR_BLACK, .count = COUNT, .first_x = FIRST, .y = y},
        {.style = LR_BLACK, .count = COUNT, .first_x = FIRST, .low = y, .high = y}};
    for (size_t i = 0; i < LR_COUNT_OF(kinds); i++) {
        assert_ok(draw((lr_chart){0}, kinds[i]));
        assert_in_range(strlen(svg), 1000, 8000);
        assert_at(extreme(-1), "600k", "15");
        assert_at(extreme(1), "800k", "-5");
        assert_non_null(strstr(svg, "dasharray=\"none\""));
    }
}

static void ticks_are_round_and_cover_the_data(void **state)
{
    (void)state;
    const struct {
        lr_chart panel;
        double x[2], y[2];
        const char *ticks;
    } cases[] = {
        {{0}, {0, 47}, {0.03, 0.29}, "0 5 10 15 20 25 30 35 40 45 0 0.05 0.1 0.15 0.2 0.25 0.3 "},
        {{.x.whole = true, .y = {.to = 1}}, {1, 3}, {-0.1, 2}, "1 2 3 -0.5 0 0.5 1 1.5 2 "},
        {{.log_x = true},
         {8, 600},
         {29999, 30004},
         "10 20 50 100 200 500 29999 30000 30001 30002 30003 30004 "},
        {{.log_x = true}, {0.2, 5000}, {0, 0}, "0.3 1 3 10 30 100 300 1k 3k -1 -0.5 0 0.5 1 "},
        {{.log_x = true}, {1, 1e6}, {0, 0}, "1 10 100 1k 10k 100k 1M -1 -0.5 0 0.5 1 "},
        {{.log_x = true}, {30, 34}, {0, 128}, "30 30.5 31 31.5 32 32.5 33 33.5 34 0 50 100 150 "},
    };
    for (size_t i = 0; i < LR_COUNT_OF(cases); i++) {
        assert_ok(draw(cases[i].panel, (lr_series){.count = 2, .x = cases[i].x, .y = cases[i].y}));
        assert_string_equal(texts(), cases[i].ticks);
    }
}

static void gaps_stay_open_and_infinities_reach_the_edge(void **state)
{
    (void)state;
    const double x[] = {5, 7, 10, 100, 1000}, y[] = {4, NAN, -INFINITY, INFINITY, 1};
    assert_ok(draw((lr_chart){.log_x = true}, (lr_series){.count = 5, .x = x, .y = y}));
    assert_int_equal(occurrences("l0 0"), 2);
    assert_at(extreme(1), "10", "1");
    assert_at(extreme(-1), "100", "4");
}

static void any_range_gives_finite_coordinates(void **state)
{
    (void)state;
    const double values[] = {-1e300, -1, 0,         5e-324,   1e-300, 3e-300,
                             0.3,    1,  1 + 1e-15, 1 + 2e-9, 1e18,   1e300};
    for (size_t i = 0; i < LR_COUNT_OF(values); i++) {
        for (size_t j = i; j < LR_COUNT_OF(values); j++) {
            for (unsigned kind = 0; kind < 12; kind++) {
                const double pair[] = {values[i], values[j]};
                lr_series series = {
                    .count = kind / 4, .x = pair, .y = pair, .low = pair, .high = pair};
                lr_chart panel = {
                    .log_x = kind & 1 && pair[0] >= 1e-300, .series = &series, .series_count = 1};
                panel.x.whole = panel.y.whole = kind & 2;
                assert_ok(draw_figure((lr_figure){NULL, &panel, 1, .two_columns = true}));
                assert_int_equal(occurrences("nan") + occurrences("inf"), 0);
            }
        }
    }
}

static void any_bytes_stay_text(void **state)
{
    (void)state;
    const char *text = "<b a='\"'>&σ\x01\xff\xef\xbf\xbf\xed\xa0\xc3";
    lr_series series = {.label = text};
    lr_chart panel = {text, {.label = text}, {.label = text}, false, &series, 1};
    assert_ok(draw_figure((lr_figure){text, &panel, 1, .two_columns = false}));
    assert_int_equal(occurrences(">&#60;b a=&#39;&#34;&#39;&#62;&#38;σ������<"), 5);

    assert_ok(draw((lr_chart){.y.label = "漢字漢字漢字漢字漢字漢字"}, (lr_series){0}));
    assert_int_equal(occurrences(">漢字漢字漢字漢字漢字…<"), 1);
}

static void panels_share_one_legend(void **state)
{
    (void)state;
    const lr_series series[] = {{.label = "first"}, {.label = "second"}, {.label = "second"}};
    const lr_chart panels[] = {{.series = series, .series_count = 2},
                               {.series = series + 2, .series_count = 1}};
    assert_ok(draw_figure((lr_figure){NULL, panels, 2, .two_columns = true}));
    assert_int_equal(occurrences("first"), 1);
    assert_int_equal(occurrences("second"), 1);
}

static void the_callers_locale_is_ignored_and_kept(void **state)
{
    (void)state;
    locale_t german = newlocale(LC_ALL_MASK, "de_DE.UTF-8", (locale_t)0);
    assert_non_null(german); /* from the package locales-all */
    locale_t previous = uselocale(german);
    lr_status status = draw((lr_chart){0}, (lr_series){.count = 2, .y = (double[]){0, 1}});
    assert_ptr_equal(uselocale(previous), german);
    freelocale(german);
    assert_ok(status);
    assert_int_equal(occurrences(">0.2<"), 2);
}

static void a_refused_figure_writes_nothing(void **state)
{
    (void)state;
    const double falling[] = {2, 1}, unknown[] = {1, NAN};
    const lr_chart linear = {0}, logarithmic = {.log_x = true};
    assert_refused(draw(linear, (lr_series){.count = 2, .x = falling}), LR_BAD_INPUT, "point 1");
    assert_refused(draw(linear, (lr_series){.count = 2, .x = unknown}), LR_BAD_INPUT, "finite");
    assert_refused(draw(logarithmic, (lr_series){.count = 2}), LR_BAD_INPUT, "positive");
    assert_refused(draw((lr_chart){.log_x = true, .x.to = 9}, (lr_series){0}), LR_BAD_ARGUMENT,
                   "positive");
    assert_refused(draw(linear, (lr_series){.low = falling}), LR_BAD_ARGUMENT, "band");
    assert_string_equal(svg, "");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(one_sample_in_a_million_survives_in_a_few_kilobytes),
        cmocka_unit_test(ticks_are_round_and_cover_the_data),
        cmocka_unit_test(gaps_stay_open_and_infinities_reach_the_edge),
        cmocka_unit_test(any_range_gives_finite_coordinates),
        cmocka_unit_test(any_bytes_stay_text),
        cmocka_unit_test(panels_share_one_legend),
        cmocka_unit_test(the_callers_locale_is_ignored_and_kept),
        cmocka_unit_test(a_refused_figure_writes_nothing),
    };
    return cmocka_run_group_tests(tests, NULL, tear_down);
}
