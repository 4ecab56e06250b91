#include "io/text/lines.h"

#include "base/parallel.h"
#include "base/sizes.h"
#include "io/spool.h"

#include <iconv.h>
#include <stdlib.h>

enum { BLOCK_BYTES = 1 << 16, BUFFER_BYTES = 1 << 20 };

typedef struct {
    const lr_file *file;
    size_t offset;
    iconv_t converter;
} utf16_stream;

static lr_status pull_utf8(void *stream, void *out, size_t room, size_t *got, lr_error *error)
{
    utf16_stream *input = stream;
    char block[BLOCK_BYTES];
    size_t size = lr_min(sizeof block, input->file->size - input->offset);
    LR_TRY(lr_file_read(input->file, input->offset, size, block, error));
    char *from = block;
    char *to = out;
    iconv(input->converter, &from, &size, &to, &room);
    input->offset += (size_t)(from - block);
    *got = (size_t)(to - (char *)out);
    if (*got == 0 && size > 0) {
        return LR_FAIL(error, LR_BAD_INPUT, "%s: byte %zu is not valid UTF-16", input->file->name,
                       input->offset);
    }
    return LR_OK;
}

static lr_status decode(const lr_file *file, const lr_resources *resources, lr_file *decoded,
                        lr_error *error)
{
    char mark[3] = {0};
    LR_TRY(lr_file_read(file, 0, lr_min(file->size, sizeof mark), mark, error));
    if (memcmp(mark, "\xff\xfe", 2) != 0 && memcmp(mark, "\xfe\xff", 2) != 0) {
        size_t start = memcmp(mark, "\xef\xbb\xbf", 3) == 0 ? 3 : 0;
        return lr_file_part(file, file->name, (lr_range){start, file->size}, decoded, error);
    }
    utf16_stream stream = {file, 0, iconv_open("UTF-8", "UTF-16")};
    if ((intptr_t)stream.converter == -1) {
        return LR_SYSTEM_FAIL(error, file->name);
    }
    lr_status status = lr_spool(pull_utf8, &stream, file->name, resources, decoded, error);
    iconv_close(stream.converter);
    return status;
}

lr_status lr_lines_open(const lr_file *file, const lr_resources *resources, lr_lines *lines,
                        lr_error *error)
{
    *lines = (lr_lines){.resources = resources};
    LR_TRY(decode(file, resources, &lines->file, error));
    lines->room = lr_min(lines->file.size + 1, BUFFER_BYTES);
    lines->buffer = malloc(lines->room + 1 + LR_LINE_SLACK);
    if (!lines->buffer) {
        lr_lines_close(lines);
        return LR_OUT_OF_MEMORY(error);
    }
    lr_lines_rewind(lines);
    return LR_OK;
}

/* Moves the unread part to the front, and reads on. A NUL follows what was read. */
static lr_status refill(lr_lines *lines, lr_error *error)
{
    LR_TRY(lr_poll(lines->resources, error));
    lines->end -= lines->begin;
    memmove(lines->buffer, lines->buffer + lines->begin, lines->end);
    lines->begin = 0;
    if (lines->end > LR_MAX_LINE_BYTES) {
        return LR_FAIL(error, LR_BAD_INPUT, "%s: line %zu is longer than the limit of %d MiB",
                       lines->file.name, lines->number + 1, LR_MAX_LINE_BYTES >> 20);
    }
    if (lines->end == lines->room) {
        size_t room = lr_min(2 * lines->room, LR_MAX_LINE_BYTES + 1);
        char *grown = realloc(lines->buffer, room + 1 + LR_LINE_SLACK);
        if (!grown) {
            return LR_OUT_OF_MEMORY(error);
        }
        lines->buffer = grown;
        lines->room = room;
    }
    size_t size = lr_min(lines->room - lines->end, lines->file.size - lines->offset);
    LR_TRY(lr_file_read(&lines->file, lines->offset, size, lines->buffer + lines->end, error));
    lines->offset += size;
    lines->end += size;
    lines->buffer[lines->end] = '\0';
    return LR_OK;
}

lr_status lr_lines_next_piece(lr_lines *lines, lr_line *line, lr_error *error)
{
    size_t length = strcspn(lines->buffer + lines->begin, "\r\n");
    while (lines->begin + length == lines->end && lines->offset < lines->file.size) {
        LR_TRY(refill(lines, error));
        length += strcspn(lines->buffer + length, "\r\n");
    }
    char *text = lines->buffer + lines->begin;
    bool ended = lines->begin + length < lines->end;
    if (ended && text[length] == '\0') {
        return LR_FAIL(error, LR_BAD_INPUT,
                       "%s: line %zu has a zero byte: the file is binary and of no known format, "
                       "or UTF-16 without a byte-order mark",
                       lines->file.name, lines->number + 1);
    }
    lines->number += !(lines->after_return && *text == '\n');
    lines->after_return = text[length] == '\r';
    lines->begin += length + ended;
    text[length] = '\0';
    *line = (lr_line){ended || length ? text : NULL, length, lines->number, ended};
    return LR_OK;
}

/* A spreadsheet's failed cell, such as #NUM! or #N/A, starts a row of values and not a comment. */
static bool starts_with_failed_cell(const char *text)
{
    size_t length = strspn(text, "#ABCDEFGHIJKLMNOPQRSTUVWXYZ/0!?");
    const char *next = text + length + strspn(text + length, ",;\t");
    return length > 2 && (*next ? next > text + length && strchr("0123456789+-.\"#", *next)
                                : strchr("!?", text[length - 1]) || !strncmp(text, "#N/A", 4));
}

static bool says_nothing(const char *text)
{
    text += strspn(text, " \t");
    return !*text || *text == '%' || strncmp(text, "//", 2) == 0 || strncmp(text, "```", 3) == 0 ||
           (*text == '#' && !starts_with_failed_cell(text));
}

lr_status lr_lines_next(lr_lines *lines, lr_line *line, lr_error *error)
{
    do {
        LR_TRY(lr_lines_next_piece(lines, line, error));
    } while (line->text && says_nothing(line->text));
    return LR_OK;
}

void lr_lines_rewind(lr_lines *lines)
{
    lines->begin = lines->end = lines->offset = lines->number = 0;
    lines->after_return = false;
    lines->buffer[0] = '\0';
}

void lr_lines_close(lr_lines *lines)
{
    lr_file_close(&lines->file);
    free(lines->buffer);
    *lines = (lr_lines){0};
}
