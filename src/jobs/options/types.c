#include "jobs/options/types.h"

#include "attacks/distinguishers.h"
#include "base/error.h"
#include "base/sizes.h"
#include "io/text/cell.h"
#include "targets/cipher.h"

#include <leakrank/ranking.h>

#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

/* Defines parse_NAME, with the parameters that every type's parser has. */
#define PARSER(name)                                                                  \
    static lr_status parse_##name(__attribute__((unused)) const lr_option_type *type, \
                                  const char *text, void *member,                     \
                                  __attribute__((unused)) lr_error *error)

static lr_status refuse(const char *text, const char *expected, lr_error *error)
{
    bool negative = text[0] == '-' && text[1] >= '1' && text[1] <= '9';
    return LR_FAIL(error, LR_BAD_ARGUMENT, "'%s' is %snot %s", text,
                   negative ? "negative, and " : "", expected);
}

/* Advances past a run of digits. strtoumax alone would take "-1" as the largest number. */
static bool scan_whole(const char **text, uintmax_t most, uintmax_t *value)
{
    if (**text < '0' || **text > '9') {
        return false;
    }
    char *end;
    errno = 0;
    *value = strtoumax(*text, &end, 10);
    *text = end;
    return errno == 0 && *value <= most;
}

/* Advances past a finite decimal number without a sign, whatever the locale. */
static bool scan_real(const char **text, double *value)
{
    char digits[128] = "";
    size_t length = strspn(*text, "0123456789.eE+-");
    if (length >= sizeof digits || strspn(*text, "0123456789.") == 0) {
        return false;
    }
    lr_cell number;
    lr_cell_parse(memcpy(digits, *text, length), &number);
    *text += length;
    *value = number.value;
    return number.kind == LR_CELL_NUMBER;
}

static bool scan_letter(const char **text, char letter)
{
    bool found = **text == letter;
    *text += found;
    return found;
}

static void store_whole(const lr_option_type *type, uint64_t value, void *member)
{
    uint32_t narrow = (uint32_t)value;
    memcpy(member, type->size == sizeof narrow ? (void *)&narrow : &value, type->size);
}

PARSER(flag)
{
    *(bool *)member = !text || strcmp(text, "true") == 0;
    return *(bool *)member || strcmp(text, "false") == 0 ? LR_OK
                                                         : refuse(text, "true or false", error);
}

PARSER(whole)
{
    const char *rest = text;
    uintmax_t value;
    if (!scan_whole(&rest, type->most, &value) || *rest || value < type->least) {
        lr_error expected;
        lr_error_set(&expected, "a whole number from %" PRIu64 " to %" PRIu64, type->least,
                     type->most);
        return refuse(text, expected.message, error);
    }
    store_whole(type, value, member);
    return LR_OK;
}

PARSER(positive)
{
    const char *rest = text;
    bool valid = scan_real(&rest, member) && !*rest && *(double *)member > 0;
    return valid ? LR_OK : refuse(text, "a number above 0", error);
}

PARSER(non_negative)
{
    const char *rest = text;
    bool valid = scan_real(&rest, member) && !*rest;
    return valid ? LR_OK : refuse(text, "a number of 0 or more", error);
}

/* The bytes in a unit such as "M", "MB" or "MiB"; 0 if it is none. */
static double unit_bytes(const char *unit)
{
    static const char prefixes[] = "KkMmGgTt";
    const char *prefix = *unit ? strchr(prefixes, *unit) : NULL;
    const char *rest = prefix ? unit + 1 : unit;
    if (*rest && strcasecmp(rest, "B") != 0 && !(prefix && strcasecmp(rest, "iB") == 0)) {
        return 0;
    }
    return prefix ? ldexp(1024, (int)(prefix - prefixes) / 2 * 10) : 1;
}

PARSER(size)
{
    const char *unit = text;
    double number;
    double bytes = scan_real(&unit, &number) ? number * unit_bytes(unit) : 0;
    if (bytes < 1 || bytes >= (double)SIZE_MAX) {
        return refuse(text, "a size such as 512M or 2G", error);
    }
    *(size_t *)member = (size_t)bytes;
    return LR_OK;
}

