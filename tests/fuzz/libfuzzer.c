/* libFuzzer's way in. The program fuzz_NAME runs the target NAME. */
#include "driver.h"

/* NOLINTBEGIN(readability-identifier-naming) */
int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    fuzz_run(fuzz_find_target(program_invocation_short_name + strlen("fuzz_")), bytes, size);
    return 0;
}
/* NOLINTEND(readability-identifier-naming) */
