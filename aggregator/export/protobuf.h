/* Writes protobuf's fields into a buffer that the caller has made large enough. */
#ifndef EXPORT_PROTOBUF_H
#define EXPORT_PROTOBUF_H

#include <stdint.h>
#include <string.h>

enum {
    WIRE_VARINT = 0,
    WIRE_FIXED64 = 1,
    WIRE_BYTES = 2,
};

/* Each put_ function returns the end of what it wrote. */
static inline char *put_varint(char *at, uint64_t value)
{
    for (; value >= 0x80; value >>= 7)
        *at++ = (char)(value | 0x80);
    *at = (char)value;
    return at + 1;
}

static inline char *put_number(char *at, unsigned field, uint64_t value)
{
    return put_varint(put_varint(at, field << 3 | WIRE_VARINT), value);
}

static inline char *put_length(char *at, unsigned field, size_t length)
{
    return put_varint(put_varint(at, field << 3 | WIRE_BYTES), length);
}

static inline char *put_fixed(char *at, unsigned field, uint64_t value)
{
    at = put_varint(at, field << 3 | WIRE_FIXED64);
    for (int shift = 0; shift < 64; shift += 8)
        *at++ = (char)(value >> shift);
    return at;
}

static inline char *put_text(char *at, unsigned field, const char *text)
{
    return mempcpy(put_length(at, field, strlen(text)), text, strlen(text));
}

/* Makes the bytes from `start` to `end` a field, by moving them up behind its tag and length. */
static inline char *enclose(char *start, const char *end, unsigned field)
{
    char head[16];
    size_t size = (size_t)(end - start), head_size = (size_t)(put_length(head, field, size) - head);
    memmove(start + head_size, start, size);
    return (char *)mempcpy(start, head, head_size) + size;
}

#endif
