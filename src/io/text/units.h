/* The names and units that a table's titles give its first columns. */
#ifndef LR_IO_TEXT_UNITS_H
#define LR_IO_TEXT_UNITS_H

#include "io/text/rows.h"

enum {
    LR_TITLED_COLUMNS = 80
}; /* a scope's channels, or the first sample after columns of texts */

typedef struct {
    lr_quote name;
    double unit;     /* 0.001 for mV; 0 if none is given */
    bool above_unit; /* the latest title has just the unit, and the name is from the one before */
} lr_column_title;

/* Starts as all zeros. */
typedef struct {
    lr_column_title columns[LR_TITLED_COLUMNS];
    double remarked; /* the unit of columns without their own, unless `remarks_differ` */
    bool remarks_differ;
} lr_column_titles;

/* Takes the titles from the top. A unit may be a cell of any, or end a name in the header. */
void lr_column_titles_add(lr_column_titles *titles, const lr_row *row, bool is_header);

/* Takes a line above the table, such as "unit: mV" or NumPy's header "# time (s),U (mV)". */
void lr_column_titles_add_remark(lr_column_titles *titles, const char *line);

static inline lr_column_title lr_column_title_at(const lr_column_titles *titles, size_t column)
{
    lr_column_title title =
        column < LR_TITLED_COLUMNS ? titles->columns[column] : (lr_column_title){0};
    title.unit = title.unit != 0 || titles->remarks_differ ? title.unit : titles->remarked;
    return title;
}

#endif
