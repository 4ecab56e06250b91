#include "password/dates.h"

#include "base/sizes.h"

#include <string.h>

static unsigned number_at(const uint32_t *digits, size_t count)
{
    unsigned number = 0;
    for (size_t i = 0; i < count; i++) {
        number = 10 * number + digits[i] - '0';
    }
    return number;
}

static bool is_year(const uint32_t *digits, size_t count)
{
    return count == 2 || (number_at(digits, count) >= 1900 && number_at(digits, count) < 2050);
}

/* In either order, each of one or two digits. */
static bool is_day_and_month(const uint32_t *digits, size_t count)
{
    for (size_t first = 1; first <= 2 && first < count; first++) {
        size_t a = number_at(digits, first), b = number_at(digits + first, count - first);
        if (count - first <= 2 && lr_min(a, b) >= 1 && lr_min(a, b) <= 12 && lr_max(a, b) <= 31) {
            return true;
        }
    }
    return false;
}

/* Some 60 years are likely, and 366 days. */
#define YEAR_BITS 6.0F
#define DAY_BITS 8.5F

static void find_bare_dates(const uint32_t *digits, size_t length, lr_route *by_length)
{
    for (size_t count = 1; count <= lr_min(length, 8) && lr_is_digit(digits[count - 1]); count++) {
        if (count == 4 && (is_year(digits, 4) || is_day_and_month(digits, 4))) {
            lr_keep_quicker(&by_length[4], (lr_route){is_year(digits, 4) ? YEAR_BITS : DAY_BITS + 1,
                                                      LR_FOUND_DATE});
        }
        for (size_t year = 2; year <= 4 && count > 4 && count >= year + 2; year += 2) {
            size_t rest = count - year;
            if ((is_year(digits + rest, year) && is_day_and_month(digits, rest)) ||
                (is_year(digits, year) && is_day_and_month(digits + year, rest))) {
                lr_keep_quicker(
                    &by_length[count],
                    (lr_route){YEAR_BITS + DAY_BITS + (rest < 4 || year == 4 ? 2.0F : 1),
                               LR_FOUND_DATE});
            }
        }
    }
}

#define MONTH_BITS 3.6F
#define ORDER_BITS 1.5F /* of the fields */
#define NAME_BITS 1.5F  /* the month's language, and whether it is cut short */
#define GAP_BITS 0.5F   /* the marks mostly go with the order */

/* A time that somebody chose is mostly round, so it counts for far less than 1,440 minutes. */
#define TIME_BITS 5.0F
#define SECONDS_BITS 1.5F

typedef struct {
    lr_lookup *lookup;
    const lr_phrase *phrase;
    lr_route *by_end;
    size_t named_at;     /* where months' names were last looked for, plus 1 */
    uint64_t name_lasts; /* bit i: one of those ends with character i */
} reader;

/* A date as far as it has been read. */
typedef struct {
    size_t at;
    float bits;
    unsigned fields, gaps;
    bool named;
} date;

static uint32_t character_at(const reader *self, size_t at)
{
    return at < self->phrase->length ? self->phrase->characters[at] : 0;
}

static bool is_one_of(const reader *self, size_t at, const char *marks)
{
    uint32_t character = character_at(self, at);
    return character > 0 && character < 128 && strchr(marks, (int)character);
}

static bool has_number(const reader *self, size_t at, size_t digits, unsigned least, unsigned most)
{
    for (size_t i = 0; i < digits; i++) {
        if (!lr_is_digit(character_at(self, at + i))) {
            return false;
        }
    }
    unsigned number = number_at(self->phrase->characters + at, digits);
    return number >= least && number <= most;
}

/* Past the first of the words that stands there. Each ends in a space. */
static size_t skip_word(const reader *self, size_t at, const char *words)
{
    for (; character_at(self, at) >= 'a' && *words; words = strchr(words, ' ') + 1) {
        size_t length = 0;
        while (words[length] != ' ' && character_at(self, at + length) == (uint32_t)words[length]) {
            length++;
        }
        if (words[length] == ' ') {
            return at + length;
        }
    }
    return at;
}

/* Past up to two marks, or the Chinese sign for year or month. */
static size_t skip_marks(const reader *self, size_t at)
{
    if (character_at(self, at) == 0x5e74 || character_at(self, at) == 0x6708) {
        return at + 1;
    }
    for (size_t i = 0; i < 2; i++) {
        at += is_one_of(self, at, " ,./-_'");
    }
    return at;
}

static uint64_t find_names(reader *self, size_t at)
{
    if (self->named_at != at + 1) {
        self->named_at = at + 1;
        self->name_lasts = 0;
        uint64_t hash = lr_hash_start(LR_WORD);
        size_t end = lr_min(self->phrase->length, at + LR_LONGEST_WORD);
        for (size_t i = at; i < end && lr_is_letter_at(self->phrase, i); i++) {
            hash = lr_hash_next(hash, self->phrase->characters[i]);
            const lr_slot *slot = lr_look_up(self->lookup, hash);
            self->name_lasts |= (uint64_t)(slot && slot->flags & LR_IS_MONTH) << i;
        }
    }
    return self->name_lasts;
}

static void offer(reader *self, size_t end, float bits)
{
    lr_keep_quicker(&self->by_end[end], (lr_route){bits, LR_FOUND_DATE});
}

