/* Correlates the product of every pair of windows with what a known key predicts. With Z the
 * windows' standardised sums and y the centred prediction, Z' diag(y) Z holds them all. */
#ifndef LR_ATTACKS_PAIR_SCAN_H
#define LR_ATTACKS_PAIR_SCAN_H

#include "kernels/pairs.h"
#include "targets/target.h"

/* One subkey, and its best pair so far. */
typedef struct {
    const lr_target *target;
    lr_source *texts;
    size_t subkey, guess;
    unsigned bit_mask; /* of the one bit of the value that stands in for the model, or 0 */
    /* The squared correlation times the traces. Each product has a variance of its own, so under
     * random texts its tail is at most a normal's whatever the noise, by Hoeffding's bound. The
     * windows are rounded, which lowers it by about 1%. */
    double z_squared;
    lr_range windows[2];
} lr_pair_probe;

typedef struct {
    lr_source *traces;
    lr_range rows;
    /* Each pair has a window in both. They are the same, or the pairs are taken in either order. */
    lr_range regions[2];
    size_t width; /* of a window, in samples; a power of two */
    /* Windows are taken `tile` at a time, up to LR_PAIR_TILE. Within one region, only the
     * tiles that are at most `band` apart are paired. */
    size_t tile, band;
} lr_pair_scan;

/* Between the windows' starts: half their width, but narrow ones do not overlap. */
size_t lr_window_stride(size_t width);

size_t lr_window_count(lr_range region, size_t width);

/* What it holds in memory for each trace. */
size_t lr_pair_scan_row_bytes(const lr_pair_scan *scan, size_t probes);

/* In multiplications, with the copying weighed in. */
double lr_pair_scan_cost(const lr_pair_scan *scan, size_t probes);

/* Gives each probe its best pair in this scan. A team shares out the tiles. */
lr_status lr_scan_pairs(const lr_pair_scan *scan, lr_pair_probe *probes, size_t count,
                        const lr_resources *resources, lr_error *error);

#endif
