/* The frame that every report shares, and the pieces that their sections are made of. */
#ifndef LR_OUTPUT_HTML_PAGE_H
#define LR_OUTPUT_HTML_PAGE_H

#include <leakrank/report.h>

#include "output/html/plot.h"

#include <jansson.h>

typedef struct {
    FILE *stream;
    const void *result;
    const json_t *facts; /* see page_facts.h */
    bool show_key;
} lr_page;

typedef struct lr_page_kind {
    const char *title;
    const char *caveat; /* that it is no proof of security; "" if the verdict says so */
    /* The plots and tables. The functions below may be called only from here. */
    lr_status (*sections)(const lr_page *page, lr_error *error);
} lr_page_kind;

extern const lr_page_kind lr_attack_page, lr_ttest_page, lr_snr_page, lr_compare_page, lr_info_page;

extern const char lr_page_style[];

/* The text is escaped. `tag` may carry attributes: "td class=\"hit\"". Writes nothing for NULL or
 * empty text. */
void lr_page_element(FILE *stream, const char *tag, const char *text);

/* An element for each line of a sentence. */
void lr_page_lines(FILE *stream, const char *tag, const char *text);

/* A row of a table of class `facts`, with the text's lines. Writes nothing for empty text. */
void lr_page_fact(FILE *stream, const char *name, const char *text);

/* A heading and what it says of the section; both are the library's own words, so `format` may
 * hold markup. On paper they stay with what follows. */
__attribute__((format(printf, 3, 4))) void lr_page_section(FILE *stream, const char *heading,
                                                           const char *format, ...);
void lr_page_end_section(FILE *stream);

/* `headings` are a line each. Rows follow as plain <tr> elements. A narrow screen leaves out each
 * heading that starts with +, and each cell of class `more`. */
void lr_page_table(FILE *stream, lr_sentence headings);
void lr_page_end_table(FILE *stream);

/* A figure of one panel, which is taller if it starts with a band: those are thin. */
lr_status lr_page_plot(FILE *stream, const char *description, const lr_chart *panel,
                       lr_error *error);

/* A section; none if `mean` is NULL. */
lr_status lr_page_mean_trace(FILE *stream, const double *mean, lr_range samples, lr_error *error);

/* A section; none if `overlay` is NULL. */
lr_status lr_page_overlay(FILE *stream, const lr_overlay *overlay, lr_error *error);

enum { LR_GRID_SLOTS = 2, LR_GRID_SERIES = 2 };

/* A small panel for each of at least one subkey, under one legend. `fill` sets up to
 * LR_GRID_SERIES series and returns the subkey's index. What they point to must last until it is
 * next called with the same slot. */
typedef struct {
    const char *description;
    lr_axis x, y;
    size_t count;
    size_t (*fill)(void *user, size_t row, size_t slot, lr_series *series);
    void *user;
    const char *noun; /* in a panel's title, such as "Subkey" */
} lr_panel_grid;

lr_status lr_page_grid(FILE *stream, const lr_panel_grid *grid, lr_error *error);

#endif
