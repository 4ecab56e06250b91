#include "check.h"

#include <leakrank/report.h>

#include <locale.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { SAMPLES = 5000, PAGE_LIMIT = 2000000 };

/* As many subkeys as there may be, each of which jumps between its extremes at every sample. */
static lr_tree *snr_tree(void)
{
    static double ratios[SAMPLES];
    static lr_snr_result result = {.target = {.name = "<b>"},
                                   .search.found = true,
                                   .traces = 100,
                                   .samples = {0, SAMPLES},
                                   .subkey_count = LR_MAX_SUBKEYS,
                                   .mean = ratios};
    for (size_t i = 0; i < SAMPLES; i++) {
        ratios[i] = 1.5 * (double)(i % 2);
    }
    for (size_t i = 0; i < LR_MAX_SUBKEYS; i++) {
        result.subkeys[i] =
            (lr_subkey_snr){i, ratios, 9, .ceiling = 0.5, .peaks = {1}, .peak_count = 1};
    }
    lr_tree *tree;
    const lr_snr_options options = lr_snr_defaults();
    assert_int_equal(lr_snr_tree(&result, &options, &tree, NULL), LR_OK);
    return tree;
}

typedef enum { JSON, SUMMARY, BODY, PAGE } form;

static char *render(const lr_tree *tree, form as)
{
    char *text;
    size_t size;
    FILE *stream = open_memstream(&text, &size);
    const lr_report_options options = {.whole_page = as == PAGE};
    assert_int_equal(as == JSON      ? lr_tree_write_json(tree, stream, NULL)
                     : as == SUMMARY ? lr_tree_write_summary(tree, stream, NULL)
                                     : lr_report_write(tree, &options, stream, NULL),
                     LR_OK);
    assert_int_equal(fclose(stream), 0);
    return text;
}

static void assert_shows(const lr_tree *tree, form as, const char *part, bool shown)
{
    char *text = render(tree, as);
    if ((strstr(text, part) != NULL) != shown) {
        fail_msg("%s: %s", shown ? "lacks" : "has", part);
    }
    free(text);
}

static void every_form_is_the_same_in_any_locale(void **state)
{
    (void)state;
    assert_non_null(setlocale(LC_ALL, "de_DE.UTF-8"));
    lr_tree *tree = snr_tree();
    assert_shows(tree, JSON, "\"ceiling\": 0.5,", true);
    assert_shows(tree, SUMMARY, " 1.5* ", true);
    assert_shows(tree, BODY, "the highest SNR is 1.5,", true);
    assert_non_null(setlocale(LC_ALL, "C"));
    lr_tree_free(tree);
}

static void a_body_has_no_run(void **state)
{
    (void)state;
    lr_tree *tree = snr_tree();
    assert_shows(tree, BODY, "target &#60;b&#62;,", true);
    assert_shows(tree, BODY, "<body", false);
    assert_shows(tree, BODY, "Repeating", false);
    assert_shows(tree, PAGE, "Repeating", true);
    lr_tree_free(tree);
}

/* The same for an attack, with several results, and a map whose shading breaks at every chance. */
static lr_tree *attack_tree(void)
{
    enum { RESULTS = 7, STRETCH = 15 };
    static float sizes[LR_MAX_SUBKEYS * SAMPLES], wrong[LR_MAX_SUBKEYS * SAMPLES];
    static double mean[SAMPLES];
    static lr_distinguisher_result results[RESULTS];
    static lr_overlay overlay = {LR_OVERLAID_TRACES, .changed = true};
    static lr_tried tried = {"aes-sbox", "hw", 1, .evidence_bits = 99, .survey_bits = NAN};
    for (size_t i = 0; i < (size_t)LR_MAX_SUBKEYS * SAMPLES; i++) {
        sizes[i] = (float)(i % 2 && i / STRETCH % 2);
        wrong[i] = 0.9F * (float)(i % 2);
    }
    for (size_t i = 0; i < RESULTS; i++) {
        results[i] = (lr_distinguisher_result){
            "cpa", "rho",
            .scores = {.subkeys = LR_MAX_SUBKEYS,
                       .guesses = 256,
                       .timeline = {{0, SAMPLES}, .marked = sizes, .others = wrong}}};
        for (size_t row = 0; row < LR_MAX_SUBKEYS; row++) {
            results[i].subkeys[row] =
                (lr_subkey_result){row, .margin = 99, .rank = 1, .best_case_rank = 1};
        }
    }
    lr_sketch *sketch = overlay.whole;
    sketch->points = LR_SKETCH_POINTS;
    for (size_t i = 0; i < (size_t)LR_OVERLAID_TRACES * LR_SKETCH_POINTS; i++) {
        sketch->sample[i % LR_SKETCH_POINTS] = (double)(i % LR_SKETCH_POINTS);
        sketch->mean[i / LR_SKETCH_POINTS][i % LR_SKETCH_POINTS] = (double)(i % 2);
    }
    overlay.whole[1] = overlay.close_up[0] = overlay.close_up[1] = *sketch;
    static lr_attack_result result = {
        .search = {LR_SEARCH_QUICK, 1, &tried, .found = true, .overlay = &overlay},
        .target = {.name = "aes-sbox", .model = "hw"},
        .ranked = true,
        .results = results,
        .result_count = RESULTS,
        .mean_trace = mean,
        .mean_length = SAMPLES,
        .recorded_samples = {0, SAMPLES}};
    lr_tree *tree;
    const lr_attack_options options = lr_attack_defaults();
    assert_int_equal(lr_attack_tree(&result, &options, &tree, NULL), LR_OK);
    return tree;
}

