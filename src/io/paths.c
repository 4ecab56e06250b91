#include "io/paths.h"

#include "base/list.h"
#include "base/sizes.h"
#include "io/file.h"
#include "io/zarr/zarr.h"

#include <ctype.h>
#include <dirent.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>

lr_status lr_paths_add(lr_paths *paths, const char *path, lr_error *error)
{
    if (paths->count == LR_MAX_FILES) {
        return LR_FAIL(error, LR_BAD_INPUT, "%s: a set has at most %d files", path, LR_MAX_FILES);
    }
    if (paths->count == paths->room) {
        size_t room = lr_max(2 * paths->room, 8);
        char **grown = reallocarray(paths->items, room, sizeof *grown);
        if (!grown) {
            return LR_OUT_OF_MEMORY(error);
        }
        *paths = (lr_paths){grown, paths->count, room};
    }
    char *copy = strdup(path);
    if (!copy) {
        return LR_OUT_OF_MEMORY(error);
    }
    paths->items[paths->count++] = copy;
    return LR_OK;
}

static lr_status add_entries(lr_paths *paths, DIR *entries, const char *folder, lr_error *error)
{
    const char *slash = folder[strlen(folder) - 1] == '/' ? "" : "/";
    for (;;) {
        errno = 0;
        const struct dirent *entry = readdir(entries);
        if (!entry) {
            return errno ? LR_SYSTEM_FAIL(error, folder) : LR_OK;
        }
        if (*entry->d_name != '.') {
            char path[PATH_MAX + NAME_MAX + 1];
            snprintf(path, sizeof path, "%s%s%s", folder, slash, entry->d_name);
            LR_TRY(lr_paths_add(paths, path, error));
        }
    }
}

lr_status lr_paths_add_folder(lr_paths *paths, const char *folder, lr_error *error)
{
    DIR *entries = opendir(folder);
    if (!entries) {
        return LR_SYSTEM_FAIL(error, folder);
    }
    lr_status status = add_entries(paths, entries, folder, error);
    closedir(entries);
    return status;
}

static size_t count_digits(const char *text)
{
    size_t count = 0;
    while (isdigit((unsigned char)text[count])) {
        count++;
    }
    return count;
}

/* Moves both past their numbers. */
static int compare_numbers(const char **a, const char **b)
{
    const char *first = *a + strspn(*a, "0"), *second = *b + strspn(*b, "0");
    size_t first_length = count_digits(first), second_length = count_digits(second);
    *a = first + first_length;
    *b = second + second_length;
    if (first_length != second_length) {
        return first_length < second_length ? -1 : 1;
    }
    return memcmp(first, second, first_length);
}

/* strverscmp() takes a leading zero for a decimal point, and so puts t.010 before t.9. */
static int compare_naturally(const void *left, const void *right)
{
    const char *const first = *(char *const *)left, *const second = *(char *const *)right;
    size_t same = 0; /* their common folder, out of which no number reaches */
    for (size_t i = 0; first[i] && first[i] == second[i]; i++) {
        same = first[i] == '/' ? i : same;
    }
    for (const char *a = first + same, *b = second + same; *a || *b;) {
        int order = isdigit((unsigned char)*a) && isdigit((unsigned char)*b)
                        ? compare_numbers(&a, &b)
                        : tolower((unsigned char)*a++) - tolower((unsigned char)*b++);
        if (order) {
            return order;
        }
    }
    return strcmp(first, second);
}

void lr_paths_sort(lr_paths *paths)
{
    if (paths->count > 1) {
        qsort(paths->items, paths->count, sizeof *paths->items, compare_naturally);
    }
}

/* How many characters all the paths start with, and then how many of the rest they all end with. */
static void find_common_ends(const lr_paths *paths, size_t *head, size_t *tail)
{
    const char *first = paths->items[0];
    size_t first_length = strlen(first), shortest = first_length;
    *head = *tail = first_length;
    for (size_t i = 1; i < paths->count; i++) {
        const char *path = paths->items[i];
        size_t length = strlen(path), start = 0, end = 0;
        shortest = lr_min(shortest, length);
        while (start < *head && path[start] == first[start]) {
            start++;
        }
        while (end < lr_min(*tail, length) &&
               path[length - 1 - end] == first[first_length - 1 - end]) {
            end++;
        }
        *head = start;
        *tail = end;
    }
    *tail = lr_min(*tail, shortest - *head);
}

