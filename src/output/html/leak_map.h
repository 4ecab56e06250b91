/* Which value leaks where: a strip over the samples for each, in SVG like the figures of plot.h. */
#ifndef LR_OUTPUT_HTML_LEAK_MAP_H
#define LR_OUTPUT_HTML_LEAK_MAP_H

#include <leakrank/words.h>

#include <stdio.h>

/* So many strips fit on a sheet. */
enum { LR_MOST_STRIPS = 40 };

typedef struct {
    lr_phrase heading; /* of this strip and those that follow; may be empty */
    lr_phrase label;
    size_t peak, second; /* two samples if shares leak together; else the same */
    /* Optional: the strip is shaded where `values`, one for each sample, pass `ceiling`. */
    const void *values;
    double ceiling;
    lr_type type;
    enum { LR_NO_PEAK, LR_UNCONFIRMED_PEAK, LR_PEAK } kind;
} lr_strip;

/* A section. `note` is the library's own words. */
void lr_leak_map_write(FILE *stream, const lr_strip *strips, size_t count, lr_range samples,
                       const char *note);

#endif
