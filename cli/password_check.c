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

/* Up to this size, checking the whole model takes a few milliseconds. */
#define VERIFIED_AT_ONCE ((size_t)32 << 20)

typedef struct {
    lr_password_model *model;
    lr_password_context *context;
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

static lr_status print_refusal(const meter *self, const char *why, lr_error *error)
{
    size_t number = self->lines.number;
    if (self->json) {
        return json_print(
            json_pack("{s:o, s:s, s:i}", "line", json_of_count(number), "error", why, "score", 0),
            error);
    }
    printf("Line %zu: score 0 of 4. It was not rated, because %s.\n", number, why);
    return LR_OK;
}

static lr_status print_json(const meter *self, secret_line line,
                            const lr_password_strength *strength, lr_error *error)
{
    json_t *reasons = json_array();
    for (size_t i = 0; i < strength->reason_count; i++) {
        json_push(&reasons, json_string(strength->reasons[i]));
    }
    json_t *object = json_object();
    json_put(&object, "line", json_of_count(self->lines.number));
    json_put(&object, "log10_guesses", json_of_number(strength->log10_guesses));
    json_put(&object, "score", json_of_count(strength->score));
    json_put(&object, "log2_lower", json_of_number(strength->rank.log2_lower));
    json_put(&object, "log2_upper", json_of_number(strength->rank.log2_upper));
    json_put(&object, "log2_best_case", json_of_number(strength->rank.log2_best_case));
    json_put(&object, "reasons", reasons);
    if (self->show) {
        json_put(&object, "password", json_stringn(line.text, line.size));
    }
    return print_secret_json(object, error);
}

static lr_status print_summary(const meter *self, secret_line line,
                               const lr_password_strength *strength, lr_error *error)
{
    static const char *const verdicts[] = {"very weak", "weak", "fair", "good", "strong"};
    printf("Line %zu: score %u of 4 (%s), about 10^%s guesses.\n", self->lines.number,
           strength->score, verdicts[strength->score],
           lr_format_down(strength->log10_guesses).text);
    if (self->show) { /* quoted, so that it cannot steer the terminal */
        fputs("  Password: ", stdout);
        TRY(print_secret_json(json_stringn(line.text, line.size), error));
    }
    for (size_t i = 0; i < strength->reason_count; i++) {
        printf("  %s\n", strength->reasons[i]);
    }
    printf("  Rank in the model alone: 2^%s to 2^%s.\n",
           lr_format_down(strength->rank.log2_lower).text,
           lr_format_up(strength->rank.log2_upper).text);
    return LR_OK;
}

static lr_status answer(const meter *self, secret_line line, lr_error *error)
{
    /* Rated as they stand, these two would pass for stronger passwords than they hold. */
    if (self->lines.is_utf16 && memchr(line.text, '\0', line.size)) {
        return print_refusal(self, "it is UTF-16, not UTF-8", error);
    }
    if (memchr(line.text, '\r', line.size)) {
        return print_refusal(self, "it has a carriage return inside; lines must end in LF or CRLF",
                             error);
    }
    lr_password_strength strength;
    lr_status status =
        lr_password_check(self->model, self->context, line.text, line.size, &strength, error);
    if (status != LR_OK) {
        return status == LR_BAD_INPUT ? print_refusal(self, error->message, error) : status;
    }
    status = (self->json ? print_json : print_summary)(self, line, &strength, error);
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

static lr_status check(meter *self, const lr_settings *settings, lr_error *error)
{
    TRY(settings->password.model
            ? lr_password_model_open(settings->password.model, &self->model, error)
            : open_default_model(&self->model, error));
    if (lr_password_model_size(self->model) <= VERIFIED_AT_ONCE) {
        TRY(lr_password_model_verify(self->model, error));
    }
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
    lr_status status = check(&self, settings, error);
    secret_lines_wipe(&self.lines);
    lr_password_context_free(self.context);
    lr_password_model_close(self.model);
    return status;
}
