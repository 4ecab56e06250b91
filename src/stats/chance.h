/* What a statistic of normal noise passes in one run in a thousand, if a run makes `tests` tests.
 * By Bonferroni's bound, which holds however the samples depend on each other. */
#ifndef LR_STATS_CHANCE_H
#define LR_STATS_CHANCE_H

#include <stddef.h>

/* Of |t| at this order, for two groups of these sizes. */
double lr_chance_t(unsigned order, const size_t sizes[2], size_t tests);

/* The same for any noise, if two equal groups are drawn at random, and as evidence. No t is enough
 * if the traces are too few, and the threshold is then above all that can be computed. */
double lr_chance_split(const size_t sizes[2], size_t tests);
double lr_split_evidence(const size_t sizes[2], double t, size_t tests);

/* The difference of means, in deviations of normal noise, at which |t| passes the threshold with a
 * chance of `power`, which is at least 1/2. */
double lr_smallest_effect(const size_t sizes[2], double threshold, double power);

/* Of Fisher's F with these degrees of freedom. Huge if there are too few `within` to tell. */
double lr_chance_f(size_t between, size_t within, size_t tests);

/* The same two as evidence: -log2 of the chance of so great a statistic in any of the tests. That
 * is LR_FOUND_BITS at the thresholds above, and may be negative. */
double lr_t_evidence(unsigned order, const size_t sizes[2], double t, size_t tests);
double lr_f_evidence(size_t between, size_t within, double f, size_t tests);

/* -log2 of the chance that one of so many normal tails reaches z. */
double lr_normal_evidence(double z, double tails);

/* The evidence of `count` independent tests whose own adds up to `bits`, by Fisher's method. */
double lr_combined_evidence(double bits, size_t count);

#endif
