#include "check.h"

#include <leakrank/attack.h>

#include "stages/stage.h"

#include <string.h>

enum { TRACES = 300, SAMPLES = 2000 };

typedef struct {
    lr_source source;
    int8_t values[TRACES][SAMPLES];
    size_t samples_read;
} counted_source;

static lr_status read_counted(lr_source *source, lr_range rows, lr_range columns, void *out,
                              lr_error *error)
{
    (void)error;
    counted_source *self = (counted_source *)source;
    size_t width = columns.end - columns.begin;
    for (size_t row = rows.begin; row < rows.end; row++) {
        memcpy((char *)out + (row - rows.begin) * width, &self->values[row][columns.begin], width);
        self->samples_read += width;
    }
    return LR_OK;
}

static size_t traces_used(lr_source *traces, lr_search_effort search)
{
    static const uint8_t texts[TRACES][16];
    lr_set set = {.traces = traces};
    lr_target *target;
    lr_attack_options options = lr_attack_defaults();
    options.distinguishers = "cpa";
    options.search = search;
    lr_attack_result result;
    assert_int_equal(lr_source_from_memory((lr_matrix){texts, LR_U8, TRACES, 16, 16}, "texts",
                                           &set.plaintexts, NULL),
                     LR_OK);
    assert_int_equal(lr_target_create(&(lr_target_options){0}, &target, NULL), LR_OK);
    assert_int_equal(lr_attack(&set, target, &options, NULL, &result, NULL), LR_OK);
    size_t used = result.traces;
    lr_attack_result_free(&result);
    lr_target_free(target);
    lr_source_close(set.plaintexts);
    return used;
}

static void without_a_search_the_traces_are_read_once(void **state)
{
    (void)state;
    static counted_source set = {
        .source = {"traces", LR_I8, TRACES, SAMPLES, .read = read_counted}};
    uint64_t noise = 1;
    for (size_t row = 0; row < TRACES; row++) {
        /* The first blocks are flat in every trace. */
        for (size_t i = SAMPLES / 2; i < SAMPLES; i++) {
            noise = noise * 6364136223846793005 + 1442695040888963407;
            set.values[row][i] = (int8_t)(noise >> 58);
        }
    }
    assert_int_equal(traces_used(&set.source, LR_SEARCH_OFF), TRACES);
    assert_int_equal(set.samples_read, (size_t)TRACES * SAMPLES);

    memset(set.values[7], 100, SAMPLES);
    assert_int_equal(traces_used(&set.source, LR_SEARCH_QUICK), TRACES - 1);
    assert_int_equal(traces_used(&set.source, LR_SEARCH_OFF), TRACES);
    set.source.resident = set.values;
    set.source.resident_stride = SAMPLES;
    assert_int_equal(traces_used(&set.source, LR_SEARCH_QUICK), TRACES - 1);
}

static void a_second_set_is_aligned_to_the_first_sets_reference(void **state)
{
    (void)state;
    enum { LENGTH = 200, LATE = 7 };
    float wave[LENGTH + LATE], aligned[LENGTH - LATE];
    for (size_t i = 0; i < LENGTH + LATE; i++) {
        wave[i] = (float)(i * i * i % 211);
    }
    lr_signal_options options = lr_signal_defaults();
    options.align = (lr_range){50, 150};
    lr_range all = {0, LR_TO_END};
    lr_set sets[2] = {0};
    lr_view *recorded[2] = {0}, *view;
    for (size_t i = 0; i < 2; i++) {
        lr_matrix trace = {i ? wave : wave + LATE, LR_F32, 1, LENGTH, sizeof wave};
        assert_int_equal(lr_source_from_memory(trace, "traces", &sets[i].traces, NULL), LR_OK);
        assert_int_equal(lr_view_open(&sets[i], all, all, &options, &recorded[i], NULL), LR_OK);
    }
    lr_stage_request request = {.attacked = recorded[0]};
    assert_int_equal(lr_stage_open(&lr_align_stage, recorded[1], &request, &view, NULL), LR_OK);
    lr_source *traces = view->set.traces;
    assert_int_equal(view->facts.greatest_shift, LATE);
    assert_int_equal(
        traces->read(traces, view->traces, (lr_range){0, LENGTH - LATE}, aligned, NULL), LR_OK);
    assert_memory_equal(aligned, wave + LATE, sizeof aligned);
    lr_view_close(view);
    for (size_t i = 0; i < 2; i++) {
        lr_view_close(recorded[i]);
        lr_set_close(&sets[i]);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(without_a_search_the_traces_are_read_once),
        cmocka_unit_test(a_second_set_is_aligned_to_the_first_sets_reference),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
