#ifndef LR_BASE_FINDINGS_H
#define LR_BASE_FINDINGS_H

#include <leakrank/source.h>

static inline void lr_findings_add(lr_findings *findings, size_t index)
{
    if (findings->count < LR_LISTED_FINDINGS) {
        findings->first[findings->count] = index;
    }
    findings->count++;
}

#endif
