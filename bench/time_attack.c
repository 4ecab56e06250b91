/* Usage: time_attack TRACES PLAINTEXTS DISTINGUISHERS BINS THREADS STATISTICS.npy
 * Loads the arrays and attacks them twice. Prints the second attack's seconds and the kernels in
 * use, and saves the first distinguisher's statistic for every guess. */
#include "harness.h"

#include <leakrank/attack.h>
#include <leakrank/formats.h>

/* Replaces a file's source by one in memory. The caller frees the result after closing it. */
static void *load(lr_source **source)
{
    lr_source *file = *source;
    size_t stride = file->columns * lr_type_size(file->type);
    void *data = calloc(file->rows, stride);
    require(data ? LR_OK : LR_NO_MEMORY);
    require(
        file->read(file, (lr_range){0, file->rows}, (lr_range){0, file->columns}, data, &error));
    lr_matrix matrix = {data, file->type, file->rows, file->columns, stride};
    require(lr_source_from_memory(matrix, file->name, source, &error));
    lr_source_close(file);
    return data;
}

static void time_attack(const lr_set *set, const lr_attack_options *options,
                        const lr_resources *resources, const char *statistics_path)
{
    lr_target *target;
    require(lr_target_create(&(lr_target_options){0}, &target, &error));
    lr_attack_result result;
    require(lr_attack(set, target, options, resources, &result, &error));
    lr_attack_result_free(&result);

    double start = now();
    require(lr_attack(set, target, options, resources, &result, &error));
    printf("%.6f %s\n", now() - start, lr_instruction_set());

    const lr_scores *scores = &result.results[0].scores;
    size_t shape[] = {scores->subkeys, scores->guesses};
    require(lr_array_write(scores->statistic, LR_F64, shape, 2, statistics_path, &error));
    lr_attack_result_free(&result);
    lr_target_free(target);
}

int main(int count, char **arguments)
{
    if (count != 7) {
        fputs("usage: time_attack TRACES PLAINTEXTS DISTINGUISHERS BINS THREADS OUT.npy\n", stderr);
        return 2;
    }
    lr_set_paths paths = {.traces = (const char *[]){arguments[1]},
                          .trace_file_count = 1,
                          .plaintexts = arguments[2]};
    lr_attack_options options = lr_attack_defaults();
    options.distinguishers = arguments[3];
    require(lr_bins_parse(arguments[4], &options.bins, &error));
    lr_resources resources = {.threads = (unsigned)strtoul(arguments[5], NULL, 10)};

    lr_set set;
    require(lr_set_open(&paths, &resources, &set, &error));
    void *traces = load(&set.traces);
    void *plaintexts = load(&set.plaintexts);
    time_attack(&set, &options, &resources, arguments[6]);
    lr_set_close(&set);
    free(traces);
    free(plaintexts);
    return EXIT_SUCCESS;
}
