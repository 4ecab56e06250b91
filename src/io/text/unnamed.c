/* Finds texts among columns that no header names. */
#include "io/text/columns.h"

#include "base/sizes.h"
#include "io/roles.h"

#include <stdio.h>

/* A block of AES as byte columns; a key and both texts; and columns such as a count or a group. */
enum { BLOCK_COLUMNS = 16, MAX_BYTE_TEXTS = 3, MAX_STRAYS = 3, MIN_ROWS = 8 };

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
        model->indent != table->first->indent || model->text_count > LR_MAX_UNNAMED_TEXTS) {
        return;
    }
    for (; texts->count < model->text_count; texts->count++) {
        size_t column = model->text_columns[texts->count];
        const char *cell = lr_row_text(&table->row, column);
        lr_text_from_hex(cell, strlen(cell), &texts->first[texts->count]);
        texts->columns[texts->count] = (lr_range){column, column + 1};
    }
}

/* Whether a cipher proves that texts of this size start the run of bytes. */
static bool settle_bytes(const lr_text_clues *clues, const lr_row *row, lr_range run, size_t size,
                         unnamed_texts *texts)
{
    lr_text first[MAX_BYTE_TEXTS];
    lr_role roles[MAX_BYTE_TEXTS];
    size_t count = lr_min(lr_range_length(run) / size, MAX_BYTE_TEXTS);
    for (size_t i = 0; i < count * size; i++) {
        first[i / size].bytes[i % size] = (uint8_t)lr_row_cell(row, run.begin + i).value;
        first[i / size].size = size;
    }
    texts->settled = lr_texts_settle(clues, first, count, roles);
    for (size_t i = 0; texts->settled && i < count; i++) {
        if (roles[i] != LR_NO_ROLE || i == 1) { /* an outer one may be samples */
            texts->roles[texts->count] = roles[i];
            texts->columns[texts->count++] =
                (lr_range){run.begin + i * size, run.begin + (i + 1) * size};
        }
    }
    return texts->settled;
}

/* Bytes in decimal look like samples, so they are texts only if a cipher proves it. They are sought
 * at both ends of the outer runs of bytes. */
static void find_byte_columns(const lr_text_clues *clues, const lr_row *row, unnamed_texts *texts)
{
    size_t width = row->indent + row->count;
    for (lr_range run = {row->indent, row->indent}; run.begin < width; run.begin = ++run.end) {
        while (lr_cell_byte(lr_row_cell(row, run.end)) >= 0) {
            run.end++;
        }
        bool is_outer = run.begin < LR_OUTER_CELLS || run.end + LR_OUTER_CELLS > width;
        for (size_t size = BLOCK_COLUMNS; is_outer && size >= LR_SHORTEST_TEXT; size /= 2) {
            for (lr_range rest = run; rest.begin + 2 * size <= rest.end; rest.begin++) {
                size_t left = lr_range_length(rest);
                if ((rest.begin - run.begin <= MAX_STRAYS ||
                     (left / size <= MAX_BYTE_TEXTS && left % size <= MAX_STRAYS)) &&
                    settle_bytes(clues, row, rest, size, texts)) {
                    return;
                }
            }
        }
    }
}

/* The values in the head of the column that is `depth` from an end of the samples. It is empty
 * unless they are all bytes. A column that the head has not kept passes for zeros. */
static lr_range bytes_at(const lr_text_table *table, lr_range samples, bool from_end, size_t depth)
{
    const lr_row_summary *first = table->first;
    size_t place = depth + (from_end ? first->indent + first->count - samples.end
                                     : samples.begin - first->indent);
    if (place >= LR_OUTER_CELLS || depth >= lr_range_length(samples)) {
        return (lr_range){0, 1};
    }
    lr_range values = {UINT8_MAX, 0};
    for (const lr_row_summary *row = first; row < table->end; row++) {
        int16_t value = row->outer[from_end][place];
        if (value < 0) {
            return (lr_range){0, 0};
        }
        values =
            (lr_range){lr_min(values.begin, (size_t)value), lr_max(values.end, (size_t)value + 1)};
    }
    return values;
}

/* How many columns at an end of the samples seem to be texts or groups, which would show as leaks.
 * Texts are bytes of which 8 columns span over half their range, or that fill whole blocks at the
 * line's start. Samples that stray out of that range now and then seldom do so in 4 columns in a
 * row. Groups are 0 and 1, beside a column of other values than such faint noise would give. */
static size_t count_suspects(const lr_text_table *table, lr_range samples, bool from_end)
{
    enum { SPAN = 128, UNLIKE = 4, FAINT = 8, MOST = MAX_BYTE_TEXTS * BLOCK_COLUMNS + MAX_STRAYS };
    size_t begin = 0, wide = 0, unlike = 0;
    while (begin < MAX_STRAYS && !bytes_at(table, samples, from_end, begin).end) {
        begin++;
    }
    size_t end = begin;
    for (lr_range values;
         end - begin <= MOST && (values = bytes_at(table, samples, from_end, end)).end; end++) {
        wide += lr_range_length(values) > SPAN;
    }
    while (unlike < UNLIKE && !bytes_at(table, samples, from_end, end + unlike).end) {
        unlike++;
    }
    bool fills_blocks = !from_end && samples.begin == table->row.indent && begin == 0 && end > 0 &&
                        end % BLOCK_COLUMNS == 0 && table->first->lead->whole;
    if (end - begin <= MOST && (fills_blocks || (wide >= LR_SHORTEST_TEXT && unlike == UNLIKE))) {
        return end;
    }
    for (size_t depth = MAX_STRAYS; depth > 0 && lr_range_length(samples) > FAINT; depth--) {
        lr_range own = bytes_at(table, samples, from_end, depth - 1);
        lr_range next = bytes_at(table, samples, from_end, depth);
        if (own.begin == 0 && own.end == 2 && (!next.end || lr_range_length(next) > FAINT)) {
            return depth;
        }
    }
    return 0;
}

static lr_status check_samples(const lr_container *container, const lr_text_table *table,
                               lr_range samples, bool key_may_help, lr_error *error)
{
    if (table->header || table->end - table->first < MIN_ROWS) {
        return LR_OK;
    }
    size_t before = count_suspects(table, samples, false);
    samples.begin += before;
    size_t after = count_suspects(table, samples, true), count = before ? before : after;
    key_may_help &=
        count >= 2 * (size_t)LR_SHORTEST_TEXT && !(container->clues && container->clues->key.size);
    return count ? LR_REFUSE_LINE(
                       table, table->first->line, error,
                       ": the %s %zu of the samples' columns may hold texts or groups; name the "
                       "samples, as in %s:%zu:%zu, or add a header such as pt0,...,pt15,samples%s",
                       before ? "first" : "last", count, container->file.name, samples.begin,
                       samples.end - after,
                       key_may_help ? "; --key settles it if both texts are there" : "")
                 : LR_OK;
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
    LR_TRY(check_samples(container, table, longest, false, error));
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
    if (has_samples && !texts.count) {
        find_byte_columns(container->clues, &table->row, &texts);
    }
    has_samples &= !found->count; /* the user has picked them */
    if (has_samples && !texts.count) {
        return check_samples(container, table, (lr_range){table->row.indent, found->width}, true,
                             error);
    }
    if (!texts.count || (container->role != LR_TRACES && !by_place && is_one_text(table, &texts))) {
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
