/* From the masses of tilted_sum.h, whose words this uses, to bounds on the rank.
 *
 * With s the slope, a key in bin b has mass 2^(-s b) / Z. So the keys in the bins up to B number
 * Z 2^(s B) Q(B), where Q(B) sums mass(b) 2^(-s (B - b)) over those bins. No factor there passes 1,
 * so Q is off by at most the masses' error.
 *
 * A key's residue R may reach d / 2 bins, for d rows. But drawn by mass the rows are independent,
 * so R stays within some sqrt(d) of its mean M, and the bins may be that much wider. With V the
 * variance of R, and each row's residue within 1 of its mean, Bernstein's inequality says: for t =
 * L / 3 + sqrt(L^2 / 9 + 2 V L) and k = 2 L / t <= 3, the mean of exp(k (+-(R - M) - t)) is at most
 * exp(-L). The far entries, which M and V leave out, raise that by exp(e^3 error) < 1.4 at most.
 *
 * Lower bound. Let B = floor(likelier - M - t). A key in a bin up to B is strictly likelier unless
 * R > M + t. Such strays have a mass under 2 exp(-L), so they take at most that from Q(B).
 *
 * Upper bound. Let B = floor(tied - M + t). A key up to `tied` in a bin b above B has
 * b <= B + 1 + x, where x = M - t - R is above 0. It counts as Z 2^(s b) times its mass, and
 * 2^(s x) <= exp(k x). So all of them add at most 1.4 * 2^s exp(-L) < 2 exp(-L) to Q(B).
 * This needs s <= 1/2 and s ln 2 <= k, which first_scale() ensures.
 *
 * Nothing here is left to chance: a mass is a weighted count of keys. */
#include "rank/tilted.h"

#include "base/elementary.h"
#include "base/error.h"
#include "rank/tilt.h"
#include "rank/tilted_sum.h"

#include <math.h>

/* In bins. M and V are sums over up to 2^12 rows, each within 2^-20 for rows of up to 2^30 entries.
 * A position is within 2^-52 of itself, and below 2^40. */
#define RESIDUE_MARGIN 0x1p-6

/* In bits. Q takes 10 roundings for each of under 2^26 bins, and a sum of 2^12 logarithms, which
 * stays below 2^17, is within 2^-24. */
#define ROUNDING_MARGIN 0x1p-20

/* The cut tails may take this share of Q for each bit of the gap, and so may the strays. Both cost
 * bins only as the root of its logarithm. */
#define LOSS_SHARE 0x1p-8

/* About 470 MB. */
#define MOST_POINTS 0x1p23

/* The points of all transforms and rows in a round that may well be in vain: about 0.2 s. */
#define PATIENT_POINTS 0x1p24

typedef struct {
    const lr_costs *costs;
    lr_binning binning;
    double log2_ties; /* of the keys that cost the same as the true key in every row */
} attempt;

typedef struct {
    lr_rank_bounds bounds;
    double gap;    /* of the rank or of the best case, whichever is wider */
    double inside; /* Q at the lower bound */
    double longest, points;
} outcome;

static double log2_ties(const lr_costs *costs)
{
    double sum = 0;
    for (size_t r = 0; r < costs->row_count; r++) {
        size_t ties = 0;
        for (size_t i = 0; i < costs->rows[r].length; i++) {
            ties += costs->rows[r].costs[i] == costs->key[r];
        }
        sum += lr_log2((double)ties);
    }
    return sum;
}

/* Of 2^a + 2^b, where b is finite. */
static double log2_sum(double a, double b)
{
    return fmax(a, b) + lr_log2(1 + lr_exp2(-fabs(a - b)));
}

/* Q(bin). */
static double mass_up_to(const lr_masses *keys, double slope, double bin)
{
    double bins = fmax(bin + 1 - (double)keys->first, 0), step = lr_exp2(-slope), sum = 0;
    size_t count = (size_t)fmin(bins, (double)keys->length);
    for (size_t i = 0; i < count; i++) {
        sum = sum * step + keys->masses[i];
    }
    return sum * lr_exp2(-slope * (bins - (double)count));
}

/* t, for exp(-L) = strays. */
static double residue_reach(double variance, double strays)
{
    double l = -M_LN2 * lr_log2(strays);
    return l / 3 + sqrt(l * l / 9 + 2 * (variance + RESIDUE_MARGIN) * l) + RESIDUE_MARGIN;
}

