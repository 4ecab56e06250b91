#include "password_list.h"

#include "output.h"

#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <string.h>
#include <strings.h>
#include <sys/stat.h>
#include <unistd.h>

/* A list that has more bad lines than this, and than good ones, is not what it was taken for. */
enum { FEW_BAD_LINES = 10 };

typedef struct {
    password_list *list;
    lr_password_trainer *trainer; /* NULL while a dictionary is being counted */
    list_layout layout;
    size_t dictionary_size, with_columns;
    double people; /* the sum of the counts so far */
    secret_lines lines;
} feeder;

/* The bytes of the gap between words that starts the line, if one does. */
static size_t gap_size(secret_line line)
{
    bool no_break_space = line.size >= 2 && memcmp(line.text, "\xc2\xa0", 2) == 0;
    return no_break_space ? 2 : line.size > 0 && strchr(" \t,;", *line.text);
}

/* Takes the first word off the line. It is empty if there is none. */
static secret_line take_word(secret_line *line)
{
    for (size_t gap = gap_size(*line); gap > 0; gap = gap_size(*line)) {
        *line = (secret_line){line->text + gap, line->size - gap};
    }
    secret_line word = {line->text, 0};
    for (; line->size > 0 && gap_size(*line) == 0; word.size++) {
        *line = (secret_line){line->text + 1, line->size - 1};
    }
    return word;
}

static lr_status add_with_followers(const feeder *self, secret_line line, lr_error *error)
{
    bool too_long = line.size > LR_MAX_PASSWORD_BYTES;
    secret_line first = take_word(&line);
    if (too_long || first.size == 0) {
        return LR_BAD_INPUT;
    }
    TRY(lr_password_trainer_add_spoken(self->trainer, self->list->number, first.text, first.size,
                                       (double)self->list->used + 1, error));
    size_t rank = 0;
    for (secret_line next = take_word(&line); next.size > 0; next = take_word(&line)) {
        TRY(lr_password_trainer_add_pair(self->trainer, first.text, first.size, next.text,
                                         next.size, (double)++rank, error));
    }
    return LR_OK;
}

static lr_status add_series(const feeder *self, secret_line line, lr_error *error)
{
    bool too_long = line.size > LR_MAX_PASSWORD_BYTES;
    secret_line word = take_word(&line), next = take_word(&line);
    if (too_long || next.size == 0) {
        return LR_BAD_INPUT;
    }
    for (; next.size > 0; word = next, next = take_word(&line)) {
        TRY(lr_password_trainer_add_step(self->trainer, word.text, word.size, next.text, next.size,
                                         error));
    }
    return LR_OK;
}

static lr_status add_entry(const feeder *self, secret_line entry, double count, lr_error *error)
{
    double rank = (double)self->list->used; /* from 0 */
    switch (self->layout.format) {
    case LIST_DICTIONARY:
        return self->trainer ? lr_password_trainer_add_word(self->trainer, entry.text, entry.size,
                                                            (double)self->dictionary_size, error)
                             : LR_OK;
    case LIST_WORDS:
        return lr_password_trainer_add_word(self->trainer, entry.text, entry.size, rank + 1, error);
    case LIST_LANGUAGE: return add_with_followers(self, entry, error);
    case LIST_SERIES: return add_series(self, entry, error);
    case LIST_MONTHS:
        return lr_password_trainer_add_month(self->trainer, entry.text, entry.size, error);
    case LIST_RANKED: /* Zipf's law, flattened at the head, stands in for the counts */
        return lr_password_trainer_add(self->trainer, entry.text, entry.size, pow(rank + 10, -0.9),
                                       error);
    default: return lr_password_trainer_add(self->trainer, entry.text, entry.size, count, error);
    }
}

/* A spreadsheet's last row, which would pass for the commonest password. */
static bool is_total(const feeder *self, secret_line entry, double count)
{
    return self->list->used > 1 && count == self->people && entry.size >= 5 &&
           strncasecmp(entry.text, "total", 5) == 0;
}

