#include "password/model.h"

#include "base/error.h"

#include <zlib.h>

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

uint32_t lr_model_head_checksum(const lr_model_head *head)
{
    size_t start = offsetof(lr_model_head, blocks);
    return (uint32_t)crc32_z(0, (const Bytef *)head + start, head->slots_offset - start);
}

uint32_t lr_model_block_checksum(const lr_slot *slots, size_t block)
{
    return (uint32_t)crc32_z(0, (const Bytef *)(slots + block * LR_BLOCK_SLOTS),
                             LR_BLOCK_SLOTS * sizeof *slots);
}

lr_status lr_model_refuse(const lr_password_model *model, lr_error *error)
{
    return LR_FAIL(error, LR_IO_ERROR,
                   "%s: the password model is damaged or cut short; train or install it again",
                   model->path);
}

static bool verify_block(const lr_password_model *model, size_t block)
{
    bool sound = lr_model_block_checksum(model->slots, block) == model->checksums[block];
    atomic_store_explicit(&model->verified[block], sound, memory_order_relaxed);
    return sound;
}

const lr_slot *lr_search_slots(lr_lookup *lookup, uint64_t hash)
{
    const lr_password_model *model = lookup->model;
    size_t at = lr_first_slot(hash, model->slot_count);
    for (size_t left = model->slot_count; left > 0;
         left--, at = at + 1 < model->slot_count ? at + 1 : 0) {
        size_t block = at / LR_BLOCK_SLOTS;
        if (!atomic_load_explicit(&model->verified[block], memory_order_relaxed) &&
            !verify_block(model, block)) {
            break;
        }
        if (model->slots[at].fingerprint == 0) {
            return NULL;
        }
        if (model->slots[at].fingerprint == lr_fingerprint(hash)) {
            return &model->slots[at];
        }
    }
    lookup->damaged = true;
    return NULL;
}

static lr_status map_file(lr_password_model *model, lr_error *error)
{
    int descriptor = open(model->path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    struct stat facts;
    bool opened = descriptor >= 0 && fstat(descriptor, &facts) == 0;
    bool plausible = opened && S_ISREG(facts.st_mode) &&
                     (size_t)facts.st_size >= offsetof(lr_model_head, blocks);
    void *bytes = plausible
                      ? mmap(NULL, (size_t)facts.st_size, PROT_READ, MAP_SHARED, descriptor, 0)
                      : MAP_FAILED;
    int cause = errno;
    if (descriptor >= 0) {
        close(descriptor);
    }
    if (bytes == MAP_FAILED) {
        return LR_FAIL(error, LR_IO_ERROR, "%s: %s", model->path,
                       opened && !plausible ? "is not a password model" : strerror(cause));
    }
    model->head = bytes;
    model->size = (size_t)facts.st_size;
    return LR_OK;
}

static bool is_consistent(const lr_model_head *head, size_t size)
{
    const size_t block_bytes = LR_BLOCK_SLOTS * sizeof(lr_slot);
    return size >= sizeof *head && head->blocks > 0 && head->blocks <= size / block_bytes &&
           head->prepared_size <= size && head->slots_offset == size - head->blocks * block_bytes &&
           head->slots_offset % 8 == 0 &&
           lr_prepared_offset(head->blocks) + head->prepared_size <= head->slots_offset &&
           head->checksum == lr_model_head_checksum(head);
}

static bool has_supplement(const lr_model_head *head)
{
    size_t notice = lr_supplement_offset(head) + offsetof(lr_model_supplement, notice);
    return notice < head->slots_offset && ((const char *)head)[head->slots_offset - 1] == '\0';
}

static lr_status load(lr_password_model *model, lr_error *error)
{
    LR_TRY(map_file(model, error));
    const lr_model_head *head = model->head;
    const char *bytes = (const char *)head;
    if (memcmp(head->magic, LR_MODEL_MAGIC, sizeof head->magic) != 0) {
        return LR_FAIL(error, LR_IO_ERROR, "%s: is not a password model", model->path);
    }
    if (head->version < 1 || head->version > LR_MODEL_VERSION) {
        return LR_FAIL(
            error, LR_IO_ERROR,
            "%s: the password model has version %u, but this release reads up to version %d",
            model->path, head->version, LR_MODEL_VERSION);
    }
    /* The checksum leaves out the version, so a supplement must be there just if it says so. */
    if (!is_consistent(head, model->size) || has_supplement(head) != (head->version > 1) ||
        lr_prepared_view(bytes + lr_prepared_offset(head->blocks), head->prepared_size,
                         &model->prepared, NULL) != LR_OK) {
        return lr_model_refuse(model, error);
    }
    if (head->version > 1) {
        model->supplement = (const lr_model_supplement *)(bytes + lr_supplement_offset(head));
    }
    lr_keyboards_index(&model->keyboards);
    model->checksums = (const uint32_t *)(head + 1);
    model->slots = (const lr_slot *)(bytes + head->slots_offset);
    model->slot_count = head->blocks * LR_BLOCK_SLOTS;
    model->verified = calloc(head->blocks, sizeof *model->verified);
    return model->verified ? LR_OK : LR_OUT_OF_MEMORY(error);
}

lr_status lr_password_model_open(const char *path, lr_password_model **model, lr_error *error)
{
    lr_password_model *opened = calloc(1, sizeof *opened);
    if (opened) {
        opened->path = strdup(path);
    }
    lr_status status = opened && opened->path ? load(opened, error) : LR_OUT_OF_MEMORY(error);
    if (status != LR_OK) {
        lr_password_model_close(opened);
        return status;
    }
    *model = opened;
    return LR_OK;
}

lr_status lr_password_model_verify(const lr_password_model *model, lr_error *error)
{
    for (size_t block = 0; block < model->head->blocks; block++) {
        if (!verify_block(model, block)) {
            return lr_model_refuse(model, error);
        }
    }
    return LR_OK;
}

lr_status lr_password_model_verify_if_small(const lr_password_model *model, lr_error *error)
{
    return model->size <= (size_t)32 << 20 ? lr_password_model_verify(model, error) : LR_OK;
}

size_t lr_password_model_size(const lr_password_model *model)
{
    return model->size;
}

const char *lr_password_model_notice(const lr_password_model *model)
{
    return model->supplement ? model->supplement->notice : "";
}

void lr_password_model_close(lr_password_model *model)
{
    if (model) {
        if (model->head) {
            munmap((void *)model->head, model->size);
        }
        free(model->verified);
        free(model->path);
        free(model);
    }
}
