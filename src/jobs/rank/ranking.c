/* The job `rank`. */
#include <leakrank/formats.h>

#include "base/error.h"
#include "base/sizes.h"
#include "jobs/checks/scores.h"

#include <math.h>
#include <stdlib.h>

static lr_ranked_table describe_table(const lr_keyed_tables *tables, size_t index,
                                      lr_rank_bounds bounds)
{
    const lr_score_table *table = &tables->tables[index];
    lr_ranked_table ranked = {tables->name,     index,
                              tables->is_batch, tables->first_line,
                              table->row_count, .shortest_row = SIZE_MAX,
                              .bounds = bounds};
    for (size_t r = 0; r < table->row_count; r++) {
        size_t length = table->rows[r].length;
        ranked.shortest_row = lr_min(length, ranked.shortest_row);
        ranked.longest_row = lr_max(length, ranked.longest_row);
        ranked.key_bits += log2((double)length);
    }
    return ranked;
}

/* Appends to `result`, which the caller frees even after a failure. */
static lr_status add_tables(const lr_keyed_tables *tables, const lr_resources *resources,
                            lr_ranking *result, lr_sentence *warning, lr_error *error)
{
    lr_ranked_table *grown =
        reallocarray(result->tables, result->count + tables->count, sizeof *grown);
    result->tables = grown ? grown : result->tables;
    lr_rank_bounds *bounds = grown ? calloc(tables->count, sizeof *bounds) : NULL;
    if (!bounds) {
        return LR_OUT_OF_MEMORY(error);
    }
    size_t failed = tables->count == 1 ? 0 : SIZE_MAX;
    /* One table takes microseconds, which a batch's set-up would add to. */
    lr_status status =
        tables->count == 1
            ? lr_rank(tables->tables, *tables->keys, &result->options, resources, bounds, error)
            : lr_rank_batch(tables->tables, tables->keys, tables->count, &result->options,
                            resources, bounds, &failed, error);
    lr_ranked_table *added = grown + result->count;
    for (size_t i = 0; status == LR_OK && i < tables->count; i++) {
        grown[result->count++] = describe_table(tables, i, bounds[i]);
    }
    free(bounds);
    if (status != LR_OK && status != LR_INTERRUPTED && failed < tables->count) {
        lr_error_prefix(error, "%s", lr_name_table(tables->name, tables->is_batch, failed).text);
    }
    return status == LR_OK ? lr_check_scores(tables, added, resources, warning, error) : status;
}

static lr_status finish(lr_status status, lr_ranking *result)
{
    if (status != LR_OK) {
        lr_ranking_free(result);
        return status;
    }
    bool explained = *result->warning.text;
    for (size_t i = 0; !explained && i < result->count; i++) {
        const lr_ranked_table *table = &result->tables[i];
        explained = lr_is_found(table->key_bits - table->bounds.log2_best_case, table->key_bits);
    }
    if (!explained) {
        result->warning =
            (lr_sentence){"nothing was found: the key ranks no better than chance. A wrong key, "
                          "and rows or guesses in another order, look like this too"};
    }
    return LR_OK;
}

lr_status lr_rank_tables(const lr_keyed_tables *tables, const lr_rank_options *options,
                         const lr_resources *resources, lr_ranking *result, lr_error *error)
{
    *result = (lr_ranking){.options = *options};
    LR_TRY(lr_rank_check_options(options, error));
    if (tables->count == 0) {
        return LR_FAIL(error, LR_BAD_ARGUMENT, "there is no table to rank");
    }
    return finish(add_tables(tables, resources, result, &result->warning, error), result);
}