/* Reads the range that ends at the next comma, or with the text. */
static lr_status read_range(const char *text, lr_range *range, lr_error *error)
{
    const char *rest = text, *last = text + strcspn(text, ",");
    int length = (int)lr_min((size_t)(last - text), sizeof error->message);
    uintmax_t begin = 0, end = LR_TO_END;
    if (!(*rest == ':' || scan_whole(&rest, LR_TO_END - 1, &begin)) || !scan_letter(&rest, ':') ||
        !(rest == last || scan_whole(&rest, LR_TO_END - 1, &end)) || rest != last) {
        lr_error part;
        lr_error_set(&part, "%.*s", length, text);
        return refuse(part.message, "a range such as 0:100, 100: or :100", error);
    }
    if (begin >= end) {
        return LR_FAIL(error, LR_BAD_ARGUMENT, "'%.*s' is empty: A:B runs from A to just before B",
                       length, text);
    }
    *range = (lr_range){begin, end};
    return LR_OK;
}

PARSER(range)
{
    return strchr(text, ',') ? refuse(text, "a single range such as 0:100, 100: or :100", error)
                             : read_range(text, member, error);
}

/* One window is the job's `samples`. Several go to its preprocessing. */
PARSER(windows)
{
    lr_windows windows = {0};
    const char *rest = text;
    do {
        if (windows.count == LR_MAX_WINDOWS) {
            return LR_FAIL(error, LR_BAD_ARGUMENT, "has more than the limit of %d windows",
                           LR_MAX_WINDOWS);
        }
        rest += strspn(rest, " ");
        LR_TRY(read_range(rest, &windows.items[windows.count++], error));
        rest += strcspn(rest, ",");
    } while (scan_letter(&rest, ','));
    lr_settings *all = member;
    if (windows.count == 1) {
        all->attack.samples = all->ttest.samples = all->snr.samples = all->compare.samples =
            all->convert.samples = windows.items[0];
    } else {
        all->attack.signal.windows = all->ttest.signal.windows = all->snr.signal.windows =
            all->compare.signal.windows = all->convert.signal.windows = windows;
    }
    return LR_OK;
}

PARSER(alignment)
{
    lr_signal_options *options = member;
    options->align = (lr_range){0, 0};
    options->align_auto = strcmp(text, "auto") == 0;
    if (!options->align_auto && !strchr(text, ':')) {
        return refuse(text, "a range such as 0:100, or auto", error);
    }
    return options->align_auto ? LR_OK : parse_range(type, text, &options->align, error);
}

/* Advances past an index, or a range of them that is not empty. */
static bool scan_indices(const char **text, uintmax_t *begin, uintmax_t *end)
{
    if (!scan_whole(text, SIZE_MAX - 1, begin)) {
        return false;
    }
    *end = *begin + 1;
    return !scan_letter(text, ':') || (scan_whole(text, SIZE_MAX, end) && *begin < *end);
}

PARSER(indices)
{
    lr_index_list *list = member;
    const char *rest = text;
    do {
        uintmax_t begin, end;
        rest += strspn(rest, " ");
        if (!scan_indices(&rest, &begin, &end) || (*rest && *rest != ',')) {
            return refuse(text, "a list such as 0,2,8:12 (a range excludes its end)", error);
        }
        if (end - begin > LR_MAX_SUBKEYS - list->count) {
            return LR_FAIL(error, LR_BAD_ARGUMENT, "'%s' lists more than %d", text, LR_MAX_SUBKEYS);
        }
        while (begin < end) {
            list->indices[list->count++] = begin++;
        }
    } while (scan_letter(&rest, ','));
    return LR_OK;
}

/* Also for an lr_input and an lr_set_input, whose first member is their text. */
PARSER(text)
{
    *(const char **)member = text;
    return LR_OK;
}

PARSER(another_text)
{
    lr_text_list *list = member;
    if (list->count == LR_MAX_REPEATS) {
        return LR_FAIL(error, LR_BAD_ARGUMENT, "it is given more than %d times", LR_MAX_REPEATS);
    }
    list->texts[list->count++] = text;
    return LR_OK;
}

lr_status lr_data_path_check(const char *path, lr_error *error)
{
    const char *dot = strrchr(path, '.');
    return dot && (strcasecmp(dot, ".npy") == 0 || strcasecmp(dot, ".csv") == 0)
               ? LR_OK
               : LR_FAIL(error, LR_BAD_ARGUMENT, "'%s' must end in .npy or .csv", path);
}

PARSER(data_path)
{
    LR_TRY(lr_data_path_check(text, error));
    return parse_text(type, text, member, error);
}

