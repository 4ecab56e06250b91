#include "run_files.h"

#include "output.h"

#include <leakrank/formats.h>

#include <nettle/sha2.h>

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <limits.h>
#include <search.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

struct input_file {
    input_file *next;
    struct stat facts; /* when it was opened */
    int copy;          /* of a pipe's contents; -1 for a file that can be opened again */
    char digest[DIGEST_TEXT];
    char path[];
};

/* The path with links followed, whether or not the file exists yet. */
static void resolve(const char *path, char resolved[PATH_MAX])
{
    char folder[PATH_MAX], name[PATH_MAX];
    snprintf(folder, sizeof folder, "%s", path);
    snprintf(name, sizeof name, "%s", path);
    if (!realpath(path, resolved)) {
        size_t length = realpath(dirname(folder), resolved) ? strlen(resolved) : 0;
        snprintf(resolved + length, PATH_MAX - length, "/%s", basename(name));
    }
}

lr_status run_files_add_output(run_files *files, const char *path, lr_error *error)
{
    char own[PATH_MAX], other[PATH_MAX];
    resolve(path, own);
    for (size_t i = 0; i < files->output_count; i++) {
        resolve(files->outputs[i], other);
        if (strcmp(own, other) == 0) {
            return FAIL(error, LR_BAD_ARGUMENT, "%s: is given for two outputs", path);
        }
    }
    files->outputs[files->output_count++] = path;
    return LR_OK;
}

static int by_identity(const void *a, const void *b)
{
    const struct stat *left = &((const input_file *)a)->facts;
    const struct stat *right = &((const input_file *)b)->facts;
    int order = memcmp(&left->st_dev, &right->st_dev, sizeof left->st_dev);
    return order ? order : memcmp(&left->st_ino, &right->st_ino, sizeof left->st_ino);
}

static void free_input(void *node)
{
    input_file *input = node;
    if (input && input->copy >= 0) {
        close(input->copy);
    }
    free(input);
}

static lr_status list_input(run_files *files, const char *path, int descriptor, lr_error *error)
{
    input_file probe;
    if (fstat(descriptor, &probe.facts) != 0) {
        return FAIL(error, LR_IO_ERROR, "%s: %s", path, strerror(errno));
    }
    if (tfind(&probe, &files->known, by_identity)) {
        return LR_OK;
    }
    size_t size = strlen(path) + 1;
    input_file *input = calloc(1, sizeof *input + size);
    if (input) {
        input->facts = probe.facts;
        input->copy = probe.facts.st_nlink ? -1 : fcntl(descriptor, F_DUPFD_CLOEXEC, 0);
        memcpy(input->path, path, size);
    }
    if (!input || !tsearch(input, &files->known, by_identity)) {
        free_input(input);
        return OUT_OF_MEMORY(error);
    }
    *(files->last ? &files->last->next : &files->first) = input;
    files->last = input;
    files->input_count++;
    return LR_OK;
}

lr_status run_files_add_input(void *user, const char *path, int descriptor, lr_error *error)
{
    run_files *files = user;
    for (size_t i = 0; i < files->output_count; i++) {
        if (lr_output_check(files->outputs[i], &path, 1, error) != LR_OK) {
            return LR_IO_ERROR;
        }
    }
    return files->lists_inputs && descriptor >= 0 ? list_input(files, path, descriptor, error)
                                                  : LR_OK;
}

void run_files_add_note(run_files *files, const lr_note *note)
{
    lr_notes *notes = &files->notes;
    size_t spare = LR_MAX_NOTES;
    for (size_t i = 0; i < notes->count; i++) {
        if (strcmp(notes->items[i].text, note->text) == 0) {
            return;
        }
        spare = note->is_warning && !notes->items[i].is_warning ? i : spare;
    }
    size_t place = notes->count < LR_MAX_NOTES ? notes->count++ : spare;
    if (place < LR_MAX_NOTES) {
        notes->items[place] = *note;
    }
}

static void finish_digest(struct sha256_ctx *hash, char text[DIGEST_TEXT])
{
    uint8_t digest[SHA256_DIGEST_SIZE];
    sha256_digest(hash, sizeof digest, digest);
    memcpy(text, lr_format_hex(digest, sizeof digest).text, DIGEST_TEXT);
}

static bool is_unchanged(const input_file *input, int descriptor)
{
    input_file now;
    const struct stat *then = &input->facts;
    return fstat(descriptor, &now.facts) == 0 && by_identity(input, &now) == 0 &&
           now.facts.st_size == then->st_size && now.facts.st_mtim.tv_sec == then->st_mtim.tv_sec &&
           now.facts.st_mtim.tv_nsec == then->st_mtim.tv_nsec;
}

/* A digest of other bytes than the job saw would be worse than none, so then it is left empty. */
static lr_status digest_file(input_file *input, int descriptor, const lr_resources *resources,
                             lr_error *error)
{
    struct sha256_ctx hash;
    sha256_init(&hash);
    uint8_t block[1 << 16];
    for (off_t done = 0; done < input->facts.st_size;) {
        if (resources->interrupted(resources->user)) {
            return FAIL(error, LR_INTERRUPTED, "interrupted");
        }
        ssize_t count = pread(descriptor, block, sizeof block, done);
        if (count <= 0) {
            return LR_OK;
        }
        sha256_update(&hash, (size_t)count, block);
        done += count;
    }
    if (is_unchanged(input, descriptor)) {
        finish_digest(&hash, input->digest);
    }
    return LR_OK;
}

static int by_text(const void *a, const void *b)
{
    return strcmp(a, b);
}

static lr_status digest_together(const run_files *files, char together[DIGEST_TEXT],
                                 lr_error *error)
{
    char(*digests)[DIGEST_TEXT] = calloc(files->input_count + 1, sizeof *digests);
    if (!digests) {
        return OUT_OF_MEMORY(error);
    }
    size_t count = 0;
    for (const input_file *input = files->first; input; input = input->next) {
        memcpy(digests[count++], input->digest, DIGEST_TEXT);
    }
    qsort(digests, count, sizeof *digests, by_text);
    if (*digests[0]) { /* an empty one sorts first */
        struct sha256_ctx hash;
        sha256_init(&hash);
        for (size_t i = 0; i < count; i++) {
            digests[i][DIGEST_TEXT - 1] = '\n';
        }
        sha256_update(&hash, count * DIGEST_TEXT, (const uint8_t *)digests);
        finish_digest(&hash, together);
    }
    free(digests);
    return LR_OK;
}

lr_status run_files_digest(run_files *files, const lr_resources *resources, lr_report_input *inputs,
                           char together[DIGEST_TEXT], lr_error *error)
{
    *together = '\0';
    for (input_file *input = files->first; input; input = input->next) {
        if (input->copy < 0) {
            input->copy = open(input->path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
        }
        if (input->copy >= 0) {
            TRY(digest_file(input, input->copy, resources, error));
            close(input->copy);
            input->copy = -1;
        }
        *inputs++ = (lr_report_input){input->path, (size_t)input->facts.st_size,
                                      *input->digest ? input->digest
                                                     : "unknown: the file changed during the run"};
    }
    return digest_together(files, together, error);
}

void run_files_free(run_files *files)
{
    tdestroy(files->known, free_input);
}
