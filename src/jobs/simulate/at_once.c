/* AES in hardware: each clock edge overwrites the whole state register, and the current that this
 * draws rings in the supply network. */
#include "base/sizes.h"
#include "jobs/simulate/noise.h"
#include "jobs/simulate/scenario.h"

enum { ROUNDS = 10, CLOCK = 32 /* samples */ };

/* The filters start from rest WARM_UP samples before each block, so that blocks can be read in any
 * order. What they forget has decayed by a factor of 5,000 or more. */
enum { BLOCK = 1024, WARM_UP = 512 };

enum { ROUND_STREAM, LOGIC_STREAM, DRIFT_STREAM, SCOPE_STREAM };

/* A resonance with a period of 20 samples, and a first-order lag. They decay by e in 60 and 20. */
static const double ring_1 = 1.8707, ring_2 = -0.9672, lag = 0.9512;

/* The peak of one toggled bit's response is 1/6. With a noise of 2, CPA then leaves some 80
 * bits at 1,000 traces. */
static const double bit_current = 0.0550;

/* These give each of the three noises a third of the variance. */
static const double logic_gain = 0.0454, drift_gain = 0.1782, scope_gain = 0.5774;

static double last_round_toggles(const lr_device *device, const uint8_t *text)
{
    double toggles = 0;
    for (size_t subkey = 0; subkey < device->intermediate->subkeys; subkey++) {
        toggles += device->model[lr_device_value(device, text, subkey)];
    }
    return toggles;
}

/* The earlier rounds' states are as good as random. */
static double random_toggles(lr_random random)
{
    int low = __builtin_popcountll(lr_random_next(&random));
    return low + __builtin_popcountll(lr_random_next(&random));
}

/* `span` and `current` count from WARM_UP samples before the trace. */
static void add_rounds(const lr_device *device, const uint8_t *text, lr_random random,
                       lr_range span, float *current)
{
    for (size_t before = 0; before < ROUNDS; before++) {
        size_t edge = WARM_UP + device->samples / 2 - before * CLOCK;
        if (edge >= span.begin && edge < span.end) {
            double toggles = before ? random_toggles(lr_random_branch(random, before))
                                    : last_round_toggles(device, text);
            current[edge - span.begin] += (float)(device->sign * bit_current * toggles);
        }
    }
}

/* `part` lies in one block. */
static void leak_block(const lr_device *device, const uint8_t *text, lr_random random,
                       lr_range part, float *out)
{
    lr_range span = {part.begin - part.begin % BLOCK, part.end + WARM_UP};
    float current[WARM_UP + BLOCK];
    float supply[WARM_UP + BLOCK];
    double noise = device->law.deviation;
    lr_gaussian_noise(lr_random_branch(random, LOGIC_STREAM), span, (float)(noise * logic_gain),
                      current);
    lr_gaussian_noise(lr_random_branch(random, DRIFT_STREAM), span, (float)(noise * drift_gain),
                      supply);
    lr_gaussian_noise(lr_random_branch(random, SCOPE_STREAM), part, (float)(noise * scope_gain),
                      out);
    add_rounds(device, text, lr_random_branch(random, ROUND_STREAM), span, current);
    size_t first = part.begin + WARM_UP - span.begin;
    double ringing = 0;
    double earlier = 0;
    double drift = 0;
    for (size_t i = 0; i < lr_range_length(span); i++) {
        double next = ring_1 * ringing + (ring_2 * earlier + current[i]);
        earlier = ringing;
        ringing = next;
        drift = lag * drift + supply[i];
        if (i >= first) {
            out[i - first] += (float)(ringing + drift);
        }
    }
}

void lr_leak_at_once(const lr_device *device, const uint8_t *text, lr_random random, lr_range part,
                     float *out)
{
    for (size_t at = part.begin; at < part.end;) {
        size_t end = lr_min(at - at % BLOCK + BLOCK, part.end);
        leak_block(device, text, random, (lr_range){at, end}, out + (at - part.begin));
        at = end;
    }
}
