#include "io/file_name.h"

#include "base/sizes.h"
#include "io/compressed.h"
#include "io/paths.h"
#include "io/roles.h"

#include <ctype.h>
#include <fnmatch.h>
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

/* In C1Trace00007.trc and t7_ch2.csv, one of several numbers tells one series from another. */
static bool is_channel(const char *name, const char *number, size_t digits, const char *stem_end)
{
    char before[NAME_MAX + 2];
    snprintf(before, sizeof before, " %.*s", (int)(number - name), name);
    bool has_earlier = strpbrk(before, DIGITS);
    if (!has_earlier && number + digits + strcspn(number + digits, DIGITS) >= stem_end) {
        return false;
    }
    if (number == name + 1) {
        return digits == 1 && strchr("cf", *name);
    }
    return strchr(before, 'c') &&
           fnmatch("*[!a-z]@(c|ch?(an|annel)?([-_ ]))", before, FNM_EXTMATCH) == 0;
}

static void find_pattern(const char *name, const char *stem_end, lr_file_name *parsed)
{
    const char *at = name;
    char *pattern = parsed->pattern;
    parsed->channel = 0;
    while (at < stem_end) {
        size_t hex = lr_min(strspn(at, DIGITS "abcdef"), (size_t)(stem_end - at));
        size_t field = hex >= LR_SHORTEST_HEX_FIELD ? hex : strspn(at, DIGITS);
        if (field == 0) {
            *pattern++ = *at++;
        } else if (field <= 2 && is_channel(name, at, field, stem_end)) {
            parsed->channel = (size_t)(at - name);
            pattern = mempcpy(pattern, at, field);
        } else {
            *pattern++ = '#';
        }
        at += field;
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

bool lr_name_is_index(const char *path)
{
    const char *name = lr_path_name(path);
    return strcasestr(name, "index") && !lr_role_word(name, LR_GROUPS).end &&
           fnmatch("?(*[!a-z])index?(.txt|.csv|.tsv)", name, FNM_EXTMATCH | FNM_CASEFOLD) == 0;
}

/* The length of the label in a word such as "PT3243...". No usual name ends in a hex digit. */
static size_t count_joined_label(const char *word, size_t length)
{
    while (length > 0 && isxdigit((unsigned char)word[length - 1])) {
        length--;
    }
    char label[NAME_MAX + 1];
    snprintf(label, sizeof label, "%.*s", (int)length, word);
    for (lr_role role = LR_PLAINTEXTS; role <= LR_KEYS; role++) {
        if (lr_name_is_usual(label, role)) {
            return length;
        }
    }
    return 0;
}

/* Moves on to the next word of hex digits that is a text. Its label is the letters before it. */
static bool next_text(const char *name, lr_range *label, lr_range *word, lr_text *text)
{
    while (name[word->end]) {
        word->begin = word->end += !isalnum((unsigned char)name[word->end]);
        while (isalnum((unsigned char)name[word->end])) {
            word->end++;
        }
        size_t length = lr_range_length(*word);
        size_t joined =
            length / 2 < LR_SHORTEST_TEXT ? 0 : count_joined_label(name + word->begin, length);
        word->begin += joined;
        if (lr_text_from_hex(name + word->begin, lr_range_length(*word), text)) {
            label->begin = label->end = word->begin - (word->begin > 0 && !joined);
            while (label->begin > 0 && isalpha((unsigned char)name[label->begin - 1])) {
                label->begin--;
            }
            if (label->begin > 0 && isdigit((unsigned char)name[label->begin - 1])) {
                label->begin = label->end; /* the end of another text */
            }
            return true;
        }
    }
    return false;
}

/* Before an equals sign, even a letter is a label. */
static lr_role role_of_label(const char *label, bool is_assigned)
{
    static const char *const short_labels[] = {[LR_PLAINTEXTS] = " m p msg pti in input ",
                                               [LR_CIPHERTEXTS] = " c cto out output ",
                                               [LR_KEYS] = " k "};
    for (lr_role role = LR_PLAINTEXTS; role <= LR_KEYS; role++) {
        if (lr_name_is_usual(label, role) || (is_assigned && is_among(label, short_labels[role]))) {
            return role;
        }
    }
    return LR_NO_ROLE;
}

void lr_file_name_texts(const char *path, const lr_text_clues *clues, lr_name_texts *found)
{
    *found = (lr_name_texts){0};
    const char *name = lr_path_name(path);
    size_t uses[LR_KEYS + 1] = {0};
    lr_range label, word = {0};
    for (size_t i = 0; i < LR_MAX_UNNAMED_TEXTS && next_text(name, &label, &word, &found->texts[i]);
         i++, found->count++) {
        for (size_t at = 0; at < lr_min(lr_range_length(label), sizeof *found->labels - 1); at++) {
            found->labels[i][at] = (char)tolower((unsigned char)name[label.begin + at]);
        }
        found->roles[i] = role_of_label(found->labels[i], name[label.end] == '=');
        uses[found->roles[i]]++;
    }
    for (size_t i = 0; i < found->count; i++) {
        found->roles[i] = uses[found->roles[i]] > 1 ? LR_NO_ROLE : found->roles[i];
        found->unsettled |= found->roles[i] == LR_NO_ROLE;
    }
    found->unsettled =
        found->unsettled && !lr_texts_settle(clues, found->texts, found->count, found->roles);
}

/* "key=2b7e....csv", "t7_pt_3243....csv" and "pt_3243..._ct_3925....csv" hold traces, but
 * "key_2b7e....npy" and "run7_plaintexts_9f86....npy" may not. */
static void blank_labels(char *stem)
{
    lr_name_texts named;
    lr_file_name_texts(stem, NULL, &named);
    lr_text text;
    for (lr_range label, word = {0}; named.count && next_text(stem, &label, &word, &text);) {
        bool is_of_one_trace = *named.roles != LR_KEYS && strcspn(stem, DIGITS) < label.begin &&
                               stem[label.end - 1] != 's';
        if (named.count > 1 || stem[label.end] == '=' || is_of_one_trace) {
            memset(stem + label.begin, ' ', lr_range_length(label));
        }
    }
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
    find_pattern(stem, has_extension ? dot : end, name);
    if (has_extension) {
        *dot = '\0';
    }
    blank_labels(stem);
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