/* With any thousandths, and the zone or the half of the day. */
static void end_time(reader *self, size_t at, float bits)
{
    offer(self, at, bits);
    at += is_one_of(self, at, ".") && has_number(self, at + 1, 3, 0, 999) ? 4 : 0;
    offer(self, skip_word(self, at, "z am pm "), bits + GAP_BITS);
    if (is_one_of(self, at, "+-") && has_number(self, at + 1, 2, 0, 14)) {
        at += 3 + is_one_of(self, at + 3, ":");
        if (has_number(self, at, 2, 0, 45)) {
            offer(self, at + 2, bits + SECONDS_BITS);
        }
    }
}

/* As in T23:59, T235959Z or " 9:30pm". */
static void read_time(reader *self, date read)
{
    size_t at = character_at(self, read.at) == 't' ? read.at + 1 : skip_marks(self, read.at);
    size_t digits = is_one_of(self, at + 1, ":") ? 1 : 2;
    if (at == read.at || !has_number(self, at, digits, 0, 24)) {
        return;
    }
    at += digits;
    for (unsigned field = 0; field < 2; field++) {
        at += is_one_of(self, at, ":.-h");
        if (!has_number(self, at, 2, 0, 59)) {
            return;
        }
        at += 2;
        read.bits += field ? SECONDS_BITS : TIME_BITS;
        end_time(self, at, read.bits);
    }
}

static void read_field(reader *self, const char *order, date read);

/* The field ends at `end`. Goes on to the next, with and without what may stand between them. */
static void end_field(reader *self, const char *order, date read, size_t end, float bits)
{
    read.at = end;
    read.bits += bits;
    read.fields++;
    if (read.named ? read.fields > 1 : read.gaps == 2) {
        offer(self, end, read.bits);
    }
    if (!order[1]) {
        read_time(self, read);
        return;
    }
    size_t marked = skip_marks(self, end), linked = skip_word(self, marked, "of del de ");
    date apart = {marked, read.bits + GAP_BITS, read.fields, read.gaps + 1, read.named};
    read_field(self, order + 1, marked > end ? apart : read);
    for (; linked > marked + 1; linked--) { /* del may be de and the start of a name */
        apart.at = skip_marks(self, linked);
        read_field(self, order + 1, apart);
    }
}

static void read_field(reader *self, const char *order, date read)
{
    for (size_t digits = 1; digits <= 2; digits++) {
        size_t end = read.at + digits;
        if (*order == 'y' && has_number(self, read.at, 2 * digits, 0, 9999) &&
            is_year(self->phrase->characters + read.at, 2 * digits)) {
            end_field(self, order, read, end + digits, YEAR_BITS);
        } else if (*order == 'm' && has_number(self, read.at, digits, 1, 12)) {
            end_field(self, order, read, end, MONTH_BITS);
        } else if (*order == 'd' && has_number(self, read.at, digits, 1, 31)) {
            end_field(self, order, read, end, DAY_BITS - MONTH_BITS);
            size_t ordinal = skip_word(self, end, "st nd rd th er o ");
            if (ordinal > end) {
                end_field(self, order, read, ordinal, DAY_BITS - MONTH_BITS + GAP_BITS);
            }
        }
    }
    read.named = true;
    for (uint64_t lasts =
             *order == 'm' && character_at(self, read.at) >= 'a' ? find_names(self, read.at) : 0;
         lasts; lasts &= lasts - 1) {
        end_field(self, order, read, (size_t)__builtin_ctzll(lasts) + 1, MONTH_BITS + NAME_BITS);
    }
}

static void read_date(reader *self, size_t at, float bits)
{
    static const char *const orders[] = {"dmy", "mdy", "ymd", "my"};
    for (size_t i = 0; i < LR_COUNT_OF(orders); i++) {
        read_field(self, orders[i], (date){.at = at, .bits = bits + ORDER_BITS});
    }
}

void lr_find_dates(lr_lookup *lookup, const lr_phrase *phrase, size_t begin, lr_route *by_end)
{
    reader self = {.lookup = lookup, .phrase = phrase, .by_end = by_end};
    find_bare_dates(phrase->characters + begin, phrase->length - begin, by_end + begin);
    size_t digits = 0;
    while (lr_is_digit(character_at(&self, begin + digits))) {
        digits++;
    }
    /* Any other date starts with one field, or with all three before a time, and goes on. */
    if (begin + digits + 3 <= phrase->length && (digits <= 2 || digits == 4 || digits == 8)) {
        read_date(&self, begin, 0);
    }
}

void lr_find_named_dates(lr_lookup *lookup, const lr_phrase *phrase, lr_range word, unsigned flags,
                         lr_route *by_end)
{
    reader self = {.lookup = lookup, .phrase = phrase, .by_end = by_end};
    if (!(lr_span_mask(word.end, phrase->length) & ~phrase->letters)) {
        return; /* no digit follows */
    }
    if (flags & LR_IS_MONTH) {
        read_date(&self, word.begin, 0);
    } else if (lr_range_length(word) >= 3) { /* the day of the week, which the date fixes */
        read_date(&self, skip_marks(&self, word.end), NAME_BITS);
    }
}
