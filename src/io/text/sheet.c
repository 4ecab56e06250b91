#include "io/text/sheet.h"

#include <leakrank/rank.h>

#include "base/memory.h"
#include "base/sizes.h"
#include "io/roles.h"
#include "io/text/bytes.h"

#include <stdlib.h>

enum { MAX_TITLE_ROWS = 100, MAX_ROWS = LR_RANK_MAX_ROWS + MAX_TITLE_ROWS };

/* The head of a long file ends after HEAD_ROWS, or LONG_ROWS after it has HEAD_VALUES. */
enum { HEAD_ROWS = 256, HEAD_VALUES = 1 << 16, LONG_ROWS = 8 };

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

size_t lr_cell_ordinal(const char *cell)
{
    const char *end = cell + strlen(cell);
    end -= end > cell && end[-1] == ']';
    const char *digits = end;
    while (digits > cell && digits[-1] >= '0' && digits[-1] <= '9') {
        digits--;
    }
    return digits < end ? strtoul(digits, NULL, 10) : LR_NO_ORDINAL;
}

lr_quoted_cell lr_cell_stem(const char *cell)
{
    lr_quoted_cell stem = {0};
    size_t length = lr_min(strcspn(cell, "0123456789("), sizeof stem.text - 1);
    while (length > 0 && strchr(" _-.[#", cell[length - 1])) {
        length--;
    }
    for (size_t i = 0; i < length; i++) {
        stem.text[i] = (char)(cell[i] == ' ' ? '_' : cell[i]);
    }
    return stem;
}

/* Only the first word may be without a number, as the name of the labels. */
static void note_word(lr_sheet_row *row, const char *cell, size_t *next_ordinal)
{
    size_t ordinal = lr_cell_ordinal(cell);
    if (ordinal == LR_NO_ORDINAL ? row->words > 0 : ordinal < *next_ordinal) {
        lr_quote_first(&row->misplaced, cell, row->line);
    }
    row->words++;
    row->role_names += lr_name_means_bytes(lr_cell_stem(cell).text);
    row->numbered_words += ordinal != LR_NO_ORDINAL;
    *next_ordinal = ordinal + 1; /* 0 after a word without one */
}

/* Whether `cell` may go on from `before`, as 234.5 from 1. Most whole numbers of three digits are
 * followed by another, so they count only before a fraction or after a cut. */
static bool may_continue(const lr_number *before, bool after_cut, const lr_number *number,
                         const char *cell)
{
    double head = before->value;
    return before->whole && head != 0 && head > -1000 &&
           head < (after_cut || number->mark ? 1000 : 100) && strspn(cell, "0123456789") == 3 &&
           !strpbrk(cell, "eE");
}

static void note_comma(lr_thousands *thousands, size_t column, const lr_number *before,
                       const lr_number *number, const char *cell, bool *after_cut)
{
    bool cut = may_continue(before, *after_cut, number, cell);
    if (cut) {
        thousands->first_column = thousands->cuts++ ? thousands->first_column : column - 1;
        thousands->wholes += (size_t) !*after_cut + number->whole;
    }
    *after_cut = cut;
}

/* As b0 to b15, of which the first ten are hex too. */
static bool is_lettered_header(const lr_row *text)
{
    const char *cell = text->cells;
    bool any_long = false;
    for (size_t i = 0; i < text->count; i++, cell = lr_cell_after(cell)) {
        size_t digits = *cell ? strspn(cell + 1, "0123456789") : 0;
        if (digits == 0 || digits > 2 || cell[1 + digits] || *cell != *text->cells) {
            return false;
        }
        any_long |= digits == 2;
    }
    return any_long;
}

static lr_sheet_row read_row(const lr_row *text, lr_sheet_kind kind, size_t begin, double *values)
{
    size_t line = text->line.number;
    lr_sheet_row row = {.line = line, .indent = text->indent, .begin = begin, .count = text->count};
    read_shape(text->line.text, row.shape);
    if (text->count == 2 && lr_number_parse(text->line.text).may_group) {
        lr_quote_first(&row.lone_number, text->line.text, line);
    }
    const char *cell = text->cells;
    size_t next_ordinal = 0;
    lr_number before = {0};
    bool after_cut = false;
    bool may_be_hex = kind != LR_SHEET_SCORES && !is_lettered_header(text);
    /* Samples have digits, so a;b;c names their columns. */
    bool letters_are_names = kind == LR_SHEET_SAMPLES && !strpbrk(text->line.text, "0123456789");
    for (size_t column = 0; column < text->count; column++, cell = lr_cell_after(cell)) {
        lr_number number = lr_number_parse(cell);
        values[begin + column] = number.value;
        bool is_name = letters_are_names && strlen(cell) == 1;
        if (may_be_hex && !is_name && number.kind != LR_CELL_NUMBER && lr_looks_like_bytes(cell)) {
            number.kind = LR_CELL_BROKEN;
            row.byte_cells++;
        } else if (number.kind == LR_CELL_WORD) {
            note_word(&row, cell, &next_ordinal);
        }
        note_comma(&row.thousands, column, &before, &number, cell, &after_cut);
        before = number;
        row.wholes += number.whole;
        if (column < LR_LEADING_CELLS) {
            row.leading[column].number = number;
            row.leading[column].ordinal = lr_cell_ordinal(cell);
            lr_quote_first(&row.leading[column].cell, cell, line);
        } else if (number.kind == LR_CELL_NUMBER) {
            lr_style_note(&row.style, &number, cell, line);
        } else if (!row.fault.line) {
            lr_quote_first(&row.fault, cell, line);
            row.fault_column = column;
        }
    }
    if (strstr(text->line.text, ", ")) {
        row.thousands = (lr_thousands){0};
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
                       "%s: line %zu: the values outgrow the memory limit of %zu bytes", name,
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

lr_status lr_sheet_read(lr_rows *rows, lr_sheet_kind kind, lr_sheet *sheet, lr_error *error)
{
    size_t most = kind == LR_SHEET_SCORES ? MAX_ROWS : HEAD_ROWS;
    *sheet = (lr_sheet){kind, rows->separator, .rows = malloc(most * sizeof *sheet->rows)};
    if (!sheet->rows) {
        return LR_OUT_OF_MEMORY(error);
    }
    size_t room = 0;
    for (size_t long_rows = 0;
         kind == LR_SHEET_SCORES || (sheet->row_count < HEAD_ROWS && long_rows < LONG_ROWS);
         long_rows += sheet->value_count > HEAD_VALUES) {
        lr_row row;
        LR_TRY(lr_rows_next(rows, &row, error));
        if (!row.line.text) {
            break;
        }
        LR_TRY(make_room(rows, &row, sheet, &room, error));
        sheet->rows[sheet->row_count++] = read_row(&row, kind, sheet->value_count, sheet->values);
        sheet->value_count += row.count;
    }
    return LR_OK;
}

void lr_sheet_free(lr_sheet *sheet)
{
    free(sheet->rows);
    free(sheet->values);
    *sheet = (lr_sheet){0};
}
