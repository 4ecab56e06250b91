#include "values.h"

#include "output.h"

#include <leakrank/accumulator.h>
#include <leakrank/report.h>
#include <leakrank/search.h>

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

enum { LARGEST_SMALL_COUNT = 4096 };

static lr_status refuse(const char *text, const char *expected, lr_error *error)
{
    return FAIL(error, LR_BAD_ARGUMENT, "'%s' is not %s", text, expected);
}

/* Advances past a run of digits. strtoumax alone would take "-1" as the largest number. */
static bool scan_whole(const char **text, uintmax_t maximum, uintmax_t *value)
{
    if (!isdigit((unsigned char)**text)) {
        return false;
    }
    char *end;
    errno = 0;
    *value = strtoumax(*text, &end, 10);
    *text = end;
    return errno == 0 && *value <= maximum;
}

/* Advances past a finite decimal number without a sign. */
static bool scan_real(const char **text, double *value)
{
    char *end;
    *value = strtod(*text, &end);
    size_t length = (size_t)(end - *text);
    bool decimal = strspn(*text, "0123456789.") > 0 && strspn(*text, "0123456789.eE+-") >= length;
    *text = end;
    return decimal && length > 0 && isfinite(*value);
}

static bool scan_letter(const char **text, char letter)
{
    bool found = **text == letter;
    *text += found;
    return found;
}

static lr_status read_whole(const char *text, uintmax_t minimum, uintmax_t maximum,
                            uintmax_t *value, lr_error *error)
{
    const char *rest = text;
    if (!scan_whole(&rest, maximum, value) || *rest || *value < minimum) {
        return FAIL(error, LR_BAD_ARGUMENT, "'%s' is not a whole number from %ju to %ju", text,
                    minimum, maximum);
    }
    return LR_OK;
}

lr_status parse_flag(const char *text, void *value, lr_error *error)
{
    (void)text;
    (void)error;
    *(bool *)value = true;
    return LR_OK;
}

lr_status parse_text(const char *text, void *value, lr_error *error)
{
    (void)error;
    *(const char **)value = text;
    return LR_OK;
}

lr_status parse_another_text(const char *text, void *value, lr_error *error)
{
    text_list *list = value;
    if (list->count == MAX_REPEATS) {
        return FAIL(error, LR_BAD_ARGUMENT, "it is given more than %d times", MAX_REPEATS);
    }
    list->texts[list->count++] = text;
    return LR_OK;
}

lr_status parse_count(const char *text, void *value, lr_error *error)
{
    uintmax_t count;
    TRY(read_whole(text, 1, UINT32_MAX, &count, error));
    *(size_t *)value = count;
    return LR_OK;
}

lr_status parse_small_count(const char *text, void *value, lr_error *error)
{
    uintmax_t count;
    TRY(read_whole(text, 1, LARGEST_SMALL_COUNT, &count, error));
    *(unsigned *)value = (unsigned)count;
    return LR_OK;
}

lr_status parse_distance(const char *text, void *value, lr_error *error)
{
    uintmax_t distance;
    TRY(read_whole(text, 0, UINT32_MAX, &distance, error));
    *(size_t *)value = distance;
    return LR_OK;
}

lr_status parse_seed(const char *text, void *value, lr_error *error)
{
    uintmax_t seed;
    TRY(read_whole(text, 0, UINT64_MAX, &seed, error));
    *(uint64_t *)value = seed;
    return LR_OK;
}

lr_status parse_positive(const char *text, void *value, lr_error *error)
{
    const char *rest = text;
    bool valid = scan_real(&rest, value) && !*rest && *(double *)value > 0;
    return valid ? LR_OK : refuse(text, "a number above 0", error);
}

lr_status parse_non_negative(const char *text, void *value, lr_error *error)
{
    const char *rest = text;
    return scan_real(&rest, value) && !*rest ? LR_OK : refuse(text, "a number of 0 or more", error);
}

