#include "stats/nlogn.h"

#include "base/error.h"
#include "base/memory.h"
#include "base/sizes.h"

#include <stdlib.h>

/* With more traces, computing the larger counts takes little time beside counting them. */
#define LONGEST_TABLE ((size_t)1 << 21)

lr_status lr_nlogn_create(size_t traces, lr_nlogn *nlogn, lr_error *error)
{
    size_t size = lr_min(traces + 1, LONGEST_TABLE);
    unsigned whole_bits = lr_bit_length(traces * lr_bit_length(traces)) + 4;
    *nlogn = (lr_nlogn){lr_allocate(size, sizeof(int64_t)), 1, ldexp(1, 63 - (int)whole_bits)};
    if (!nlogn->table) {
        return LR_OUT_OF_MEMORY(error);
    }
    for (nlogn->table[0] = 0; nlogn->size < size; nlogn->size++) {
        nlogn->table[nlogn->size] = lr_nlogn_of(nlogn, nlogn->size);
    }
    return LR_OK;
}

void lr_nlogn_free(lr_nlogn *nlogn)
{
    free(nlogn->table);
}
