#include "jobs/attack/curve.h"

#include "base/error.h"
#include "base/sizes.h"

#include <stdlib.h>

size_t lr_curve_spread(size_t wanted, size_t traces, size_t points[LR_MAX_CURVE_POINTS])
{
    size_t count = lr_max(lr_min(wanted, traces), 1);
    for (size_t i = 0; i < count; i++) {
        points[i] = traces * (i + 1) / count;
    }
    return count;
}

lr_status lr_curve_allocate(size_t count, lr_attack_result *result, lr_error *error)
{
    result->curve_count = count;
    for (lr_distinguisher_result *one = result->results;
         one < result->results + result->result_count; one++) {
        one->curve = calloc(count, sizeof *one->curve);
        if (!one->curve) {
            return LR_OUT_OF_MEMORY(error);
        }
    }
    return LR_OK;
}

void lr_curve_find_disclosures(lr_attack_result *result)
{
    for (lr_distinguisher_result *one = result->results;
         one < result->results + result->result_count; one++) {
        for (size_t point = result->curve_count;
             point-- > 0 && one->curve[point].rank.log2_upper == 0;) {
            one->disclosure = one->curve[point].traces;
        }
    }
}
