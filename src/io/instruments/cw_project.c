#include "io/instruments/cw_project.h"

#include "base/list.h"
#include "base/sizes.h"
#include "io/text/lines.h"

#include <ctype.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <strings.h>
#include <unistd.h>

enum { MAX_SEGMENTS = 100000 };

typedef struct {
    char *config; /* tracefileN */
    bool has_switch, enabled;
} entry;

typedef struct {
    entry *entries;
    size_t count, room;
} entry_list;

typedef struct {
    char prefix[NAME_MAX + 1];
    size_t traces;
    bool has_prefix, has_traces;
} segment_config;

/* Its error does not name the place. */
typedef lr_status setting_handler(void *user, const char *key, const char *value, lr_error *error);

/* macOS adds ._NAME beside each file that it packs or copies. */
bool lr_cw_is_project_name(const char *path)
{
    return lr_path_has_extension(path, ".cwp") && strncmp(basename(path), "._", 2) != 0;
}

bool lr_cw_project_has(const lr_cw_project *project, const char *path)
{
    lr_member member;
    return project->archive ? lr_archive_find(project->archive, path, &member, NULL) == LR_OK
                            : access(path, F_OK) == 0 || errno != ENOENT;
}

lr_status lr_cw_project_open(const lr_cw_project *project, const lr_container *container,
                             const char *path, lr_file *file, lr_error *error)
{
    if (container && !lr_cw_project_has(project, path)) {
        return LR_FAIL(error, LR_BAD_INPUT, "%s: its file %s is missing", container->file.name,
                       path);
    }
    if (!project->archive) {
        return container ? lr_container_open_file(container, path, file, error)
                         : lr_file_open(path, NULL, file, error);
    }
    char name[sizeof error->message];
    snprintf(name, sizeof name, "%s:%s", project->zip.name, path);
    lr_member member;
    LR_TRY(lr_archive_find(project->archive, path, &member, error));
    return lr_archive_extract(project->archive, &member, name, NULL,
                              container ? container->resources : NULL, file, error);
}

static char *trim(char *text)
{
    text += strspn(text, " \t");
    size_t length = strlen(text);
    while (length > 0 && isblank((unsigned char)text[length - 1])) {
        length--;
    }
    bool quoted = length >= 2 && strchr("\"'", *text) && text[length - 1] == *text;
    text[length - quoted] = '\0';
    return text + quoted;
}

static lr_status read_setting(char *line, const char *section, bool *inside,
                              setting_handler *handle, void *user, lr_error *error)
{
    line = trim(line);
    if (*line == '[') {
        *inside = strcasecmp(line, section) == 0;
        return LR_OK;
    }
    char *equals = strchr(line, '=');
    if (!*inside || !equals) { /* notes may run over several lines */
        return LR_OK;
    }
    *equals = '\0';
    return handle(user, trim(line), trim(equals + 1), error);
}

static lr_status read_section(const lr_file *file, const char *section, setting_handler *handle,
                              void *user, lr_error *error)
{
    lr_lines lines;
    LR_TRY(lr_lines_open(file, NULL, &lines, error));
    lr_status status;
    bool inside = false;
    for (lr_line line; (status = lr_lines_next(&lines, &line, error)) == LR_OK && line.text;) {
        char *copy = strdup(line.text);
        status = copy ? read_setting(copy, section, &inside, handle, user, error)
                      : LR_OUT_OF_MEMORY(error);
        free(copy);
        if (status != LR_OK) {
            lr_error_prefix(error, "%s: line %zu", file->name, line.number);
            break;
        }
    }
    lr_lines_close(&lines);
    return status;
}

static lr_status parse_count(const char *text, size_t limit, size_t *count, lr_error *error)
{
    char *rest;
    *count = strtoul(text, &rest, 10);
    if (!isdigit((unsigned char)*text) || *rest || *count > limit) {
        return LR_FAIL(error, LR_BAD_INPUT, "\"%.40s\" is no whole number from 0 to %zu", text,
                       limit);
    }
    return LR_OK;
}

