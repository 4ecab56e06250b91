#include "formats/roles.h"

#include "base/list.h"
#include "base/sizes.h"

#include <ctype.h>
#include <strings.h>

/* Letter case and a plural s do not matter. */
static const struct {
    const char *what;
    const char *names[10];
} roles[] = {
    [LR_TRACES] = {"traces", {"trace", "trace_array", "sample", "wave", "waveform"}},
    [LR_PLAINTEXTS] = {"plaintexts",
                       {"plaintext", "plain_text", "plain", "pt", "ptxt", "textin", "text_in",
                        "textin_array"}},
    [LR_CIPHERTEXTS] = {"ciphertexts",
                        {"ciphertext", "cipher_text", "cipher", "ct", "ctxt", "textout", "text_out",
                         "textout_array"}},
    [LR_KEYS] = {"key", {"key", "keylist", "knownkey", "known_key", "key_array", "master_key"}},
    [LR_SCORES] = {"scores", {"score", "score_table"}},
};

typedef bool name_test(const char *name, lr_role role);

/* What follows the longest usual name that `text` starts with; NULL if it starts with none. */
static const char *after_usual_name(const char *text, lr_role role)
{
    size_t longest = 0;
    for (const char *const *usual = roles[role].names; *usual; usual++) {
        if (strncasecmp(text, *usual, strlen(*usual)) == 0) {
            longest = lr_max(longest, strlen(*usual));
        }
    }
    return longest ? text + longest + (tolower((unsigned char)text[longest]) == 's') : NULL;
}

static bool is_usual(const char *name, lr_role role)
{
    const char *rest = after_usual_name(name, role);
    return rest && !*rest;
}

bool lr_name_is_usual(const char *name, lr_role role)
{
    return is_usual(name, role);
}

/* As in "attack_plaintexts" or "key2". */
static bool has_usual_word(const char *name, lr_role role)
{
    for (const char *at = name; *at; at++) {
        const char *rest = after_usual_name(at, role);
        if (rest && !isalpha((unsigned char)*rest) &&
            (at == name || !isalpha((unsigned char)at[-1]))) {
            return true;
        }
    }
    return false;
}

static bool is_anything(const char *name, lr_role role)
{
    (void)name;
    (void)role;
    return true;
}

static bool has_other_role(const char *name, lr_role role)
{
    for (size_t other = 0; other < LR_COUNT_OF(roles); other++) {
        if (other != role && is_usual(name, (lr_role)other)) {
            return true;
        }
    }
    return false;
}

typedef struct {
    size_t count;
    const lr_array *last;
    char list[512];
} matches;

static matches match(const lr_container *container, name_test *test, lr_role role)
{
    matches found = {0};
    for (size_t i = 0; i < container->array_count; i++) {
        const lr_array *array = &container->arrays[i];
        if (test(array->name, role)) {
            found.count++;
            found.last = array;
            lr_list_append(found.list, sizeof found.list, ", ",
                           array->shape.dimensions ? "%s (%s)" : "%s%s",
                           *array->name ? array->name : "one without a name",
                           lr_shape_format(array->shape, " x ").text);
        }
    }
    return found;
}

static void ask_to_choose(const lr_container *container, name_test *test, lr_role role,
                          lr_error *error)
{
    lr_error_set(error, "%s: cannot tell which array holds the %s; give %s:NAME with one of: %s",
                 container->file.name, roles[role].what, container->file.name,
                 match(container, test, role).list);
}

static lr_status find_chosen(const lr_container *container, const lr_array **array, lr_error *error)
{
    size_t count = 0;
    for (size_t i = 0; i < container->array_count; i++) {
        if (strcmp(container->arrays[i].name, container->chosen) == 0) {
            *array = &container->arrays[i];
            count++;
        }
    }
    if (count != 1) {
        return LR_FAIL(error, LR_BAD_INPUT, "%s: has %s array named \"%s\"; it holds: %s",
                       container->file.name, count ? "more than one" : "no", container->chosen,
                       match(container, is_anything, LR_TRACES).list);
    }
    return LR_OK;
}

lr_status lr_role_find(const lr_container *container, lr_role role, const lr_array **array,
                       lr_error *error)
{
    if (container->array_count == 0) {
        return LR_FAIL(error, LR_BAD_INPUT, "%s: holds no arrays", container->file.name);
    }
    if (container->chosen) {
        return find_chosen(container, array, error);
    }
    matches usual = match(container, is_usual, role);
    if (usual.count == 1) {
        *array = usual.last;
        return LR_OK;
    }
    if (container->array_count == 1 && !has_other_role(container->arrays->name, role)) {
        *array = container->arrays;
        return LR_OK;
    }
    ask_to_choose(container, usual.count ? is_usual : is_anything, role, error);
    return LR_BAD_INPUT;
}

lr_status lr_role_find_beside(const lr_container *container, const lr_array *traces, lr_role role,
                              const lr_array **array, lr_error *error)
{
    /* Beside "traces2", "plaintexts" may belong to other traces if there is also "plaintexts2".
     * The wrong texts would make a leaking device look safe. */
    name_test *rival = is_usual(traces->name, LR_TRACES) ? is_usual : has_usual_word;
    *array = match(container, is_usual, role).last;
    if (*array && match(container, rival, role).count > 1) {
        ask_to_choose(container, rival, role, error);
        return LR_BAD_INPUT;
    }
    return LR_OK;
}

lr_status lr_role_open(const lr_container *container, const lr_array *array, lr_role role,
                       lr_source **source, lr_error *error)
{
    lr_source *opened;
    LR_TRY(container->format->open(container, array, &opened, error));
    lr_tables tables;
    if (!lr_shape_as_tables(array->shape, &tables) || tables.count != 1 || opened->rows == 0 ||
        opened->columns == 0) {
        lr_error_set(error,
                     "%s: its shape is %s, but the %s must be a table with a row for each trace",
                     opened->name, lr_shape_format(array->shape, " x ").text, roles[role].what);
        lr_source_close(opened);
        return LR_BAD_INPUT;
    }
    *source = opened;
    return LR_OK;
}
