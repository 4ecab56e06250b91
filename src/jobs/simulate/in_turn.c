/* A device in software, which handles one subkey after another. */
#include "jobs/simulate/noise.h"
#include "jobs/simulate/scenario.h"

static size_t draw_offset(const lr_law *law, lr_random trace, size_t sample)
{
    lr_random random = lr_random_branch(trace, sample);
    double left = lr_random_uniform(&random);
    size_t offset = 0;
    while (offset + 1 < law->offset_count && left >= law->odds[offset]) {
        left -= law->odds[offset++];
    }
    return offset;
}

void lr_leak_in_turn(const lr_device *device, const uint8_t *text, lr_random random, lr_range part,
                     float *out)
{
    const lr_law *law = &device->law;
    bool discrete = law->offset_count > 1;
    if (discrete) {
        for (size_t sample = part.begin; sample < part.end; sample++) {
            out[sample - part.begin] = (float)law->offsets[draw_offset(law, random, sample)];
        }
    } else {
        lr_gaussian_noise(random, part, (float)law->deviation, out);
    }
    size_t subkeys = device->intermediate->subkeys;
    size_t spacing = device->samples < subkeys ? 1 : device->samples / subkeys;
    for (size_t subkey = 0, sample = spacing / 2; subkey < subkeys && sample < part.end;
         subkey++, sample += spacing) {
        if (sample >= part.begin) {
            size_t level = (size_t)device->model[lr_device_value(device, text, subkey)];
            float *value = &out[sample - part.begin];
            *value = discrete ? lr_law_centre(law, level, draw_offset(law, random, sample))
                              : *value + lr_law_centre(law, level, 0);
        }
    }
}
