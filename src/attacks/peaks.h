/* A guess's *peak* is its highest score over the samples. During the scan, `log_likelihood` may
 * hold any measure that rises with the log-likelihood; the distinguisher's `finish` converts it. */
#ifndef LR_ATTACKS_PEAKS_H
#define LR_ATTACKS_PEAKS_H

#include <leakrank/accumulator.h>

/* Every peak starts at minus infinity. */
lr_status lr_peaks_create(size_t subkeys, size_t guesses, lr_scores *peaks, lr_error *error);

/* Keeps the measure if it beats the peak, and says whether it did. Of equal measures the earliest
 * sample wins, so the order of the calls does not matter. */
static inline bool lr_peaks_offer(lr_scores *peaks, size_t at, double measure, double statistic,
                                  size_t sample)
{
    double best = peaks->log_likelihood[at];
    if (measure > best || (measure == best && sample < peaks->sample[at])) {
        peaks->log_likelihood[at] = measure;
        peaks->statistic[at] = statistic;
        peaks->sample[at] = sample;
        return true;
    }
    return false;
}

/* Gives the peaks a timeline of zeros. `truth` may be NULL. */
lr_status lr_peaks_add_timeline(lr_scores *peaks, lr_range samples, const size_t *truth,
                                lr_error *error);

static inline size_t lr_timeline_at(const lr_timeline *timeline, size_t subkey, size_t sample)
{
    return subkey * (timeline->samples.end - timeline->samples.begin) +
           (sample - timeline->samples.begin);
}

/* Records a guess's statistic for the plots. The peaks must have a timeline. No two threads may
 * note the same subkey and sample at once. */
static inline void lr_peaks_note(lr_scores *peaks, size_t subkey, size_t guess, size_t sample,
                                 double size)
{
    const lr_timeline *timeline = &peaks->timeline;
    size_t at = lr_timeline_at(timeline, subkey, sample);
    float *highest =
        guess == timeline->marked_guess[subkey] ? &timeline->marked[at] : &timeline->others[at];
    *highest = (float)size > *highest ? (float)size : *highest;
}

/* Offers its samples to `peaks`, which is its worker's own. A worker's tasks come in rising order.
 */
typedef lr_status lr_peak_task(void *shared, size_t index, unsigned worker, lr_scores *peaks,
                               lr_error *error);

/* lr_parallel(), with all the workers' peaks then offered to `peaks`. */
lr_status lr_peaks_collect(const lr_resources *resources, size_t count, lr_peak_task *task,
                           void *shared, lr_scores *peaks, lr_error *error);

/* Guesses that are equivalent may still differ by rounding, which would hide their tie. This gives
 * the same measure to those within `resolution` plus 1 part in 10^10 of each other. */
void lr_peaks_restore_ties(lr_scores *peaks, double resolution);

#endif
