/* The t-test's pairs of samples as a map in SVG, of the same kind as the figures of plot.h. */
#ifndef LR_OUTPUT_HTML_PAIR_MAP_H
#define LR_OUTPUT_HTML_PAIR_MAP_H

#include <leakrank/detect.h>

#include <stdio.h>

/* At most about 100 KB, however long the traces. Only for a page's sections. */
void lr_pair_map_write(const lr_ttest_pairs *pairs, FILE *stream);

#endif
