#include "io/zarr/store.h"

#include "base/memory.h"
#include "io/spool.h"

#include <stdio.h>
#include <stdlib.h>

static int by_name(const void *left, const void *right)
{
    return strcmp(((const lr_member *)left)->name, ((const lr_member *)right)->name);
}

static int by_name_and_age(const void *left, const void *right)
{
    const lr_member *a = left, *b = right;
    int order = by_name(a, b);
    return order ? order : (a->index > b->index) - (a->index < b->index);
}

/* zarr rewrites a key in a zip by adding another member of that name. libzip finds the first. */
lr_status lr_zarr_store_of_zip(lr_archive *archive, lr_zarr_store *store, lr_error *error)
{
    size_t count = lr_archive_count(archive);
    lr_member *members = lr_allocate(count, sizeof *members);
    *store = (lr_zarr_store){archive, members, 0};
    if (!members) {
        return LR_OUT_OF_MEMORY(error);
    }
    for (size_t i = 0; i < count; i++) {
        LR_TRY(lr_archive_member(archive, i, &members[i], error));
    }
    qsort(members, count, sizeof *members, by_name_and_age);
    for (size_t i = 0; i < count; i++) {
        if (i + 1 == count || by_name(&members[i], &members[i + 1]) != 0) {
            members[store->member_count++] = members[i];
        }
    }
    return LR_OK;
}

lr_zarr_path lr_zarr_path_of(const char *store_name, bool is_zip, const char *key)
{
    lr_zarr_path path;
    const char *mark = is_zip ? ":" : store_name[strlen(store_name) - 1] == '/' ? "" : "/";
    snprintf(path.text, sizeof path.text, "%s%s%s", store_name, mark, key);
    return path;
}

static const lr_member *find_member(const lr_zarr_store *store, const char *key)
{
    return store->archive ? bsearch(&(lr_member){.name = key}, store->members, store->member_count,
                                    sizeof *store->members, by_name)
                          : NULL;
}

bool lr_zarr_store_unpacks(const lr_zarr_store *store, const char *key)
{
    const lr_member *member = find_member(store, key);
    return member && !member->stored;
}

static lr_status check_size(const char *name, size_t size, size_t most, lr_error *error)
{
    return size <= most ? LR_OK
                        : LR_FAIL(error, LR_BAD_INPUT, "%s: has %zu bytes, but may have %zu", name,
                                  size, most);
}

static lr_status open_in_folder(const lr_container *container, const char *path, size_t most,
                                lr_file *file, lr_error *error)
{
    struct stat facts;
    if (stat(path, &facts) != 0) {
        /* A broken link is a lost file, and not one that zarr left out. */
        bool is_absent = (errno == ENOENT || errno == ENOTDIR) && lstat(path, &facts) != 0;
        return is_absent ? LR_OK : LR_SYSTEM_FAIL(error, path);
    }
    if (!S_ISREG(facts.st_mode)) {
        return LR_FAIL(error, LR_BAD_INPUT, "%s: is not a regular file", path);
    }
    LR_TRY(check_size(path, (size_t)facts.st_size, most, error));
    return lr_container_open_file(container, path, file, error);
}

lr_status lr_zarr_store_open(const lr_zarr_store *store, const lr_container *container,
                             const char *key, size_t most, lr_file *spool, lr_file *file,
                             lr_error *error)
{
    *file = (lr_file){0};
    lr_zarr_path path = lr_zarr_path_of(container->file.name, store->archive, key);
    if (!store->archive) {
        return open_in_folder(container, path.text, most, file, error);
    }
    const lr_member *member = find_member(store, key);
    if (!member) {
        return LR_OK;
    }
    LR_TRY(check_size(path.text, member->size, most, error));
    if (member->stored || !spool) {
        return lr_archive_extract(store->archive, member, path.text, NULL, container->resources,
                                  file, error);
    }
    if (!spool->name) {
        LR_TRY(lr_spool_create(container->file.name, spool, error));
    }
    size_t start = spool->size;
    LR_TRY(
        lr_archive_append(store->archive, member, path.text, container->resources, spool, error));
    return lr_file_part(spool, path.text, (lr_range){start, spool->size}, file, error);
}

void lr_zarr_store_close(lr_zarr_store *store)
{
    lr_archive_close(store->archive);
    free(store->members);
    *store = (lr_zarr_store){0};
}
