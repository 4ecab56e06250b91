/* The Box-Muller transform. Libraries round log, sin and cos differently, so series stand in for
 * them, made of the operations that IEEE 754 rounds exactly. Each is good to float's precision. */
#include "jobs/simulate/noise.h"

#include "base/sizes.h"

#include <math.h>
#include <string.h>

enum { PAIRS = 16, GROUP = 2 * PAIRS };

typedef union {
    float value;
    uint32_t bits;
} float_bits;

/* -ln u, for the u in (0, 1] that the upper 31 bits give. */
static inline float exponential(uint32_t bits)
{
    float_bits x = {.value = (float)(int32_t)(bits >> 1 | 1)};
    /* x = 2^exponent * f, with f between the square roots of 1/2 and 2. */
    const uint32_t root_of_half = 0x3f3504f3;
    uint32_t exponent = (x.bits - root_of_half) >> 23;
    x.bits -= exponent << 23;
    float s = (x.value - 1) / (x.value + 1); /* ln f = 2 atanh s, and |s| < 0.172 */
    float z = s * s;
    float log_f = s * (2 + z * (2.0F / 3 + z * (2.0F / 5 + z * (2.0F / 7 + z * (2.0F / 9)))));
    return (float)(31 - (int32_t)exponent) * 0.69314718F - log_f;
}

static inline float with_sign(float value, uint32_t low_bit)
{
    float_bits x = {.value = value};
    x.bits ^= low_bit << 31;
    return x.value;
}

static void draw_group(lr_random random, float deviation, float out[GROUP])
{
    uint32_t radii[PAIRS];
    uint32_t angles[PAIRS];
    for (size_t i = 0; i < PAIRS; i++) {
        uint64_t bits = lr_random_next(&random);
        radii[i] = (uint32_t)(bits >> 32);
        angles[i] = (uint32_t)bits;
    }
    for (size_t i = 0; i < PAIRS; i++) {
        /* |t| <= pi/4. Then cos t +- sin t is a point of the first quadrant at radius sqrt(2). */
        float t = ((float)(int32_t)(angles[i] >> 8) - 0x1p23F) * (0.78539816F * 0x1p-23F);
        float z = t * t;
        float sine = t * (1 - z * (1.0F / 6 - z * (1.0F / 120 - z * (1.0F / 5040))));
        float cosine = 1 - z * (0.5F - z * (1.0F / 24 - z * (1.0F / 720 - z * (1.0F / 40320))));
        float radius = deviation * sqrtf(exponential(radii[i]));
        out[i] = with_sign(radius * (cosine + sine), angles[i] & 1);
        out[PAIRS + i] = with_sign(radius * (cosine - sine), angles[i] >> 1 & 1);
    }
}

void lr_gaussian_noise(lr_random stream, lr_range part, float deviation, float *out)
{
    for (size_t at = part.begin; at < part.end;) {
        float group[GROUP];
        size_t count = lr_min(GROUP - at % GROUP, part.end - at);
        float *place = out + (at - part.begin);
        draw_group(lr_random_branch(stream, at / GROUP), deviation, count == GROUP ? place : group);
        if (count < GROUP) {
            memcpy(place, group + at % GROUP, count * sizeof *group);
        }
        at += count;
    }
}