/* `name` is relative to the folder of `owner`, and may have been written on Windows. */
static char *path_beside(const char *owner, const char *name)
{
    int folder = *name == '/' ? 0 : (int)(basename(owner) - owner);
    char *path;
    if (asprintf(&path, "%.*s%s", folder, owner, name) < 0) {
        return NULL;
    }
    for (char *at = path + folder; (at = strchr(at, '\\'));) {
        *at = '/';
    }
    return path;
}

static lr_status note_segment_setting(void *user, const char *key, const char *value,
                                      lr_error *error)
{
    segment_config *config = user;
    if (strcasecmp(key, "numTraces") == 0) {
        config->has_traces = true;
        return parse_count(value, UINT32_MAX, &config->traces, error);
    }
    if (strcasecmp(key, "prefix") == 0) {
        config->has_prefix = true;
        snprintf(config->prefix, sizeof config->prefix, "%s", value);
    }
    return LR_OK;
}

static lr_status add_segment(lr_cw_project *project, const lr_file *file, const char *path,
                             lr_error *error)
{
    segment_config config = {0};
    LR_TRY(read_section(file, "[Trace Config]", note_segment_setting, &config, error));
    if (!config.has_traces || !config.has_prefix) {
        return LR_FAIL(error, LR_BAD_INPUT, "%s: its section [Trace Config] gives no %s",
                       file->name, config.has_traces ? "prefix" : "numTraces");
    }
    if (config.traces == 0) {
        return LR_OK;
    }
    char *prefix = path_beside(path, config.prefix);
    if (!prefix) {
        return LR_OUT_OF_MEMORY(error);
    }
    project->segments[project->segment_count++] = (lr_cw_segment){prefix, config.traces};
    return LR_OK;
}

static lr_status find_entry(entry_list *list, const char *digits, entry **found, lr_error *error)
{
    size_t index;
    LR_TRY(parse_count(digits, MAX_SEGMENTS - 1, &index, error));
    if (index >= list->room) {
        size_t room = 2 * index + 1;
        entry *grown = reallocarray(list->entries, room, sizeof *grown);
        if (!grown) {
            return LR_OUT_OF_MEMORY(error);
        }
        memset(grown + list->room, 0, (room - list->room) * sizeof *grown);
        list->entries = grown;
        list->room = room;
    }
    list->count = lr_max(list->count, index + 1);
    *found = &list->entries[index];
    return LR_OK;
}

static lr_status note_entry(void *user, const char *key, const char *value, lr_error *error)
{
    bool is_path = strncasecmp(key, "tracefile", strlen("tracefile")) == 0;
    if (!is_path && strncasecmp(key, "enabled", strlen("enabled")) != 0) {
        return LR_OK;
    }
    entry *found;
    LR_TRY(find_entry(user, key + strlen(is_path ? "tracefile" : "enabled"), &found, error));
    if (is_path ? found->config != NULL : found->has_switch) {
        return LR_FAIL(error, LR_BAD_INPUT, "%s is given twice", key);
    }
    if (is_path) {
        found->config = strdup(value);
        return found->config ? LR_OK : LR_OUT_OF_MEMORY(error);
    }
    found->has_switch = true;
    found->enabled = strcasecmp(value, "True") == 0;
    return found->enabled || strcasecmp(value, "False") == 0
               ? LR_OK
               : LR_FAIL(error, LR_BAD_INPUT, "%s is neither True nor False", key);
}

static lr_status add_listed_segment(lr_cw_project *project, const lr_container *container,
                                    const char *project_path, const char *config, lr_error *error)
{
    char *path = path_beside(project_path, config);
    lr_file file = {0};
    lr_status status =
        path ? lr_cw_project_open(project, container, path, &file, error) : LR_OUT_OF_MEMORY(error);
    if (status == LR_OK) {
        status = add_segment(project, &file, path, error);
    }
    lr_file_close(&file);
    free(path);
    return status;
}

static lr_status make_room(lr_cw_project *project, size_t segments, lr_error *error)
{
    project->segments = calloc(lr_max(segments, 1), sizeof *project->segments);
    return project->segments ? LR_OK : LR_OUT_OF_MEMORY(error);
}

