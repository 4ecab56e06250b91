/* Software that is measured badly: the trigger jitters, and each trace has an offset of its own. */
#include "base/sizes.h"
#include "jobs/simulate/noise.h"
#include "jobs/simulate/scenario.h"

enum { NOISE_STREAM, DELAY_STREAM, OFFSET_STREAM };
enum { BLOCK = 256 };

/* Deviations, beside a leak's own of 1.4. Real software too draws far more than it leaks. */
static const float program_deviation = 8, offset_deviation = 4;

/* What the program draws whatever its data: the same in every trace, and under every seed. */
static void add_program(lr_range times, float *out)
{
    for (size_t at = times.begin; at < times.end; at += BLOCK) {
        float drawn[BLOCK];
        lr_range block = {at, lr_min(at + BLOCK, times.end)};
        lr_gaussian_noise((lr_random){0}, block, program_deviation, drawn);
        for (size_t i = 0; i < lr_range_length(block); i++) {
            out[at - times.begin + i] += drawn[i];
        }
    }
}

void lr_leak_delayed(const lr_device *device, const uint8_t *text, lr_random random, lr_range part,
                     float *out)
{
    lr_gaussian_noise(lr_random_branch(random, NOISE_STREAM), part, (float)device->law.deviation,
                      out);
    size_t longest = device->samples / 8;
    lr_random delays = lr_random_branch(random, DELAY_STREAM);
    size_t delay = lr_random_below(&delays, longest + 1);
    add_program((lr_range){part.begin + longest - delay, part.end + longest - delay}, out);

    float offset;
    lr_gaussian_noise(lr_random_branch(random, OFFSET_STREAM), (lr_range){0, 1}, offset_deviation,
                      &offset);
    for (size_t i = 0; i < lr_range_length(part); i++) {
        out[i] += offset;
    }
    size_t subkeys = device->intermediate->subkeys;
    for (size_t subkey = 0; subkey < subkeys; subkey++) {
        size_t sample = device->samples / 4 + subkey * (device->samples / 2 / subkeys) + delay;
        if (sample >= part.begin && sample < part.end) {
            out[sample - part.begin] += (float)device->model[lr_device_value(device, text, subkey)];
        }
    }
}
