#include "io/text/index.h"

#include "base/sizes.h"
#include "io/container.h"
#include "io/paths.h"
#include "io/text/table.h"

#include <fnmatch.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>

struct lr_index_entry {
    char *name;
    size_t row, line;
    bool taken;
};

/* The index may come from Windows, and the files may have been unpacked since. */
static char *bare_name(const char *path)
{
    for (const char *mark; (mark = strpbrk(path, "/\\"));) {
        path = mark + 1;
    }
    bool packed = lr_path_has_extension(path, ".gz") || lr_path_has_extension(path, ".bz2");
    return strndup(path, packed ? (size_t)(strrchr(path, '.') - path) : SIZE_MAX);
}

static int compare_names(const void *one, const void *other)
{
    return strcmp(((const lr_index_entry *)one)->name, ((const lr_index_entry *)other)->name);
}

/* Under a header that says so, the names need no extension. */
static size_t find_name_column(const lr_text_table *table)
{
    const lr_row *names = &table->names;
    for (size_t column = names->indent; column < names->indent + names->count; column++) {
        if (fnmatch("?(trace?([ _]))file?(?([ _])name)", lr_row_text(names, column),
                    FNM_EXTMATCH | FNM_CASEFOLD) == 0 &&
            lr_row_cell(&table->row, column).kind != LR_CELL_NUMBER) {
            return column;
        }
    }
    return lr_row_file_column(&table->row);
}

static lr_status read_names(lr_text_table *table, lr_index *index, lr_error *error)
{
    const lr_row *row = &table->row;
    for (size_t column = find_name_column(table); column != SIZE_MAX && row->count;) {
        size_t count = index->count;
        if (count == LR_MAX_FILES) {
            return LR_REFUSE_LINE(table, row->line.number, error, ": a set has at most %d files",
                                  LR_MAX_FILES);
        }
        if ((count & (count - 1)) == 0) { /* the room doubles at each power of two */
            void *grown =
                reallocarray(index->entries, lr_max(2 * count, 1), sizeof *index->entries);
            if (!grown) {
                return LR_OUT_OF_MEMORY(error);
            }
            index->entries = grown;
        }
        char *name = bare_name(lr_row_text(row, column));
        if (!name) {
            return LR_OUT_OF_MEMORY(error);
        }
        index->entries[index->count++] = (lr_index_entry){name, count, .line = row->line.number};
        LR_TRY(lr_text_table_next(table, error));
    }
    if (index->count) {
        qsort(index->entries, index->count, sizeof *index->entries, compare_names);
    }
    return LR_OK;
}

/* The names of files, a column that is headed like "trace_id", or an unnamed one before the texts.
 */
static size_t find_identifier_column(const lr_text_table *table)
{
    const lr_row *names = &table->names, *row = &table->row;
    size_t files = find_name_column(table);
    for (size_t column = names->indent; files == SIZE_MAX && column < names->indent + names->count;
         column++) {
        if (fnmatch("?(trace|file|wave|capture)?([ _])?(name|id|idx|index|n|no|nr|num|number)",
                    lr_row_text(names, column), FNM_EXTMATCH | FNM_CASEFOLD) == 0) {
            return column;
        }
    }
    bool is_unnamed = table->first->text_count && *table->first->text_columns > row->indent &&
                      !*lr_row_text(names, row->indent);
    return files == SIZE_MAX && is_unnamed ? row->indent : files;
}

/* A column that falls only from 1 holds groups. */
static lr_status check_rising(lr_text_table *table, lr_index *index, lr_error *error)
{
    (void)index;
    const lr_row *row = &table->row;
    char previous[NAME_MAX + 1] = "";
    for (size_t column = find_identifier_column(table); column != SIZE_MAX && row->count;) {
        const char *text = lr_path_name(lr_row_text(row, column));
        if (strverscmp(previous, text) > 0 && strcmp(previous, "1") != 0 &&
            strpbrk(text, "0123456789")) {
            return LR_REFUSE_LINE(table, row->line.number, error,
                                  ": '%.40s' comes after '%.40s', so the rows may meet the wrong "
                                  "files; sort them, or give an index with the files' names in a "
                                  "column 'file', or --in-order if they do follow the files",
                                  text, previous);
        }
        snprintf(previous, sizeof previous, "%s", text);
        LR_TRY(lr_text_table_next(table, error));
    }
    return LR_OK;
}