static const char *raw_name(size_t index)
{
    static const char *const names[] = {
        [LR_I8] = "i8",   [LR_U8] = "u8",   [LR_I16] = "i16", [LR_U16] = "u16",
        [LR_I32] = "i32", [LR_U32] = "u32", [LR_I64] = "i64", [LR_U64] = "u64",
        [LR_F16] = "f16", [LR_F32] = "f32", [LR_F64] = "f64",
    };
    return index < LR_COUNT_OF(names) ? names[index] : NULL;
}

PARSER(raw)
{
    lr_read_options *options = member;
    for (lr_type each = LR_I8; each <= LR_F64; each++) {
        if (strcmp(text, raw_name(each)) == 0 || strcmp(text, lr_type_name(each)) == 0) {
            options->raw = true;
            options->raw_type = each;
            return LR_OK;
        }
    }
    return LR_FAIL(error, LR_BAD_ARGUMENT, "'%s' is not a type such as %s", text,
                   lr_option_type_names(type, " or ").text);
}

/* A flag that stands for the enumerator `most`, and if it is false for `least`. */
PARSER(either)
{
    bool set;
    LR_TRY(parse_flag(type, text, &set, error));
    store_whole(type, set ? type->most : type->least, member);
    return LR_OK;
}

PARSER(bins)
{
    return lr_bins_parse(text, member, error);
}

/* Reads items between commas into an array of at most `most`. */
static lr_status read_list(const char *text, const lr_option_type *item, void *values, size_t most,
                           size_t *count, lr_error *error)
{
    char *items = strdup(text);
    lr_status status = items ? LR_OK : LR_OUT_OF_MEMORY(error);
    *count = 0;
    for (char *rest = items; rest && status == LR_OK;) {
        rest += strspn(rest, " ");
        status = *count < most ? item->parse(item, strsep(&rest, ", "),
                                             (char *)values + (*count)++ * item->size, error)
                               : LR_FAIL(error, LR_BAD_ARGUMENT, "lists more than %zu", most);
    }
    free(items);
    return status;
}

static int by_size(const void *a, const void *b)
{
    size_t left = *(const size_t *)a, right = *(const size_t *)b;
    return (left > right) - (left < right);
}

/* In any order; a number that is repeated counts once. */
PARSER(points)
{
    lr_compare_options *options = member;
    size_t *points = options->points;
    size_t listed;
    LR_TRY(read_list(text, &lr_as_count, points, LR_MAX_COMPARE_POINTS, &listed, error));
    qsort(points, listed, sizeof *points, by_size);
    options->point_count = 0;
    for (size_t i = 0; i < listed; i++) {
        if (i == 0 || points[i] != points[options->point_count - 1]) {
            points[options->point_count++] = points[i];
        }
    }
    return LR_OK;
}

PARSER(bins_list)
{
    lr_compare_options *options = member;
    return read_list(text, &lr_as_bins, options->bins, LR_MAX_COMPARE_BINS, &options->bins_count,
                     error);
}

PARSER(degree_list)
{
    lr_compare_options *options = member;
    return read_list(text, &lr_as_small_count, options->lra_degrees, LR_MAX_LRA_DEGREE,
                     &options->lra_degree_count, error);
}

PARSER(block)
{
    lr_key block;
    if (lr_key_read(text, &block, NULL) != LR_OK || block.size != LR_ENUMERATE_BYTES) {
        return refuse(text, "one block of 32 hex digits", error);
    }
    memcpy(member, block.bytes, block.size);
    return LR_OK;
}

/* The type's first name stands for the enumerator `least`, and so on. */
PARSER(choice)
{
    for (size_t i = 0; type->name(i); i++) {
        if (strcasecmp(text, type->name(i)) == 0) {
            store_whole(type, type->least + i, member);
            return LR_OK;
        }
    }
    return refuse(text, lr_option_type_names(type, " or ").text, error);
}

static const char *effort_name(size_t index)
{
    return index <= LR_SEARCH_FULL - LR_SEARCH_OFF
               ? lr_search_effort_name((lr_search_effort)(LR_SEARCH_OFF + index))
               : NULL;
}

static const char *score_kind_name(size_t index)
{
    return index <= LR_COSTS ? lr_score_kind_name((lr_score_kind)index) : NULL;
}

static const char *prediction_kind_name(size_t index)
{
    static const char *const names[] = {"prob", "log"};
    return index < LR_COUNT_OF(names) ? names[index] : NULL;
}

static const char *rank_method_name(size_t index)
{
    return index <= LR_RANK_EXACT ? lr_rank_method_name((lr_rank_method)index) : NULL;
}

