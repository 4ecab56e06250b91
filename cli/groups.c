#include "groups.h"

#include "deliver.h"
#include "output.h"

#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static lr_status parse_raw(const char *text, void *value, lr_error *error)
{
    static const char *const names[] = {
        [LR_I8] = "i8",   [LR_U8] = "u8",   [LR_I16] = "i16", [LR_U16] = "u16",
        [LR_I32] = "i32", [LR_U32] = "u32", [LR_I64] = "i64", [LR_U64] = "u64",
        [LR_F16] = "f16", [LR_F32] = "f32", [LR_F64] = "f64",
    };
    lr_read_options *options = value;
    for (lr_type type = LR_I8; type <= LR_F64; type++) {
        if (strcmp(text, names[type]) == 0 || strcmp(text, lr_type_name(type)) == 0) {
            options->raw = true;
            options->raw_type = type;
            return LR_OK;
        }
    }
    return FAIL(error, LR_BAD_ARGUMENT,
                "'%s' is not a type such as i8, u8, i16, u16, i32, u32, i64, u64, f16, f32 or f64",
                text);
}

const cli_option set_options[] = {
    {"plaintexts", "F", "The plaintexts, if the set does not hold them", parse_text,
     .offset = offsetof(set_settings, plaintexts)},
    {"ciphertexts", "F", "The ciphertexts, if the set does not hold them", parse_text,
     .offset = offsetof(set_settings, ciphertexts)},
    {"traces", "A:B", "Use traces A to B-1 only", parse_range,
     .offset = offsetof(set_settings, traces)},
    {"samples", "A:B", "Use samples A to B-1 only", parse_range,
     .offset = offsetof(set_settings, samples)},
    {"raw", "TYPE", "Headerless files: i8, u8, i16, u16, i32, u32, i64, u64, f16, f32 or f64",
     parse_raw, .offset = offsetof(set_settings, read)},
    {"length", "N", "Samples in a raw trace (default: a file is one trace)", parse_count,
     .offset = offsetof(set_settings, read.raw_length)},
    {"signed", NULL, "8-bit .trs samples are -128 to 127, or --raw is rightly signed", parse_flag,
     .offset = offsetof(set_settings, is_signed)},
    {"unsigned", NULL, "8-bit .trs samples are 0 to 255, or --raw is rightly unsigned", parse_flag,
     .offset = offsetof(set_settings, is_unsigned)},
    {"in-order", NULL, "The texts follow the sorted files, although those are no unbroken series",
     parse_flag, .offset = offsetof(set_settings, read.in_order)},
    {0},
};

set_settings set_defaults(void)
{
    return (set_settings){.traces = {0, LR_TO_END}, .samples = {0, LR_TO_END}};
}

lr_status set_open(const invocation *call, const set_settings *settings, set_use use, lr_set *set,
                   lr_error *error)
{
    if (settings->is_signed && settings->is_unsigned) {
        return FAIL(error, LR_BAD_ARGUMENT, "give --signed or --unsigned, not both");
    }
    if (settings->read.raw_length && !settings->read.raw) {
        return FAIL(error, LR_BAD_ARGUMENT, "--length needs --raw");
    }
    lr_set_paths paths = {
        .traces = call->operands,
        .trace_file_count = call->operand_count,
        .plaintexts = settings->plaintexts,
        .ciphertexts = settings->ciphertexts,
        .options = settings->read,
        .output = use.output,
        .groups = settings->groups,
        .wants_groups = settings->wants_groups,
    };
    if (settings->is_signed || settings->is_unsigned) {
        paths.options.sign = settings->is_signed ? LR_SIGNED : LR_UNSIGNED;
    }
    TRY(lr_set_open(&paths, &call->resources, set, error));
    lr_set_cross_check(set, use.key, settings->traces);
    print_notes(call, &set->notes);
    return LR_OK;
}

lr_status set_replace_key(lr_set *set, const lr_key *key, const char *option, lr_error *error)
{
    lr_source_close(set->keys);
    set->keys = NULL;
    lr_matrix row = {key->bytes, LR_U8, 1, key->size, key->size};
    return lr_source_from_memory(row, option, &set->keys, error);
}

/* A key is data, so a bad one is bad input, even when it is typed on the command line. */
lr_status key_read(const char *text, lr_key *key, lr_error *error)
{
    *key = (lr_key){0};
    lr_error cause;
    if (text && lr_key_read(text, key, &cause) != LR_OK) {
        return FAIL(error, LR_BAD_INPUT, "--key: %s", cause.message);
    }
    return LR_OK;
}

static bool is_standard_output(const char *path)
{
    struct stat file;
    struct stat output;
    return stat(path, &file) == 0 && fstat(STDOUT_FILENO, &output) == 0 &&
           file.st_dev == output.st_dev && file.st_ino == output.st_ino && !S_ISCHR(file.st_mode);
}

lr_status check_output(const char *path, const invocation *call, const set_settings *set,
                       const char *key, lr_error *error)
{
    if (!delivers(call)) {
        return LR_OK; /* the folder need not exist on this node */
    }
    if (is_standard_output(path)) {
        return FAIL(error, LR_BAD_INPUT, "%s: is also standard output, where the result goes",
                    path);
    }
    if (set) {
        TRY(lr_output_check(path, call->operands, call->operand_count, error));
    }
    const char *inputs[] = {set ? set->plaintexts : NULL, set ? set->ciphertexts : NULL,
                            set ? set->groups : NULL, key};
    return lr_output_check(path, inputs, sizeof inputs / sizeof *inputs, error);
}
