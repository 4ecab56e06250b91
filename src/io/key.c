/* A key from the command line: hex, or a file of any format. */
#include <leakrank/formats.h>

#include "base/sizes.h"
#include "io/hex.h"
#include "io/set_part.h"
#include "io/transpose.h"

enum { WHOLE_KEY_BYTES = 16 }; /* a line this long is a key, not a part of one */

/* As a key that is written in four lines of four bytes. */
static bool is_in_parts(const lr_container *container, const lr_source *keys)
{
    return container->format->is_text && keys->columns < WHOLE_KEY_BYTES &&
           keys->rows <= LR_MAX_KEY_BYTES / keys->columns;
}

/* A table's key may also be a column. */
static lr_status read_table_key(lr_source **keys, lr_key *key, lr_error *error)
{
    lr_range rows = {0, (*keys)->rows};
    LR_TRY(lr_source_fixed_table_key(*keys, rows, key, error));
    if (key->size || (*keys)->columns > 1 || rows.end > LR_MAX_SUBKEYS) {
        return LR_OK;
    }
    LR_TRY(lr_source_transpose(keys, error));
    return lr_source_fixed_table_key(*keys, rows, key, error);
}

static lr_status read_array(const char *path, const lr_container *container, bool of_table,
                            lr_key *key, lr_error *error)
{
    lr_source *keys;
    lr_status status = lr_set_part_open_chosen(container, &keys, error);
    bool is_decimal = status == LR_BAD_INPUT && of_table && container->format->is_text &&
                      lr_set_part_open_decimal(path, (lr_request){0}, &keys);
    LR_TRY(is_decimal ? LR_OK : status);
    lr_range rows = {0, keys->rows};
    if (!is_decimal && is_in_parts(container, keys)) {
        key->size = keys->rows * keys->columns;
        status = lr_source_read_bytes(keys, rows, key->bytes, error);
    } else {
        status = of_table ? read_table_key(&keys, key, error)
                          : lr_source_fixed_key(keys, rows, key, error);
    }
    if (status == LR_OK && key->size == 0) {
        status =
            LR_FAIL(error, LR_BAD_INPUT, "%s: the keys differ between its %zu rows; give one key",
                    keys->name, keys->rows);
    }
    lr_source_close(keys);
    return status;
}

static lr_status read_key(const char *hex_or_path, bool of_table, lr_key *key, lr_error *error)
{
    lr_error not_hex = {"it has no digits"};
    uint8_t bytes[LR_MAX_SUBKEYS];
    if (lr_hex_parse(hex_or_path, strlen(hex_or_path), bytes,
                     of_table ? sizeof bytes : sizeof key->bytes, &key->count, &not_hex) == LR_OK &&
        key->count) {
        key->size = key->count <= sizeof key->bytes ? key->count : LR_KEY_OF_NUMBERS;
        memcpy(key->bytes, bytes, lr_min(key->count, sizeof key->bytes));
        for (size_t i = 0; i < key->count; i++) {
            key->numbers[i] = bytes[i];
        }
        return LR_OK;
    }
    if (!lr_path_exists(hex_or_path)) {
        return LR_FAIL(error, LR_BAD_INPUT, "the key \"%s\" is no file, and is not hex: %s",
                       hex_or_path, not_hex.message);
    }
    *key = (lr_key){0};
    lr_container container;
    LR_TRY(lr_container_open(hex_or_path, (lr_request){.role = LR_KEYS}, &container, error));
    lr_status status = read_array(hex_or_path, &container, of_table, key, error);
    lr_container_close(&container);
    return status;
}

lr_status lr_key_read(const char *hex_or_path, lr_key *key, lr_error *error)
{
    lr_key found = {0};
    LR_TRY(read_key(hex_or_path, false, &found, error));
    *key = found;
    return LR_OK;
}

lr_status lr_table_key_read(const char *hex_or_path, lr_key *key, lr_error *error)
{
    *key = (lr_key){0};
    return read_key(hex_or_path, true, key, error);
}
