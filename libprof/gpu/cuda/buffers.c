#include "gpu/cuda/buffers.h"

#include <pthread.h>
#include <stdlib.h>

enum {
    SMALLEST_BYTES = 8 << 10, /* 37 kernels */
    LARGEST_BYTES = 256 << 10,
    MOST_LENT_BYTES = 64 << 20,
    LOANS_A_SECOND = 4,
};

struct buffer {
    struct buffer *next;
    size_t size;
    uint32_t number;
    _Alignas(8) uint8_t records[];
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct buffer *oldest, **after_newest = &oldest;
static size_t next_size = SMALLEST_BYTES, lent_bytes;
static uint32_t last_lent, recent_loans;
static _Alignas(8) uint8_t waste[SMALLEST_BYTES];

uint8_t *buffer_lend(size_t *size, bool may_refuse)
{
    pthread_mutex_lock(&lock);
    if (++recent_loans > LOANS_A_SECOND && next_size < LARGEST_BYTES)
        next_size *= 2;
    bool is_allowed = !may_refuse || lent_bytes + next_size <= MOST_LENT_BYTES;
    struct buffer *buffer = is_allowed ? malloc(sizeof *buffer + next_size) : NULL;
    *size = buffer ? next_size : 0;
    if (buffer) {
        *buffer = (struct buffer){.size = next_size, .number = last_lent + 1};
        __atomic_store_n(&last_lent, buffer->number, __ATOMIC_RELAXED);
        lent_bytes += next_size;
        *after_newest = buffer;
        after_newest = &buffer->next;
    }
    pthread_mutex_unlock(&lock);
    return buffer ? buffer->records : NULL;
}

bool buffers_are_overdrawn(void)
{
    pthread_mutex_lock(&lock);
    bool is_overdrawn = lent_bytes > MOST_LENT_BYTES;
    pthread_mutex_unlock(&lock);
    return is_overdrawn;
}

uint8_t *buffer_to_waste(size_t *size)
{
    *size = sizeof waste;
    return waste;
}

bool buffer_is_waste(const uint8_t *records)
{
    return records == waste;
}

void buffer_take_back(const uint8_t *records)
{
    pthread_mutex_lock(&lock);
    struct buffer **link = &oldest;
    while (*link && (*link)->records != records)
        link = &(*link)->next;
    struct buffer *buffer = *link;
    if (buffer) {
        if (!(*link = buffer->next))
            after_newest = link;
        lent_bytes -= buffer->size;
    }
    pthread_mutex_unlock(&lock);
    free(buffer);
}

uint32_t buffers_last_lent(void)
{
    return __atomic_load_n(&last_lent, __ATOMIC_RELAXED);
}

uint32_t buffers_first_unread(void)
{
    pthread_mutex_lock(&lock);
    uint32_t number = oldest ? oldest->number : last_lent + 1;
    pthread_mutex_unlock(&lock);
    return number;
}

void buffers_adapt(void)
{
    pthread_mutex_lock(&lock);
    if (recent_loans < LOANS_A_SECOND / 2)
        next_size = next_size / 4 > SMALLEST_BYTES ? next_size / 4 : SMALLEST_BYTES;
    recent_loans = 0;
    pthread_mutex_unlock(&lock);
}