static void the_largest_page_is_under_the_limit(void **state)
{
    (void)state;
    static char word[PAGE_LIMIT], path[80];
    memset(word, '&', sizeof word - 1);
    memset(path, '&', sizeof path - 1);
    lr_input_log *inputs = NULL;
    for (size_t i = 0; i < 1000; i++) {
        FILE *file = tmpfile();
        assert_int_equal(lr_input_log_add(&inputs, path, fileno(file), NULL), LR_OK);
        assert_int_equal(fclose(file), 0);
    }
    lr_tree *trees[] = {snr_tree(), attack_tree()};
    for (size_t i = 0; i < 2; i++) {
        const lr_run run = {(const char *[]){word, NULL}, .inputs = inputs};
        assert_int_equal(lr_tree_add_run(trees[i], &run, NULL, NULL), LR_OK);
        char *page = render(trees[i], PAGE);
        assert_non_null(strstr(page, "The SHA-256 of 1000 files"));
        assert_non_null(strstr(page, "Which value leaks where"));
        assert_in_range(strlen(page), 1, PAGE_LIMIT);
        free(page);
        lr_tree_free(trees[i]);
    }
    lr_input_log_free(inputs);
}

static void the_search_and_the_gate_are_told_in_every_form(void **state)
{
    (void)state;
    static double values[2];
    static lr_tried tried[] = {{.order = 1, .survey_bits = NAN},
                               {.order = 1,
                                .stage_count = 2,
                                .stages = {{"align 1:2"}, {"drop outliers"}},
                                .ran = true,
                                .evidence_bits = 40.25,
                                .survey_bits = 3}};
    static lr_ttest_result result = {
        .gate = {"--fail-on-leak", false, 2, {{"it leaks"}, {"in \xff.npy"}}},
        .search = {LR_SEARCH_FULL, 2, tried, .chosen = 1, .found = true, .not_tried_count = 1,
                   .not_tried = {{"pairs: over the budget"}}},
        .samples = {0, 2},
        .order = 1,
        .orders = {{values, .max_abs_t = INFINITY}},
        .mean = values};
    lr_tree *tree;
    const lr_ttest_options options = lr_ttest_defaults();
    assert_int_equal(lr_ttest_tree(&result, &options, &tree, NULL), LR_OK);
    assert_shows(
        tree, JSON,
        "\"search\": {\"effort\": \"full\", \"found\": true, \"chosen\": 1, \"surest\": 0, "
        "\"repeat\": \"\", \"tried\": "
        "[{\"target\": null, \"model\": null, \"decrypts\": false, \"order\": 1, \"stages\": [], "
        "\"ran\": false, "
        "\"evidence_bits\": "
        "0.0, \"survey_bits\": null}, "
        "{\"target\": null, \"model\": null, \"decrypts\": false, \"order\": 1, \"stages\": "
        "[\"align 1:2\", \"drop "
        "outliers\"], \"ran\": true, \"evidence_bits\": 40.25, \"survey_bits\": 3.0}], "
        "\"not_tried\": [\"pairs: over the budget\"]}, "
        "\"gate\": {\"passed\": false, \"reasons\": [\"it leaks\", \"in ?.npy\"]}}\n",
        true);
    assert_shows(tree, JSON, "\"max_abs_t\": null", true);
    assert_shows(tree, JSON, "\"_", false);
    assert_string_equal(lr_node_text(lr_tree_root(tree), "_gate_failure"),
                        "--fail-on-leak: it leaks; in \xff.npy");
    assert_shows(tree, SUMMARY, "tried 2 candidates; with align 1:2, drop outliers.", true);
    assert_shows(tree, SUMMARY, "Not tried: pairs: over the budget.", true);
    for (form as = BODY; as <= PAGE; as++) {
        assert_shows(tree, as, "2 candidates (--search full), with the stages: align 1:2, drop",
                     true);
        assert_shows(tree, as, "<li>pairs: over the budget</li>", true);
        assert_shows(tree, as, "<li>it leaks</li>", true);
    }
    lr_tree_free(tree);
    result.search.tried_count = 1;
    result.search.chosen = 0;
    result.search.found = false;
    result.gate = (lr_gate){0};
    assert_int_equal(lr_ttest_tree(&result, &options, &tree, NULL), LR_OK);
    assert_shows(tree, SUMMARY, "candidate", false);
    assert_shows(tree, SUMMARY, "Not tried: pairs: over the budget.", true);
    assert_shows(tree, JSON, "\"gate\": null", true);
    lr_tree_free(tree);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_form_is_the_same_in_any_locale),
        cmocka_unit_test(a_body_has_no_run),
        cmocka_unit_test(the_search_and_the_gate_are_told_in_every_form),
        cmocka_unit_test(the_largest_page_is_under_the_limit),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
