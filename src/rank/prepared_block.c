#include "rank/prepared_block.h"

#include "base/random.h"

#include <inttypes.h>
#include <string.h>

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__ && sizeof(lr_prepared) == 112,
               "a prepared table is stored as a little-endian machine holds it, without padding");

static const char MAGIC[16] = "leakrank ranks\n";
enum { VERSION = 1 };

size_t lr_prepared_size(const lr_prepared *prepared)
{
    return sizeof *prepared + prepared->length * LR_PREPARED_STAIR_BYTES;
}

lr_score_kind lr_prepared_kind(const lr_prepared *prepared)
{
    return prepared->scale.kind;
}

double lr_prepared_gap(const lr_prepared *prepared)
{
    return prepared->gap;
}

/* Each round is one-to-one, so damage within one word always changes the result. This layer links
 * only libc, which has no CRC. */
static uint64_t checksum(const lr_prepared *prepared)
{
    uint64_t sum = 0, word;
    size_t size = lr_prepared_size(prepared);
    for (size_t at = offsetof(lr_prepared, length); at < size; at += sizeof word) {
        memcpy(&word, (const char *)prepared + at, sizeof word);
        sum = lr_random_next(&(lr_random){sum ^ word});
    }
    return sum;
}

static double widest_gap(const lr_prepared *prepared)
{
    const lr_stored_bounds *bounds = lr_prepared_bounds(prepared);
    double gap = prepared->impossible.upper - prepared->impossible.lower;
    for (size_t i = 0; i < prepared->length; i++) {
        gap = fmax(gap, bounds[i].upper - bounds[i].lower);
    }
    return gap;
}

void lr_prepared_seal(lr_prepared *prepared)
{
    memcpy(prepared->magic, MAGIC, sizeof MAGIC);
    prepared->version = VERSION;
    prepared->gap = widest_gap(prepared);
    prepared->checksum = checksum(prepared);
}

static bool is_valid_scale(lr_score_scale scale)
{
    return scale.kind <= LR_COSTS && scale.shrink > 0 && scale.shrink <= 1 &&
           isfinite(scale.best) && scale.magnitude >= 0 && scale.magnitude <= DBL_MAX / 4 &&
           scale.tolerance > 0 && scale.tolerance < 0x1p-40;
}

static bool are_valid_bounds(lr_stored_bounds before, lr_stored_bounds bounds)
{
    return bounds.lower >= before.lower && bounds.upper >= before.upper &&
           bounds.next >= before.next && bounds.lower <= bounds.upper && isfinite(bounds.upper);
}

/* Checks everything that a lookup relies on. The checksum is not enough: it is also right for a
 * table that was written wrongly. */
static bool is_consistent(const lr_prepared *prepared)
{
    const lr_stored_bounds *bounds = lr_prepared_bounds(prepared), first = {0};
    bool valid = is_valid_scale(prepared->scale) && are_valid_bounds(first, prepared->impossible) &&
                 prepared->costs[0] == -INFINITY && are_valid_bounds(first, bounds[0]);
    for (size_t i = 1; i < prepared->length && valid; i++) {
        valid = prepared->costs[i] >= prepared->costs[i - 1] &&
                are_valid_bounds(bounds[i - 1], bounds[i]);
    }
    return valid && prepared->gap == widest_gap(prepared);
}

lr_status lr_prepared_view(const void *bytes, size_t size, const lr_prepared **prepared,
                           lr_error *error)
{
    if (size < sizeof MAGIC || memcmp(bytes, MAGIC, sizeof MAGIC) != 0) {
        return LR_FAIL(error, LR_BAD_INPUT, "these bytes are not a prepared table");
    }
    if ((uintptr_t)bytes % sizeof(uint64_t) != 0) {
        return LR_FAIL(error, LR_BAD_ARGUMENT, "a prepared table must be aligned to 8 bytes");
    }
    const lr_prepared *block = bytes;
    if (size >= sizeof *block && block->version != VERSION) {
        return LR_FAIL(error, LR_BAD_INPUT,
                       "the prepared table has version %" PRIu64 "; this release reads version %d",
                       block->version, VERSION);
    }
    if (size <= sizeof *block || block->length > size / LR_PREPARED_STAIR_BYTES ||
        lr_prepared_size(block) != size) {
        return LR_FAIL(error, LR_BAD_INPUT,
                       "the prepared table is damaged: its header does not fit its %zu bytes",
                       size);
    }
    if (block->checksum != checksum(block)) {
        return LR_FAIL(error, LR_BAD_INPUT, "the prepared table is damaged: wrong checksum");
    }
    if (!is_consistent(block)) {
        return LR_FAIL(error, LR_BAD_INPUT, "the prepared table is damaged: inconsistent values");
    }
    *prepared = block;
    return LR_OK;
}