static const char *list_format_name(size_t index)
{
    static const char *const names[] = {"auto", "plain", "count-first", "count-last", "ranked"};
    return index < LR_COUNT_OF(names) ? names[index] : NULL;
}

static const char *distinguisher_name(size_t index)
{
    const lr_distinguisher *row = lr_distinguisher_at(index);
    return row ? row->name : NULL;
}

static lr_status parse_remark(const lr_option_type *type, const char *text, void *member,
                              lr_error *error)
{
    enum { LONGEST = 1000 }; /* a third of a printed sheet */
    return strlen(text) > LONGEST
               ? LR_FAIL(error, LR_BAD_ARGUMENT, "is longer than the limit of %d bytes", LONGEST)
               : parse_text(type, text, member, error);
}

lr_sentence lr_option_type_names(const lr_option_type *type, const char *last)
{
    lr_sentence names = {""};
    for (size_t i = 0; type->name(i); i++) {
        lr_sentence_append(&names, "%s%s",
                           !i                  ? ""
                           : type->name(i + 1) ? ", "
                                               : last,
                           type->name(i));
    }
    return names;
}

#define TYPE(name, shape, member, parser, ...) \
    const lr_option_type lr_as_##name = {      \
        .form = LR_FORM_##shape, .size = sizeof(member), .parse = parse_##parser, __VA_ARGS__}

TYPE(flag, FLAG, bool, flag, );
TYPE(count, WHOLE, size_t, whole, .least = 1, .most = UINT32_MAX);
TYPE(large_count, WHOLE, size_t, whole, .least = 1, .most = SIZE_MAX);
TYPE(small_count, WHOLE, unsigned, whole, .least = 1, .most = 4096);
TYPE(score, WHOLE, unsigned, whole, .most = 4);
TYPE(distance, WHOLE, size_t, whole, .most = UINT32_MAX);
TYPE(seed, WHOLE, uint64_t, whole, .most = UINT64_MAX);
TYPE(size, RULE, size_t, size, );
TYPE(positive, REAL, double, positive, );
TYPE(non_negative, REAL, double, non_negative, );
TYPE(range, RANGE, lr_range, range, );
TYPE(windows, RANGES, lr_settings, windows, );
TYPE(alignment, RANGE, lr_signal_options, alignment, );
TYPE(indices, WHOLES, lr_index_list, indices, );
TYPE(word, WORD, const char *, text, );
TYPE(remark, WORD, const char *, remark, );
TYPE(words, WORD, lr_text_list, another_text, .repeatable = true);
TYPE(path, PATH, const char *, text, );
TYPE(paths, PATH, lr_text_list, another_text, .repeatable = true);
TYPE(data_path, PATH, const char *, data_path, );
TYPE(array, ARRAY, lr_input, text, );
TYPE(key, KEY, lr_input, text, );
TYPE(target, TABLE, lr_input, text, .name = lr_intermediate_name);
TYPE(model, TABLE, lr_input, text, );
TYPE(set, SET, lr_set_input, text, );
TYPE(raw, DTYPE, lr_read_options, raw, .name = raw_name);
TYPE(signed, FLAG, lr_sign, either, .least = LR_UNSIGNED, .most = LR_SIGNED);
TYPE(unsigned, FLAG, lr_sign, either, .least = LR_SIGNED, .most = LR_UNSIGNED);
TYPE(distinguishers, RULES, const char *, text, .name = distinguisher_name);
TYPE(bins, RULE, lr_bins, bins, );
TYPE(points, WHOLES, lr_compare_options, points, );
TYPE(bins_list, RULES, lr_compare_options, bins_list, );
TYPE(degree_list, WHOLES, lr_compare_options, degree_list, );
TYPE(block, BYTES, uint8_t[LR_ENUMERATE_BYTES], block, );
TYPE(effort, CHOICE, lr_search_effort, choice, .least = LR_SEARCH_OFF, .name = effort_name);
TYPE(score_kind, CHOICE, lr_score_kind, choice, .name = score_kind_name);
TYPE(prediction_kind, CHOICE, lr_prediction_kind, choice, .least = LR_PREDICTED_PROBABILITIES,
     .name = prediction_kind_name);
TYPE(rank_method, CHOICE, lr_rank_method, choice, .name = rank_method_name);
TYPE(list_format, CHOICE, unsigned, choice, .name = list_format_name);