static lr_status feed_line(feeder *self, secret_line line, lr_error *error)
{
    password_list *list = self->list;
    double count;
    line_kind kind = list_layout_split(self->layout, &line, &count);
    if (kind == LINE_UNCLEAR_COUNT) {
        return FAIL(error, LR_BAD_INPUT,
                    "%s: line %zu: the count must be a whole number, in digits only", list->path,
                    self->lines.number);
    }
    /* A third of a spelling dictionary is possessives, which would only dilute it. */
    if (kind == LINE_EMPTY ||
        (list->format == LIST_DICTIONARY && memchr(line.text, '\'', line.size))) {
        return LR_OK;
    }
    bool bad = kind == LINE_BAD || is_total(self, line, count);
    lr_status status = bad ? LR_BAD_INPUT : add_entry(self, line, count, error);
    if (status == LR_BAD_INPUT) {
        list->first_skipped = list->skipped++ ? list->first_skipped : self->lines.number;
        return LR_OK;
    }
    list->used++;
    self->people += count;
    self->with_columns += !self->layout.separator && has_columns(line);
    return status;
}

static lr_status feed_lines(feeder *self, lr_error *error)
{
    const lr_resources *resources = self->lines.resources;
    struct stat facts;
    bool has_progress =
        resources->progress && fstat(self->lines.descriptor, &facts) == 0 && facts.st_size > 0;
    TRY(list_layout_find(&self->lines, &self->layout, error));
    for (;;) {
        secret_line line;
        TRY(secret_lines_next(&self->lines, &line, error));
        if (!line.text) {
            return LR_OK;
        }
        TRY(feed_line(self, line, error));
        if (has_progress && self->lines.number % 65536 == 0) {
            resources->progress(resources->user,
                                (double)lseek(self->lines.descriptor, 0, SEEK_CUR) /
                                    (double)facts.st_size);
        }
    }
}

/* The layout came from the first lines; the whole list must bear it out. */
static lr_status check_whole(const feeder *self, lr_error *error)
{
    const password_list *list = self->list;
    if (list->skipped > list->used && (list->skipped > FEW_BAD_LINES || list->used == 0)) {
        return FAIL(error, LR_BAD_INPUT,
                    "%s: %zu of its %zu lines are not %s, starting with line %zu", list->path,
                    list->skipped, list->skipped + list->used,
                    self->layout.separator ? "a password and a count in UTF-8" : "short UTF-8 text",
                    list->first_skipped);
    }
    if (list->used == 0) {
        return FAIL(error, LR_BAD_INPUT, "%s: has no entries", list->path);
    }
    if (list->format != LIST_PLAIN && list->format != LIST_SERIES &&
        2 * self->with_columns > list->used) {
        return FAIL(error, LR_BAD_INPUT, "%s: most lines seem to have counts or columns; %s",
                    list->path,
                    list->format == LIST_AUTO ? "give --format" : "keep only the entries");
    }
    return LR_OK;
}

static lr_status feed(feeder *self, lr_password_trainer *trainer, lr_error *error)
{
    if (self->list->format == LIST_DICTIONARY) {
        secret_lines unread = self->lines;
        TRY(feed_lines(self, error));
        if (lseek(self->lines.descriptor, 0, SEEK_SET) != 0) {
            return FAIL(error, LR_BAD_INPUT, "%s: a dictionary must be a file, as it is read twice",
                        self->list->path);
        }
        self->dictionary_size = self->list->used;
        self->with_columns = self->list->used = self->list->skipped = 0;
        self->lines = unread;
    }
    self->trainer = trainer;
    TRY(feed_lines(self, error));
    return check_whole(self, error);
}

lr_status password_list_feed(password_list *list, lr_password_trainer *trainer,
                             const lr_resources *resources, lr_error *error)
{
    int descriptor =
        strcmp(list->path, "-") == 0 ? dup(STDIN_FILENO) : open(list->path, O_RDONLY | O_CLOEXEC);
    if (descriptor < 0) {
        return FAIL(error, LR_IO_ERROR, "%s: %s", list->path, strerror(errno));
    }
    feeder self = {.list = list,
                   .layout = {.format = list->format},
                   .lines = {.descriptor = descriptor,
                             .name = list->path,
                             .resources = resources,
                             .return_ends_line = true}};
    lr_status status = feed(&self, trainer, error);
    list->format = self.layout.format;
    secret_lines_wipe(&self.lines);
    close(descriptor);
    return status;
}
