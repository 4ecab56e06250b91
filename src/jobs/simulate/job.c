#include <leakrank/formats.h>
#include <leakrank/simulate.h>

#include "base/error.h"

lr_status lr_simulate_set(const lr_simulation *simulation, lr_set *set, lr_simulated *result,
                          lr_error *error)
{
    *result = (lr_simulated){0};
    LR_TRY(lr_simulation_describe(simulation, &result->attack, error));
    LR_TRY(lr_simulate(simulation, set, error));
    if (result->attack.uses_ciphertexts) {
        lr_source_close(set->plaintexts);
        set->plaintexts = NULL;
    }
    result->traces = set->traces->rows;
    result->samples = set->traces->columns;
    result->type = set->traces->type;
    lr_status status = lr_source_fixed_key(set->keys, (lr_range){0, 1}, &result->key, error);
    if (status != LR_OK) {
        lr_set_close(set);
    }
    return status;
}

lr_status lr_simulate_file(const lr_simulation *simulation, const char *path,
                           const lr_resources *resources, lr_simulated *result, lr_error *error)
{
    lr_set set;
    LR_TRY(lr_simulate_set(simulation, &set, result, error));
    result->path = path;
    lr_status status = lr_set_write(&set, path, resources, error);
    lr_set_close(&set);
    return status;
}
