/* Seeded random numbers that are the same on every machine. Not for cryptography. */
#ifndef LR_BASE_RANDOM_H
#define LR_BASE_RANDOM_H

#include <stdint.h>

/* SplitMix64 (Steele, Lea and Flood, "Fast Splittable Pseudorandom Number Generators"). */
typedef struct {
    uint64_t state;
} lr_random;

static inline uint64_t lr_random_next(lr_random *random)
{
    uint64_t mixed = random->state += 0x9e3779b97f4a7c15;
    mixed = (mixed ^ mixed >> 30) * 0xbf58476d1ce4e5b9;
    mixed = (mixed ^ mixed >> 27) * 0x94d049bb133111eb;
    return mixed ^ mixed >> 31;
}

/* A generator of its own for each `index`, so that items can be drawn in any order. */
static inline lr_random lr_random_branch(lr_random parent, uint64_t index)
{
    lr_random child = {lr_random_next(&parent) ^ index};
    return (lr_random){lr_random_next(&child)};
}

/* From 0 to bound - 1; the bias is below bound / 2^64. */
static inline uint64_t lr_random_below(lr_random *random, uint64_t bound)
{
    return (uint64_t)((unsigned __int128)lr_random_next(random) * bound >> 64);
}

/* In [0, 1). */
static inline double lr_random_uniform(lr_random *random)
{
    return (double)(lr_random_next(random) >> 11) * 0x1p-53;
}

#endif
