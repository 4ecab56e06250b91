#ifndef LR_JOBS_INFO_SPECTRUM_H
#define LR_JOBS_INFO_SPECTRUM_H

#include <leakrank/info.h>

/* It reads a bounded part of the set. The caller frees `*spectrum`, even after a failure. */
lr_status lr_measure_spectrum(lr_source *traces, lr_range rows, lr_range samples,
                              const lr_resources *resources, lr_spectrum **spectrum,
                              lr_error *error);

#endif
