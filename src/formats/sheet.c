#include "formats/sheet.h"

#include <leakrank/rank.h>

#include "base/memory.h"
#include "base/sizes.h"
#include "formats/text_rows.h"

#include <stdlib.h>

enum { MAX_TITLE_ROWS = 100, MAX_ROWS = LR_RANK_MAX_ROWS + MAX_TITLE_ROWS };

/* As "16 256", "16,256" or "16 x 256", whatever parts the other lines. */
static void read_shape(const char *text, size_t shape[2])
{
    size_t lengths[2];
    for (size_t i = 0; i < 2; i++) {
        text += strspn(text, " \t,;\"xX(");
        size_t digits = strspn(text, "0123456789");
        if (digits == 0) {
            return;
        }
        lengths[i] = strtoul(text, NULL, 10);
        text += digits;
    }
    if (!text[strspn(text, " \t,;\")")]) {
        memcpy(shape, lengths, sizeof lengths);
    }
}

static size_t read_ordinal(const char *cell)
{
    const char *end = cell + strlen(cell);
    const char *digits = end;
    while (digits > cell && digits[-1] >= '0' && digits[-1] <= '9') {
        digits--;
    }
    return digits < end ? strtoul(digits, NULL, 10) : LR_NO_ORDINAL;
}

/* Only the first word may be without a number, as the name of the labels. */
static void note_word(lr_sheet_row *row, const char *cell, size_t *next_ordinal)
{
    size_t ordinal = read_ordinal(cell);
    if (ordinal == LR_NO_ORDINAL ? row->words > 0 : ordinal < *next_ordinal) {
        lr_quote_first(&row->misplaced, cell, row->line);
    }
    row->words++;
    row->numbered_words += ordinal != LR_NO_ORDINAL;
    *next_ordinal = ordinal + 1; /* 0 after a word without one */
}

static lr_sheet_row read_row(const lr_row *text, size_t begin, double *values)
{
    size_t line = text->line.number;
    lr_sheet_row row = {.line = line, .indent = text->indent, .begin = begin, .count = text->count};
    read_shape(text->line.text, row.shape);
    if (text->count == 2 && lr_number_parse(text->line.text).may_group) {
        lr_quote_first(&row.lone_number, text->line.text, line);
    }
    const char *cell = text->cells;
    size_t next_ordinal = 0;
    for (size_t column = 0; column < text->count; column++, cell = lr_cell_after(cell)) {
        lr_number number = lr_number_parse(cell);
        values[begin + column] = number.value;
        if (number.kind == LR_CELL_WORD) {
            note_word(&row, cell, &next_ordinal);
        }
        row.wholes += number.whole;
        if (column < LR_LEADING_CELLS) {
            row.leading[column].number = number;
            row.leading[column].ordinal = read_ordinal(cell);
            lr_quote_first(&row.leading[column].cell, cell, line);
        } else if (number.kind == LR_CELL_NUMBER) {
            lr_style_note(&row.style, &number, cell, line);
        } else if (!row.fault.line) {
            lr_quote_first(&row.fault, cell, line);
            row.fault_column = column;
        }
    }
    return row;
}

static lr_status make_room(const lr_rows *rows, const lr_row *row, lr_sheet *sheet, size_t *room,
                           lr_error *error)
{
    const char *name = rows->lines.file.name;
    size_t limit = lr_memory_limit(rows->lines.resources);
    size_t needed = sheet->value_count + row->count;
    if (sheet->row_count == MAX_ROWS) {
        return LR_FAIL(error, LR_BAD_INPUT,
                       "%s: line %zu: a table may have %d rows, one for each subkey", name,
                       row->line.number, LR_RANK_MAX_ROWS);
    }
    if (needed > limit / sizeof(double)) {
        return LR_FAIL(error, LR_NO_MEMORY,
                       "%s: line %zu: the scores outgrow the memory limit of %zu bytes", name,
                       row->line.number, limit);
    }
    if (needed > *room) {
        *room = lr_min(2 * needed, limit / sizeof(double));
        double *grown = reallocarray(sheet->values, *room, sizeof *grown);
        if (!grown) {
            return LR_OUT_OF_MEMORY(error);
        }
        sheet->values = grown;
    }
    return LR_OK;
}

static lr_status read_rows(lr_rows *rows, lr_sheet *sheet, lr_error *error)
{
    sheet->separator = rows->separator;
    sheet->rows = malloc(MAX_ROWS * sizeof *sheet->rows);
    if (!sheet->rows) {
        return LR_OUT_OF_MEMORY(error);
    }
    for (size_t room = 0;;) {
        lr_row row;
        LR_TRY(lr_rows_next(rows, &row, error));
        if (!row.line.text) {
            return LR_OK;
        }
        LR_TRY(make_room(rows, &row, sheet, &room, error));
        sheet->rows[sheet->row_count++] = read_row(&row, sheet->value_count, sheet->values);
        sheet->value_count += row.count;
    }
}

lr_status lr_sheet_read(const lr_file *file, const lr_resources *resources, lr_sheet *sheet,
                        lr_error *error)
{
    *sheet = (lr_sheet){0};
    lr_rows rows;
    LR_TRY(lr_rows_open(file, resources, &rows, error));
    lr_status status = read_rows(&rows, sheet, error);
    lr_rows_close(&rows);
    return status;
}

void lr_sheet_free(lr_sheet *sheet)
{
    free(sheet->rows);
    free(sheet->values);
    *sheet = (lr_sheet){0};
}
