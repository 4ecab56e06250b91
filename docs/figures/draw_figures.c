/* Usage: draw_figures FOLDER [FIGURE.svg]
 * Draws the figures of distinguishers.md. */
#include "base/sizes.h"
#include "output/html/plot.h"

#include <leakrank/compare.h>
#include <leakrank/formats.h>

#include <err.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { SEED = 1, MAX_PANELS = 4, MAX_POINTS = 32 };

typedef struct {
    size_t fewest_traces, most_traces, points, experiments;
} sweep;

typedef struct {
    const char *label;
    const char *distinguisher;
    lr_style style;
    unsigned lra_degree;
    lr_bins bins;
    sweep own_sweep; /* all zeros: the figure's */
} curve_recipe;

static const curve_recipe ml = {"ml", "ml", .style = LR_BLACK};
static const curve_recipe cpa = {"cpa", "cpa", .style = LR_VERMILION};
static const curve_recipe mia = {"mia auto", "mia", LR_BLUE, .bins.rule = LR_BINS_AUTO};
static const curve_recipe distinct = {"mia distinct", "mia", LR_GREEN,
                                      .bins.rule = LR_BINS_DISTINCT};

static const curve_recipe widths[] = {
    {"mia width:1", "mia", LR_GREEN, .bins = {LR_BINS_WIDTH, .width = 1}},
    {"mia width:3", "mia", LR_PURPLE, .bins = {LR_BINS_WIDTH, .width = 3}},
    {"mia width:5", "mia", LR_ORANGE, .bins = {LR_BINS_WIDTH, .width = 5}},
    {"mia width:7", "mia", LR_SKY, .bins = {LR_BINS_WIDTH, .width = 7}},
    {"mia width:9", "mia", LR_GREY, .bins = {LR_BINS_WIDTH, .width = 9}},
};

/* A fit of d functions needs more than d traces, and costs d^3 for each guess. So the higher
 * degrees start later, and get fewer points and experiments. */
static const curve_recipe lra[] = {
    {"lra degree 1", "lra", LR_GREEN, .lra_degree = 1},
    {"lra degree 2", "lra", LR_PURPLE, .lra_degree = 2, .own_sweep = {35, 500, 10, 100}},
    {"lra degree 3", "lra", LR_ORANGE, .lra_degree = 3, .own_sweep = {90, 500, 6, 50}},
    {"lra degree 4", "lra", LR_GREY, .lra_degree = 4, .own_sweep = {200, 500, 4, 25}},
};

typedef struct {
    const char *file, *scenario;
    size_t panel_count;
    double noises[MAX_PANELS];
    sweep sweep;
    const curve_recipe *curves[LR_STYLES + 1]; /* up to a NULL */
} figure_recipe;

// clang-format off
static const figure_recipe figures[] = {
    {"figure-2.svg", "two-level", 2, {2, 4}, {2, 200, 20, 1000}, {&mia, &distinct, &cpa, &ml}},
    {"figure-3.svg", "bitslice", 4, {0.5, 1, 0.8, 2}, {2, 200, 20, 1000},
     {&mia, &distinct, &cpa, &ml}},
    {"figure-5.svg", "psi", 4, {0, 1, 2, 3}, {5, 150, 14, 400},
     {&widths[0], &widths[1], &widths[2], &widths[3], &widths[4], &mia, &cpa, &ml}},
    {"figure-5-lra.svg", "psi", 4, {0, 1, 2, 3}, {5, 500, 16, 200},
     {&lra[0], &lra[1], &lra[2], &lra[3], &mia, &cpa}},
    {"psi-even.svg", "psi-even", 2, {1, 2}, {5, 500, 16, 200},
     {&lra[0], &lra[1], &mia, &cpa, &ml}},
};
// clang-format on

/* What a series points to. Rates are in percent. */
typedef struct {
    double traces[MAX_POINTS], rate[MAX_POINTS], low[MAX_POINTS], high[MAX_POINTS];
} curve_data;

static lr_error failure;