/* The key is read for the first file alone, as it may come from a pipe. */
static lr_status fit_key(const char *path, const lr_score_file *file, const char *text,
                         const lr_ranking *so_far, size_t *key, lr_error *error)
{
    size_t rows = file->tables->row_count;
    lr_status status = LR_OK;
    if (so_far->count == 0) {
        status = lr_subkeys_read(text, rows, key, error);
    } else if (rows != so_far->tables->rows) {
        status = LR_FAIL(error, LR_BAD_INPUT, "the key has %zu subkeys", so_far->tables->rows);
    }
    if (status != LR_OK && file->first_line) {
        lr_error_prefix(error, "%s (%zu row%s, from line %zu)", path, rows, lr_plural(rows),
                        file->first_line);
    } else if (status != LR_OK) {
        lr_error_prefix(error, "%s (%zu row%s)", path, rows, lr_plural(rows));
    }
    return status;
}

static lr_status add_file(const lr_keyed_files *files, const char *path, size_t *key,
                          const lr_resources *resources, lr_ranking *result, lr_sentence *warning,
                          lr_error *error)
{
    lr_score_file file;
    LR_TRY(lr_score_file_read(path, files->kind, resources, &file, error));
    const size_t **keys = calloc(file.count, sizeof *keys);
    lr_status status =
        keys ? fit_key(path, &file, files->key, result, key, error) : LR_OUT_OF_MEMORY(error);
    if (status == LR_OK) {
        for (size_t i = 0; i < file.count; i++) {
            keys[i] = key;
        }
        const lr_keyed_tables tables = {file.tables, keys,          file.count,
                                        path,        file.is_batch, file.first_line};
        status = add_tables(&tables, resources, result, warning, error);
    }
    free(keys);
    lr_score_file_free(&file);
    return status;
}

lr_status lr_rank_files(const lr_keyed_files *files, const lr_rank_options *options,
                        const lr_resources *resources, lr_ranking *result, lr_error *error)
{
    *result = (lr_ranking){.options = *options};
    LR_TRY(lr_rank_check_options(options, error));
    lr_status status =
        files->count ? LR_OK : LR_FAIL(error, LR_BAD_ARGUMENT, "there is no table to rank");
    size_t key[LR_RANK_MAX_ROWS], warned = 0;
    for (size_t i = 0; status == LR_OK && i < files->count; i++) {
        lr_sentence warning = {""};
        status = add_file(files, files->paths[i], key, resources, result, &warning, error);
        if (*warning.text && warned++ == 0) {
            result->warning = warning;
        }
    }
    if (warned > 1) {
        lr_sentence_append(&result->warning, ". In all, %zu files are in doubt", warned);
    }
    return finish(status, result);
}

lr_verdict lr_ranking_verdict(const lr_ranking *result)
{
    const lr_ranked_table *weakest = result->tables;
    double gap = 0;
    for (size_t i = 0; i < result->count; i++) {
        const lr_ranked_table *table = &result->tables[i];
        weakest = table->bounds.log2_best_case < weakest->bounds.log2_best_case ? table : weakest;
        gap = fmax(gap, table->bounds.log2_upper - table->bounds.log2_lower);
    }
    lr_verdict verdict = {.detail = lr_tie_note(&weakest->bounds), .warning = result->warning};
    lr_sentence_append(&verdict.headline, "Verdict: %s of %g bits left",
                       lr_format_down(weakest->bounds.log2_best_case).text,
                       round(10 * weakest->key_bits) / 10);
    if (result->count > 1) {
        lr_sentence_append(&verdict.headline, " (%s; the fewest of %zu tables)",
                           lr_name_table(weakest->name, weakest->in_batch, weakest->index).text,
                           result->count);
    }
    lr_sentence_append(&verdict.headline, ".");
    if (gap > 1 && (result->options.gamma > 0 || result->options.bins > 0)) {
        lr_sentence_append(
            &verdict.limits,
            "With this --%s the gap between the bounds is up to %s bits; --bits guarantees one.\n",
            result->options.bins ? "bins" : "gamma", lr_format_up(gap).text);
    }
    lr_sentence_append(&verdict.limits,
                       "This is the rank under these scores, not a proof of security.\n");
    return verdict;
}

void lr_ranking_free(lr_ranking *result)
{
    if (result) {
        free(result->tables);
        result->tables = NULL;
        result->count = 0;
    }
}
