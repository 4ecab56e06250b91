#include "rank/enumerate_order.h"

#include "base/error.h"
#include "base/parallel.h"
#include "base/sizes.h"

#include <math.h>

enum {
    /* Longer lists give longer runs, but are sorted anew for each shell. */
    KEYS_FOR_EACH_PART = 512,
    SHORT_LIST = 1024,
    LONG_LIST = 1 << 22,
    /* Eight merged lists and the one in the making, at 24 bytes a part; 32 more for sorting. */
    BYTES_FOR_EACH_PART = 256,
    KEYS_BETWEEN_POLLS = 1 << 22,
};

/* A range of costs that starts where the last shell ended. */
typedef struct {
    lr_cost up_to, beyond;
    uint64_t keys;
} shell_size;

static void drop_lists(lr_key_order *order)
{
    for (size_t l = 0; l < order->list_count; l++) {
        if (order->is_merged[l]) {
            lr_part_list_free(&order->lists[l], &order->workspace);
        }
    }
    order->list_count = 0;
    order->reach = -1;
}

/* The bytes with the most values within reach come first: keys are produced in runs from the first
 * list, and longer runs are faster. */
static void sort_rows(const lr_tiers *tiers, lr_cost reach, lr_part_list *rows)
{
    size_t choices[LR_ENUMERATE_BYTES];
    for (size_t r = 0; r < LR_ENUMERATE_BYTES; r++) {
        size_t within_reach = 0, place = r;
        while (tiers->rows[r].costs[within_reach] <= reach) {
            within_reach++;
        }
        for (; place > 0 && choices[place - 1] < within_reach; place--) {
            choices[place] = choices[place - 1];
            rows[place] = rows[place - 1];
        }
        choices[place] = within_reach;
        rows[place] = tiers->rows[r];
    }
}

static lr_status build_lists(lr_key_order *order, lr_cost reach)
{
    lr_workspace *workspace = &order->workspace;
    drop_lists(order);
    lr_part_list rows[LR_ENUMERATE_BYTES];
    sort_rows(&order->tiers, reach, rows);
    size_t most =
        lr_min(lr_max(order->given / KEYS_FOR_EACH_PART, SHORT_LIST), order->longest_list);
    for (size_t r = 0; r < LR_ENUMERATE_BYTES; r++) {
        LR_TRY(lr_poll(workspace->resources, workspace->error));
        lr_part_list merged = {0};
        if (r > 0) {
            lr_part_list last = order->lists[order->list_count - 1];
            LR_TRY(lr_part_list_merge(last, rows[r], reach, most, workspace, &merged));
        }
        size_t l = merged.length ? order->list_count - 1 : order->list_count++;
        if (merged.length && order->is_merged[l]) {
            lr_part_list_free(&order->lists[l], workspace);
        }
        order->is_merged[l] = merged.length > 0;
        order->lists[l] = merged.length ? merged : rows[r];
    }
    order->reach = reach;
    return LR_OK;
}

static lr_key_walk walk_up_to(const lr_key_order *order, lr_cost up_to)
{
    return lr_key_walk_start(order->lists, order->list_count, order->shell.up_to, up_to);
}

/* Stops counting after `most` + 1 keys. `up_to` comes back as the highest cost among them. */
static lr_status measure(lr_key_order *order, lr_cost up_to, uint64_t most, shell_size *size)
{
    if (up_to > order->reach) {
        LR_TRY(build_lists(order, up_to));
    }
    lr_key_walk walk = walk_up_to(order, up_to);
    *size = (shell_size){0};
    while (size->keys <= most && lr_range_length(walk.run) > 0) {
        LR_TRY(lr_poll(order->workspace.resources, order->workspace.error));
        uint64_t wanted = lr_min(most + 1 - size->keys, KEYS_BETWEEN_POLLS);
        size->keys += lr_key_walk_skip(&walk, wanted, &size->up_to);
    }
    size->beyond = walk.beyond;
    return LR_OK;
}

