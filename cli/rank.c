/* leakrank rank */
#include "command.h"
#include "json.h"
#include "monitor.h"
#include "rank_output.h"
#include "verdict_output.h"

#include <leakrank/doubts.h>
#include <leakrank/formats.h>

#include <math.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
    lr_score_kind kind;
    const char *key;
    lr_rank_options rank; /* 0 bits: not given */
} rank_settings;

static const cli_option table_options[] = {
    {"scores", "KIND", "What the tables hold: prob, log, or cost (lower is likelier)",
     parse_score_kind, offsetof(rank_settings, kind), .required = true},
    {"key", "HEX|I,J,K|FILE", "The true guess of each row: a byte of hex, or an index", parse_text,
     offsetof(rank_settings, key), .required = true},
    {0},
};

static const cli_option method_options[] = {
    {"bits", "X", "The widest gap between the rank's bounds (default: 1)", parse_positive,
     .offset = offsetof(rank_settings, rank.bits)},
    {"method", "NAME", "auto (default), esrank, histogram or exact", parse_rank_method,
     .offset = offsetof(rank_settings, rank.method)},
    {"gamma", "G", "ESrank's sampling ratio, above 1, instead of --bits", parse_positive,
     .offset = offsetof(rank_settings, rank.gamma)},
    {"bins", "B", "The histogram's bins, instead of --bits", parse_count,
     .offset = offsetof(rank_settings, rank.bins)},
    {0},
};

typedef struct {
    const char *path;
    size_t index;
    bool in_batch;
    size_t first_line, shortest_row, longest_row;
    double key_bits;
    lr_rank_bounds bounds;
} ranked_table;

typedef struct {
    size_t key[LR_RANK_MAX_ROWS];
    size_t row_count; /* 0 until the key is read */
    ranked_table *tables;
    size_t count;
    lr_sentence warning; /* of the first file that has one */
    size_t doubted_files;
} ranking;

static ranked_table describe_table(const char *path, const lr_score_file *file, size_t index)
{
    ranked_table ranked = {path, index, file->is_batch, file->first_line, .shortest_row = SIZE_MAX};
    const lr_score_table *table = &file->tables[index];
    for (size_t r = 0; r < table->row_count; r++) {
        size_t length = table->rows[r].length;
        ranked.shortest_row = length < ranked.shortest_row ? length : ranked.shortest_row;
        ranked.longest_row = length > ranked.longest_row ? length : ranked.longest_row;
    }
    ranked.key_bits = lr_table_key_bits(table);
    return ranked;
}

/* The key is read once, as it may come from a pipe. */
static lr_status fit_key(const char *path, const lr_score_file *file, const char *key, ranking *job,
                         lr_error *error)
{
    size_t rows = file->tables->row_count;
    lr_error cause;
    lr_status status = LR_OK;
    if (job->row_count == 0) {
        status = lr_subkeys_read(key, rows, job->key, &cause);
        job->row_count = rows;
    } else if (rows != job->row_count) {
        status = FAIL(&cause, LR_BAD_INPUT, "the key has %zu subkeys", job->row_count);
    }
    if (status == LR_OK) {
        return LR_OK;
    }
    char start[48] = "";
    if (file->first_line) {
        snprintf(start, sizeof start, ", from line %zu", file->first_line);
    }
    return FAIL(error, status, "%s (%zu row%s%s): %s", path, rows, lr_plural(rows), start,
                cause.message);
}

static lr_status note_doubts(const lr_ranked_tables *ranked, const lr_resources *resources,
                             ranking *job, lr_error *error)
{
    lr_sentence warning;
    TRY(lr_rank_doubt(ranked, LR_AS_FLAGS, resources, &warning, error));
    if (*warning.text && job->doubted_files++ == 0) {
        job->warning = warning;
    }
    return LR_OK;
}

static lr_status rank_tables(const char *path, const lr_score_file *file,
                             const lr_rank_options *options, const lr_resources *resources,
                             ranking *job, lr_error *error)
{
    ranked_table *grown = reallocarray(job->tables, job->count + file->count, sizeof *grown);
    job->tables = grown ? grown : job->tables;
    const size_t **keys = calloc(file->count, sizeof *keys);
    lr_rank_bounds *bounds = calloc(file->count, sizeof *bounds);
    lr_error cause = {"out of memory"};
    lr_status status = LR_NO_MEMORY;
    size_t failed = SIZE_MAX;
    if (grown && keys && bounds) {
        for (size_t i = 0; i < file->count; i++) {
            keys[i] = job->key;
        }
        status = lr_rank_batch(file->tables, keys, file->count, options, resources, bounds, &failed,
                               &cause);
    }
    for (size_t i = 0; status == LR_OK && i < file->count; i++) {
        job->tables[job->count] = describe_table(path, file, i);
        job->tables[job->count++].bounds = bounds[i];
    }
    if (status == LR_OK) {
        lr_ranked_tables ranked = {file->tables, keys, bounds, file->count, path, file->is_batch};
        status = note_doubts(&ranked, resources, job, &cause);
    }
    free(keys);
    free(bounds);
    if (status == LR_OK) {
        return LR_OK;
    }
    if (status == LR_INTERRUPTED || failed >= file->count) {
        return FAIL(error, status, "%s", cause.message);
    }
    return FAIL(error, status, "%s: %s", lr_name_table(path, file->is_batch, failed).text,
                cause.message);
}

