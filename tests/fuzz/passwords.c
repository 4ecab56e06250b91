/* The password meter's targets. */
#include "driver.h"

#include "base/error.h"
#include "base/sizes.h"
#include "password/model.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* It has an entry of each kind, and a 4-gram. */
static const lr_trained_model *sound_model(void)
{
    static lr_trained_model trained;
    lr_password_trainer *trainer = NULL;
    if (trained.bytes) {
        return &trained;
    }
    bool ok = lr_password_trainer_create(NULL, &trainer, NULL) == LR_OK &&
              lr_password_trainer_blend(trainer, NULL) == LR_OK;
    for (unsigned i = 0; ok && i < 200; i++) {
        char text[] = {(char)('a' + i % 10), (char)('a' + i / 10 % 10), (char)('a' + i / 100)};
        ok = lr_password_trainer_add(trainer, text, sizeof text, 1, NULL) == LR_OK;
    }
    ok = ok && lr_password_trainer_add_spoken(trainer, 0, "one", 3, 1, NULL) == LR_OK &&
         lr_password_trainer_add_pair(trainer, "one", 3, "one", 3, 1, NULL) == LR_OK &&
         lr_password_trainer_add_spoken(trainer, 1, "two", 3, 1, NULL) == LR_OK &&
         lr_password_trainer_add_step(trainer, "one", 3, "two", 3, NULL) == LR_OK &&
         lr_password_trainer_add_month(trainer, "may", 3, NULL) == LR_OK &&
         lr_password_trainer_set_notice(trainer, "A notice", NULL) == LR_OK &&
         lr_password_trainer_finish(trainer, &trained, NULL) == LR_OK;
    fuzz_require(ok, "a model can be trained");
    lr_password_trainer_free(trainer);
    return &trained;
}

static lr_status check(const lr_password_model *model, const lr_password_context *context,
                       const char *password, size_t size, lr_error *error)
{
    lr_password_strength strength;
    LR_TRY(lr_password_check(model, context, password, size, &strength, error));
    fuzz_require(isfinite(strength.log10_guesses) && strength.log10_guesses >= 0 &&
                     strength.score <= 4 && strength.reason_count > 0,
                 "a password gets an estimate and a reason");
    return LR_OK;
}

/* A model is too large to be an input. So each five bytes change one of a sound model's: they give
 * the part, the place in it, and the bits to flip. */
static void change(uint8_t *model, size_t model_size, const uint8_t *bytes, size_t size)
{
    lr_model_head *head = (lr_model_head *)model;
    size_t blocks = head->blocks, slots = head->slots_offset;
    size_t paired = lr_supplement_offset(head) + offsetof(lr_model_supplement, paired_languages);
    const lr_range parts[] = {
        {0, offsetof(lr_model_head, spellings)},
        {lr_prepared_offset(blocks), lr_supplement_offset(head)},
        {paired, slots},
        {slots, model_size},
        {slots - 128, slots},
        {0, model_size},
    };
    for (size_t i = 0; i + 5 <= size; i += 5) {
        lr_range part = parts[bytes[i] % LR_COUNT_OF(parts)];
        size_t place = bytes[i + 1] | (size_t)bytes[i + 2] << 8 | (size_t)bytes[i + 3] << 16;
        model[part.begin + place % lr_range_length(part)] ^= bytes[i + 4];
    }
    for (size_t block = 0; block < blocks; block++) {
        ((uint32_t *)(head + 1))[block] =
            lr_model_block_checksum((lr_slot *)(model + slots), block);
    }
    if (head->slots_offset >= sizeof *head && head->slots_offset <= model_size) {
        head->checksum = lr_model_head_checksum(head);
    }
}

lr_status fuzz_password_model(const fuzz_target *target, const uint8_t *bytes, size_t size,
                              lr_error *error)
{
    const lr_trained_model *sound = sound_model();
    uint8_t *changed = malloc(sound->size);
    change(memcpy(changed, sound->bytes, sound->size), sound->size, bytes, size);
    const char *path = fuzz_save(target, changed, sound->size);
    free(changed);
    lr_password_model *model;
    LR_TRY(lr_password_model_open(path, &model, error));
    fuzz_require(strlen(lr_password_model_notice(model)) < sound->size, "the notice ends");
    const char *const passwords[] = {"", "abc", "Oneonetwotwo!", "12may1990", "qT7zR0b35xqT7zq"};
    lr_status status = LR_OK;
    for (size_t i = 0; i < LR_COUNT_OF(passwords) && status == LR_OK; i++) {
        status = check(model, NULL, passwords[i], strlen(passwords[i]), error);
    }
    lr_password_model_close(model);
    return status;
}

lr_status fuzz_banned(const fuzz_target *target, const uint8_t *bytes, size_t size, lr_error *error)
{
    lr_password_banned *banned;
    LR_TRY(lr_password_banned_open(fuzz_save(target, bytes, size), &banned, error));
    lr_password_banned_free(banned);
    return LR_OK;
}

lr_status fuzz_password(const fuzz_target *target, const uint8_t *bytes, size_t size,
                        lr_error *error)
{
    static lr_password_model *model;
    if (!model) {
        const char *path = fuzz_save(target, sound_model()->bytes, sound_model()->size);
        fuzz_require(lr_password_model_open(path, &model, NULL) == LR_OK, "a sound model opens");
    }
    LR_TRY(check(model, NULL, (const char *)bytes, size, error));
    char *text = strndup((const char *)bytes, size);
    lr_password_context *context = NULL;
    lr_status status = lr_password_context_create((const char *[]){text}, 1, &context, error);
    status = status == LR_OK ? check(model, context, (const char *)bytes, size, error) : status;
    lr_password_context_free(context);
    free(text);
    return status;
}
