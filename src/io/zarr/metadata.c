#include "io/zarr/metadata.h"

#include "base/sizes.h"
#include "io/containers/npy_header.h"
#include "io/hex.h"
#include "io/reorder.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

/* Numbers are read as doubles, since an attribute may hold a key as one large integer. */
#define EXACT_LIMIT 0x1p53

/* Python writes NaN and Infinity into attributes, though JSON has no such words. */
static void blank_non_finite(char *text)
{
    for (bool in_string = false; *text; text++) {
        if (in_string && *text == '\\' && text[1]) {
            text++;
        } else if (*text == '"') {
            in_string = !in_string;
        } else if (!in_string && strncmp(text, "NaN", 3) == 0) {
            memset(text, ' ', 3);
            *text = '0';
        } else if (!in_string && strncmp(text, "Infinity", 8) == 0) {
            memset(text, ' ', 8);
            *text = '0';
        }
    }
}

lr_status lr_zarr_read_json(const lr_file *file, json_t **document, lr_error *error)
{
    char *text = calloc(file->size + 1, 1);
    lr_status status =
        text ? lr_file_read(file, 0, file->size, text, error) : LR_OUT_OF_MEMORY(error);
    if (status == LR_OK) {
        blank_non_finite(text);
        json_error_t fault;
        *document = json_loadb(text, file->size, JSON_DECODE_INT_AS_REAL | JSON_ALLOW_NUL, &fault);
        if (!*document) {
            status = LR_FAIL(error, LR_BAD_INPUT, "%s: is not valid JSON at line %d, column %d",
                             file->name, fault.line, fault.column);
        }
    }
    free(text);
    return status;
}

static const char *text_of(const json_t *value)
{
    return json_is_string(value) ? json_string_value(value) : "";
}

static bool member_is(const json_t *object, const char *member, const char *text)
{
    return strcmp(text_of(json_object_get(object, member)), text) == 0;
}

/* Version 3 names an extension by a string, or by an object with a name and a configuration. */
static const char *name_of(const json_t *extension)
{
    return text_of(json_is_object(extension) ? json_object_get(extension, "name") : extension);
}

static const json_t *setting(const json_t *extension, const char *name)
{
    return json_object_get(json_object_get(extension, "configuration"), name);
}

static bool to_size(const json_t *value, size_t *size)
{
    double number = json_number_value(value);
    bool fits =
        json_is_number(value) && number >= 0 && number < EXACT_LIMIT && number == floor(number);
    *size = fits ? (size_t)number : 0;
    return fits;
}

static bool to_sizes(const json_t *list, size_t count, size_t least, size_t *sizes)
{
    bool fits = json_is_array(list) && json_array_size(list) == count;
    for (size_t i = 0; fits && i < count; i++) {
        fits = to_size(json_array_get(list, i), &sizes[i]) && sizes[i] >= least;
    }
    return fits;
}

bool lr_zarr_is_group(const json_t *document)
{
    return member_is(document, "node_type", "group");
}

size_t lr_zarr_rows_in_use(const json_t *group)
{
    const json_t *attributes = json_object_get(group, "attributes");
    size_t used, room;
    return to_size(json_object_get(attributes, "len"), &used) &&
                   to_size(json_object_get(attributes, "size"), &room)
               ? used
               : SIZE_MAX;
}

lr_key lr_zarr_key_of(const json_t *attribute)
{
    lr_key key = {0};
    const char *hex = json_string_value(attribute);
    bool valid = !hex || lr_hex_parse(hex, strlen(hex), key.bytes, sizeof key.bytes, &key.size,
                                      NULL) == LR_OK;
    for (size_t i = 0, value = 0; valid && i < json_array_size(attribute); i++) {
        valid = i < sizeof key.bytes && to_size(json_array_get(attribute, i), &value) &&
                value <= UINT8_MAX;
        if (valid) {
            key.bytes[key.size++] = (uint8_t)value;
        }
    }
    return valid ? key : (lr_key){0};
}

#define INVALID(error, member) \
    LR_FAIL(error, LR_BAD_INPUT, "its zarr metadata has no valid \"%s\"", member)

#define UNKNOWN_TYPE(error, name) \
    LR_FAIL(error, LR_BAD_INPUT,  \
            "holds the type \"%.60s\"; save it as a plain array of integers or floats", name)

#define UNKNOWN_CODEC(error, name)                                                                \
    LR_FAIL(error, LR_BAD_INPUT,                                                                  \
            "uses the codec \"%.60s\", which is not supported there; save it raw, or with zstd, " \
            "blosc or gzip",                                                                      \
            name)

