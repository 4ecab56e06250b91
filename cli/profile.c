#include "profile.h"

#include "output.h"

const cli_option profile_options[] = {
    {"profile", "SET", "Other traces with known keys, for template to learn from", parse_text,
     .offset = offsetof(profile_settings, path)},
    {"profile-key", "HEX|FILE", "Their key (default: the profile's own, which may vary)",
     parse_text, .offset = offsetof(profile_settings, key), .is_key = true},
    {"profile-plaintexts", "F", "Their plaintexts, if the profile does not hold them", parse_text,
     .offset = offsetof(profile_settings, plaintexts)},
    {"profile-ciphertexts", "F", "Their ciphertexts, likewise", parse_text,
     .offset = offsetof(profile_settings, ciphertexts)},
    {"profile-traces", "A:B", "Learn from traces A to B-1 only", parse_range,
     .offset = offsetof(profile_settings, traces)},
    {"poi", "N", "Points of interest for each subkey (default: to suit the profile)", parse_count,
     .offset = offsetof(profile_settings, poi)},
    {0},
};

lr_status profile_open(const invocation *call, const profile_settings *settings,
                       const set_settings *attack_settings, const set_subject *attacked,
                       const char *output, profile_set *opened, lr_error *error)
{
    *opened = (profile_set){0};
    bool narrowed = settings->traces.end != 0;
    if (!settings->path) {
        bool stray = settings->key || settings->plaintexts || settings->ciphertexts || narrowed;
        return stray || settings->poi ? FAIL(error, LR_BAD_ARGUMENT,
                                             "--poi and the --profile-... options need --profile")
                                      : LR_OK;
    }
    invocation own_call = *call;
    own_call.operands = &settings->path;
    own_call.operand_count = 1;
    set_settings own = *attack_settings;
    own.plaintexts = settings->plaintexts;
    own.ciphertexts = settings->ciphertexts;
    own.traces = narrowed ? settings->traces : set_defaults().traces;
    if (output) {
        TRY(check_output(output, &own_call, &own, settings->key, error));
    }
    lr_error cause;
    if (settings->key && lr_key_read(settings->key, &opened->key, &cause) != LR_OK) {
        return FAIL(error, LR_BAD_INPUT, "--profile-key: %s", cause.message);
    }
    TRY(set_open(&own_call, &own, (set_use){&opened->key, output}, &opened->set, error));
    if (settings->key) {
        TRY(set_replace_key(&opened->set, &opened->key, "--profile-key", error));
    }
    (void)attacked;
    return LR_OK;
}
