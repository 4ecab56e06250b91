#include "plot_data.h"

#include "data_file.h"
#include "output.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

const cli_option attack_data_options[] = {
    {"save-data", "F", "Save each sample's mean and statistics, as .npy or .csv", parse_data_path,
     .offset = offsetof(attack_data_paths, timelines), .is_output = true},
    {"save-curve", "F", "Save the rank at each number of traces, likewise", parse_data_path,
     .offset = offsetof(attack_data_paths, curves), .is_output = true},
    {0},
};

static size_t add_timeline(const lr_distinguisher_result *result, data_column *columns)
{
    const lr_timeline *timeline = &result->scores.timeline;
    const size_t samples = timeline->samples.end - timeline->samples.begin;
    size_t count = 0;
    for (size_t row = 0; timeline->others && row < result->scores.subkeys; row++) {
        const bool marked = timeline->marked_guess[row] != SIZE_MAX;
        for (size_t kind = marked ? 0 : 1; kind < 2; kind++) {
            const bool is_true = kind == 0;
            data_column *column = &columns[count++];
            snprintf(column->name, sizeof column->name, "%s%zu_%s", result->distinguisher,
                     result->subkeys[row].index, is_true ? "true" : "others");
            column->floats = (is_true ? timeline->marked : timeline->others) + row * samples;
        }
    }
    return count;
}

static lr_status save_timelines(const lr_attack_result *attack, const char *path, lr_error *error)
{
    data_column *columns = calloc(2 + 2 * attack->result_count * LR_MAX_SUBKEYS, sizeof *columns);
    if (!columns) {
        return OUT_OF_MEMORY(error);
    }
    columns[0] =
        attack->signal.pairs ? (data_column){.name = "pair"} : (data_column){.name = "sample"};
    columns[1] = (data_column){"mean", .values = attack->mean_trace};
    data_table table = {
        columns, 2, {attack->first_sample, attack->first_sample + attack->mean_length}};
    for (size_t i = 0; i < attack->result_count; i++) {
        table.column_count += add_timeline(&attack->results[i], columns + table.column_count);
    }
    if (table.column_count == 2) {
        print_diagnostic("warning: %s holds only the mean trace; a statistic for each sample "
                         "needs cpa, mia or lra, and enough --memory",
                         path);
    }
    lr_status status = data_file_write(path, table, error);
    free(columns);
    return status;
}

enum { MOST_MEASURES = 9 };

/* A row for each number of traces: that number, and then some measures of each curve. */
typedef struct {
    const void *result;
    size_t curves, points;
    const char *const *measures;
    size_t measure_count;
    lr_phrase (*name)(const void *result, size_t curve);
    /* Returns the number of traces. */
    size_t (*read)(const void *result, size_t curve, size_t point, double *measures);
} curve_set;

static void fill_columns(const curve_set *set, data_column *columns, double *cells)
{
    columns[0] = (data_column){"traces", .values = cells};
    for (size_t curve = 0, at = 1; curve < set->curves; curve++) {
        for (size_t measure = 0; measure < set->measure_count; measure++, at++) {
            snprintf(columns[at].name, sizeof columns[at].name, "%.30s_%s",
                     set->name(set->result, curve).text, set->measures[measure]);
            columns[at].values = cells + at * set->points;
            for (size_t point = 0; point < set->points; point++) {
                double measures[MOST_MEASURES];
                cells[point] = (double)set->read(set->result, curve, point, measures);
                cells[at * set->points + point] = measures[measure];
            }
        }
    }
}

static lr_status save_curve_set(const curve_set *set, const char *path, lr_error *error)
{
    const size_t count = 1 + set->curves * set->measure_count;
    data_column *columns = calloc(count, sizeof *columns);
    double *cells = calloc(count * set->points, sizeof *cells);
    lr_status status = columns && cells ? LR_OK : OUT_OF_MEMORY(error);
    if (status == LR_OK) {
        fill_columns(set, columns, cells);
        status = data_file_write(path, (data_table){columns, count, {0, set->points}}, error);
    }
    free(cells);
    free(columns);
    return status;
}

static lr_phrase name_attack(const void *result, size_t curve)
{
    const lr_attack_result *attack = result;
    lr_phrase name;
    snprintf(name.text, sizeof name.text, "%s", attack->results[curve].distinguisher);
    return name;
}

static size_t read_attack(const void *result, size_t curve, size_t point, double *measures)
{
    const lr_curve_point *at = &((const lr_attack_result *)result)->results[curve].curve[point];
    const double read[] = {at->rank.log2_best_case, at->rank.log2_lower, at->rank.log2_upper};
    memcpy(measures, read, sizeof read);
    return at->traces;
}

lr_status save_attack_data(const lr_attack_result *attack, const attack_data_paths *paths,
                           lr_error *error)
{
    if (paths->timelines) {
        TRY(save_timelines(attack, paths->timelines, error));
    }
    static const char *const measures[] = {"log2_best_case", "log2_lower", "log2_upper"};
    const curve_set set = {attack, attack->result_count, attack->curve_count, measures,
                           3,      name_attack,          read_attack};
    return paths->curves ? save_curve_set(&set, paths->curves, error) : LR_OK;
}

/* "mia, bins auto" becomes "mia_bins_auto". */
static lr_phrase name_compared(const void *result, size_t curve)
{
    lr_phrase name = lr_compare_label(&((const lr_comparison *)result)->curves[curve]);
    char *out = name.text;
    for (const char *letter = name.text; *letter; letter++) {
        if (*letter != ',') {
            *out++ = (char)(*letter == ' ' ? '_' : *letter);
        }
    }
    *out = '\0';
    return name;
}

static size_t read_compared(const void *result, size_t curve, size_t point, double *measures)
{
    const lr_compare_point *at = &((const lr_comparison *)result)->curves[curve].points[point];
    const double read[MOST_MEASURES] = {at->success.rate,       at->success.low,
                                        at->success.high,       at->guessing_entropy,
                                        at->key_success.rate,   at->key_success.low,
                                        at->key_success.high,   at->key_rank.log2_best_case,
                                        at->key_rank.log2_upper};
    memcpy(measures, read, sizeof read);
    return at->traces;
}

lr_status save_comparison(const lr_comparison *result, const char *path, lr_error *error)
{
    static const char *const measures[MOST_MEASURES] = {
        "success_rate", "low",      "high",           "guessing_entropy", "key_success_rate",
        "key_low",      "key_high", "log2_best_case", "log2_upper"};
    enum { OF_SUBKEYS = 4 };
    const curve_set set = {result,
                           result->curve_count,
                           result->point_count,
                           measures,
                           result->has_full_key ? MOST_MEASURES : OF_SUBKEYS,
                           name_compared,
                           read_compared};
    return path ? save_curve_set(&set, path, error) : LR_OK;
}
