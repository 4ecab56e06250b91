/* A password strength meter: how many guesses would this password withstand, and why?
 * docs/passwords.md says what the number means. Link leakrank_password, which needs no HDF5 or
 * BLAS.
 *
 * No error message or reason quotes a password, and every copy that the library makes is wiped. */
#ifndef LEAKRANK_PASSWORD_H
#define LEAKRANK_PASSWORD_H

#include <leakrank/rank.h>

LR_BEGIN_API

/* A longer password is refused. */
#define LR_MAX_PASSWORD_BYTES 4096

/* A password is rated by this many of its first characters, which can only understate it. */
#define LR_RATED_CHARACTERS 64

/* Threads may share one, also through a const pointer. */
typedef struct lr_password_model lr_password_model;

/* Maps the file, and checks its version and the checksum of its head. Every other block is checked
 * when a password first needs it. The file must not be changed in place while it is open. */
lr_status lr_password_model_open(const char *path, lr_password_model **model, lr_error *error);

/* Checks all the blocks now. */
lr_status lr_password_model_verify(const lr_password_model *model, lr_error *error);

/* The same, for a model of up to 32 MB, where that takes some milliseconds. */
lr_status lr_password_model_verify_if_small(const lr_password_model *model, lr_error *error);

size_t lr_password_model_size(const lr_password_model *model);

/* The credit and licence that the model was trained with, or "". It lasts as long as the model. */
const char *lr_password_model_notice(const lr_password_model *model);

void lr_password_model_close(lr_password_model *model);

/* What an attacker knows of the user: names, e-mail addresses, the site. Immutable. */
typedef struct lr_password_context lr_password_context;

#define LR_MAX_CONTEXT_TEXTS 256

/* Each UTF-8 text counts as a whole, word by word, and by any part of 4 characters or more. */
lr_status lr_password_context_create(const char *const *texts, size_t count,
                                     lr_password_context **context, lr_error *error);
void lr_password_context_free(lr_password_context *context);

/* Passwords to reject outright. They match whole, but without regard to case, accents, invisible
 * characters or blanks at either end. Immutable. */
typedef struct lr_password_banned lr_password_banned;

/* The texts are read as a file's lines are, with the same errors. */
lr_status lr_password_banned_create(const char *const *texts, size_t count,
                                    lr_password_banned **banned, lr_error *error);

/* From a UTF-8 file of one password a line. No line is skipped: a bad one is an error, and so is a
 * file that is empty, is a document such as JSON, or mostly has counts, columns or hashes. */
lr_status lr_password_banned_open(const char *path, lr_password_banned **banned, lr_error *error);
void lr_password_banned_free(lr_password_banned *banned);

/* After NIST SP 800-63B. A member that is zero rejects nothing. */
typedef struct {
    size_t min_length; /* in visible code points, after NFC */
    unsigned min_score;
    const lr_password_banned *banned;
} lr_password_policy;

typedef enum {
    LR_UNDECIDED /* there was no policy */,
    LR_REJECTED,
    LR_ACCEPTED
} lr_password_decision;

typedef struct {
    const char *code; /* such as "keyboard"; it stays the same from release to release */
    const char *sentence, *suggestion;
} lr_password_reason;

/* Every reason that there is, from 0 up to a NULL. */
const lr_password_reason *lr_password_reason_at(size_t index);

#define LR_MAX_REASONS 32

typedef struct {
    double log10_guesses; /* from the quickest route that the meter knows; it stops at 30 */
    unsigned score;       /* 0 to 4: below 10^3, 10^6, 10^8 or 10^10 guesses, or above */
    /* The rank in the five-dimensional model, which is one of the routes; within 1 bit. */
    lr_rank_bounds rank;
    /* Constant texts; at least one of each. The reasons for a rejection come first. */
    const char *reasons[LR_MAX_REASONS], *codes[LR_MAX_REASONS], *suggestions[LR_MAX_REASONS];
    size_t reason_count;
    lr_password_decision decision;
} lr_password_strength;

/* `context` may be NULL. LR_BAD_INPUT is a password that is too long or not one line of UTF-8;
 * LR_IO_ERROR is a damaged model. Allocates nothing. */
lr_status lr_password_check(const lr_password_model *model, const lr_password_context *context,
                            const char *password, size_t size, lr_password_strength *strength,
                            lr_error *error);

/* The same, with a decision unless `policy` is NULL. After LR_BAD_INPUT the strength is still
 * filled in: a score of 0, a reason, and a rejection. */
lr_status lr_password_judge(const lr_password_model *model, const lr_password_context *context,
                            const lr_password_policy *policy, const char *password, size_t size,
                            lr_password_strength *strength, lr_error *error);

/* That strength, for a password that the caller could not read. */
void lr_password_unreadable(const lr_password_policy *policy, lr_password_strength *strength);

/* Builds a model within the memory limit. If the lists outgrow that, their rarest entries go. */
typedef struct lr_password_trainer lr_password_trainer;

lr_status lr_password_trainer_create(const lr_resources *resources, lr_password_trainer **trainer,
                                     lr_error *error);

/* Has the model blend each estimate with a 4-gram of its passwords, which helps where those come
 * from other sites than the users' own. Call it before the first password. */
lr_status lr_password_trainer_blend(lr_password_trainer *trainer, lr_error *error);

/* `count` is how many people chose it: above 0, and not necessarily whole. Of equal counts, the one
 * seen first ranks first. After LR_BAD_INPUT, as for lr_password_check(), the trainer goes on. */
lr_status lr_password_trainer_add(lr_password_trainer *trainer, const char *password, size_t size,
                                  double count, lr_error *error);

/* A word or name that an attacker with its list would reach in `guesses`, at least 1. */
lr_status lr_password_trainer_add_word(lr_password_trainer *trainer, const char *word, size_t size,
                                       double guesses, lr_error *error);

/* A word of running text, which has rank `guesses`, at least 1, in its language. Number the
 * languages from 0; those that are 26 apart count as one. Words of one language are cheap in a row.
 */
lr_status lr_password_trainer_add_spoken(lr_password_trainer *trainer, unsigned language,
                                         const char *word, size_t size, double guesses,
                                         lr_error *error);

/* An attacker who has the first word would reach the second in `guesses`, at least 1. It counts
 * only if both are spoken words of one language. Add it after a word of that language. */
lr_status lr_password_trainer_add_pair(lr_password_trainer *trainer, const char *first,
                                       size_t first_size, const char *second, size_t second_size,
                                       double guesses, lr_error *error);

/* Two words that are neighbours in a series, such as two and three, or May and June. */
lr_status lr_password_trainer_add_step(lr_password_trainer *trainer, const char *first,
                                       size_t first_size, const char *second, size_t second_size,
                                       lr_error *error);

/* A month's name, as it may stand in a date. */
lr_status lr_password_trainer_add_month(lr_password_trainer *trainer, const char *name, size_t size,
                                        lr_error *error);

/* The lists' credit and licences, for the model's file to hold as text. */
lr_status lr_password_trainer_set_notice(lr_password_trainer *trainer, const char *notice,
                                         lr_error *error);

typedef struct {
    void *bytes; /* the model's file; release it with free() */
    size_t size;
    size_t entries, forgotten;
} lr_trained_model;

/* Afterwards the trainer can only be freed. */
lr_status lr_password_trainer_finish(lr_password_trainer *trainer, lr_trained_model *trained,
                                     lr_error *error);

void lr_password_trainer_free(lr_password_trainer *trainer);

LR_END_API
#endif
