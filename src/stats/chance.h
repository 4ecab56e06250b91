/* What a statistic of normal noise passes in one run in a thousand, if a run makes `tests` tests.
 * By Bonferroni's bound, which holds however the samples depend on each other. */
#ifndef LR_STATS_CHANCE_H
#define LR_STATS_CHANCE_H

#include <stddef.h>

/* Of |t| at this order, for two groups of these sizes. */
double lr_chance_t(unsigned order, const size_t sizes[2], size_t tests);

/* Of Fisher's F with these degrees of freedom. Huge if there are too few `within` to tell. */
double lr_chance_f(size_t between, size_t within, size_t tests);

#endif
