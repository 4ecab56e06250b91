/* Simulated devices. A seed gives the same set on any machine. */
#ifndef LEAKRANK_SIMULATE_H
#define LEAKRANK_SIMULATE_H

#include <leakrank/source.h>

LR_BEGIN_API

/* Start from lr_simulation_defaults(). */
typedef struct {
    const char *scenario; /* such as "hw"; docs/commands/simulate.md lists them */
    size_t traces;
    size_t samples; /* 0: the scenario's own number */
    double noise;   /* its scale, as on that page; for Gaussian noise, the deviation */
    uint64_t seed;
} lr_simulation;

lr_simulation lr_simulation_defaults(void);

/* The attack that fits a simulated set. The strings are static. */
typedef struct {
    const char *target, *model;
    const char *bins;   /* the MIA paper's, for lr_bins_parse(); NULL if it has none */
    unsigned order;     /* 2 if the device is masked, else 1 */
    size_t subkeys;     /* the first so many leak; short traces have no room for the others */
    size_t all_subkeys; /* that the target has */
    bool uses_ciphertexts;
} lr_simulation_info;

lr_status lr_simulation_describe(const lr_simulation *simulation, lr_simulation_info *info,
                                 lr_error *error);

/* The set computes each block as it is read, so it may be of any size. */
lr_status lr_simulate(const lr_simulation *simulation, lr_set *set, lr_error *error);

/* The result of the job `simulate`. */
typedef struct {
    lr_simulation_info attack;
    size_t traces, samples;
    lr_type type;
    lr_key key;
    const char *path; /* that it was written to; else NULL */
} lr_simulated;

/* As lr_simulate(), but the set has only the texts that its attack uses. With the plaintexts of a
 * device that leaks in its last round, a job that does not search would try the first alone. */
lr_status lr_simulate_set(const lr_simulation *simulation, lr_set *set, lr_simulated *result,
                          lr_error *error);

/* Writes that set as lr_set_write() does. The result keeps `path`. */
lr_status lr_simulate_file(const lr_simulation *simulation, const char *path,
                           const lr_resources *resources, lr_simulated *result, lr_error *error);

LR_END_API
#endif
