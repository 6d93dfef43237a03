#include "store/trace/coding.h"

/* Which groups of numbers follow an exchange's first two bytes. */
enum part {
    PART_SHAPE = 1 << 0,
    PART_TAG = 1 << 1,
    PART_NUMBER = 1 << 2, /* unless it is the next */
    PART_BYTES = 1 << 3,
    PART_RECEIVED = 1 << 4,
    PART_COMPLETED = 1 << 5, /* unless its times are those of the exchange before */
    PART_POSTED = 1 << 6,    /* unless its times are those of the completing call */
    PART_POLLS = 1 << 7,
};

enum {
    MOST_NUMBER_BYTES = 10
};

/* Differences wrap around, so that any value comes back. */
static inline uint8_t *put(uint8_t *at, int64_t value, int64_t base)
{
    uint64_t step = (uint64_t)value - (uint64_t)base, rest = step << 1 ^ (0 - (step >> 63));
    for (; rest >= 0x80; rest >>= 7)
        *at++ = (uint8_t)(rest | 0x80);
    *at++ = (uint8_t)rest;
    return at;
}

static inline int64_t take(const uint8_t **at, int64_t base)
{
    uint64_t rest = 0;
    for (int i = 0; i < MOST_NUMBER_BYTES; i++) {
        uint8_t byte = *(*at)++;
        rest |= (uint64_t)(byte & 0x7f) << 7 * i;
        if (byte < 0x80)
            break;
    }
    return (int64_t)((uint64_t)base + (rest >> 1 ^ (0 - (rest & 1))));
}

static bool is_same_place(const struct exchange_call *a, const struct exchange_call *b)
{
    return a->node == b->node && a->site == b->site && a->tid == b->tid;
}

static bool has_same_shape(const struct exchange *a, const struct exchange *b)
{
    return a->kind == b->kind && a->class == b->class && a->flags == b->flags &&
           a->communicator == b->communicator && a->peer == b->peer &&
           is_same_place(&a->posted, &b->posted) && is_same_place(&a->completed, &b->completed);
}

static uint8_t slot_of(const struct exchange *e)
{
    const int32_t parts[] = {e->kind,        e->communicator,   e->peer,         e->posted.node,
                             e->posted.site, e->completed.site, e->completed.tid};
    uint32_t hash = 0;
    for (size_t i = 0; i < sizeof parts / sizeof *parts; i++)
        hash = (hash ^ hash >> 15 ^ (uint32_t)parts[i]) * 0x9e3779b1;
    return (uint8_t)(hash >> 24);
}

static uint8_t *put_place(uint8_t *at, const struct exchange_call *call,
                          const struct exchange_call *before)
{
    return put(put(put(at, call->node, 0), call->site, 0), call->tid, before->tid);
}

static void take_place(const uint8_t **at, struct exchange_call *call)
{
    call->node = (int32_t)take(at, 0);
    call->site = (int32_t)take(at, 0);
    call->tid = (int32_t)take(at, call->tid);
}

static int64_t next_number(const struct exchange *latest)
{
    return (int64_t)((uint64_t)latest->number + 1);
}

static unsigned parts_of(const struct exchange_coder *coder, const struct exchange *e,
                         const struct exchange *latest)
{
    int64_t begin = e->completed.begin_ns, end = e->completed.end_ns;
    bool is_polled = e->spun_from_ns != begin || e->polled_ns || e->polled_from_ns != begin;
    return (has_same_shape(e, latest) ? 0 : PART_SHAPE) | (e->tag == latest->tag ? 0 : PART_TAG) |
           (e->number == next_number(latest) ? 0 : PART_NUMBER) |
           (e->bytes == latest->bytes ? 0 : PART_BYTES) |
           (e->received == latest->received ? 0 : PART_RECEIVED) |
           (begin == coder->begin_ns && end == coder->end_ns ? 0 : PART_COMPLETED) |
           (e->posted.begin_ns == begin && e->posted.end_ns == end ? 0 : PART_POSTED) |
           (is_polled ? PART_POLLS : 0);
}

uint8_t *exchange_encode(struct exchange_coder *coder, const struct exchange *e, uint8_t *at)
{
    uint8_t slot = slot_of(e);
    struct exchange *latest = &coder->latest[slot];
    unsigned parts = parts_of(coder, e, latest);
    int64_t begin = e->completed.begin_ns;
    *at++ = slot;
    *at++ = (uint8_t)parts;
    if (parts & PART_SHAPE) {
        *at++ = e->kind;
        *at++ = e->class;
        at = put(put(put(at, e->flags, 0), e->communicator, 0), e->peer, 0);
        at = put_place(at, &e->posted, &latest->posted);
        at = put_place(at, &e->completed, &latest->completed);
    }
    if (parts & PART_TAG)
        at = put(at, e->tag, latest->tag);
    if (parts & PART_NUMBER)
        at = put(at, e->number, latest->number);
    if (parts & PART_BYTES)
        at = put(at, e->bytes, latest->bytes);
    if (parts & PART_RECEIVED)
        at = put(at, e->received, latest->received);
    if (parts & PART_COMPLETED)
        at = put(put(at, begin, coder->begin_ns), e->completed.end_ns, begin);
    if (parts & PART_POSTED)
        at = put(put(at, e->posted.begin_ns, begin), e->posted.end_ns, e->posted.begin_ns);
    if (parts & PART_POLLS)
        at = put(put(put(at, e->spun_from_ns, begin), e->polled_ns, 0), e->polled_from_ns, begin);
    coder->begin_ns = begin;
    coder->end_ns = e->completed.end_ns;
    *latest = *e;
    return at;
}

const uint8_t *exchange_decode(struct exchange_coder *coder, const uint8_t *at, struct exchange *e)
{
    struct exchange *latest = &coder->latest[*at++];
    unsigned parts = *at++;
    if (parts & PART_SHAPE) {
        latest->kind = *at++;
        latest->class = *at++;
        latest->flags = (uint16_t)take(&at, 0);
        latest->communicator = (int32_t)take(&at, 0);
        latest->peer = (int32_t)take(&at, 0);
        take_place(&at, &latest->posted);
        take_place(&at, &latest->completed);
    }
    if (parts & PART_TAG)
        latest->tag = (int32_t)take(&at, latest->tag);
    latest->number = parts & PART_NUMBER ? take(&at, latest->number) : next_number(latest);
    if (parts & PART_BYTES)
        latest->bytes = take(&at, latest->bytes);
    if (parts & PART_RECEIVED)
        latest->received = take(&at, latest->received);
    if (parts & PART_COMPLETED) {
        coder->begin_ns = take(&at, coder->begin_ns);
        coder->end_ns = take(&at, coder->begin_ns);
    }
    *e = *latest;
    int64_t begin = coder->begin_ns;
    e->completed.begin_ns = e->posted.begin_ns = e->spun_from_ns = e->polled_from_ns = begin;
    e->completed.end_ns = e->posted.end_ns = coder->end_ns;
    if (parts & PART_POSTED) {
        e->posted.begin_ns = take(&at, begin);
        e->posted.end_ns = take(&at, e->posted.begin_ns);
    }
    if (parts & PART_POLLS) {
        e->spun_from_ns = take(&at, begin);
        e->polled_ns = take(&at, 0);
        e->polled_from_ns = take(&at, begin);
    }
    return at;
}
