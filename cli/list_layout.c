#include "list_layout.h"

#include "output.h"

#include <ctype.h>
#include <string.h>

static const list_layout counted_layouts[] = {
    {LIST_COUNT_FIRST, ' '}, {LIST_COUNT_FIRST, '\t'}, {LIST_COUNT_FIRST, ','},
    {LIST_COUNT_FIRST, ';'}, {LIST_COUNT_FIRST, ':'},  {LIST_COUNT_FIRST, '|'},
    {LIST_COUNT_LAST, '\t'}, {LIST_COUNT_LAST, ','},   {LIST_COUNT_LAST, ';'},
    {LIST_COUNT_LAST, ' '},  {LIST_COUNT_LAST, ':'},   {LIST_COUNT_LAST, '|'},
};

enum { LAYOUTS = sizeof counted_layouts / sizeof *counted_layouts, TITLE_LINES = 5 };

static secret_line trim(secret_line line)
{
    while (line.size > 0 && isblank((unsigned char)line.text[line.size - 1])) {
        line.size--;
    }
    while (line.size > 0 && isblank((unsigned char)*line.text)) {
        line = (secret_line){line.text + 1, line.size - 1};
    }
    return line;
}

static bool is_quoted(secret_line field)
{
    return field.size >= 2 && field.text[0] == '"' && field.text[field.size - 1] == '"';
}

/* As spreadsheets quote a cell. */
static secret_line unquote(secret_line field)
{
    size_t size = 0;
    for (size_t i = 1; i + 1 < field.size; i++) {
        field.text[size++] = field.text[i];
        i += field.text[i] == '"' && field.text[i + 1] == '"';
    }
    return (secret_line){field.text, size};
}

static bool is_made_of(secret_line field, const char *characters)
{
    size_t length = 0;
    while (length < field.size && field.text[length] && strchr(characters, field.text[length])) {
        length++;
    }
    return length == field.size;
}

static line_kind read_count(secret_line field, double *count)
{
    field = is_quoted(field) ? (secret_line){field.text + 1, field.size - 2} : field;
    if (field.size == 0 || field.size > 18 || !isdigit((unsigned char)*field.text)) {
        return LINE_BAD;
    }
    if (!is_made_of(field, "0123456789")) {
        /* Skipping 1,234 would drop just the commonest passwords. The bytes are no-break spaces. */
        return is_made_of(field, "0123456789.,' eE+-\xc2\xa0\xe2\x80\xaf") ? LINE_UNCLEAR_COUNT
                                                                           : LINE_BAD;
    }
    *count = 0;
    for (size_t i = 0; i < field.size; i++) {
        *count = 10 * *count + (field.text[i] - '0');
    }
    return LINE_ENTRY;
}

/* `line` is trimmed, and stays as it is. */
static line_kind split_counted(list_layout layout, secret_line line, secret_line *entry,
                               double *count)
{
    bool first = layout.format == LIST_COUNT_FIRST;
    /* A quoted count may hold the separator, as in "1,234". */
    size_t begin = 0, end = line.size;
    if (line.size > 1 && line.text[first ? 0 : line.size - 1] == '"') {
        char *quote =
            first ? memchr(line.text + 1, '"', end - 1) : memrchr(line.text, '"', end - 1);
        *(first ? &begin : &end) = quote ? (size_t)(quote - line.text) : 0;
    }
    char *mark = (first ? memchr : memrchr)(line.text + begin, layout.separator, end - begin);
    if (!mark) {
        return LINE_BAD;
    }
    size_t before = (size_t)(mark - line.text);
    secret_line left = trim((secret_line){line.text, before}),
                right = trim((secret_line){mark + 1, line.size - before - 1});
    *entry = first ? right : left;
    return read_count(first ? left : right, count);
}

line_kind list_layout_split(list_layout layout, secret_line *line, double *count)
{
    *line = trim(*line);
    *count = 1;
    if (is_made_of(*line, (const char[]){layout.separator, 0})) {
        return LINE_EMPTY;
    }
    if (memchr(line->text, '\0', line->size)) {
        return LINE_BAD;
    }
    if (!layout.separator) {
        return LINE_ENTRY;
    }
    line_kind kind = split_counted(layout, *line, line, count);
    if (kind == LINE_ENTRY && layout.separator != ' ' && is_quoted(*line)) {
        *line = unquote(*line);
    }
    return kind == LINE_ENTRY && (line->size == 0 || *count == 0) ? LINE_BAD : kind;
}