typedef lr_status table_reader(lr_text_table *table, lr_index *index, lr_error *error);

/* A file that is no table is left to the reader of texts, which says why. */
static lr_status read_if_text(const lr_file *file, const lr_resources *resources,
                              table_reader *reader, lr_index *index, lr_error *error)
{
    char magic[LR_MAGIC_BYTES] = {0};
    LR_TRY(lr_file_read(file, 0, lr_min(file->size, sizeof magic), magic, error));
    if (!lr_text_format.recognises(magic, file->name)) {
        return LR_OK;
    }
    lr_text_table table;
    lr_status status = lr_text_table_open(file, LR_TEXT_BYTES, resources, &table, error);
    status = status == LR_OK ? lr_text_table_next(&table, error) : status;
    if (status == LR_OK) {
        status = reader(&table, index, error);
    } else if (status == LR_BAD_INPUT) {
        status = LR_OK;
    }
    lr_text_table_close(&table);
    return status;
}

static lr_status read_path(const char *path, const lr_resources *resources, table_reader *reader,
                           lr_index *index, lr_error *error)
{
    const char *array;
    *index = (lr_index){.path = lr_path_split(path, &array)};
    if (!index->path) {
        return LR_OUT_OF_MEMORY(error);
    }
    struct stat facts;
    if (stat(index->path, &facts) != 0 || !S_ISREG(facts.st_mode)) { /* a pipe is read only once */
        return LR_OK;
    }
    lr_file file;
    LR_TRY(lr_file_open(index->path, resources, &file, error));
    lr_status status = read_if_text(&file, resources, reader, index, error);
    lr_file_close(&file);
    return status;
}

lr_status lr_index_open(const char *path, const lr_resources *resources, lr_index *index,
                        lr_error *error)
{
    return read_path(path, resources, read_names, index, error);
}

lr_status lr_index_check_order(const char *path, const lr_resources *resources, lr_error *error)
{
    lr_index index;
    lr_status status = read_path(path, resources, check_rising, &index, error);
    lr_index_close(&index);
    return status;
}

lr_status lr_index_take(lr_index *index, const char *trace_file, size_t *row, lr_error *error)
{
    lr_index_entry wanted = {.name = bare_name(trace_file)}, *entries = index->entries;
    if (!wanted.name) {
        return LR_OUT_OF_MEMORY(error);
    }
    lr_index_entry *entry = bsearch(&wanted, entries, index->count, sizeof wanted, compare_names);
    char *dot = strrchr(wanted.name, '.');
    if (!entry && dot) {
        *dot = '\0';
        entry = bsearch(&wanted, entries, index->count, sizeof wanted, compare_names);
    }
    free(wanted.name);
    if (!entry) {
        return LR_FAIL(error, LR_BAD_INPUT, "%s: has no row for %s; add it, or leave that file out",
                       index->path, trace_file);
    }
    const lr_index_entry *twin =
        entry > entries && !compare_names(entry - 1, entry) ? entry - 1 : entry + 1;
    if (twin < entries + index->count && !compare_names(twin, entry)) {
        return LR_FAIL(error, LR_BAD_INPUT, "%s: lines %zu and %zu both name %s; keep one of them",
                       index->path, lr_min(twin->line, entry->line),
                       lr_max(twin->line, entry->line), entry->name);
    }
    if (entry->taken) {
        return LR_FAIL(error, LR_BAD_INPUT,
                       "%s: line %zu fits both %s and an earlier file; leave one of them out",
                       index->path, entry->line, trace_file);
    }
    entry->taken = true;
    *row = entry->row;
    return LR_OK;
}

void lr_index_close(lr_index *index)
{
    for (size_t i = 0; i < index->count; i++) {
        free(index->entries[i].name);
    }
    free(index->entries);
    free(index->path);
    *index = (lr_index){0};
}
