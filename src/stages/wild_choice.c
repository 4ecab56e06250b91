#include "stages/wild_choice.h"

#include "base/error.h"
#include "base/sizes.h"
#include "stages/dead.h"

#include <math.h>

/* More than one in a hundred may be a class that really differs. */
static bool are_few(double far, double all)
{
    return far <= fmax(1, all / 100);
}

/* Far traces may be what makes a group differ: if they are much of it, or if it has more than its
 * share. For a few, that counts only where it is so marked that a t-test would show it. */
static bool are_faults(const double *far, const double *sizes)
{
    double share = sizes[0] / (sizes[0] + sizes[1]), all = far[0] + far[1];
    double standard_errors = are_few(all, sizes[0] + sizes[1]) ? 4.5 : 2;
    return far[0] <= fmax(1, sizes[0] / 10) && far[1] <= fmax(1, sizes[1] / 10) &&
           (all == 1 ||
            fabs(far[0] - share * all) <= standard_errors * sqrt(all * share * (1 - share)));
}

static lr_status weigh_groups(const lr_watch *watch, lr_source *groups, lr_wild_choice *drop,
                              lr_error *error)
{
    enum { BLOCK = 4096 };
    double sizes[2] = {0}, wild[2] = {0}, bursts[2] = {0};
    for (size_t row = watch->screen.rows.begin; row < watch->screen.rows.end; row += BLOCK) {
        uint8_t labels[BLOCK];
        lr_range part = {row, lr_min(row + BLOCK, watch->screen.rows.end)};
        LR_TRY(lr_source_read_bytes(groups, part, labels, error));
        for (size_t i = 0; i < lr_range_length(part); i++) {
            uint8_t state = watch->states[row - watch->screen.rows.begin + i];
            sizes[labels[i] != 0]++;
            wild[labels[i] != 0] += state == LR_ROW_WILD;
            bursts[labels[i] != 0] += state == LR_ROW_BURST;
        }
    }
    *drop = (lr_wild_choice){are_faults(wild, sizes), are_faults(bursts, sizes), false};
    return LR_OK;
}

lr_status lr_choose_wild(lr_watch *watch, const lr_signal_options *options, lr_source *groups,
                         const lr_resources *resources, lr_wild_choice *drop, lr_error *error)
{
    LR_TRY(lr_screen_settle(&watch->screen, watch->states, resources, error));
    if (options->keep_wild || options->only_wild) {
        *drop = (lr_wild_choice){.typical = options->only_wild};
        return LR_OK;
    }
    size_t count = lr_range_length(watch->screen.rows);
    size_t wild = lr_count_states(watch->states, count, LR_ROW_WILD);
    *drop =
        (lr_wild_choice){wild > 0, lr_count_states(watch->states, count, LR_ROW_BURST) > 0, false};
    if (options->drop_all_wild || !(drop->wild || drop->bursts)) {
        /* Long traces may nearly all have a spike somewhere. */
        drop->bursts &= lr_count_states(watch->states, count, LR_ROW_VARIES) >= LR_FEWEST_SCREENED;
        return LR_OK;
    }
    /* Without groups, nothing tells a burst from a value that leaks only now and then. */
    lr_wild_choice faults = {.wild = are_few((double)wild, (double)count)};
    if (options->by_groups && groups && groups->columns == 1) {
        LR_TRY(weigh_groups(watch, groups, &faults, error));
    }
    *drop = (lr_wild_choice){drop->wild && faults.wild, drop->bursts && faults.bursts, false};
    bool noisy = false;
    if (drop->wild || drop->bursts) {
        LR_TRY(lr_watch_finds_noise(watch, resources, &noisy, error));
    }
    *drop = noisy ? *drop : (lr_wild_choice){0};
    return LR_OK;
}
