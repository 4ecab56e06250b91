/* The true key of a score table: hex, a list of indices, or a file of either. */
#include <leakrank/formats.h>

#include "base/matrix.h"
#include "io/hex.h"
#include "io/roles.h"
#include "io/text/lines.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>

enum { MAX_TEXT_BYTES = 1 << 17 };

static const char between_indices[] = " \t\r\n,;[]{}()\"'";

typedef struct {
    size_t indices[LR_RANK_MAX_ROWS];
    size_t count; /* 0 if the text cannot be read in this way */
    bool padded;  /* an index such as 07 suggests hex */
} reading;

static void read_list(const char *text, reading *list)
{
    size_t count = 0;
    for (const char *at = text; *(at += strspn(at, between_indices));) {
        bool is_hex = at[0] == '0' && (at[1] | 0x20) == 'x';
        char *end;
        errno = 0;
        size_t index = strtoul(at, &end, is_hex ? 16 : 10);
        if (!isdigit((unsigned char)*at) || errno || !strchr(between_indices, *end) ||
            count == LR_RANK_MAX_ROWS) {
            return;
        }
        list->padded |= !is_hex && *at == '0' && end - at > 1;
        list->indices[count++] = index;
        at = end;
    }
    list->count = count;
}

static void read_hex(const char *text, reading *hex)
{
    uint8_t bytes[LR_RANK_MAX_ROWS];
    size_t count = 0;
    if (lr_hex_parse(text, strlen(text), bytes, sizeof bytes, &count, NULL) == LR_OK) {
        for (; hex->count < count; hex->count++) {
            hex->indices[hex->count] = bytes[hex->count];
        }
    }
}

static lr_status refuse_count(size_t count, const char *unit, size_t rows, lr_error *error)
{
    return LR_FAIL(error, LR_BAD_INPUT, "it needs one subkey for each row, but has %zu%s for %zu",
                   count, unit, rows);
}

static lr_status choose(const reading *list, const reading *hex, size_t rows, size_t *key,
                        lr_error *error)
{
    bool differ =
        hex->count != rows || memcmp(list->indices, hex->indices, rows * sizeof *key) != 0;
    if (list->count == rows && differ && (hex->count == rows || (list->padded && hex->count))) {
        return LR_FAIL(error, LR_BAD_INPUT,
                       "it may be decimal or hex; write indices with commas and no leading zeros "
                       "(10,20 or 10,) and hex with 0x");
    }
    if (list->count != rows && hex->count != rows) {
        return list->count > 1 || !hex->count ? refuse_count(list->count, "", rows, error)
                                              : refuse_count(hex->count, " (bytes)", rows, error);
    }
    memcpy(key, list->count == rows ? list->indices : hex->indices, rows * sizeof *key);
    return LR_OK;
}

static lr_status parse_key(const char *text, size_t rows, size_t *key, bool *understood,
                           lr_error *error)
{
    reading *list = calloc(2, sizeof *list);
    if (!list) {
        return LR_OUT_OF_MEMORY(error);
    }
    reading *hex = list + 1;
    read_list(text, list);
    if (!strpbrk(text, ",;") || list->padded) {
        read_hex(text, hex);
    }
    *understood = list->count || hex->count;
    lr_status status = *understood ? choose(list, hex, rows, key, error)
                                   : LR_FAIL(error, LR_BAD_INPUT,
                                             "it is neither hex (0a141e) nor indices (10,20,30 or "
                                             "0x0a,0x14,0x1e)");
    free(list);
    return status;
}

static lr_status join_lines(lr_lines *lines, char *text, lr_error *error)
{
    lr_line line;
    lr_status status;
    while ((status = lr_lines_next(lines, &line, error)) == LR_OK && line.text) {
        text = stpcpy(stpcpy(text, line.text), "\n");
    }
    return status;
}

