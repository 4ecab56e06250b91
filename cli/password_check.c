/* leakrank password check: rates each line of standard input, or one password at a prompt. */
#include "command.h"
#include "json.h"
#include "output.h"
#include "secret_lines.h"

#include <leakrank/password.h>

#include <errno.h>
#include <libgen.h>
#include <limits.h>
#include <malloc.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <termios.h>
#include <unistd.h>

#define MODEL_NAME "passwords.model"

typedef struct {
    lr_password_model *model;
    lr_password_context *context;
    const lr_password_policy *policy; /* NULL if no decision is asked for */
    size_t answered, rejected;
    bool json, show;
    secret_lines lines;
} meter;

/* Our own, so that it can be wiped after --show. */
static char output_buffer[BUFSIZ];

/* The default lies beside the command in the build tree, and under its prefix once installed. */
static lr_status open_default_model(lr_password_model **model, lr_error *error)
{
    char program[PATH_MAX], path[2 * PATH_MAX];
    if (!realpath("/proc/self/exe", program)) {
        return FAIL(error, LR_IO_ERROR, "cannot find the default model without /proc; use --model");
    }
    const char *folder = dirname(program);
    snprintf(path, sizeof path, "%s/" MODEL_NAME, folder);
    if (access(path, F_OK) != 0) {
        snprintf(path, sizeof path, "%s/" DATA_FOLDER "/" MODEL_NAME, folder);
    }
    if (access(path, F_OK) != 0) {
        return FAIL(error, LR_IO_ERROR, "the default model is not installed at %s; use --model",
                    path);
    }
    return lr_password_model_open(path, model, error);
}

static void wipe_and_free(void *memory)
{
    if (memory) {
        explicit_bzero(memory, malloc_usable_size(memory));
    }
    free(memory);
}

/* Unlike json_print(), this leaves no copy on the heap. */
static lr_status print_secret_json(json_t *value, lr_error *error)
{
    if (!value) {
        return OUT_OF_MEMORY(error);
    }
    json_dumpf(value, stdout, JSON_ENCODE_ANY);
    json_decref(value);
    putchar('\n');
    return LR_OK;
}

static json_t *json_of_texts(const char *const *texts, size_t count)
{
    json_t *array = json_array();
    for (size_t i = 0; i < count; i++) {
        json_push(&array, json_string(texts[i]));
    }
    return array;
}

/* `refusal` says why the line was not rated, or is NULL. */
static lr_status print_json(const meter *self, secret_line line, const char *refusal,
                            const lr_password_strength *strength, lr_error *error)
{
    json_t *object = json_object();
    json_put(&object, "line", json_of_count(self->lines.number));
    if (refusal) {
        json_put(&object, "error", json_string(refusal));
    } else {
        json_put(&object, "log10_guesses", json_of_number(strength->log10_guesses));
        json_put(&object, "log2_lower", json_of_number(strength->rank.log2_lower));
        json_put(&object, "log2_upper", json_of_number(strength->rank.log2_upper));
        json_put(&object, "log2_best_case", json_of_number(strength->rank.log2_best_case));
    }
    json_put(&object, "score", json_of_count(strength->score));
    if (self->policy) {
        json_put(&object, "accepted", json_boolean(strength->decision == LR_ACCEPTED));
    }
    json_put(&object, "reasons", json_of_texts(strength->reasons, strength->reason_count));
    json_put(&object, "codes", json_of_texts(strength->codes, strength->reason_count));
    json_put(&object, "suggestions", json_of_texts(strength->suggestions, strength->reason_count));
    if (self->show && !refusal) {
        json_put(&object, "password", json_stringn(line.text, line.size));
    }
    return print_secret_json(object, error);
}

static lr_status print_summary(const meter *self, secret_line line, const char *refusal,
                               const lr_password_strength *strength, lr_error *error)
{
    static const char *const verdicts[] = {"very weak", "weak", "fair", "good", "strong"};
    static const char *const decisions[] = {
        [LR_UNDECIDED] = "", [LR_REJECTED] = " Rejected.", [LR_ACCEPTED] = " Accepted."};
    if (refusal) {
        printf("Line %zu: score 0 of 4. It was not rated, because %s.%s\n", self->lines.number,
               refusal, decisions[strength->decision]);
        return LR_OK;
    }
    printf("Line %zu: score %u of 4 (%s), about 10^%s guesses.%s\n", self->lines.number,
           strength->score, verdicts[strength->score], lr_format_down(strength->log10_guesses).text,
           decisions[strength->decision]);
    if (self->show) { /* quoted, so that it cannot steer the terminal */
        fputs("  Password: ", stdout);
        TRY(print_secret_json(json_stringn(line.text, line.size), error));
    }
    for (size_t i = 0; i < strength->reason_count; i++) {
        printf("  %s\n", strength->reasons[i]);
    }
    printf("  Suggestion: %s\n", strength->suggestions[0]);
    printf("  Rank in the model alone: 2^%s to 2^%s.\n",
           lr_format_down(strength->rank.log2_lower).text,
           lr_format_up(strength->rank.log2_upper).text);
    return LR_OK;
}

