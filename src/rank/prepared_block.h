/* A prepared table's bytes, version 1: this struct, little-endian and without padding, with the
 * costs from byte 112. The magic text is "leakrank ranks", a line feed and a zero. The checksum
 * starts at 0, and for each later 64-bit word becomes SplitMix64's first output for the seed
 * `checksum xor word`. Any change needs a new version. */
#ifndef LR_RANK_PREPARED_BLOCK_H
#define LR_RANK_PREPARED_BLOCK_H

#include "rank/prepared_scale.h"

/* Base-2 logarithms, rounded outwards. */
typedef struct {
    double lower, upper;
    double next; /* the best case of a score that comes after these keys */
} lr_stored_bounds;

struct lr_prepared {
    char magic[16];
    uint64_t version;
    uint64_t checksum; /* of all that follows it */
    uint64_t length;   /* stairs; the first costs -infinity, and has rank 1 */
    lr_score_scale scale;
    double gap;
    lr_stored_bounds impossible; /* `next` is its own best case */
    double costs[];              /* never falling; as many lr_stored_bounds follow */
};

#define LR_PREPARED_STAIR_BYTES (sizeof(double) + sizeof(lr_stored_bounds))

static inline const lr_stored_bounds *lr_prepared_bounds(const lr_prepared *prepared)
{
    return (const lr_stored_bounds *)(prepared->costs + prepared->length);
}

/* Sets the magic text, version, gap and checksum, once all else is written. */
void lr_prepared_seal(lr_prepared *prepared);

#endif