/* The bytes in a unit such as "M", "MB" or "MiB"; 0 if it is none. */
static double unit_bytes(const char *unit)
{
    static const char prefixes[] = "KMGT";
    const char *prefix = *unit ? strchr(prefixes, toupper((unsigned char)*unit)) : NULL;
    const char *rest = prefix ? unit + 1 : unit;
    if (*rest && strcasecmp(rest, "B") != 0 && !(prefix && strcasecmp(rest, "iB") == 0)) {
        return 0;
    }
    return prefix ? ldexp(1024, 10 * (int)(prefix - prefixes)) : 1;
}

lr_status parse_size(const char *text, void *value, lr_error *error)
{
    const char *unit = text;
    double number;
    double bytes = scan_real(&unit, &number) ? number * unit_bytes(unit) : 0;
    if (bytes < 1 || bytes >= (double)SIZE_MAX) {
        return refuse(text, "a size such as 512M or 2G", error);
    }
    *(size_t *)value = (size_t)bytes;
    return LR_OK;
}

lr_status parse_range(const char *text, void *value, lr_error *error)
{
    const char *rest = text;
    uintmax_t begin = 0;
    uintmax_t end = LR_TO_END;
    if (!(*rest == ':' || scan_whole(&rest, LR_TO_END - 1, &begin)) || !scan_letter(&rest, ':') ||
        !(!*rest || scan_whole(&rest, LR_TO_END - 1, &end)) || *rest) {
        return refuse(text, "a range such as 0:100, 100: or :100", error);
    }
    if (begin >= end) {
        return FAIL(error, LR_BAD_ARGUMENT, "'%s' is empty: A:B runs from A to just before B",
                    text);
    }
    *(lr_range *)value = (lr_range){begin, end};
    return LR_OK;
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

lr_status parse_indices(const char *text, void *value, lr_error *error)
{
    index_list *list = value;
    const char *rest = text;
    do {
        uintmax_t begin;
        uintmax_t end;
        rest += strspn(rest, " ");
        if (!scan_indices(&rest, &begin, &end) || (*rest && *rest != ',')) {
            return refuse(text, "a list such as 0,2,8:12 (a range excludes its end)", error);
        }
        if (end - begin > LR_MAX_SUBKEYS - list->count) {
            return FAIL(error, LR_BAD_ARGUMENT, "'%s' lists more than %d", text, LR_MAX_SUBKEYS);
        }
        while (begin < end) {
            list->indices[list->count++] = begin++;
        }
    } while (scan_letter(&rest, ','));
    return LR_OK;
}

lr_status parse_bins(const char *text, void *value, lr_error *error)
{
    return lr_bins_parse(text, value, error);
}

lr_status parse_score_kind(const char *text, void *value, lr_error *error)
{
    for (lr_score_kind kind = LR_PROBABILITIES; kind <= LR_COSTS; kind++) {
        if (strcasecmp(text, lr_score_kind_name(kind)) == 0) {
            *(lr_score_kind *)value = kind;
            return LR_OK;
        }
    }
    return refuse(text, "prob, log or cost", error);
}

lr_status parse_rank_method(const char *text, void *value, lr_error *error)
{
    for (lr_rank_method method = LR_RANK_AUTO; method <= LR_RANK_EXACT; method++) {
        if (strcasecmp(text, lr_rank_method_name(method)) == 0) {
            *(lr_rank_method *)value = method;
            return LR_OK;
        }
    }
    return refuse(text, "auto, esrank, histogram or exact", error);
}

lr_status parse_search(const char *text, void *value, lr_error *error)
{
    for (lr_search_effort effort = LR_SEARCH_OFF; effort <= LR_SEARCH_FULL; effort++) {
        if (strcmp(text, lr_search_effort_name(effort)) == 0) {
            *(lr_search_effort *)value = effort;
            return LR_OK;
        }
    }
    return FAIL(error, LR_BAD_ARGUMENT, "'%s' is not off, quick or full", text);
}

lr_status parse_data_path(const char *text, void *value, lr_error *error)
{
    TRY(lr_data_path_check(text, error));
    return parse_text(text, value, error);
}