static lr_status add_filter(const char *name, lr_filters *filters, lr_error *error)
{
    static const struct {
        const char *name;
        int id;
    } codecs[] = {{"blosc", LR_FILTER_BLOSC},
                  {"zstd", LR_FILTER_ZSTD},
                  {"gzip", LR_FILTER_GZIP_FILE},
                  {"zlib", LR_FILTER_GZIP},
                  {"crc32c", LR_FILTER_CRC32C}};
    const char prefix[] = "numcodecs."; /* of a codec of version 2 in version 3 */
    const char *bare = name + (strncmp(name, prefix, strlen(prefix)) == 0 ? strlen(prefix) : 0);
    for (size_t i = 0; i < LR_COUNT_OF(codecs) && filters->count < LR_MAX_FILTERS; i++) {
        if (strcmp(bare, codecs[i].name) == 0) {
            filters->ids[filters->count++] = codecs[i].id;
            return LR_OK;
        }
    }
    return UNKNOWN_CODEC(error, name);
}

/* A fill value that is not understood matters only if a chunk is absent. */
static void parse_fill(const json_t *value, lr_zarr_array *array)
{
    const char *word = text_of(value);
    double number = json_is_true(value)              ? 1
                    : strcmp(word, "NaN") == 0       ? NAN
                    : strcmp(word, "Infinity") == 0  ? INFINITY
                    : strcmp(word, "-Infinity") == 0 ? -INFINITY
                                                     : json_number_value(value);
    size_t size = lr_type_size(array->type);
    array->has_fill = json_is_number(value) || json_is_boolean(value) || !isfinite(number);
    if (array->type == LR_F64) {
        memcpy(array->fill, &number, size);
    } else if (array->type == LR_F32) {
        memcpy(array->fill, &(float){(float)number}, size);
    } else if (array->type == LR_F16) {
        const uint16_t quiet_nan = 0x7e00;
        array->has_fill &= number == 0 || isnan(number);
        memcpy(array->fill, &(uint16_t){isnan(number) ? quiet_nan : 0}, size);
    } else {
        array->has_fill &= fabs(number) < EXACT_LIMIT;
        int64_t whole = array->has_fill ? (int64_t)number : 0;
        memcpy(array->fill, (char *)&whole + (LR_HOST_IS_BIG_ENDIAN ? sizeof whole - size : 0),
               size);
    }
}

static lr_status parse_separator(const json_t *value, char usual, lr_zarr_array *array,
                                 lr_error *error)
{
    const char *given = text_of(value);
    array->separator = (char)(json_is_string(value) ? *given : usual);
    return !json_is_string(value) || strcmp(given, ".") == 0 || strcmp(given, "/") == 0
               ? LR_OK
               : INVALID(error, "separator");
}

static lr_status parse_version_2(const json_t *document, lr_zarr_array *array, lr_error *error)
{
    size_t rank = array->shape.dimensions;
    if (!to_sizes(json_object_get(document, "chunks"), rank, 1, array->chunk)) {
        return INVALID(error, "chunks");
    }
    memcpy(array->shard, array->chunk, sizeof array->shard);
    const json_t *type = json_object_get(document, "dtype");
    lr_npy_field field = {0};
    snprintf(field.descr, sizeof field.descr, "%s",
             json_is_array(type) ? "records" : text_of(type));
    if (lr_npy_parse_type(&field, NULL) != LR_OK || field.kind) {
        return UNKNOWN_TYPE(error, field.descr);
    }
    array->type = field.type;
    array->big_endian = field.big_endian;
    bool is_fortran = member_is(document, "order", "F");
    if (!is_fortran && !member_is(document, "order", "C")) {
        return INVALID(error, "order");
    }
    for (size_t i = 0; i < rank && is_fortran; i++) {
        array->order[i] = rank - 1 - i;
    }
    const json_t *filters = json_object_get(document, "filters");
    const json_t *compressor = json_object_get(document, "compressor");
    size_t count = json_array_size(filters);
    for (size_t i = 0; i < count + json_is_object(compressor); i++) {
        const json_t *codec = i < count ? json_array_get(filters, i) : compressor;
        LR_TRY(add_filter(text_of(json_object_get(codec, "id")), &array->filters, error));
    }
    return parse_separator(json_object_get(document, "dimension_separator"), '.', array, error);
}

static lr_status parse_type(const char *name, lr_zarr_array *array, lr_error *error)
{
    for (lr_type type = LR_I8; type <= LR_F64; type++) {
        if (strcmp(strcmp(name, "bool") == 0 ? "uint8" : name, lr_type_name(type)) == 0) {
            array->type = type;
            return LR_OK;
        }
    }
    return UNKNOWN_TYPE(error, name);
}

static lr_status parse_transpose(const json_t *codec, lr_zarr_array *array, lr_error *error)
{
    size_t rank = array->shape.dimensions, order[LR_MAX_DIMENSIONS], before[LR_MAX_DIMENSIONS];
    if (!to_sizes(setting(codec, "order"), rank, 0, order)) {
        return INVALID(error, "order");
    }
    memcpy(before, array->order, sizeof before);
    for (size_t i = 0, taken = 0; i < rank; i++) {
        if (order[i] >= rank || taken >> order[i] & 1) {
            return INVALID(error, "order");
        }
        taken |= (size_t)1 << order[i];
        array->order[i] = before[order[i]];
    }
    return LR_OK;
}

