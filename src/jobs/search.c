#include <leakrank/search.h>

const char *lr_search_effort_name(lr_search_effort effort)
{
    static const char *const names[] = {
        [LR_SEARCH_OFF] = "off", [LR_SEARCH_QUICK] = "quick", [LR_SEARCH_FULL] = "full"};
    return names[effort];
}
