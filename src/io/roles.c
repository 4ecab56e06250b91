#include "io/roles.h"

#include "base/list.h"
#include "base/sizes.h"
#include "io/notes.h"
#include "io/stacked.h"
#include "io/transpose.h"

#include <ctype.h>
#include <strings.h>

enum { SHORTEST_KEY_BYTES = 8 };

/* Letter case and a plural s do not matter. A vague name counts only where no usual one is. */
static const struct {
    const char *what;
    const char *names[10], *vague_names[6];
} roles[] = {
    [LR_TRACES] = {"traces",
                   {"trace", "trace_array", "sample", "wave", "waveform"},
                   {"power_trace", "power", "measurement", "leakage"}},
    [LR_PLAINTEXTS] = {"plaintexts",
                       {"plaintext", "plain_text", "plain", "pt", "ptxt", "textin", "text_in",
                        "textin_array"},
                       {"input", "data_in", "aes_plaintext", "message"}},
    [LR_CIPHERTEXTS] = {"ciphertexts",
                        {"ciphertext", "cipher_text", "cipher", "ct", "ctxt", "textout", "text_out",
                         "textout_array"},
                        {"output", "data_out", "aes_ciphertext"}},
    [LR_KEYS] = {"key",
                 {"key", "keylist", "knownkey", "known_key", "key_array", "master_key"},
                 {"aes_key", "secret_key", "correct_key"}},
    [LR_MASKS] = {"masks", {"mask"}, {NULL}},
    [LR_GROUPS] = {"groups",
                   {"group", "group_label", "tvla_group", "tvla_set_index", "is_fixed"},
                   {"label", "flag"}},
    [LR_SCORES] = {"scores", {"score", "score_table"}, {NULL}},
};

const char *lr_role_name(lr_role role)
{
    return roles[role].what;
}

/* The length of the longest of the names that `text` starts with as a word; else 0. */
static size_t word_length(const char *text, const char *const *names)
{
    size_t longest = 0;
    for (; *names; names++) {
        if ((*text | 0x20) != **names) { /* saves a third of the time of a folder of long names */
            continue;
        }
        size_t length = strlen(*names);
        if (strncasecmp(text, *names, length) == 0) {
            length += tolower((unsigned char)text[length]) == 's';
            longest = isalpha((unsigned char)text[length]) ? longest : lr_max(longest, length);
        }
    }
    return longest;
}

lr_range lr_role_word(const char *name, lr_role role)
{
    for (size_t i = 0; name[i]; i++) {
        size_t length =
            i && isalpha((unsigned char)name[i - 1]) ? 0 : word_length(name + i, roles[role].names);
        if (length) {
            return (lr_range){i, i + length};
        }
    }
    return (lr_range){0, 0};
}

/* Without its groups, as "key" of "Attack_traces/metadata/key". */
static const char *leaf_of(const char *name)
{
    const char *slash = strrchr(name, '/');
    return slash ? slash + 1 : name;
}

static bool is_one_of(const char *name, const char *const *names)
{
    const char *leaf = leaf_of(name);
    return *leaf && !leaf[word_length(leaf, names)];
}

bool lr_name_is_usual(const char *name, lr_role role)
{
    return is_one_of(name, roles[role].names);
}

typedef bool name_test(const char *name, lr_role role);

static bool is_usual_attribute(const char *name, lr_role role)
{
    return lr_name_is_attribute(name) && lr_name_is_usual(leaf_of(name) + 1, role);
}

static bool is_vague(const char *name, lr_role role)
{
    return is_one_of(name, roles[role].vague_names);
}

static bool names_predictions(const char *name, lr_role role)
{
    static const char *const names[] = {"prediction",    "pred",  "y_pred",   "prob", "proba",
                                        "probabilities", "logit", "log_prob", NULL};
    return role == LR_TRACES && is_one_of(name, names);
}

static bool has_usual_word(const char *name, lr_role role)
{
    return !lr_name_is_attribute(name) && lr_role_word(leaf_of(name), role).end != 0;
}

static bool is_anything(const char *name, lr_role role)
{
    (void)role;
    return !lr_name_is_attribute(name);
}

/* Masks may serve as labels. */
static bool has_other_role(const char *name, lr_role role)
{
    for (size_t other = 0; other < LR_COUNT_OF(roles); other++) {
        if (other != role && !(other == LR_MASKS && role == LR_GROUPS) &&
            lr_name_is_usual(name, (lr_role)other)) {
            return true;
        }
    }
    return false;
}

/* The arrays of a container that lie in one group, at any depth. */
typedef struct {
    const lr_container *container;
    const char *group;
    size_t length; /* of the group's name, without a last slash; 0 for the whole file */
} scope;

static bool is_inside(scope where, const char *name)
{
    return where.length == 0 ||
           (strncmp(name, where.group, where.length) == 0 && name[where.length] == '/');
}

