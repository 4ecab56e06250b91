#include "preprocessing.h"

const cli_option alignment_options[] = {
    {"align", "A:B", "Align every trace on these samples of the first", parse_range,
     .offset = offsetof(lr_signal_options, align)},
    {"max-shift", "N", "The greatest shift, either way (default: as the traces need)", parse_count,
     .offset = offsetof(lr_signal_options, max_shift)},
    {0},
};

const cli_option product_options[] = {
    {"order", "N", "1 (default), or 2 for centred products of pairs of samples", parse_small_count,
     .offset = offsetof(lr_signal_options, order)},
    {"pair-distance", "N", "Pair samples at most N apart (default: by trace length)",
     parse_distance, .offset = offsetof(lr_signal_options, pair_distance)},
    {0},
};