static void require(lr_status status)
{
    if (status != LR_OK) {
        errx(EXIT_FAILURE, "%s", failure.message);
    }
}

static lr_compare_options options_of(const curve_recipe *curve, sweep plan)
{
    lr_compare_options options = lr_compare_defaults();
    options.distinguishers = curve->distinguisher;
    options.bins[0] = curve->bins;
    if (curve->lra_degree) {
        options.lra_degrees[0] = curve->lra_degree;
    }
    options.experiments = plan.experiments;
    options.seed = SEED;
    /* Evenly spaced on a logarithmic axis, as far as whole numbers allow. */
    const double growth = (double)plan.most_traces / (double)plan.fewest_traces;
    for (size_t i = 0, previous = 0; i < plan.points; i++) {
        double share = (double)i / (double)(plan.points - 1);
        size_t traces = (size_t)round((double)plan.fewest_traces * pow(growth, share));
        previous = options.points[i] = lr_max(traces, previous + 1);
    }
    options.point_count = plan.points;
    return options;
}

static lr_series run_curve(const figure_recipe *figure, double noise, const curve_recipe *curve,
                           curve_data *data)
{
    sweep plan = curve->own_sweep.points ? curve->own_sweep : figure->sweep;
    const lr_compare_options options = options_of(curve, plan);
    lr_comparison result;
    require(lr_compare_scenario(figure->scenario, noise, &options, NULL, &result, &failure));
    for (size_t i = 0; i < plan.points; i++) {
        const lr_compare_point *point = &result.curves[0].points[i];
        data->traces[i] = (double)point->traces;
        data->rate[i] = 100 * point->success.rate;
        data->low[i] = 100 * point->success.low;
        data->high[i] = 100 * point->success.high;
    }
    lr_comparison_free(&result);
    return (lr_series){curve->label,    curve->style,     plan.points,       data->traces,
                       .y = data->rate, .low = data->low, .high = data->high};
}

static lr_status write_figure(void *figure, FILE *stream, lr_error *error)
{
    return lr_figure_write(figure, stream, error);
}

static void draw(const figure_recipe *figure, const char *path)
{
    require(lr_output_check(path, NULL, 0, &failure));
    curve_data data[MAX_PANELS][LR_STYLES];
    lr_series series[MAX_PANELS][LR_STYLES];
    char titles[MAX_PANELS][48];
    lr_chart panels[MAX_PANELS];
    for (size_t i = 0; i < figure->panel_count; i++) {
        size_t count = 0;
        for (; figure->curves[count]; count++) {
            series[i][count] =
                run_curve(figure, figure->noises[i], figure->curves[count], &data[i][count]);
        }
        snprintf(titles[i], sizeof titles[i], "%s, noise %g", figure->scenario, figure->noises[i]);
        panels[i] = (lr_chart){.title = titles[i],
                               .x = {.label = "Traces", .whole = true},
                               .y = {.label = "Success rate (%)", .from = 0, .to = 100},
                               .log_x = true,
                               .series = series[i],
                               .series_count = count};
    }
    lr_figure drawn = {"Success rate against the number of traces, with 95% confidence intervals",
                       panels, figure->panel_count, .two_columns = true};
    require(lr_output_write(path, write_figure, &drawn, &failure));
}

int main(int count, char **arguments)
{
    size_t drawn = 0;
    for (size_t i = 0; i < LR_COUNT_OF(figures); i++) {
        if (count == 2 || (count == 3 && strcmp(arguments[2], figures[i].file) == 0)) {
            char *path;
            if (asprintf(&path, "%s/%s", arguments[1], figures[i].file) < 0) {
                err(EXIT_FAILURE, "%s", arguments[1]);
            }
            fprintf(stderr, "Drawing %s\n", path);
            draw(&figures[i], path);
            free(path);
            drawn++;
        }
    }
    if (drawn == 0) {
        errx(2, "give a folder and, to draw one figure alone, its name, such as figure-2.svg");
    }
    return EXIT_SUCCESS;
}