bool has_columns(secret_line line)
{
    line = trim(line);
    secret_line entry;
    double count;
    return is_quoted(line) || memchr(line.text, '\t', line.size) ||
           memchr(line.text, ',', line.size) || memchr(line.text, ';', line.size) ||
           split_counted(counted_layouts[0], line, &entry, &count) != LINE_BAD;
}

/* How well one layout fits the sample. */
typedef struct {
    size_t lines, clean; /* that have a count; and no further column either */
    size_t titles;       /* lines before the first of those */
    size_t steps;        /* counts that are one more than the last */
    double last;
} fit;

typedef struct {
    size_t lines, with_columns, with_nul;
    fit fits[LAYOUTS];
} survey;

static void survey_line(survey *seen, secret_line line)
{
    for (size_t i = 0; i < LAYOUTS; i++) {
        fit *self = &seen->fits[i];
        char separator = counted_layouts[i].separator;
        secret_line entry;
        double count = 0;
        if (split_counted(counted_layouts[i], line, &entry, &count) == LINE_BAD) {
            self->titles += self->lines == 0 && self->titles < TITLE_LINES;
            continue;
        }
        self->steps += self->lines++ > 0 && count == self->last + 1;
        self->last = count;
        self->clean +=
            separator == ' ' || is_quoted(entry) || !memchr(entry.text, separator, entry.size);
    }
    seen->lines++;
    seen->with_nul += memchr(line.text, '\0', line.size) != NULL;
    seen->with_columns += has_columns(line);
}

static lr_status survey_start(secret_lines *lines, survey *seen, lr_error *error)
{
    secret_lines sample;
    TRY(secret_lines_sample(lines, &sample, error));
    secret_line line;
    lr_status status;
    while ((status = secret_lines_next(&sample, &line, error)) == LR_OK && line.text) {
        if (!is_made_of(line, " \t,;")) {
            survey_line(seen, trim(line));
        }
    }
    secret_lines_wipe(&sample);
    if (sample.is_utf16 || (seen->with_nul > TITLE_LINES && 8 * seen->with_nul > seen->lines)) {
        return FAIL(error, LR_BAD_INPUT, "%s: is %s; a list must be UTF-8 text", lines->name,
                    sample.is_utf16 ? "UTF-16" : "binary or compressed");
    }
    return status;
}

/* The layout that fits most lines; of those in `format`, unless that is LIST_AUTO. */
static size_t best_layout(const survey *seen, list_format format)
{
    size_t best = LAYOUTS;
    for (size_t i = 0; i < LAYOUTS; i++) {
        if ((format == LIST_AUTO || counted_layouts[i].format == format) &&
            (best == LAYOUTS || seen->fits[i].lines > seen->fits[best].lines)) {
            best = i;
        }
    }
    return best;
}

/* Why the best layout cannot be trusted, or NULL. */
static const char *find_doubt(const survey *seen, size_t best)
{
    list_layout layout = counted_layouts[best];
    const fit *self = &seen->fits[best];
    bool first = layout.format == LIST_COUNT_FIRST;
    const fit *rival = &seen->fits[best_layout(seen, first ? LIST_COUNT_LAST : LIST_COUNT_FIRST)];
    if (self->lines < 2 || 4 * self->lines < 3 * (seen->lines - self->titles)) {
        return "its lines do not all look like a password, or all like a password and a count";
    }
    if (2 * self->clean < self->lines) {
        return "it seems to have more than two columns";
    }
    if (rival->lines == self->lines) {
        return "the count could be at either end of its lines";
    }
    if (self->steps >= 2 && 10 * self->steps >= 9 * (self->lines - 1)) {
        return "its numbers go up by one, like ranks rather than counts";
    }
    return !first && layout.separator == ' '
               ? "the numbers could be counts, or part of the passwords"
               : NULL;
}

lr_status list_layout_find(secret_lines *lines, list_layout *layout, lr_error *error)
{
    survey seen = {0};
    TRY(survey_start(lines, &seen, error));
    if (layout->format == LIST_COUNT_FIRST || layout->format == LIST_COUNT_LAST) {
        *layout = counted_layouts[best_layout(&seen, layout->format)];
    }
    if (layout->format != LIST_AUTO) {
        return LR_OK;
    }
    size_t best = best_layout(&seen, LIST_AUTO);
    if (3 * seen.fits[best].lines <= seen.lines && 3 * seen.with_columns <= seen.lines) {
        layout->format = LIST_PLAIN;
        return LR_OK;
    }
    const char *doubt = find_doubt(&seen, best);
    if (doubt) {
        return FAIL(error, LR_BAD_INPUT, "%s: %s; give --format plain, count-first or count-last",
                    lines->name, doubt);
    }
    *layout = counted_layouts[best];
    return LR_OK;
}
