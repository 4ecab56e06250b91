/* A stored state is the magic text, the version, the accumulator's own bytes, and a CRC-32 of all
 * that. Numbers have 64 bits. */
#include "base/error.h"
#include "stats/accumulator.h"

#include <libdeflate.h>

#include <stdlib.h>
#include <string.h>

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__ && sizeof(size_t) == 8,
               "stored state is written as a 64-bit little-endian machine holds it");

static const char MAGIC[16] = "leakrank state\n";
enum { VERSION = 1 };

lr_status lr_accumulator_serialise(const lr_accumulator *accumulator, void **bytes, size_t *size,
                                   lr_error *error)
{
    lr_writer state = {0};
    lr_write(&state, MAGIC, sizeof MAGIC);
    lr_write_number(&state, VERSION);
    lr_status status = lr_accumulator_write(accumulator, &state, error);
    if (status == LR_OK) {
        lr_write_number(&state, libdeflate_crc32(0, state.bytes, state.size));
        status = state.failed ? LR_OUT_OF_MEMORY(error) : LR_OK;
    }
    if (status != LR_OK) {
        free(state.bytes);
        return status;
    }
    *bytes = state.bytes;
    *size = state.size;
    return LR_OK;
}

lr_status lr_accumulator_merge_serialised(lr_accumulator *into, const void *bytes, size_t size,
                                          const lr_resources *resources, lr_error *error)
{
    uint64_t checksum;
    if (size < sizeof MAGIC + sizeof checksum || memcmp(bytes, MAGIC, sizeof MAGIC) != 0) {
        return LR_FAIL(error, LR_BAD_INPUT, "these bytes are not an accumulator state");
    }
    size -= sizeof checksum;
    memcpy(&checksum, (const char *)bytes + size, sizeof checksum);
    if (checksum != libdeflate_crc32(0, bytes, size)) {
        return LR_DAMAGED_STATE(error);
    }
    lr_reader state = {.next = (const char *)bytes + sizeof MAGIC, .left = size - sizeof MAGIC};
    size_t version = lr_read_number(&state);
    if (version != VERSION) {
        return LR_FAIL(error, LR_BAD_INPUT,
                       "the accumulator state has version %zu; this release reads version %d",
                       version, VERSION);
    }
    return lr_accumulator_read(into, state, resources, error);
}