/* Reads the lines as if they had been typed as one. */
static lr_status read_text(const lr_file *file, size_t rows, size_t *key, bool *understood,
                           lr_error *error)
{
    if (file->size > MAX_TEXT_BYTES) {
        return LR_FAIL(error, LR_BAD_INPUT, "it has %zu bytes; a key in text may take %d",
                       file->size, MAX_TEXT_BYTES);
    }
    lr_lines lines;
    LR_TRY(lr_lines_open(file, NULL, &lines, error));
    char *text = calloc(lines.file.size + 2, 1);
    lr_status status = text ? join_lines(&lines, text, error) : LR_OUT_OF_MEMORY(error);
    status = status == LR_OK ? parse_key(text, rows, key, understood, error) : status;
    free(text);
    lr_lines_close(&lines);
    return status;
}

/* One key as a row or a column, or the same key in every row. */
static lr_status read_indices(lr_source *source, size_t rows, size_t *key, lr_error *error)
{
    size_t rows_a_key = source->columns == 1 && source->rows == rows ? rows : 1;
    if (rows_a_key * source->columns != rows) {
        return refuse_count(source->columns == 1 ? source->rows : source->columns, "", rows, error);
    }
    double stored[LR_RANK_MAX_ROWS];
    double values[LR_RANK_MAX_ROWS];
    for (size_t row = 0; row < source->rows; row += rows_a_key) {
        LR_TRY(source->read(source, (lr_range){row, row + rows_a_key},
                            (lr_range){0, source->columns}, stored, error));
        lr_to_doubles(stored, source->type == LR_I8 ? LR_U8 : source->type, rows, values);
        for (size_t i = 0; i < rows; i++) {
            if (!(values[i] >= 0 && values[i] <= UINT32_MAX) || values[i] != floor(values[i])) {
                return LR_FAIL(error, LR_BAD_INPUT, "subkey %zu is %g, which is no index", i,
                               values[i]);
            }
            if (row > 0 && key[i] != (size_t)values[i]) {
                return LR_FAIL(error, LR_BAD_INPUT, "its rows 0 and %zu differ; give one key", row);
            }
            key[i] = (size_t)values[i];
        }
    }
    return LR_OK;
}

static lr_status read_array(const lr_container *container, size_t rows, size_t *key,
                            lr_error *error)
{
    const lr_array *array;
    lr_source *source;
    LR_TRY(lr_role_find(container, LR_KEYS, &array, error));
    LR_TRY(lr_role_open(container, array, LR_KEYS, &source, error));
    lr_status status = read_indices(source, rows, key, error);
    lr_source_close(source);
    return status;
}

static lr_status read_file(const char *path, size_t rows, size_t *key, lr_error *error)
{
    lr_container container;
    /* Indices need not be bytes, so their text is left unread, as that of scores is. */
    LR_TRY(lr_container_probe(path, (lr_request){.role = LR_SCORES}, &container, error));
    bool is_text = !container.format || container.format->is_text, understood = false;
    lr_status status = LR_OK;
    if (is_text && !container.chosen) {
        understood = true;
        status = read_text(&container.file, rows, key, &understood, error);
    }
    if (!understood) { /* An array, or text with titles or labels, which is a table of bytes. */
        container.role = LR_KEYS;
        status = is_text && container.format ? container.format->list(&container, error) : LR_OK;
        status = status == LR_OK ? read_array(&container, rows, key, error) : status;
    }
    lr_container_close(&container);
    return status;
}

lr_status lr_subkeys_read(const char *text_or_path, size_t row_count, size_t *key, lr_error *error)
{
    if (row_count == 0 || row_count > LR_RANK_MAX_ROWS) {
        return LR_FAIL(error, LR_BAD_INPUT, "the table has %zu rows, but must have 1 to %d",
                       row_count, LR_RANK_MAX_ROWS);
    }
    bool understood = true;
    lr_status status = parse_key(text_or_path, row_count, key, &understood, error);
    bool is_file = !understood && lr_path_exists(text_or_path);
    if (is_file) {
        status = read_file(text_or_path, row_count, key, error);
    }
    if (status != LR_OK) {
        lr_error_prefix(error, "the key '%.200s'%s", text_or_path,
                        understood || is_file ? "" : " is no file");
    }
    return status;
}