static lr_status add_entries(lr_cw_project *project, const lr_container *container,
                             const char *path, const entry_list *list, lr_error *error)
{
    LR_TRY(make_room(project, list->count, error));
    for (size_t i = 0; i < list->count; i++) {
        const entry *segment = &list->entries[i];
        if (segment->has_switch != (segment->config != NULL)) {
            return LR_FAIL(error, LR_BAD_INPUT, "%s: needs both tracefile%zu and enabled%zu",
                           container->file.name, i, i);
        }
        if (segment->enabled) {
            LR_TRY(add_listed_segment(project, container, path, segment->config, error));
        } else if (segment->config) {
            project->disabled_count++;
        }
    }
    return LR_OK;
}

static lr_status read_list(lr_cw_project *project, const lr_container *container,
                           const lr_file *file, const char *path, lr_error *error)
{
    entry_list list = {0};
    lr_status status = read_section(file, "[Trace Management]", note_entry, &list, error);
    if (status == LR_OK) {
        status = add_entries(project, container, path, &list, error);
    }
    for (size_t i = 0; i < list.count; i++) {
        free(list.entries[i].config);
    }
    free(list.entries);
    return status;
}

/* Appending to an archive can repeat a name. libzip then finds the first, and unzip the last. */
static lr_status check_names(const lr_cw_project *project, lr_error *error)
{
    for (size_t i = 0; i < lr_archive_count(project->archive); i++) {
        lr_member member, found;
        LR_TRY(lr_archive_member(project->archive, i, &member, error));
        if (lr_archive_find(project->archive, member.name, &found, NULL) == LR_OK &&
            found.crc != member.crc) {
            return LR_FAIL(error, LR_BAD_INPUT, "%s: holds two different files named %s; unpack it",
                           project->zip.name, member.name);
        }
    }
    return LR_OK;
}

static lr_status find_only_project(const lr_cw_project *project, const char **path, lr_error *error)
{
    size_t count = 0;
    char names[512] = "";
    for (size_t i = 0; i < lr_archive_count(project->archive); i++) {
        lr_member member;
        LR_TRY(lr_archive_member(project->archive, i, &member, error));
        if (lr_cw_is_project_name(member.name)) {
            *path = member.name;
            count++;
            lr_list_append(names, sizeof names, ", ", "%s", member.name);
        }
    }
    return count == 1 ? LR_OK
                      : LR_FAIL(error, LR_BAD_INPUT, "%s: holds %zu projects (%s); unpack it",
                                project->zip.name, count, names);
}

static lr_status read_archive(lr_cw_project *project, const lr_container *container,
                              lr_error *error)
{
    const lr_file *whole = &container->file;
    LR_TRY(lr_file_part(whole, whole->name, (lr_range){0, whole->size}, &project->zip, error));
    LR_TRY(lr_archive_open(&project->zip, &project->archive, error));
    LR_TRY(check_names(project, error));
    const char *path = "";
    LR_TRY(find_only_project(project, &path, error));
    lr_file file;
    LR_TRY(lr_cw_project_open(project, container, path, &file, error));
    lr_status status = read_list(project, container, &file, path, error);
    lr_file_close(&file);
    return status;
}

lr_status lr_cw_project_read(const lr_container *container, lr_cw_project **project,
                             lr_error *error)
{
    lr_cw_project *self = *project = calloc(1, sizeof *self);
    if (!self) {
        return LR_OUT_OF_MEMORY(error);
    }
    self->references = 1;
    const lr_file *file = &container->file;
    if (lr_path_has_extension(file->name, ".cfg")) {
        LR_TRY(make_room(self, 1, error));
        return add_segment(self, file, file->name, error);
    }
    return lr_path_has_extension(file->name, ".cwp")
               ? read_list(self, container, file, file->name, error)
               : read_archive(self, container, error);
}

void lr_cw_project_release(lr_cw_project *project)
{
    if (--project->references > 0) {
        return;
    }
    for (size_t i = 0; i < project->segment_count; i++) {
        free(project->segments[i].prefix);
    }
    free(project->segments);
    lr_archive_close(project->archive);
    lr_file_close(&project->zip);
    free(project);
}
