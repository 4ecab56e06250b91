/* leakrank enumerate */
#include "command.h"
#include "json.h"
#include "monitor.h"
#include "output.h"

#include <leakrank/enumerate.h>
#include <leakrank/formats.h>

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

typedef struct {
    lr_score_kind kind;
    lr_enumerate_options search;
} enumerate_settings;

static lr_status parse_block(const char *text, void *value, lr_error *error)
{
    lr_key block;
    if (lr_key_read(text, &block, NULL) != LR_OK || block.size != LR_ENUMERATE_BYTES) {
        return FAIL(error, LR_BAD_ARGUMENT, "'%s' is not one block of 32 hex digits", text);
    }
    memcpy(value, block.bytes, block.size);
    return LR_OK;
}

static const cli_option enumerate_options[] = {
    {"scores", "KIND", "What the table holds: prob, log or cost (lower is likelier)",
     parse_score_kind, offsetof(enumerate_settings, kind), .required = true},
    {"plaintext", "HEX", "One block that the device encrypted", parse_block,
     offsetof(enumerate_settings, search.plaintext), .required = true},
    {"ciphertext", "HEX", "What the device made of it", parse_block,
     offsetof(enumerate_settings, search.ciphertext), .required = true},
    {"last-round", NULL, "The table scores the last round key, not the master key", parse_flag,
     .offset = offsetof(enumerate_settings, search.last_round)},
    {"limit-bits", "X", "Try at most 2^X keys (default: 32)", parse_non_negative,
     .offset = offsetof(enumerate_settings, search.limit_bits)},
    {0},
};

static void set_enumerate_defaults(void *values)
{
    enumerate_settings *settings = values;
    settings->search = lr_enumerate_defaults();
}

static lr_status print_json(const lr_enumeration *result, lr_error *error)
{
    json_t *object = json_object();
    json_put(&object, "found", json_boolean(result->found));
    json_put(&object, "key",
             result->found ? json_of_hex(result->key, sizeof result->key) : json_null());
    json_put(&object, "tried", json_of_count(result->tried));
    return json_print(object, error);
}

static void print_summary(const lr_enumeration *result, bool last_round)
{
    if (result->found) {
        printf("Found the master key: %s\n", lr_format_hex(result->key, sizeof result->key).text);
    } else {
        puts("Not found.");
    }
    printf("Tried %" PRIu64 " key%s (2^%s), the likeliest first.\n", result->tried,
           lr_plural(result->tried), lr_format_down(log2((double)result->tried)).text);
    if (!result->found) {
        printf("This proves nothing more: the very next key may be right. Raise --limit-bits, and\n"
               "check --scores, the two texts, and that the table is for the %s.\n",
               last_round ? "last round key" : "master key (else --last-round)");
    }
}

static lr_status search_file(const invocation *call, const lr_score_file *file,
                             const lr_enumerate_options *options, lr_enumeration *result,
                             lr_error *error)
{
    const char *path = call->operands[0];
    if (file->count != 1) {
        return FAIL(error, LR_BAD_INPUT,
                    "%s: holds %zu tables; pick one by its index, from %s:0 to %s:%zu", path,
                    file->count, path, path, file->count - 1);
    }
    lr_error why;
    lr_status status = lr_enumerate(file->tables, options, &call->resources, result, &why);
    if (status == LR_BAD_INPUT) {
        return FAIL(error, status, "%s: %s", path, why.message);
    }
    return status == LR_OK ? LR_OK : FAIL(error, status, "%s", why.message);
}

static lr_status run_enumerate(const invocation *call, const void *values, lr_error *error)
{
    const enumerate_settings *settings = values;
    lr_score_file file;
    TRY(lr_score_file_read(call->operands[0], settings->kind, &call->resources, &file, error));
    lr_enumeration result;
    lr_status status = search_file(call, &file, &settings->search, &result, error);
    lr_score_file_free(&file);
    TRY(status);
    monitor_clear();
    if (call->json) {
        return print_json(&result, error);
    }
    print_summary(&result, settings->search.last_round);
    return LR_OK;
}

const cli_command enumerate_command = {
    .name = "enumerate",
    .summary = "Search for an AES-128 key, the likeliest first, to confirm a break",
    .example = "leakrank enumerate scores.npy --scores log "
               "--plaintext 00112233445566778899aabbccddeeff "
               "--ciphertext 69c4e0d86a7b0430d8cdb78070b4c55a",
    .operand = "TABLE",
    .groups = (const option_group[]){{"Search:", enumerate_options, 0}, {0}},
    .settings_size = sizeof(enumerate_settings),
    .set_defaults = set_enumerate_defaults,
    .run = run_enumerate,
};
