/* Simulated devices. A seed gives the same set on any machine. */
#ifndef LEAKRANK_SIMULATE_H
#define LEAKRANK_SIMULATE_H

#include <leakrank/source.h>

LR_BEGIN_API

/* Start from lr_simulation_defaults(). */
typedef struct {
    const char *scenario; /* "hw" */
    size_t traces;
    size_t samples; /* 0: the scenario's own number */
    double noise;   /* the standard deviation of the Gaussian noise on every sample */
    uint64_t seed;
} lr_simulation;

lr_simulation lr_simulation_defaults(void);

/* The set computes each block as it is read, so it may be of any size. */
lr_status lr_simulate(const lr_simulation *simulation, lr_set *set, lr_error *error);

LR_END_API
#endif
