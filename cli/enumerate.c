/* leakrank enumerate */
#include "deliver.h"
#include "output.h"
#include <leakrank/formats.h>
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

static lr_status run_enumerate(const invocation *call, const void *values, lr_error *error)
{
    const enumerate_settings *settings = values;
    lr_enumeration result;
    TRY(lr_enumerate_file(call->operands[0], settings->kind, &settings->search, &call->resources,
                          &result, error));
    lr_tree *tree;
    TRY(lr_enumerate_tree(&result, &settings->search, &tree, error));
    return deliver(call, tree, NULL, error);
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
