/* A user's table may be meant in another way than it was read. The search checks each reading with
 * CPA, and the attack is then made on the strongest. */
#ifndef LR_JOBS_ATTACK_READING_H
#define LR_JOBS_ATTACK_READING_H

#include "jobs/attack/setups.h"

typedef struct {
    const lr_target *target; /* NULL if the table stays as it was given */
    lr_table_reading how;
    double given_bits; /* that the table leaves as it was given */
    bool misread;      /* else both readings may be sound */
    bool taken;        /* else the chosen distinguishers do worse on it */
} lr_better_reading;

/* After the search: the reading that shows a leak and leaves the fewest bits. */
lr_better_reading lr_find_better_reading(const lr_setups *setups, const lr_attack_options *options,
                                         const lr_attack_result *attack);

/* Keeps only the set-ups of the table as it was given, and puts `reading` in its place. */
void lr_keep_reading(lr_setups *setups, const lr_target *reading);

/* Says in the result which reading was taken, if it is another. */
void lr_note_reading(const lr_better_reading *reading, lr_attack_result *attack);

#endif