static outcome read_bounds(const attempt *a, const lr_tilted_sum *sum)
{
    double slope = a->binning.slope, strays = a->binning.loss / 2;
    double reach = residue_reach(sum->residue_variance, strays);
    double low = floor((double)a->costs->likelier * a->binning.scale - sum->residue_mean - reach);
    double high = floor((double)a->costs->tied * a->binning.scale - sum->residue_mean + reach);
    double error = sum->keys.error + 2 * strays, inside = mass_up_to(&sum->keys, slope, low);
    /* Q's own rounding is relative to Q, so it must come off before the subtraction. */
    double least = inside * (1 - ROUNDING_MARGIN) - error;
    double most = mass_up_to(&sum->keys, slope, high) + error;
    double likelier = sum->log2_total + slope * low + lr_log2(least);
    double upper = sum->log2_total + slope * high + lr_log2(most) + ROUNDING_MARGIN;

    /* The keys that tie in every row count for the rank, and never for the best case. */
    double best_case = fmax(log2_sum(likelier, 0) - ROUNDING_MARGIN, 0);
    double lower = fmax(log2_sum(likelier, a->log2_ties) - ROUNDING_MARGIN, best_case);
    double untied = upper + lr_log2(1 - lr_exp2(a->log2_ties - ROUNDING_MARGIN - upper));
    double gap = fmax(upper - lower, log2_sum(untied, 0) + ROUNDING_MARGIN - best_case);
    return (outcome){{lower, upper, best_case, LR_RANK_TILTED},
                     gap,
                     inside,
                     (double)sum->longest,
                     (double)sum->points};
}

static lr_status count_keys(const attempt *a, lr_workspace *workspace, outcome *found)
{
    lr_tilted_sum sum;
    lr_status status = lr_tilted_sum_rows(a->costs, a->binning, workspace, &sum);
    if (status == LR_OK && sum.keys.error > 0x1p-6) {
        status = LR_FAIL(workspace->error, LR_BAD_INPUT, "the rows are too long to add up");
    }
    if (status == LR_OK) {
        *found = read_bounds(a, &sum);
    }
    lr_workspace_release(workspace, sum.keys.masses);
    return status;
}

static double loss_for(double aim, double mass)
{
    return LOSS_SHARE * aim * fmax(mass, 0x1p-30);
}

/* For a gap of 1 bit, if residues are uniform and the key's cost is normal. The count then gains at
 * most slope + 1.2 / deviation bits for each unit of cost, and the bounds lie 2t + 1 bins apart.
 *
 * As L > 6 here, s < 1 / (9 + 2 sqrt(d)), and later bins are finer. V <= d / 4 in any round, so
 * s t < L / 13 + sqrt(L / 8) < 2 L: s is below k. */
static double first_scale(const lr_costs *costs, lr_tilt tilt, double loss)
{
    double reach = residue_reach((double)costs->row_count / 12, loss / 2);
    return 1.05 * (2 * reach + 1) * (tilt.slope + 1.2 / tilt.deviation);
}

lr_status lr_tilted_refine(const lr_costs *costs, lr_tilted_goal goal, lr_workspace *workspace,
                           lr_tilted_result *result)
{
    lr_tilt tilt;
    LR_TRY(lr_tilt_choose(costs, workspace, &tilt));
    /* Q for a normal cost. The first round aims at 1 bit, and shows what a finer gap would take. */
    double mass = 1 / (2 + 2 * tilt.slope * tilt.deviation), aim = fmin(goal.bits, 1);
    attempt a = {costs, {.loss = loss_for(1, mass), .largest = tilt.largest}, log2_ties(costs)};
    a.binning.scale = first_scale(costs, tilt, a.binning.loss);
    double most_points = fmin(MOST_POINTS, (double)workspace->bytes_left / LR_TILTED_POINT_BYTES);
    /* A round should stay well below this gap, unless keys crowd around the true one. It falls by
     * a tenth at least, so that the rounds end. */
    double stalling = 1.5;
    /* The lower losses of a fine gap widen the window and the tails, by up to 3 times in points. */
    double widening = 3;
    for (;;) {
        outcome found;
        a.binning.slope = tilt.slope / a.binning.scale;
        LR_TRY(count_keys(&a, workspace, &found));
        bool stalled = found.gap >= stalling;
        double room = most_points / (widening * found.longest);
        *result = (lr_tilted_result){
            found.bounds, found.gap <= goal.bits || found.bounds.log2_upper <= goal.low_bits,
            stalled, stalled ? found.gap : found.gap / fmax(room, 1)};
        double finer = stalled ? 4 : fmax(1.1 * found.gap / aim, 1.25);
        if (result->proved || finer > room ||
            (stalled && !(goal.patient && finer * found.points <= PATIENT_POINTS))) {
            return LR_OK;
        }
        /* The window grows with the root of L. */
        double loss = fmin(loss_for(aim, fmin(mass, found.inside)), a.binning.loss);
        a.binning.scale *= finer * sqrt(lr_log2(loss) / lr_log2(a.binning.loss));
        a.binning.loss = loss;
        widening = 1;
        stalling = found.gap * (stalled ? 0.6 : fmin(1.5 / finer, 0.9));
    }
}
