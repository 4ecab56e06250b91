/* Repeats Tables I and III of David and Wool, "Rank Estimation with Bounded Error via Exponential
 * Sampling", on synthetic tables of the same shape, on one thread. The full arrays take 2 GB. */
#include "base/random.h"
#include "base/sizes.h"
#include "rank/prepared_lists.h"

#include "harness.h"

enum { MAX_ROWS = 8, QUERIES = 50000, REPEATS = 5 };

typedef struct {
    const char *name;
    lr_sorted_row rows[MAX_ROWS];
    size_t row_count;
    bool trusted;
} table_form;

typedef struct {
    double build_seconds, lookup_seconds, gap;
    size_t bytes;
    lr_rank_bounds bounds[QUERIES];
} measurement;

static double queries[QUERIES];

static void *allocate(size_t count, size_t size)
{
    void *memory = calloc(count, size);
    require(memory ? LR_OK : LR_NO_MEMORY);
    return memory;
}

static int falling(const void *a, const void *b)
{
    return (*(const double *)a < *(const double *)b) - (*(const double *)a > *(const double *)b);
}

/* Two key bytes joined, as in the paper. Each byte's logarithms are bell-shaped. */
static lr_sorted_row joined_bytes(lr_random *random)
{
    double bytes[2][256], *scores = allocate(65536, sizeof *scores);
    for (size_t i = 0; i < 512; i++) {
        double sum = 0;
        for (int term = 0; term < 12; term++) {
            sum += lr_random_uniform(random);
        }
        bytes[i / 256][i % 256] = exp(2 * (sum - 10));
    }
    for (size_t i = 0; i < 65536; i++) {
        scores[i] = bytes[0][i / 256] * bytes[1][i % 256];
    }
    qsort(scores, 65536, sizeof *scores, falling);
    return (lr_sorted_row){scores, NULL, 65536};
}

/* Zipf's law in whole numbers: entry i, from 1, was seen entries / i times, rounded down. So half
 * of the row is one plateau, a sixth is the next, and so on. */
static lr_sorted_row zipf_runs(size_t entries)
{
    size_t room = 2 * (size_t)sqrt((double)entries) + 2, runs = 0;
    double *scores = allocate(room, sizeof *scores);
    uint64_t *counts = allocate(room, sizeof *counts);
    for (size_t done = 0; done < entries; done += counts[runs++]) {
        size_t seen = entries / (done + 1);
        scores[runs] = (double)seen / ((double)entries * log((double)entries));
        counts[runs] = entries / seen - done;
    }
    return (lr_sorted_row){scores, counts, runs};
}

static lr_sorted_row expand(lr_sorted_row runs, size_t entries)
{
    double *scores = allocate(entries, sizeof *scores), *next = scores;
    for (size_t run = 0; run < runs.length; run++) {
        for (uint64_t i = 0; i < runs.counts[run]; i++) {
            *next++ = runs.scores[run];
        }
    }
    return (lr_sorted_row){scores, NULL, entries};
}

/* Keys of every rank, in no order. */
static void draw_queries(const table_form *arrays, lr_random *random)
{
    for (size_t q = 0; q < QUERIES; q++) {
        double depth = lr_random_uniform(random);
        queries[q] = 1;
        for (const lr_sorted_row *row = arrays->rows; row < arrays->rows + arrays->row_count;
             row++) {
            double reach = pow((double)row->length, depth);
            queries[q] *= row->scores[(size_t)(reach * lr_random_uniform(random))];
        }
    }
}

static void time_walk(const lr_sorted_table *table, const lr_prepare_options *options,
                      measurement *m)
{
    lr_workspace workspace = lr_workspace_open(NULL, &error);
    lr_two_lists lists;
    double start = now();
    require(lr_two_lists_build(table, options, &workspace, &lists));
    double built = now();
    for (size_t q = 0; q < QUERIES; q++) {
        require(lr_two_lists_rank(&lists, queries[q], &m->bounds[q], &error));
    }
    m->lookup_seconds = fmin(m->lookup_seconds, (now() - built) / QUERIES);
    m->build_seconds = fmin(m->build_seconds, built - start);
    m->bytes = 0;
    for (const lr_band *band = lists.bands; band < lists.bands + lists.band_count; band++) {
        m->bytes += (band->first.length + band->second.length) * sizeof(lr_stair);
    }
    lr_two_lists_free(&lists, &workspace);
}

static void time_search(const lr_sorted_table *table, const lr_prepare_options *options,
                        measurement *m)
{
    lr_prepared *prepared;
    double start = now();
    require(lr_prepare(table, options, NULL, &prepared, &error));
    double built = now();
    for (size_t q = 0; q < QUERIES; q++) {
        require(lr_prepared_rank(prepared, queries[q], &m->bounds[q], &error));
    }
    m->lookup_seconds = fmin(m->lookup_seconds, (now() - built) / QUERIES);
    m->build_seconds = fmin(m->build_seconds, built - start);
    m->bytes = lr_prepared_size(prepared);
    lr_prepared_free(prepared);
}

