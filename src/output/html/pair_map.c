#include "output/html/pair_map.h"

#include "base/sizes.h"
#include "output/html/plot.h"
#include "output/html/plot_scale.h"

#include <math.h>

/* In pixels. */
enum { SIDE = 480, LEFT = 125, TOP = 40, HEIGHT = TOP + SIDE + 66, LINE = 28, SWATCH = 18 };

enum { MOST_TICKS = 4 };

/* Each darker than the one before, so that they differ in grey too. */
static const struct {
    double from; /* as a part of the threshold */
    const char *colour, *label;
} SHADES[] = {{0, "#e8eef3", "lower"},
              {0.75, "#56b4e9", "over 0.75 x threshold"},
              {1, "#d55e00", "over the threshold"},
              {2, "#000000", "over 2 x threshold"}};

/* SIZE_MAX for a cell that has no pair. */
static size_t shade_of(const lr_ttest_pairs *pairs, size_t row, size_t column)
{
    double t = pairs->map[row * pairs->map_side + column];
    size_t shade = LR_COUNT_OF(SHADES) - 1;
    while (shade && !(t > SHADES[shade].from * pairs->threshold)) {
        shade--;
    }
    return isnan(t) ? SIZE_MAX : shade;
}

/* A line for each run of cells in a row. */
static void write_shade(FILE *stream, const lr_ttest_pairs *pairs, size_t shade)
{
    fprintf(stream, "<path stroke=\"%s\" d=\"M0 0", SHADES[shade].colour);
    for (size_t row = 0; row < pairs->map_side; row++) {
        for (size_t column = 0, run = 0; column <= pairs->map_side; column++) {
            if (column < pairs->map_side && shade_of(pairs, row, column) == shade) {
                run++;
            } else if (run) {
                fprintf(stream, "M%zu %zu.5h%zu", column - run, row, run);
                run = 0;
            }
        }
    }
    fputs("\"/>\n", stream);
}

static void write_axes(FILE *stream, const lr_ttest_pairs *pairs, double cell)
{
    size_t step = lr_divide_up(pairs->map_side, MOST_TICKS);
    fprintf(stream, "<path fill=\"none\" stroke=\"#555555\" d=\"M%d %dv%dh%d\"/>\n", LEFT, TOP,
            SIDE, SIDE);
    for (size_t i = 0; i < pairs->map_side; i += step) {
        double x = LEFT + ((double)i + 0.5) * cell, y = TOP + ((double)i + 0.5) * cell;
        fprintf(stream,
                "<path stroke=\"#555555\" d=\"M%.1f %dv5M%d %.1fh-5\"/>\n"
                "<text x=\"%.0f\" y=\"%d\">%zu</text>\n"
                "<text x=\"%d\" y=\"%.0f\" text-anchor=\"end\">%zu</text>\n",
                x, TOP + SIDE, LEFT, y, x, TOP + SIDE + LINE, pairs->map_samples[i], LEFT - 8,
                y + LR_FONT_SIZE / 3.0, pairs->map_samples[i]);
    }
    fprintf(stream,
            "<text x=\"%d\" y=\"%d\" font-weight=\"bold\">|t| of pairs</text>\n"
            "<text x=\"%d\" y=\"%d\">Second sample</text>\n"
            "<text x=\"%d\" y=\"%d\" transform=\"rotate(-90)\">First sample</text>\n",
            LEFT + SIDE / 2, TOP - 14, LEFT + SIDE / 2, TOP + SIDE + 2 * LINE, -(TOP + SIDE / 2),
            LR_FONT_SIZE + 2);
}

/* The legend stands below the diagonal, where there are no pairs. */
static void write_legend(FILE *stream)
{
    for (size_t shade = 0; shade < LR_COUNT_OF(SHADES); shade++) {
        int y = TOP + SIDE - LINE * ((int)shade + 1);
        fprintf(stream,
                "<rect x=\"%d\" y=\"%d\" width=\"%d\" height=\"%d\" fill=\"%s\"/>\n"
                "<text x=\"%d\" y=\"%d\" text-anchor=\"start\">%s</text>\n",
                LEFT + 10, y, SWATCH, SWATCH, SHADES[shade].colour, LEFT + SWATCH + 18,
                y + SWATCH - 3, SHADES[shade].label);
    }
}

void lr_pair_map_write(const lr_ttest_pairs *pairs, FILE *stream)
{
    double cell = SIDE / (double)pairs->map_side;
    lr_figure_open(stream, HEIGHT, "Welch's t for each pair of samples", " text-anchor=\"middle\"");
    fprintf(stream, "<g transform=\"translate(%d %d) scale(%g)\" shape-rendering=\"crispEdges\">\n",
            LEFT, TOP, cell);
    for (size_t shade = 0; shade < LR_COUNT_OF(SHADES); shade++) {
        write_shade(stream, pairs, shade);
    }
    fputs("</g>\n", stream);
    write_axes(stream, pairs, cell);
    write_legend(stream);
    fputs("</svg>\n", stream);
}