/* Any transposes, then "bytes", then any filters. */
static lr_status parse_codecs(const json_t *codecs, lr_zarr_array *array, lr_error *error)
{
    bool is_bytes = false;
    for (size_t i = 0; i < json_array_size(codecs); i++) {
        const json_t *codec = json_array_get(codecs, i);
        const char *name = name_of(codec);
        if (is_bytes) {
            LR_TRY(add_filter(name, &array->filters, error));
        } else if (strcmp(name, "transpose") == 0) {
            LR_TRY(parse_transpose(codec, array, error));
        } else if (strcmp(name, "bytes") == 0) {
            const char *endian = text_of(setting(codec, "endian"));
            is_bytes = true;
            array->big_endian = strcmp(endian, "big") == 0;
            if (!array->big_endian && strcmp(endian, "little") != 0 &&
                lr_type_size(array->type) > 1) {
                return INVALID(error, "endian");
            }
        } else {
            return UNKNOWN_CODEC(error, name);
        }
    }
    return is_bytes ? LR_OK : INVALID(error, "codecs");
}

static lr_status parse_sharding(const json_t *codec, lr_zarr_array *array, lr_error *error)
{
    size_t rank = array->shape.dimensions;
    bool fits = to_sizes(setting(codec, "chunk_shape"), rank, 1, array->chunk);
    for (size_t i = 0; i < rank && fits; i++) {
        fits = array->shard[i] % array->chunk[i] == 0;
    }
    if (!fits) {
        return INVALID(error, "chunk_shape");
    }
    lr_zarr_array index = {.type = LR_U64};
    LR_TRY(parse_codecs(setting(codec, "index_codecs"), &index, error));
    array->is_sharded = true;
    array->index_is_first = strcmp(text_of(setting(codec, "index_location")), "start") == 0;
    array->index_has_checksum = index.filters.ids[0] == LR_FILTER_CRC32C;
    if (index.big_endian || index.filters.count != array->index_has_checksum) {
        return INVALID(error, "index_codecs");
    }
    return parse_codecs(setting(codec, "codecs"), array, error);
}

static lr_status parse_version_3(const json_t *document, lr_zarr_array *array, lr_error *error)
{
    LR_TRY(parse_type(name_of(json_object_get(document, "data_type")), array, error));
    const json_t *grid = json_object_get(document, "chunk_grid");
    const json_t *transformer =
        json_array_get(json_object_get(document, "storage_transformers"), 0);
    if (transformer || strcmp(name_of(grid), "regular") != 0) {
        return LR_FAIL(error, LR_BAD_INPUT, "uses the %s \"%.60s\", which is not supported",
                       transformer ? "storage transformer" : "chunk grid",
                       name_of(transformer ? transformer : grid));
    }
    if (!to_sizes(setting(grid, "chunk_shape"), array->shape.dimensions, 1, array->shard)) {
        return INVALID(error, "chunk_shape");
    }
    memcpy(array->chunk, array->shard, sizeof array->chunk);
    const json_t *keys = json_object_get(document, "chunk_key_encoding");
    array->keys_start_with_c = strcmp(name_of(keys), "default") == 0;
    if (!array->keys_start_with_c && strcmp(name_of(keys), "v2") != 0) {
        return INVALID(error, "chunk_key_encoding");
    }
    LR_TRY(parse_separator(setting(keys, "separator"), array->keys_start_with_c ? '/' : '.', array,
                           error));
    const json_t *codecs = json_object_get(document, "codecs"), *first = json_array_get(codecs, 0);
    return json_array_size(codecs) == 1 && strcmp(name_of(first), "sharding_indexed") == 0
               ? parse_sharding(first, array, error)
               : parse_codecs(codecs, array, error);
}

lr_status lr_zarr_parse_array(const json_t *document, lr_zarr_array *array, lr_error *error)
{
    const json_t *shape = json_object_get(document, "shape");
    size_t version, rank = json_array_size(shape);
    *array = (lr_zarr_array){.shape.dimensions = rank};
    if (!to_size(json_object_get(document, "zarr_format"), &version) || version < 2 ||
        version > 3) {
        return LR_FAIL(error, LR_BAD_INPUT, "is not of zarr's version 2 or 3");
    }
    if (rank > LR_MAX_DIMENSIONS || !to_sizes(shape, rank, 0, array->shape.lengths)) {
        return INVALID(error, "shape");
    }
    if (rank == 0) {
        return LR_FAIL(error, LR_BAD_INPUT, "is a single value, not an array");
    }
    for (size_t i = 0; i < rank; i++) {
        array->order[i] = i;
    }
    LR_TRY(version == 2 ? parse_version_2(document, array, error)
                        : parse_version_3(document, array, error));
    parse_fill(json_object_get(document, "fill_value"), array);
    return LR_OK;
}