/* Widens the shell until it has enough keys, and bisects once it has too many. Both ends move to
 * the costs of real keys, so a plateau takes few probes. If the first cost alone has too many keys,
 * the result has none, and that cost is `beyond`. */
static lr_status choose_shell(lr_key_order *order, uint64_t most, shell_size *fits)
{
    *fits = (shell_size){order->shell.up_to, order->shell.beyond, 0};
    lr_cost too_wide = LR_NO_KEY, width = order->width;
    while (fits->keys <= most * 2 / 5 && fits->beyond < too_wide) {
        lr_cost probe = fits->beyond + (too_wide - fits->beyond) / 2;
        if (too_wide == LR_NO_KEY) {
            probe = fits->up_to + width > fits->beyond ? fits->up_to + width : fits->beyond;
            probe = probe < LR_DEAREST_KEY ? probe : LR_DEAREST_KEY;
            width = probe - order->shell.up_to;
        }
        shell_size size;
        LR_TRY(measure(order, probe, most, &size));
        if (size.keys > most) {
            too_wide = size.up_to;
        } else {
            *fits = size;
        }
    }
    return LR_OK;
}

/* Near the limit the shells get thin, as the one that it cuts is tried in no useful order. */
static uint64_t most_keys_after(const lr_key_order *order, uint64_t given)
{
    uint64_t left = order->limit - lr_min(given, order->limit);
    return lr_min(given / 4 * 3, lr_max(left, given / 32));
}

/* Expects the number of keys to go on growing exponentially with their cost. */
static lr_cost next_width(const lr_key_order *order, shell_size size)
{
    uint64_t given = order->given + size.keys;
    double growth = log1p((double)size.keys / (double)order->given);
    double wanted = log1p(0.8 * (double)most_keys_after(order, given) / (double)given);
    return (lr_cost)((double)(size.up_to - order->shell.up_to) * fmin(wanted / growth, 2));
}

lr_status lr_key_order_next_shell(lr_key_order *order, uint64_t *most)
{
    drop_lists(order);
    if (order->shell.beyond == LR_NO_KEY) {
        order->shell.beyond = lr_tiers_advance(&order->tiers);
        order->shell.up_to = order->shell.beyond - 1;
        order->width = 0;
    }
    shell_size size;
    LR_TRY(choose_shell(order, most_keys_after(order, order->given), &size));
    *most = order->limit - order->given;
    if (size.keys > 0) {
        *most = lr_min(*most, size.keys);
        order->width = next_width(order, size);
    }
    /* Keys of one cost (a plateau) are not counted: there may be 2^128 of them. */
    order->shell = walk_up_to(order, size.keys > 0 ? size.up_to : size.beyond);
    return LR_OK;
}

uint64_t lr_key_order_take(lr_key_order *order, uint64_t most, lr_key_walk *walk)
{
    *walk = order->shell;
    uint64_t wanted = lr_min(most, order->limit - order->given);
    uint64_t count = lr_key_walk_skip(&order->shell, wanted, &(lr_cost){0});
    order->given += count;
    return count;
}

lr_status lr_key_order_open(const lr_score_table *table, uint64_t limit,
                            const lr_resources *resources, lr_error *error, lr_key_order *order)
{
    *order = (lr_key_order){.workspace = lr_workspace_open(resources, error),
                            .limit = limit,
                            .shell.beyond = LR_NO_KEY};
    LR_TRY(lr_tiers_open(table, &order->workspace, &order->tiers));
    /* Less one list's padding and header. */
    size_t parts = order->workspace.bytes_left / BYTES_FOR_EACH_PART;
    order->longest_list = lr_min(parts - lr_min(parts, 2 * LR_KEY_WALK_OVERRUN), LONG_LIST);
    return LR_OK;
}

void lr_key_order_free(lr_key_order *order)
{
    drop_lists(order);
    lr_tiers_free(&order->tiers, &order->workspace);
}
