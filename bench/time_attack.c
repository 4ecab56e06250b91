/* Usage: time_attack TRACES TEXTS TARGET DISTINGUISHERS BINS POINTS THREADS STATISTICS.npy
 * Loads the arrays and attacks them twice. Prints the second attack's seconds and the kernels in
 * use, and saves the first distinguisher's statistic for every guess. */
#include "load.h"

#include <leakrank/attack.h>

static void time_attack(const lr_set *set, const char *target_name,
                        const lr_attack_options *options, const lr_resources *resources,
                        const char *statistics_path)
{
    lr_target *target;
    require(lr_target_create(&(lr_target_options){.name = target_name}, &target, &error));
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
    if (count != 9) {
        fputs("usage: time_attack TRACES TEXTS TARGET DISTINGUISHERS BINS POINTS THREADS OUT.npy\n",
              stderr);
        return 2;
    }
    lr_attack_options options = lr_attack_defaults();
    options.search = LR_SEARCH_OFF; /* the one job that is named, as a peer runs it */
    options.distinguishers = *arguments[4] ? arguments[4] : NULL;
    options.curve_points = strtoul(arguments[6], NULL, 10);
    options.key.size = options.curve_points ? 16 : 0; /* a wrong key takes the longest to rank */
    require(lr_bins_parse(arguments[5], &options.bins, &error));
    lr_resources resources = {.threads = (unsigned)strtoul(arguments[7], NULL, 10)};

    lr_matrix traces = load_array(arguments[1]);
    lr_matrix texts = load_array(arguments[2]);
    lr_set set = {0};
    require(lr_source_from_memory(traces, "traces", &set.traces, &error));
    require(lr_source_from_memory(texts, "texts", &set.plaintexts, &error));
    require(lr_source_from_memory(texts, "texts", &set.ciphertexts, &error));
    time_attack(&set, arguments[3], &options, &resources, arguments[8]);
    lr_set_close(&set);
    free((void *)traces.data);
    free((void *)texts.data);
    return EXIT_SUCCESS;
}
