#include "password/banned.h"

#include "base/error.h"
#include "base/sizes.h"

#include <errno.h>
#include <fnmatch.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Blanks at either end do not count. Folding has made spaces of the no-break ones. */
static uint64_t hash_of(const lr_phrase *phrase)
{
    const uint32_t *begin = phrase->characters, *end = begin + phrase->length;
    while (begin < end && (*begin == ' ' || *begin == '\t')) {
        begin++;
    }
    while (begin < end && (end[-1] == ' ' || end[-1] == '\t')) {
        end--;
    }
    return lr_hash_of(LR_WORD, begin, (size_t)(end - begin));
}

static int compare_hashes(const void *a, const void *b)
{
    const uint64_t *left = a, *right = b;
    return (*left > *right) - (*left < *right);
}

bool lr_is_banned(const lr_password_banned *banned, const lr_phrase *phrase)
{
    uint64_t hash = hash_of(phrase);
    return banned->count > 0 &&
           bsearch(&hash, banned->hashes, banned->count, sizeof hash, compare_hashes);
}

static lr_status add(lr_password_banned *banned, const char *text, size_t size, lr_error *error)
{
    lr_phrase phrase;
    LR_TRY(lr_phrase_read(text, size, &phrase, error));
    if (banned->count == banned->room) {
        size_t room = lr_max(2 * banned->room, 64);
        uint64_t *grown = reallocarray(banned->hashes, room, sizeof *grown);
        if (!grown) {
            return LR_OUT_OF_MEMORY(error);
        }
        banned->hashes = grown;
        banned->room = room;
    }
    banned->hashes[banned->count++] = hash_of(&phrase);
    return LR_OK;
}

/* Takes over `filled`. */
static lr_status finish(lr_password_banned filled, lr_status status, lr_password_banned **banned,
                        lr_error *error)
{
    lr_wipe_stack();
    lr_password_banned *kept = status == LR_OK ? malloc(sizeof *kept) : NULL;
    if (!kept) {
        free(filled.hashes);
        return status == LR_OK ? LR_OUT_OF_MEMORY(error) : status;
    }
    if (filled.count > 0) {
        qsort(filled.hashes, filled.count, sizeof *filled.hashes, compare_hashes);
    }
    *kept = filled;
    *banned = kept;
    return LR_OK;
}

typedef struct {
    FILE *file;
    const char *rest;                     /* what is left to read, where there is no file */
    bool after_return;                    /* the last line ended in CR */
    size_t entries, doubtful;             /* lines so far */
    bool has_row;                         /* one of them has three cells or more */
    size_t number, size;                  /* of the line */
    char text[LR_MAX_PASSWORD_BYTES + 2]; /* with room for a byte too many, and a NUL */
    char buffer[BUFSIZ];                  /* the file's, so that it can be wiped */
} line_reader;

static int read_byte(line_reader *self)
{
    return self->file ? getc_unlocked(self->file) : *self->rest ? (uint8_t)*self->rest++ : EOF;
}

/* Lines end in LF, CRLF or CR. One that is too long is cut, just past the limit. */
static bool read_line(line_reader *self)
{
    int byte = read_byte(self);
    byte = byte == '\n' && self->after_return ? read_byte(self) : byte;
    self->size = 0;
    while (self->size <= LR_MAX_PASSWORD_BYTES && byte != EOF && byte != '\n' && byte != '\r') {
        self->text[self->size++] = (char)byte;
        byte = read_byte(self);
    }
    self->after_return = byte == '\r';
    self->text[self->size] = '\0';
    self->number++;
    return byte != EOF || self->size > 0;
}

/* What gets saved in place of a list, by its first line. */
static lr_status refuse_document(const char *line, lr_error *error)
{
    static const struct {
        const char *pattern, *what;
    } kinds[] = {
        {"[[{]", "JSON"},
        {"[[{][[{\"' ]*[\"']*[]},]", "JSON"},
        {"<[!?]*>*", "HTML or XML"},
        {"<!doctype *", "HTML or XML"},
        {"<html[ >]*", "HTML or XML"},
        {"{\\\\rtf*", "RTF"},
        {"%PDF-*", "PDF"},
        {"version https://git-lfs*", "a Git LFS pointer"},
        {"*/annex/objects/*", "a git-annex pointer"},
    };
    for (size_t i = 0; i < LR_COUNT_OF(kinds); i++) {
        if (fnmatch(kinds[i].pattern, line + strspn(line, " \t"), FNM_CASEFOLD) == 0) {
            return LR_FAIL(error, LR_BAD_INPUT,
                           "it seems to be %s; give the passwords as plain text, one a line",
                           kinds[i].what);
        }
    }
    return LR_OK;
}