/* Rated as it stands, such a line would pass for another password than it holds. */
static const char *find_misreading(const meter *self, secret_line line)
{
    return self->lines.is_utf16 && memchr(line.text, '\0', line.size) ? "it is UTF-16, not UTF-8"
                                                                      : NULL;
}

static lr_status answer(meter *self, secret_line line, lr_error *error)
{
    lr_password_strength strength;
    lr_error bad_input;
    const char *refusal = find_misreading(self, line);
    if (refusal) {
        lr_password_unreadable(self->policy, &strength);
    } else {
        lr_status status = lr_password_judge(self->model, self->context, self->policy, line.text,
                                             line.size, &strength, &bad_input);
        if (status != LR_OK && status != LR_BAD_INPUT) {
            *error = bad_input;
            return status;
        }
        refusal = status == LR_OK ? NULL : bad_input.message;
    }
    self->answered++;
    self->rejected += strength.decision == LR_REJECTED;
    lr_status status =
        (self->json ? print_json : print_summary)(self, line, refusal, &strength, error);
    if (self->show) {
        status = status == LR_OK ? output_flush(error) : status;
        explicit_bzero(output_buffer, sizeof output_buffer);
    }
    return status;
}

static lr_status answer_each_line(meter *self, lr_error *error)
{
    for (;;) {
        secret_line line;
        TRY(secret_lines_next(&self->lines, &line, error));
        if (!line.text) {
            return LR_OK;
        }
        TRY(answer(self, line, error));
    }
}

static lr_status answer_at_prompt(meter *self, const struct termios *usual, lr_error *error)
{
    /* Either would leave the terminal without echo, and resuming would show the password. */
    signal(SIGQUIT, SIG_IGN);
    signal(SIGTSTP, SIG_IGN);
    struct termios silent = *usual;
    silent.c_lflag = (silent.c_lflag & ~(tcflag_t)(ECHO | ECHONL)) | NOFLSH;
    if (tcsetattr(STDIN_FILENO, TCSANOW, &silent) != 0) {
        return FAIL(error, LR_IO_ERROR, "cannot turn off the terminal's echo: %s", strerror(errno));
    }
    fputs("Password: ", stderr);
    secret_line line;
    lr_status status = secret_lines_next(&self->lines, &line, error);
    tcsetattr(STDIN_FILENO, TCSAFLUSH, usual); /* what else was typed must not reach the shell */
    fputc('\n', stderr);
    return status == LR_OK && line.text ? answer(self, line, error) : status;
}

static bool is_given(const lr_settings *settings, const char *name)
{
    return lr_settings_given(settings, lr_option_find(settings->job, name)) != NULL;
}

/* Input that went missing must not pass for an accepted password. */
static void close_gate(const meter *self, gate_failure *failure)
{
    if (self->policy && self->answered == 0) {
        snprintf(failure->line, sizeof failure->line, "no password was given, so none is accepted");
    } else if (self->rejected > 0) {
        snprintf(failure->line, sizeof failure->line, "rejected %zu of %zu password%s",
                 self->rejected, self->answered, lr_plural(self->answered));
    }
}

static lr_status check(meter *self, const lr_settings *settings, lr_error *error)
{
    TRY(settings->password.model
            ? lr_password_model_open(settings->password.model, &self->model, error)
            : open_default_model(&self->model, error));
    TRY(lr_password_model_verify_if_small(self->model, error));
    if (settings->password.context.count > 0) {
        TRY(lr_password_context_create(settings->password.context.texts,
                                       settings->password.context.count, &self->context, error));
    }
    struct termios usual;
    return tcgetattr(STDIN_FILENO, &usual) == 0 ? answer_at_prompt(self, &usual, error)
                                                : answer_each_line(self, error);
}

lr_status run_password_check(invocation *call, lr_error *error)
{
    const lr_settings *settings = &call->settings;
    setvbuf(stdout, output_buffer, _IOFBF, sizeof output_buffer);
    forbid_core_dumps();
    json_set_alloc_funcs(malloc, wipe_and_free);
    meter self = {.json = settings->json,
                  .show = settings->password.show,
                  .lines = {.descriptor = STDIN_FILENO,
                            .name = "standard input",
                            .resources = &settings->resources}};
    const char *banned = settings->password.banned;
    lr_password_banned *list = NULL;
    if (banned) {
        TRY(lr_password_banned_open(banned, &list, error));
    }
    lr_password_policy policy = {settings->password.min_length, settings->password.min_score, list};
    if (banned || is_given(settings, "min-length") || is_given(settings, "min-score")) {
        self.policy = &policy;
    }
    lr_status status = check(&self, settings, error);
    close_gate(&self, call->failed_gate);
    lr_password_banned_free(list);
    secret_lines_wipe(&self.lines);
    lr_password_context_free(self.context);
    lr_password_model_close(self.model);
    return status;
}
