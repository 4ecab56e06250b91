#ifndef LR_STAGES_ROW_STATES_H
#define LR_STAGES_ROW_STATES_H

#include <leakrank/base.h>

/* A team pools these by bitwise or, so the last two include the bit of the rows that vary. */
typedef enum {
    LR_ROW_UNKNOWN = 0,
    LR_ROW_VARIES = 1,
    LR_ROW_CONSTANT = 2,
    LR_ROW_BURST = LR_ROW_VARIES | 4,
    LR_ROW_WILD = LR_ROW_VARIES | 8,
} lr_row_state;

static inline size_t lr_count_states(const uint8_t *states, size_t rows, lr_row_state state)
{
    uint32_t count = 0; /* there are at most LR_MAX_TRACES */
    for (size_t i = 0; i < rows; i++) {
        count += states[i] == (uint8_t)state;
    }
    return count;
}

#endif