/* Rewrites a spreadsheet's row as its cell: without padding, empty cells or quotes. */
static size_t to_cell(char *text)
{
    const char *begin = text + strspn(text, " \t,;"), *end = begin + strlen(begin);
    while (end > begin && strchr(" \t,;", end[-1])) {
        end--;
    }
    bool quoted = end - begin >= 2 && strchr("\"'", *begin) && end[-1] == *begin;
    size_t size = 0;
    for (const char *at = begin + quoted; at < end - quoted; at++) {
        text[size++] = *at;
        at += quoted && at[0] == end[-1] && at[1] == end[-1];
    }
    text[size] = '\0';
    return size;
}

/* Whether it has several columns, a count before it or after it, a bullet, or is a hash. */
static bool is_more_than_a_password(const char *cell)
{
    const char *space = strrchr(cell, ' '), *mark = strpbrk(cell, ":|");
    size_t digits = strspn(cell, "0123456789");
    const char *last = mark ? mark : space;
    return strpbrk(cell, "\t,;") || (digits > 0 && cell[digits] && strchr(" :|", cell[digits])) ||
           (digits > 0 && strncmp(cell + digits, ". ", 2) == 0) ||
           (last && last[1] && !last[1 + strspn(last + 1, "0123456789")]) ||
           strncmp(cell, "- ", 2) == 0 || strspn(cell, "0123456789abcdefABCDEF") >= 32;
}

/* A line may be the password as it stands, or a cell that holds it. Banning both does no harm. */
static lr_status add_line(lr_password_banned *banned, line_reader *line, lr_error *error)
{
    if (strlen(line->text) < line->size) {
        return LR_FAIL(error, LR_BAD_INPUT,
                       "it has a NUL byte; save the list as UTF-8, not as UTF-16 or compressed");
    }
    char *text = line->text + (strncmp(line->text, "\xef\xbb\xbf", 3) == 0 ? 3 : 0);
    size_t size = strlen(text);
    if (strspn(text, " \t") == size && line->size <= LR_MAX_PASSWORD_BYTES) {
        return LR_OK;
    }
    LR_TRY(line->entries == 0 ? refuse_document(text, error) : LR_OK);
    LR_TRY(add(banned, text, line->size > LR_MAX_PASSWORD_BYTES ? line->size : size, error));
    size_t cell_size = to_cell(text);
    const char *mark = strpbrk(text, "\t,;");
    line->entries += cell_size > 0;
    line->doubtful += is_more_than_a_password(text);
    line->has_row |= mark && strchr(mark + 1, *mark);
    return cell_size > 0 && cell_size < size ? add(banned, text, cell_size, error) : LR_OK;
}

static lr_status add_lines(lr_password_banned *banned, line_reader *line, lr_error *error)
{
    while (read_line(line)) {
        LR_TRY(add_line(banned, line, error));
    }
    return LR_OK;
}

/* A list that is misread would ban nothing, unseen. So no line is skipped, and doubt is refused. */
static lr_status refuse_doubtful(const line_reader *read, const char *name, lr_error *error)
{
    if (read->entries == 0) {
        return LR_FAIL(error, LR_BAD_INPUT, "%s: has no entries", name);
    }
    if ((read->doubtful > 1 || read->has_row) && 2 * read->doubtful > read->entries) {
        return LR_FAIL(error, LR_BAD_INPUT,
                       "%s: most lines seem to have counts, columns, bullets or hashes; keep only "
                       "the passwords, one a line",
                       name);
    }
    return LR_OK;
}

lr_status lr_password_banned_create(const char *const *texts, size_t count,
                                    lr_password_banned **banned, lr_error *error)
{
    line_reader line = {0};
    lr_password_banned filled = {0};
    lr_status status = LR_OK;
    for (size_t i = 0; i < count && status == LR_OK; i++) {
        line.rest = texts[i];
        status = add_lines(&filled, &line, error);
        if (status != LR_OK) {
            lr_error_prefix(error, "banned password %zu", i + 1);
        }
    }
    status = status == LR_OK ? refuse_doubtful(&line, "the banned list", error) : status;
    explicit_bzero(&line, sizeof line);
    return finish(filled, status, banned, error);
}

lr_status lr_password_banned_open(const char *path, lr_password_banned **banned, lr_error *error)
{
    line_reader line = {.file = fopen(path, "rbe")};
    if (!line.file) {
        return LR_FAIL(error, LR_IO_ERROR, "%s: %s", path, strerror(errno));
    }
    setvbuf(line.file, line.buffer, _IOFBF, sizeof line.buffer);
    lr_password_banned filled = {0};
    lr_status status = add_lines(&filled, &line, error);
    if (status != LR_OK) {
        lr_error_prefix(error, "%s: line %zu", path, line.number);
    } else if (ferror(line.file)) {
        status = LR_FAIL(error, LR_IO_ERROR, "%s: %s", path, strerror(errno));
    } else {
        status = refuse_doubtful(&line, path, error);
    }
    fclose(line.file);
    explicit_bzero(&line, sizeof line);
    return finish(filled, status, banned, error);
}

void lr_password_banned_free(lr_password_banned *banned)
{
    if (banned) {
        free(banned->hashes);
        free(banned);
    }
}