static scope parent_of(scope where)
{
    const char *slash = memrchr(where.group, '/', where.length);
    where.length = slash ? (size_t)(slash - where.group) : 0;
    return where;
}

static scope group_of(const lr_container *container, const lr_array *array)
{
    return parent_of((scope){container, array->name, strlen(array->name)});
}

typedef struct {
    size_t count;
    const lr_array *last;
    char list[512];
} matches;

static void add_match(matches *found, const lr_array *array)
{
    found->count++;
    found->last = array;
    lr_list_append(found->list, sizeof found->list, ", ",
                   array->shape.dimensions ? "%s (%s)" : "%s%s",
                   *array->name ? array->name : "one without a name",
                   lr_shape_format(array->shape, " x ").text);
}

static matches match(scope where, name_test *test, lr_role role)
{
    matches found = {0};
    for (size_t i = 0; i < where.container->array_count; i++) {
        const lr_array *array = &where.container->arrays[i];
        if (is_inside(where, array->name) && test(array->name, role)) {
            add_match(&found, array);
        }
    }
    return found;
}

static matches match_best(scope where, lr_role role)
{
    matches usual = match(where, lr_name_is_usual, role);
    return usual.count ? usual : match(where, is_vague, role);
}

static lr_status ask_to_choose(const lr_container *container, const matches *found, lr_role role,
                               lr_error *error)
{
    return LR_FAIL(error, LR_BAD_INPUT,
                   "%s: cannot tell which array holds the %s; give %s:NAME with one of: %s",
                   container->file.name, roles[role].what, container->file.name, found->list);
}

/* Scopes save their settings as single numbers beside the trace. An unreadable array stays a rival.
 */
static matches match_unnamed(scope where, lr_role role)
{
    matches large = {0};
    for (size_t i = 0; role == LR_TRACES && i < where.container->array_count; i++) {
        const lr_array *array = &where.container->arrays[i];
        lr_tables size;
        bool is_number = array->shape.dimensions && lr_shape_as_tables(array->shape, &size) &&
                         size.count == 1 && size.rows == 1 && size.columns == 1;
        if (is_inside(where, array->name) && is_anything(array->name, role) && !is_number) {
            add_match(&large, array);
        }
    }
    return large.count == 1 ? large : match(where, is_anything, role);
}

static lr_status find_within(scope where, lr_role role, const lr_array **array, lr_error *error)
{
    matches found = {0};
    if (where.container->options.predictions) {
        found = match(where, names_predictions, role);
    }
    found = found.count ? found : match_best(where, role);
    if (found.count == 0 && role == LR_KEYS) {
        found = match(where, is_usual_attribute, role);
    }
    bool is_named = found.count > 0;
    if (!is_named) {
        found = match_unnamed(where, role);
    }
    if (found.count != 1 || (!is_named && has_other_role(found.last->name, role))) {
        return ask_to_choose(where.container, &found, role, error);
    }
    *array = found.last;
    return LR_OK;
}

static lr_status find_chosen(const lr_container *container, lr_role role, const lr_array **array,
                             lr_error *error)
{
    const char *chosen = container->chosen + (*container->chosen == '/');
    size_t count = 0;
    for (size_t i = 0; i < container->array_count; i++) {
        if (strcmp(container->arrays[i].name, chosen) == 0) {
            *array = &container->arrays[i];
            count++;
        }
    }
    if (count == 1) {
        return LR_OK;
    }
    size_t length = strlen(chosen);
    scope group = {container, chosen, length - (length && chosen[length - 1] == '/')};
    if (count == 0 && *container->chosen && match(group, is_anything, role).count) {
        return find_within(group, role, array, error);
    }
    return LR_FAIL(error, LR_BAD_INPUT, "%s: has %s array named \"%s\"; it holds: %s",
                   container->file.name, count ? "more than one" : "no", container->chosen,
                   match((scope){container, "", 0}, is_anything, role).list);
}

lr_status lr_role_find(const lr_container *container, lr_role role, const lr_array **array,
                       lr_error *error)
{
    if (container->array_count == 0) {
        return LR_FAIL(error, LR_BAD_INPUT, "%s: holds no arrays", container->file.name);
    }
    return container->chosen ? find_chosen(container, role, array, error)
                             : find_within((scope){container, "", 0}, role, array, error);
}

/* Whether a group between `array` and `shared` has traces of its own, like `traces`. */
static bool belongs_to_others(const lr_array *array, scope shared, const lr_array *traces)
{
    const lr_container *container = shared.container;
    scope own = group_of(container, array);
    if (own.length <= shared.length) {
        return false;
    }
    while (parent_of(own).length > shared.length) {
        own = parent_of(own);
    }
    for (size_t i = 0; i < container->array_count; i++) {
        const char *name = container->arrays[i].name;
        if (is_inside(own, name) && (lr_name_is_usual(name, LR_TRACES) ||
                                     strcmp(leaf_of(name), leaf_of(traces->name)) == 0)) {
            return true;
        }
    }
    return false;
}

