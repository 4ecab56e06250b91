#include "io/file_name.h"

#include "base/sizes.h"
#include "io/compressed.h"
#include "io/paths.h"
#include "io/roles.h"

#include <ctype.h>
#include <stdio.h>

#define DIGITS "0123456789"

static bool is_among(const char *word, const char *spaced_words)
{
    char spaced[NAME_MAX + 3];
    snprintf(spaced, sizeof spaced, " %s ", word);
    return strstr(spaced_words, spaced) != NULL;
}

static bool is_document(const char *letters, const char *extension)
{
    return is_among(letters,
                    " readme note notes license licence log info config settings setup ") ||
           is_among(extension, " md rst pdf doc docx odt html xls xlsx ods png jpg jpeg svg fig py"
                               " ipynb m sh c log json xml yaml yml toml ini cfg db bak ");
}

/* In C1Trace00007.trc and scope_ch2_7.csv, the first number tells one series from another. */
static bool is_channel(const char *name, const char *number)
{
    size_t before = (size_t)(number - name);
    const char *after = number + 1;
    bool after_ch = before >= 2 && memcmp(number - 2, "ch", 2) == 0 &&
                    (before == 2 || !isalpha((unsigned char)number[-3]));
    return (after_ch || (before == 1 && strchr("cf", *name))) && !isdigit((unsigned char)*after) &&
           strpbrk(after, DIGITS);
}

static void find_pattern(const char *name, const char *stem_end, char *pattern)
{
    const char *at = name;
    while (at < stem_end) {
        size_t hex = lr_min(strspn(at, DIGITS "abcdef"), (size_t)(stem_end - at));
        size_t field = hex >= LR_SHORTEST_HEX_FIELD ? hex : strspn(at, DIGITS);
        if (field == 0 || (field == 1 && is_channel(name, at))) {
            *pattern++ = *at++;
        } else {
            *pattern++ = '#';
            at += field;
        }
    }
    memcpy(pattern, at, strlen(at) + 1);
}

static void split_stem(const char *stem, lr_file_name *name)
{
    char *letters = name->letters, *numbers = name->numbers;
    for (const char *at = stem; *at;) {
        size_t digits = strspn(at, DIGITS);
        if (digits) {
            size_t zeros = strspn(at, "0");
            numbers = mempcpy(numbers, at + zeros, digits - zeros);
            *numbers++ = '.';
        } else if (isalpha((unsigned char)*at)) {
            *letters++ = *at;
        }
        at += lr_max(digits, 1);
    }
    *letters = *numbers = '\0';
}

void lr_file_name_parse(const char *path, lr_file_name *name)
{
    char stem[NAME_MAX + 1];
    snprintf(stem, sizeof stem, "%s", lr_path_name(path));
    stem[lr_path_unpacked_length(stem)] = '\0';
    char *end = stem;
    for (; *end; end++) {
        *end = (char)tolower((unsigned char)*end);
    }
    bool is_backup = end > stem && end[-1] == '~';
    char *dot = strrchr(stem, '.');
    bool has_extension = dot && isalpha((unsigned char)dot[1]); /* t.2 has none */
    find_pattern(stem, has_extension ? dot : end, name->pattern);
    if (has_extension) {
        *dot = '\0';
    }
    name->role = LR_TRACES;
    name->names_role = false;
    for (lr_role role = LR_TRACES; role <= LR_SCORES && !name->names_role; role++) {
        lr_range word = lr_role_word(stem, role);
        if ((role == LR_GROUPS || role == LR_MASKS) && lr_range_length(word) != strlen(stem)) {
            continue; /* group0.npy and fixed_mask.npy hold traces */
        }
        memset(stem + word.begin, ' ', lr_range_length(word));
        if (word.end) {
            name->role = role;
            name->names_role = true;
        }
    }
    split_stem(stem, name);
    name->is_document = is_backup || is_document(name->names_role ? "" : name->letters,
                                                 has_extension ? dot + 1 : "");
}