/* The least memory limit, to 1 kB, under which preparing succeeds. */
static size_t working_memory(const lr_sorted_table *table, lr_prepare_options options)
{
    options.trust_rows = true; /* checking takes no memory */
    lr_range limits = {0, (size_t)1 << 24};
    while (lr_range_length(limits) > 1024) {
        lr_resources resources = {.memory = (limits.begin + limits.end) / 2};
        lr_prepared *prepared = NULL;
        bool fits = lr_prepare(table, &options, &resources, &prepared, NULL) == LR_OK;
        *(fits ? &limits.end : &limits.begin) = resources.memory;
        lr_prepared_free(prepared);
    }
    return limits.end;
}

static void compare(const table_form *form, double gamma)
{
    static measurement walk, search;
    walk = search = (measurement){.build_seconds = INFINITY, .lookup_seconds = INFINITY};
    lr_sorted_table table = {LR_PROBABILITIES, form->rows, form->row_count};
    lr_prepare_options options = {.gamma = gamma, .trust_rows = form->trusted};
    for (int repeat = 0; repeat < REPEATS; repeat++) {
        time_walk(&table, &options, &walk);
        time_search(&table, &options, &search);
    }
    for (size_t q = 0; q < QUERIES; q++) {
        lr_rank_bounds a = walk.bounds[q], b = search.bounds[q];
        if (a.log2_lower > b.log2_upper || b.log2_lower > a.log2_upper) {
            require(LR_FAIL(&error, LR_BAD_INPUT, "the two methods' bounds do not overlap"));
        }
        walk.gap = fmax(walk.gap, a.log2_upper - a.log2_lower);
        search.gap = fmax(search.gap, b.log2_upper - b.log2_lower);
    }
    printf("%-15s %5.3f | %8.2f %7.0f %5.0f %5.3f | %8.2f %7.1f %5.0f %5.3f %7.0f | %5.0f\n",
           form->name, gamma, 1e3 * walk.build_seconds, 1e9 * walk.lookup_seconds,
           1e-3 * (double)walk.bytes, walk.gap, 1e3 * search.build_seconds,
           1e9 * search.lookup_seconds, 1e-3 * (double)search.bytes, search.gap,
           1e-3 * (double)working_memory(&table, options),
           walk.lookup_seconds / search.lookup_seconds);
}

static void print_table(const char *title, const table_form *forms, size_t count,
                        const double gammas[3])
{
    printf("\n%s\n%21s | %-28s | %-36s |\n", title, "", "Two-list walk", "Prepared");
    puts("rows            gamma | build ms rank ns    kB   gap | build ms rank ns    kB   gap "
         "work kB | ratio");
    for (size_t line = 0; line < 3 * count; line++) {
        compare(&forms[line / 3], gammas[line % 3]);
    }
}

static void free_rows(const table_form *form)
{
    for (size_t r = 0; r < form->row_count; r++) {
        free((void *)form->rows[r].scores);
        free((void *)form->rows[r].counts);
    }
}

static void side_channel_table(lr_random *random)
{
    table_form form = {.name = "arrays, checked", .row_count = 8};
    for (size_t r = 0; r < form.row_count; r++) {
        form.rows[r] = joined_bytes(random);
    }
    draw_queries(&form, random);
    print_table("Table I: 8 rows of 65,536", &form, 1, (double[]){1.035, 1.045, 1.055});
    free_rows(&form);
}

static void password_table(lr_random *random)
{
    const size_t entries[] = {7136112, 221271911, 10933957, 239626, 2704};
    table_form forms[] = {{.name = "arrays, checked", .row_count = 5},
                          {.name = "arrays, trusted", .row_count = 5, .trusted = true},
                          {.name = "runs", .row_count = 5}};
    for (size_t r = 0; r < LR_COUNT_OF(entries); r++) {
        forms[2].rows[r] = zipf_runs(entries[r]);
        forms[0].rows[r] = forms[1].rows[r] = expand(forms[2].rows[r], entries[r]);
    }
    draw_queries(&forms[0], random);
    print_table("Table III: 5 rows of 2,704 to 221,271,911, with plateaus", forms,
                LR_COUNT_OF(forms), (double[]){1.025, 1.09, 1.15});
    free_rows(&forms[0]);
    free_rows(&forms[2]);
}

int main(void)
{
    printf("Times are the least of %d. Gaps, in bits, are the widest over %d scores.\n", REPEATS,
           QUERIES);
    lr_random random = {1};
    side_channel_table(&random);
    password_table(&random);
    return EXIT_SUCCESS;
}
