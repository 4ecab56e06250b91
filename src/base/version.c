#include <leakrank/base.h>

const char *lr_version(void)
{
    return LR_VERSION;
}
