/* leakrank rank */
#include "deliver.h"
#include "output.h"

typedef struct {
    lr_score_kind kind;
    const char *key;
    lr_rank_options rank; /* 0 bits: not given */
} rank_settings;

static const cli_option table_options[] = {
    {"scores", "KIND", "What the tables hold: prob, log, or cost (lower is likelier)",
     parse_score_kind, offsetof(rank_settings, kind), .required = true},
    {"key", "HEX|I,J,K|FILE", "The true guess of each row: a byte of hex, or an index", parse_text,
     offsetof(rank_settings, key), .required = true},
    {0},
};

static const cli_option method_options[] = {
    {"bits", "X", "The widest gap between the rank's bounds (default: 1)", parse_positive,
     .offset = offsetof(rank_settings, rank.bits)},
    {"method", "NAME", "auto (default), esrank, histogram or exact", parse_rank_method,
     .offset = offsetof(rank_settings, rank.method)},
    {"gamma", "G", "ESrank's sampling ratio, above 1, instead of --bits", parse_positive,
     .offset = offsetof(rank_settings, rank.gamma)},
    {"bins", "B", "The histogram's bins, instead of --bits", parse_count,
     .offset = offsetof(rank_settings, rank.bins)},
    {0},
};

static lr_status run_rank(const invocation *call, const void *values, lr_error *error)
{
    rank_settings settings = *(const rank_settings *)values;
    lr_rank_options *options = &settings.rank;
    if (options->bits > 0 && (options->gamma > 0 || options->bins > 0)) {
        return FAIL(error, LR_BAD_ARGUMENT, "--%s replaces --bits; give only one of them",
                    options->bins ? "bins" : "gamma");
    }
    options->bits = options->bits > 0 ? options->bits : lr_rank_defaults().bits;
    const lr_keyed_files files = {call->operands, call->operand_count, settings.kind, settings.key};
    lr_ranking result;
    TRY(lr_rank_files(&files, options, &call->resources, &result, error));
    lr_tree *tree;
    lr_status status = lr_rank_tree(&result, &tree, error);
    status = status == LR_OK ? deliver(call, tree, NULL, error) : status;
    lr_ranking_free(&result);
    return status;
}

const cli_command rank_command = {
    .name = "rank",
    .summary = "Bound a key's rank from tables of scores, one row for each subkey",
    .example = "leakrank rank scores.npy --scores log --key 2b7e151628aed2a6abf7158809cf4f3c",
    .operand = "TABLE",
    .many_operands = true,
    .groups =
        (const option_group[]){
            {"Tables:", table_options, 0},
            {"Method:", method_options, 0},
            {0},
        },
    .settings_size = sizeof(rank_settings),
    .run = run_rank,
};
