/* A check from end to end: the estimate, the decision, and the reasons for both. */
#include "base/error.h"
#include "password/banned.h"
#include "password/findings.h"
#include "password/meter.h"
#include "password/reasons.h"

#include <string.h>

static void leave_unrated(const lr_password_policy *policy, unsigned found,
                          lr_password_strength *strength)
{
    *strength = (lr_password_strength){.decision = policy ? LR_REJECTED : LR_UNDECIDED};
    lr_give_reasons(found, strength);
}

void lr_password_unreadable(const lr_password_policy *policy, lr_password_strength *strength)
{
    leave_unrated(policy, LR_FOUND_UNREADABLE, strength);
}

static __attribute__((noinline)) lr_status judge(const lr_password_model *model,
                                                 const lr_password_context *context,
                                                 const lr_password_policy *policy,
                                                 const char *password, size_t size,
                                                 lr_password_strength *strength, lr_error *error)
{
    lr_phrase phrase;
    unsigned found = 0;
    if (size > 0 && (memchr(password, '\r', size) || memchr(password, '\n', size))) {
        lr_password_unreadable(policy, strength);
        return LR_FAIL(error, LR_BAD_INPUT, "it has a carriage return or a line feed inside");
    }
    if (lr_phrase_read(password, size, &phrase, error) != LR_OK) {
        leave_unrated(policy,
                      size > LR_MAX_PASSWORD_BYTES ? LR_FOUND_TOO_LONG : LR_FOUND_UNREADABLE,
                      strength);
        return LR_BAD_INPUT;
    }
    strength->decision = policy ? LR_REJECTED : LR_UNDECIDED; /* even if the model fails */
    LR_TRY(lr_estimate(model, context, &phrase, strength, &found, error));
    if (policy) {
        unsigned broken =
            (policy->banned && lr_is_banned(policy->banned, &phrase) ? LR_FOUND_BANNED : 0) |
            (lr_count_characters(password, size) < policy->min_length ? LR_FOUND_LOW_LENGTH : 0) |
            (strength->score < policy->min_score ? LR_FOUND_LOW_SCORE : 0);
        strength->decision = broken ? LR_REJECTED : LR_ACCEPTED;
        /* A rejected password gets no praise, and is not called short twice. */
        found &= broken ? ~(unsigned)LR_FOUND_NOTHING : ~0U;
        found &= broken & LR_FOUND_LOW_LENGTH ? ~(unsigned)LR_FOUND_SHORT : ~0U;
        found |= broken;
    }
    lr_give_reasons(found, strength);
    return LR_OK;
}

lr_status lr_password_judge(const lr_password_model *model, const lr_password_context *context,
                            const lr_password_policy *policy, const char *password, size_t size,
                            lr_password_strength *strength, lr_error *error)
{
    lr_status status = judge(model, context, policy, password, size, strength, error);
    lr_wipe_stack();
    return status;
}

lr_status lr_password_check(const lr_password_model *model, const lr_password_context *context,
                            const char *password, size_t size, lr_password_strength *strength,
                            lr_error *error)
{
    return lr_password_judge(model, context, NULL, password, size, strength, error);
}
