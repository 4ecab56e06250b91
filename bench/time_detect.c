/* Usage: time_detect ttest|snr TRACES GROUPS|TEXTS THREADS OUT.npy
 * Loads the arrays and runs the job twice. Prints the second run's seconds and the kernels in use,
 * and saves t, or each subkey's ratio under the model `value`. */
#include "load.h"

#include <leakrank/detect.h>

#include <string.h>

typedef double timed_job(const lr_set *set, const lr_resources *resources, const char *path);

static double time_ttest(const lr_set *set, const lr_resources *resources, const char *path)
{
    lr_ttest_options options = lr_ttest_defaults();
    lr_ttest_result result;
    double start = now();
    require(lr_ttest(set->traces, set->plaintexts, &options, resources, &result, &error));
    double seconds = now() - start;
    require(lr_array_write(result.orders[0].t, LR_F64, &set->traces->columns, 1, path, &error));
    lr_ttest_result_free(&result);
    return seconds;
}

static double time_snr(const lr_set *set, const lr_resources *resources, const char *path)
{
    lr_target *target;
    require(lr_target_create(&(lr_target_options){.model = "value"}, &target, &error));
    lr_snr_options options = lr_snr_defaults();
    options.key.size = 16; /* under any fixed key, the classes are those of the texts' bytes */
    lr_snr_result result;
    double start = now();
    require(lr_snr(set, target, &options, resources, &result, &error));
    double seconds = now() - start;
    size_t shape[] = {result.subkey_count, set->traces->columns};
    require(lr_array_write(result.subkeys[0].snr, LR_F64, shape, 2, path, &error));
    lr_snr_result_free(&result);
    lr_target_free(target);
    return seconds;
}

int main(int count, char **arguments)
{
    if (count != 6) {
        errx(2, "usage: time_detect ttest|snr TRACES GROUPS|TEXTS THREADS OUT.npy");
    }
    timed_job *job = strcmp(arguments[1], "ttest") == 0 ? time_ttest : time_snr;
    lr_resources resources = {.threads = (unsigned)strtoul(arguments[4], NULL, 10)};
    lr_matrix traces = load_array(arguments[2]), labels = load_array(arguments[3]);
    lr_set set = {0};
    require(lr_source_from_memory(traces, "traces", &set.traces, &error));
    require(lr_source_from_memory(labels, "labels", &set.plaintexts, &error));
    job(&set, &resources, arguments[5]);
    printf("%.6f %s\n", job(&set, &resources, arguments[5]), lr_instruction_set());
    lr_set_close(&set);
    free((void *)traces.data);
    free((void *)labels.data);
    return EXIT_SUCCESS;
}
