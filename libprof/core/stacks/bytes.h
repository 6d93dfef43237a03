/* Reads DWARF's numbers from memory that is known to be there. */
#ifndef CORE_STACKS_BYTES_H
#define CORE_STACKS_BYTES_H

#include <stdbool.h>
#include <stdint.h>

/* Past the end, reading gives zeros and sets `has_failed`. */
struct byte_reader {
    const uint8_t *at, *end;
    bool has_failed;
};

static inline bool bytes_are_left(const struct byte_reader *reader)
{
    return reader->at < reader->end && !reader->has_failed;
}

static inline uint8_t bytes_next(struct byte_reader *reader)
{
    reader->has_failed |= reader->at >= reader->end;
    return reader->has_failed ? 0 : *reader->at++;
}

static inline void bytes_skip(struct byte_reader *reader, uint64_t count)
{
    reader->has_failed |= count > (uint64_t)(reader->end - reader->at);
    reader->at += reader->has_failed ? 0 : count;
}

static inline uint64_t bytes_unsigned(struct byte_reader *reader, unsigned size)
{
    uint64_t value = 0;
    for (unsigned i = 0; i < size; i++)
        value |= (uint64_t)bytes_next(reader) << 8 * i;
    return value;
}

static inline int64_t bytes_extend_sign(uint64_t value, unsigned bits)
{
    return bits > 0 && bits < 64 ? (int64_t)(value << (64 - bits)) >> (64 - bits) : (int64_t)value;
}

static inline int64_t bytes_signed(struct byte_reader *reader, unsigned size)
{
    return bytes_extend_sign(bytes_unsigned(reader, size), 8 * size);
}

/* LEB128. */
static inline uint64_t bytes_varying(struct byte_reader *reader, bool is_signed)
{
    uint64_t value = 0;
    unsigned bits = 0;
    for (uint8_t byte = 0x80; byte & 0x80; bits += 7) {
        byte = bytes_next(reader);
        value |= bits < 64 ? (uint64_t)(byte & 0x7f) << bits : 0;
    }
    return is_signed ? (uint64_t)bytes_extend_sign(value, bits) : value;
}

#endif