/* False unless the paths differ only in a hex number, which ends in a digit in some and in a letter
 * in others: ch_a and ch_b do not count. */
static bool read_hex_numbers(const lr_paths *paths, uint64_t *numbers, uint64_t *least)
{
    enum { LONGEST = 15 };
    size_t head, tail, letters = 0;
    find_common_ends(paths, &head, &tail);
    *least = UINT64_MAX;
    for (size_t i = 0; i < paths->count; i++) {
        const char *field = paths->items[i] + head;
        size_t length = strlen(field) - tail;
        if (length == 0 || length > LONGEST || strspn(field, LR_HEX_DIGITS) < length) {
            return false;
        }
        char digits[LONGEST + 1];
        snprintf(digits, sizeof digits, "%.*s", (int)length, field);
        numbers[i] = strtoull(digits, NULL, 16);
        *least = lr_min(*least, numbers[i]);
        letters += numbers[i] % 16 > 9;
    }
    return letters > 0 && letters < paths->count;
}

lr_status lr_paths_sort_as_hex(lr_paths *paths, bool *sorted, lr_error *error)
{
    uint64_t least, *numbers = calloc(paths->count, sizeof *numbers);
    char **order = calloc(paths->count, sizeof *order);
    lr_status status = numbers && order ? LR_OK : LR_OUT_OF_MEMORY(error);
    *sorted = status == LR_OK && read_hex_numbers(paths, numbers, &least);
    for (size_t i = 0; *sorted && i < paths->count; i++) {
        uint64_t place = numbers[i] - least;
        *sorted = place < paths->count && !order[place];
        if (*sorted) {
            order[place] = paths->items[i];
        }
    }
    if (*sorted) {
        memcpy(paths->items, order, paths->count * sizeof *order);
    }
    free(order);
    free(numbers);
    return status;
}

static bool have_same_numbers(const char *a, const char *b)
{
    for (;;) {
        a += strcspn(a, "0123456789");
        b += strcspn(b, "0123456789");
        if (!*a || !*b) {
            return *a == *b;
        }
        if (compare_numbers(&a, &b) != 0) {
            return false;
        }
    }
}

bool lr_paths_differ_in_numbers(const lr_paths *paths)
{
    for (size_t i = 1; i < paths->count; i++) {
        if (!have_same_numbers(paths->items[0], paths->items[i])) {
            return true;
        }
    }
    return false;
}

lr_status lr_paths_check_distinct(const lr_paths *paths, lr_error *error)
{
    lr_paths resolved = {0};
    lr_status status = LR_OK;
    for (size_t i = 0; i < paths->count && status == LR_OK; i++) {
        char real[PATH_MAX];
        const char *path = paths->items[i];
        status = lr_paths_add(&resolved, realpath(path, real) ? real : path, error);
    }
    lr_paths_sort(&resolved);
    for (size_t i = 1; i < resolved.count && status == LR_OK; i++) {
        if (strcmp(resolved.items[i - 1], resolved.items[i]) == 0) {
            status = LR_FAIL(error, LR_BAD_INPUT, "%s: is given twice", resolved.items[i]);
        }
    }
    lr_paths_free(&resolved);
    return status;
}

void lr_paths_free(lr_paths *paths)
{
    for (size_t i = 0; i < paths->count; i++) {
        free(paths->items[i]);
    }
    free(paths->items);
    *paths = (lr_paths){0};
}

lr_paths_text lr_paths_format(const lr_paths *paths)
{
    enum { SHOWN = 6 };
    lr_paths_text list = {""};
    for (size_t i = 0; i < lr_min(paths->count, SHOWN); i++) {
        lr_list_append(list.text, sizeof list.text, ", ", "%s", lr_path_name(paths->items[i]));
    }
    if (paths->count > SHOWN) {
        lr_list_append(list.text, sizeof list.text, " and ", "%zu more", paths->count - SHOWN);
    }
    return list;
}

const char *lr_path_name(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash && slash[1] ? slash + 1 : path;
}

bool lr_path_is_folder(const char *path)
{
    struct stat facts;
    return stat(path, &facts) == 0 && S_ISDIR(facts.st_mode) && !lr_path_is_zarr(path);
}
