/* Masked software, which handles each subkey's value as two Boolean shares, one after the other. */
#include "jobs/simulate/noise.h"
#include "jobs/simulate/scenario.h"

enum { NOISE_STREAM, MASK_STREAM };

void lr_leak_in_shares(const lr_device *device, const uint8_t *text, lr_random random,
                       lr_range part, float *out)
{
    lr_gaussian_noise(lr_random_branch(random, NOISE_STREAM), part, (float)device->law.deviation,
                      out);
    lr_random masks = lr_random_branch(random, MASK_STREAM);
    const lr_intermediate *intermediate = device->intermediate;
    size_t spacing = device->samples / intermediate->subkeys;
    for (size_t subkey = 0; subkey < intermediate->subkeys; subkey++) {
        size_t mask = lr_random_below(&masks, (uint64_t)1 << intermediate->value_bits);
        size_t shares[] = {mask, mask ^ lr_device_value(device, text, subkey)};
        for (size_t i = 0, sample = subkey * spacing + spacing / 2 - 1; i < 2; i++, sample++) {
            if (sample >= part.begin && sample < part.end) {
                out[sample - part.begin] += (float)device->model[shares[i]];
            }
        }
    }
}
