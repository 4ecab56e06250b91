/* A key from the command line: hex, a text file of hex, or an array. */
#include <leakrank/formats.h>

#include "formats/hex.h"
#include "formats/roles.h"

#include <stdlib.h>

enum {
    MAX_TEXT_BYTES = 64 << 20,
    WHOLE_KEY_BYTES = 16, /* a first line this long is a key, not a part of one */
};

static lr_status append_hex(const char *text, size_t length, lr_key *key, lr_error *error)
{
    return lr_hex_parse(text, length, key->bytes, sizeof key->bytes, &key->size, error);
}

static lr_status add_line(const char *line, size_t length, bool is_list, lr_key *key,
                          lr_error *error)
{
    if (!is_list) {
        return append_hex(line, length, key, error);
    }
    lr_key other = {0};
    LR_TRY(append_hex(line, length, &other, error));
    if (other.size &&
        (other.size != key->size || memcmp(other.bytes, key->bytes, key->size) != 0)) {
        return LR_FAIL(error, LR_BAD_INPUT, "the keys differ; give one key, on one line");
    }
    return LR_OK;
}

static lr_status parse_lines(const char *text, size_t size, const char *name, lr_key *key,
                             lr_error *error)
{
    const char *end = text + size;
    const char *line = size >= 3 && memcmp(text, "\xef\xbb\xbf", 3) == 0 ? text + 3 : text;
    bool is_list = false;
    for (size_t number = 1; line < end; number++) {
        const char *newline = memchr(line, '\n', (size_t)(end - line));
        const char *next = newline ? newline + 1 : end;
        bool is_first = key->size == 0;
        if (add_line(line, (size_t)(next - line), is_list, key, error) != LR_OK) {
            lr_error_prefix(error, "%s: line %zu", name, number);
            return LR_BAD_INPUT;
        }
        is_list |= is_first && key->size >= WHOLE_KEY_BYTES;
        line = next;
    }
    return key->size ? LR_OK : LR_FAIL(error, LR_BAD_INPUT, "%s: holds no hex digits", name);
}

static lr_status read_text(const lr_file *file, lr_key *key, lr_error *error)
{
    if (file->size > MAX_TEXT_BYTES) {
        return LR_FAIL(error, LR_BAD_INPUT, "%s: has %zu bytes; a key in text may take %d",
                       file->name, file->size, MAX_TEXT_BYTES);
    }
    char *text = malloc(file->size);
    lr_status status =
        text ? lr_file_read(file, 0, file->size, text, error) : LR_OUT_OF_MEMORY(error);
    if (status == LR_OK) {
        status = memchr(text, '\0', file->size)
                     ? LR_FAIL(error, LR_BAD_INPUT,
                               "%s: is binary or UTF-16; save the key as hex in UTF-8", file->name)
                     : parse_lines(text, file->size, file->name, key, error);
    }
    free(text);
    return status;
}

static lr_status read_array(const lr_container *container, lr_key *key, lr_error *error)
{
    const lr_array *array;
    lr_source *keys;
    LR_TRY(lr_role_find(container, LR_KEYS, &array, error));
    LR_TRY(lr_role_open(container, array, LR_KEYS, &keys, error));
    lr_status status = lr_source_fixed_key(keys, (lr_range){0, keys->rows}, key, error);
    if (status == LR_OK && key->size == 0) {
        status =
            LR_FAIL(error, LR_BAD_INPUT, "%s: the keys differ between its %zu rows; give one key",
                    keys->name, keys->rows);
    }
    lr_source_close(keys);
    return status;
}

static lr_status read_key(const char *hex_or_path, lr_key *key, lr_error *error)
{
    lr_error not_hex = {"it has no digits"};
    if (append_hex(hex_or_path, strlen(hex_or_path), key, &not_hex) == LR_OK && key->size) {
        return LR_OK;
    }
    if (!lr_path_exists(hex_or_path)) {
        return LR_FAIL(error, LR_BAD_INPUT, "the key \"%s\" is no file, and is not hex: %s",
                       hex_or_path, not_hex.message);
    }
    *key = (lr_key){0};
    lr_container container;
    LR_TRY(lr_container_probe(hex_or_path, (lr_request){.role = LR_KEYS}, &container, error));
    lr_status status = container.format || container.chosen
                           ? read_array(&container, key, error)
                           : read_text(&container.file, key, error);
    lr_container_close(&container);
    return status;
}

lr_status lr_key_read(const char *hex_or_path, lr_key *key, lr_error *error)
{
    lr_key found = {0};
    LR_TRY(read_key(hex_or_path, &found, error));
    *key = found;
    return LR_OK;
}