/* Attributes are mostly remarks, such as cipher = "AES" or the plaintext of a fixed group. So one
 * counts only if it is as long as a key, or has a row for each trace. */
static matches match_attributes(scope owner, const lr_array *traces, lr_role role)
{
    matches found = {0};
    lr_tables set, own;
    for (size_t i = 0; i < owner.container->array_count; i++) {
        const lr_array *array = &owner.container->arrays[i];
        if (!is_inside(owner, array->name) || !is_usual_attribute(array->name, role) ||
            group_of(owner.container, array).length != owner.length) {
            continue;
        }
        if (!array->shape.dimensions || !lr_shape_as_tables(array->shape, &own) ||
            !lr_shape_as_tables(traces->shape, &set)) {
            continue;
        }
        bool is_long = own.rows * own.columns >= SHORTEST_KEY_BYTES;
        bool fits_column = set.columns == 1 && own.rows == 1 && is_long; /* which is one trace */
        if (role == LR_KEYS ? is_long
                            : fits_column || (own.rows == set.rows && own.rows * own.columns > 1)) {
            add_match(&found, array);
        }
    }
    return found;
}

lr_status lr_role_find_beside(const lr_container *container, const lr_array *traces, lr_role role,
                              const lr_array **array, lr_error *error)
{
    *array = NULL;
    scope where = group_of(container, traces);
    matches found = match_best(where, role);
    /* An attribute gives way to an array that is as near, unless that is of other traces. */
    matches attributes =
        match_attributes((scope){container, traces->name, strlen(traces->name)}, traces, role);
    for (;; where = parent_of(where), found = match_best(where, role)) {
        attributes = attributes.count ? attributes : match_attributes(where, traces, role);
        if (attributes.count && (!found.count || belongs_to_others(found.last, where, traces))) {
            *array = attributes.last;
            return attributes.count > 1 ? ask_to_choose(container, &attributes, role, error)
                                        : LR_OK;
        }
        if (found.count || !where.length) {
            break;
        }
    }
    /* Beside "traces2", "plaintexts" may belong to other traces if there is also "plaintexts2".
     * The wrong texts would make a leaking device look safe. */
    if (found.count == 1 && !lr_name_is_usual(traces->name, LR_TRACES)) {
        matches rivals = match(where, has_usual_word, role);
        found = rivals.count > 1 ? rivals : found;
    }
    if (found.count > 1) {
        return ask_to_choose(container, &found, role, error);
    }
    if (found.count && !belongs_to_others(found.last, where, traces)) {
        *array = found.last;
    } else if (role == LR_KEYS) {
        matches unused = match((scope){container, "", 0}, is_usual_attribute, role);
        if (unused.count && !unused.last->shape.dimensions) {
            lr_container_note(container, "left out %s, which is neither hex nor a list of bytes",
                              unused.last->name);
        }
    }
    return LR_OK;
}

/* MATLAB keeps a vector as a column as often as a row. */
static bool is_key_column(const lr_source *keys)
{
    return keys->columns == 1 && keys->rows >= SHORTEST_KEY_BYTES && keys->rows <= LR_MAX_KEY_BYTES;
}

lr_status lr_role_open(const lr_container *container, const lr_array *array, lr_role role,
                       lr_source **source, lr_error *error)
{
    lr_source *opened;
    LR_TRY(container->format->open(container, array, &opened, error));
    if (role == LR_TRACES && container->options.predictions && array->shape.dimensions == 3 &&
        array->shape.lengths[2] > 1 && array->shape.lengths[1] &&
        opened->rows >= array->shape.lengths[1]) {
        return lr_source_unstack(opened, array->shape.lengths[1], source, error);
    }
    lr_tables tables;
    if (!lr_shape_as_tables(array->shape, &tables) || tables.count != 1 || opened->rows == 0 ||
        opened->columns == 0) {
        lr_error_set(error,
                     "%s: its shape is %s, but the %s must be a table with a row for each trace",
                     opened->name, lr_shape_format(array->shape, " x ").text, roles[role].what);
        lr_source_close(opened);
        return LR_BAD_INPUT;
    }
    bool is_list = array->shape.dimensions == 1;
    if (is_list ? opened->columns < tables.columns : opened->rows < tables.rows) {
        lr_notes_add(container->notes, true,
                     "%s: its shape is %s, but its end was never written, as in a capture that was "
                     "stopped; that part is left out",
                     opened->name, lr_shape_format(array->shape, " x ").text);
    }
    bool transposes = role == LR_GROUPS || role == LR_MASKS
                          ? opened->rows == 1
                          : role == LR_KEYS && is_key_column(opened);
    if (transposes && lr_source_transpose(&opened, error) != LR_OK) {
        lr_source_close(opened);
        return LR_NO_MEMORY;
    }
    *source = opened;
    return LR_OK;
}