static lr_status rank_file(const char *path, const rank_settings *settings,
                           const lr_resources *resources, ranking *job, lr_error *error)
{
    lr_score_file file;
    TRY(lr_score_file_read(path, settings->kind, resources, &file, error));
    lr_status status = fit_key(path, &file, settings->key, job, error);
    if (status == LR_OK) {
        status = rank_tables(path, &file, &settings->rank, resources, job, error);
    }
    lr_score_file_free(&file);
    return status;
}

static json_t *ranking_json(const ranking *job)
{
    bool is_list = job->count > 1 || job->tables->in_batch;
    json_t *list = is_list ? json_array() : NULL;
    for (size_t i = 0; i < job->count; i++) {
        const lr_rank_bounds *bounds = &job->tables[i].bounds;
        json_t *object = json_of_bounds(bounds);
        json_put(&object, "method", json_string(lr_rank_method_name(bounds->method)));
        if (!is_list) {
            return object;
        }
        json_push(&list, object);
    }
    return list;
}

static void print_doubts(const ranking *job, bool json)
{
    lr_sentence warning = job->warning;
    if (job->doubted_files > 1) {
        lr_sentence_append(&warning, ". In all, %zu files are in doubt", job->doubted_files);
    }
    bool found = job->doubted_files > 0;
    for (size_t i = 0; !found && i < job->count; i++) {
        found = lr_beats_chance(job->tables[i].bounds.log2_best_case, job->tables[i].key_bits);
    }
    if (!found) {
        warning = (lr_sentence){LR_RANK_FOUND_NOTHING};
    }
    print_warning(&warning, json);
}

static void print_verdict(const ranking *job, const lr_rank_options *options)
{
    const ranked_table *weakest = job->tables;
    double gap = 0;
    for (const ranked_table *table = job->tables; table < job->tables + job->count; table++) {
        weakest = table->bounds.log2_best_case < weakest->bounds.log2_best_case ? table : weakest;
        gap = fmax(gap, table->bounds.log2_upper - table->bounds.log2_lower);
    }
    printf("Verdict: %s of %g bits left", lr_format_down(weakest->bounds.log2_best_case).text,
           round(10 * weakest->key_bits) / 10);
    if (job->count > 1) {
        printf(" (%s; the fewest of %zu tables)",
               lr_name_table(weakest->path, weakest->in_batch, weakest->index).text, job->count);
    }
    puts(".");
    fputs(lr_tie_note(&weakest->bounds).text, stdout);
    print_doubts(job, false);
    if (gap > 1 && (options->gamma > 0 || options->bins > 0)) {
        printf(
            "With this --%s the gap between the bounds is up to %s bits; --bits guarantees one.\n",
            options->bins ? "bins" : "gamma", lr_format_up(gap).text);
    }
    puts("This is the rank under these scores, not a proof of security.");
}

/* The size shows whether a text file was read as its author meant. */
static void print_size(const ranked_table *table, size_t rows)
{
    printf("\n%s: %zu row%s of %zu", table->path, rows, lr_plural(rows), table->shortest_row);
    if (table->longest_row > table->shortest_row) {
        printf(" to %zu", table->longest_row);
    }
    printf(" score%s", lr_plural(table->longest_row));
    if (table->first_line > 1) {
        printf(", from line %zu", table->first_line);
    }
    putchar('\n');
}

static void print_summary(const ranking *job, const lr_rank_options *options)
{
    print_verdict(job, options);
    for (const ranked_table *table = job->tables; table < job->tables + job->count; table++) {
        if (table->index == 0) {
            print_size(table, job->row_count);
        }
        if (table->in_batch) {
            printf("  table %zu:", table->index);
        }
        printf("  %s (%s)\n", describe_rank(&table->bounds).text,
               lr_rank_method_name(table->bounds.method));
    }
}

static lr_status run_rank(const invocation *call, const void *values, lr_error *error)
{
    rank_settings settings = *(const rank_settings *)values;
    lr_rank_options *options = &settings.rank;
    if (options->bits > 0 && (options->gamma > 0 || options->bins > 0)) {
        return FAIL(error, LR_BAD_ARGUMENT, "--%s replaces --bits; give only one of them",
                    options->bins ? "bins" : "gamma");
    }
    options->bits = options->bits > 0 ? options->bits : lr_rank_defaults().bits;
    TRY(lr_rank_check_options(options, error));
    ranking job = {0};
    lr_status status = rank_file(call->operands[0], &settings, &call->resources, &job, error);
    for (size_t i = 1; status == LR_OK && i < call->operand_count; i++) {
        status = rank_file(call->operands[i], &settings, &call->resources, &job, error);
    }
    monitor_clear();
    if (status == LR_OK && call->json) {
        print_doubts(&job, true);
        status = json_print(ranking_json(&job), error);
    } else if (status == LR_OK) {
        print_summary(&job, options);
    }
    free(job.tables);
    return status;
}

const cli_command rank_command = {
    .name = "rank",
    .summary = "Bound a key's rank from tables of scores, one row for each subkey",
    .example = "leakrank rank scores.npy --scores log --key 2b7e151628aed2a6abf7158809cf4f3c",
    .operand = "TABLE",
    .many_operands = true,
    .groups =
        (const option_group[]){
            {"Tables:", table_options, 0},
            {"Method:", method_options, 0},
            {0},
        },
    .settings_size = sizeof(rank_settings),
    .run = run_rank,
};
