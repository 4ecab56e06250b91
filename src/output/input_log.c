/* The files that a job opened, and their digests. */
#include "output/input_log.h"

#include "base/error.h"

#include <nettle/sha2.h>

#include <errno.h>
#include <fcntl.h>
#include <search.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { DIGEST_TEXT = 2 * SHA256_DIGEST_SIZE + 1 };

typedef struct input_file {
    struct input_file *next;
    struct stat facts; /* when it was opened */
    int copy;          /* of a pipe's contents; -1 for a file that can be opened again */
    char path[];
} input_file;

struct lr_input_log {
    input_file *first, *last; /* in the order in which they were opened */
    size_t count;
    void *known; /* the same, as a search tree */
};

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

lr_status lr_input_log_add(lr_input_log **log, const char *path, int descriptor, lr_error *error)
{
    if (descriptor < 0) {
        return LR_OK;
    }
    lr_input_log *files = *log = *log ? *log : calloc(1, sizeof **log);
    if (!files) {
        return LR_OUT_OF_MEMORY(error);
    }
    input_file probe;
    if (fstat(descriptor, &probe.facts) != 0) {
        return LR_FAIL(error, LR_IO_ERROR, "%s: %s", path, strerror(errno));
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
        return LR_OUT_OF_MEMORY(error);
    }
    *(files->last ? &files->last->next : &files->first) = input;
    files->last = input;
    files->count++;
    return LR_OK;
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
static lr_status digest_file(const input_file *input, int descriptor, const lr_resources *resources,
                             char digest[DIGEST_TEXT], lr_error *error)
{
    struct sha256_ctx hash;
    sha256_init(&hash);
    uint8_t block[1 << 16];
    for (off_t done = 0; done < input->facts.st_size;) {
        if (resources && resources->interrupted && resources->interrupted(resources->user)) {
            return LR_FAIL(error, LR_INTERRUPTED, "interrupted");
        }
        ssize_t count = pread(descriptor, block, sizeof block, done);
        if (count <= 0) {
            return LR_OK;
        }
        sha256_update(&hash, (size_t)count, block);
        done += count;
    }
    if (is_unchanged(input, descriptor)) {
        finish_digest(&hash, digest);
    }
    return LR_OK;
}

static int by_text(const void *a, const void *b)
{
    return strcmp(a, b);
}

static void digest_together(char (*digests)[DIGEST_TEXT], size_t count, json_t **run)
{
    qsort(digests, count, sizeof *digests, by_text);
    if (*digests[0]) { /* an empty one sorts first */
        for (size_t i = 0; i < count; i++) {
            digests[i][DIGEST_TEXT - 1] = '\n';
        }
        struct sha256_ctx hash;
        char together[DIGEST_TEXT];
        sha256_init(&hash);
        sha256_update(&hash, count * DIGEST_TEXT, (const uint8_t *)digests);
        finish_digest(&hash, together);
        LR_PUT(run, "inputs_sha256", together);
    }
}

lr_status lr_put_inputs(json_t **run, const lr_input_log *log, const lr_resources *resources,
                        lr_error *error)
{
    char(*digests)[DIGEST_TEXT] = calloc(log->count + 1, sizeof *digests);
    if (!digests) {
        return LR_OUT_OF_MEMORY(error);
    }
    json_t *list = json_array();
    lr_status status = LR_OK;
    size_t count = 0;
    for (const input_file *input = log->first; input && status == LR_OK; input = input->next) {
        char *digest = digests[count++];
        int descriptor = input->copy >= 0 ? fcntl(input->copy, F_DUPFD_CLOEXEC, 0)
                                          : open(input->path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
        if (descriptor >= 0) {
            status = digest_file(input, descriptor, resources, digest, error);
            close(descriptor);
        }
        json_t *node = json_object();
        LR_PUT(&node, "path", input->path);
        LR_PUT(&node, "bytes", (size_t)input->facts.st_size);
        LR_PUT(&node, "sha256", *digest ? digest : NULL);
        LR_PUSH(&list, node);
    }
    LR_PUT(run, "inputs", list);
    digest_together(digests, count, run);
    free(digests);
    return status;
}

void lr_input_log_free(lr_input_log *log)
{
    if (log) {
        tdestroy(log->known, free_input);
        free(log);
    }
}
