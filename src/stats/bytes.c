#include "stats/bytes.h"

#include "base/sizes.h"

#include <stdlib.h>
#include <string.h>

void lr_write(lr_writer *writer, const void *bytes, size_t size)
{
    if (writer->failed || size == 0) {
        return;
    }
    if (size > writer->capacity - writer->size) {
        size_t capacity = lr_size_add(writer->capacity + writer->capacity / 2, size);
        char *grown = realloc(writer->bytes, capacity);
        if (!grown) {
            writer->failed = true;
            return;
        }
        writer->bytes = grown;
        writer->capacity = capacity;
    }
    memcpy(writer->bytes + writer->size, bytes, size);
    writer->size += size;
}

void lr_write_number(lr_writer *writer, uint64_t number)
{
    lr_write(writer, &number, sizeof number);
}

void lr_write_text(lr_writer *writer, const char *text)
{
    lr_write(writer, text, strlen(text) + 1);
}

const char *lr_take(lr_reader *reader, size_t size)
{
    if (size > reader->left) {
        reader->failed = true;
        return NULL;
    }
    reader->next += size;
    reader->left -= size;
    return reader->next - size;
}

void lr_read(lr_reader *reader, void *out, size_t size)
{
    const char *bytes = lr_take(reader, size);
    if (bytes) {
        memcpy(out, bytes, size);
    } else {
        memset(out, 0, size);
    }
}

uint64_t lr_read_number(lr_reader *reader)
{
    uint64_t number;
    lr_read(reader, &number, sizeof number);
    return number;
}
