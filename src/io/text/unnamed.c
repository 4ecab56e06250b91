/* Finds texts among columns that no header names. */
#include "io/text/columns.h"

#include "base/sizes.h"
#include "io/roles.h"

#include <stdio.h>

/* A block of AES, as byte columns; and a key and both texts. */
enum { BLOCK_COLUMNS = 16, MAX_BYTE_COLUMNS = 3 * BLOCK_COLUMNS, MIN_ROWS = 8 };

typedef struct {
    lr_text first[LR_MAX_UNNAMED_TEXTS]; /* in the first row */
    lr_range columns[LR_MAX_UNNAMED_TEXTS];
    lr_role roles[LR_MAX_UNNAMED_TEXTS];
    size_t count;
    bool settled;
} unnamed_texts;

/* By most rows, since a text may be damaged, or have digits alone. */
static void find_hex_columns(const lr_text_table *table, unnamed_texts *texts)
{
    const lr_row_summary *model = table->first;
    size_t lead = 0, alike = 0;
    for (const lr_row_summary *row = model; row < table->end; row++) { /* Boyer and Moore's vote */
        model = lead ? model : row;
        lead = row->text_count == model->text_count ? lead + 1 : lead - 1;
    }
    for (const lr_row_summary *row = table->first; row < table->end; row++) {
        alike += row->text_count == model->text_count;
    }
    if (2 * alike <= (size_t)(table->end - table->first) || model->count != table->first->count ||
        model->text_count > LR_MAX_UNNAMED_TEXTS) {
        return;
    }
    for (; texts->count < model->text_count; texts->count++) {
        size_t column = model->text_columns[texts->count];
        const char *cell = lr_row_text(&table->row, column);
        lr_text_from_hex(cell, strlen(cell), &texts->first[texts->count]);
        texts->columns[texts->count] = (lr_range){column, column + 1};
    }
}

/* Bytes in decimal look like samples. They are texts if a cipher proves it, and suspect if they
 * fill whole blocks and stop there in all rows. */
static lr_status find_byte_columns(const lr_container *container, const lr_text_table *table,
                                   unnamed_texts *texts, lr_error *error)
{
    size_t bytes = SIZE_MAX, indent = table->row.indent;
    for (const lr_row_summary *row = table->first; row < table->end; row++) {
        bytes = lr_min(bytes, row->leading_bytes);
    }
    for (size_t size = BLOCK_COLUMNS; size >= LR_SHORTEST_TEXT && !texts->settled; size /= 2) {
        size_t count = lr_min(bytes, MAX_BYTE_COLUMNS) / size;
        for (size_t i = 0; i < count * size; i++) {
            texts->first[i / size].bytes[i % size] = (uint8_t)table->row.cells[i].value;
            texts->first[i / size].size = size;
        }
        texts->settled = lr_texts_settle(container->clues, texts->first, count, texts->roles);
        for (size_t i = 0; texts->settled && i < count; i++) {
            texts->columns[i] = (lr_range){indent + i * size, indent + (i + 1) * size};
            texts->count = texts->roles[i] == LR_NO_ROLE ? texts->count : i + 1;
        }
    }
    if (!texts->settled && bytes && bytes % BLOCK_COLUMNS == 0 && bytes <= MAX_BYTE_COLUMNS &&
        bytes < table->row.count && table->end - table->first >= MIN_ROWS && !table->header) {
        return LR_REFUSE_LINE(table, table->first->line, error,
                              ": the first %zu columns hold bytes, unlike the next, and may be "
                              "texts; give --key to settle it, or add a header such as "
                              "pt0,...,pt15,samples, or write '%s.0' if they are samples",
                              bytes, table->first->lead_texts->text);
    }
    return LR_OK;
}

/* The longest run of columns between the texts. */
static lr_status add_samples(const lr_container *container, const lr_text_table *table,
                             const unnamed_texts *texts, lr_text_columns *found, lr_error *error)
{
    lr_range longest = {0};
    size_t others = 0;
    for (size_t i = 0; i <= texts->count; i++) {
        lr_range run = {i ? texts->columns[i - 1].end : table->row.indent,
                        i < texts->count ? texts->columns[i].begin : found->width};
        longest = lr_range_length(run) > lr_range_length(longest) ? run : longest;
        others += lr_range_length(run);
    }
    others -= lr_range_length(longest);
    if (lr_range_length(longest) <= others) {
        return LR_REFUSE_LINE(table, table->first->line, error, " holds texts, but %s",
                              others ? "it is unclear which columns are samples; add a header "
                                       "such as id,plaintext,samples"
                                     : "no samples");
    }
    if (others) {
        lr_container_note(container, "took columns %zu to %zu as the samples, and left out %zu",
                          longest.begin, longest.end - 1, others);
    }
    found->arrays[found->count++] = (lr_text_array){{.text = "traces"}, .columns = longest};
    return LR_OK;
}

/* In a file of texts, a line may instead be one text: after its labels, or cut into halves. */
static bool is_one_text(const lr_text_table *table, const unnamed_texts *texts)
{
    enum { MAX_LABELS = 2 };
    return !texts->settled && lr_row_file_column(&table->row) == SIZE_MAX &&
           table->row.count <= texts->count + MAX_LABELS &&
           (texts->count == 1 || texts->first->size < BLOCK_COLUMNS);
}

lr_status lr_text_find_unnamed(const lr_container *container, const lr_text_table *table,
                               lr_text_columns *found, lr_error *error)
{
    bool has_samples = container->role == LR_TRACES;
    bool by_place = !has_samples && container->chosen &&
                    strcmp(lr_name_stem(container->chosen).text, LR_UNNAMED_TEXT) == 0;
    unnamed_texts texts = {0};
    find_hex_columns(table, &texts);
    texts.settled =
        !by_place && lr_texts_settle(container->clues, texts.first, texts.count, texts.roles);
    LR_TRY(has_samples && !texts.count ? find_byte_columns(container, table, &texts, error)
                                       : LR_OK);
    if (!texts.count || (!has_samples && !by_place && is_one_text(table, &texts))) {
        return LR_OK;
    }
    for (size_t i = 0; i < texts.count; i++) {
        lr_text_array *array = &found->arrays[found->count++];
        *array = (lr_text_array){.columns = texts.columns[i], .holds_bytes = true};
        if (texts.roles[i] == LR_NO_ROLE) {
            snprintf(array->name.text, sizeof array->name.text, LR_UNNAMED_TEXT "%zu", i + 1);
        } else {
            stpcpy(array->name.text, lr_role_name(texts.roles[i]));
        }
    }
    found->unsettled = texts.settled ? 0 : texts.count;
    return has_samples ? add_samples(container, table, &texts, found, error) : LR_OK;
}
