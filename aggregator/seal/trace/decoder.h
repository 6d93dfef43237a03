/* Turns the slots of a buffer back into what was recorded. */
#ifndef SEAL_TRACE_DECODER_H
#define SEAL_TRACE_DECODER_H

#include "seal/trace/reader.h"

/* Either or both of a launch and an event, or else a change of thread. */
struct trace_item {
    bool is_launch, is_event, is_thread;
    uint32_t record;    /* an offset in the journal, yet to be checked */
    uint64_t number;    /* of the launch, or the thread */
    int64_t begin, end; /* from 0 to MOST_TIME, and in order */
};

/* Start it with `buffer` open, `origin` at the journal's start, and zeros. */
struct trace_decoder {
    struct spooled_buffer buffer;
    int64_t origin;
    const struct trace_slot *slot, *end;
    uint64_t number;
    int64_t long_duration, short_base;
    uint64_t second_short; /* of the last slot */
};

static inline void decoder_read_short(const struct trace_decoder *decoder, uint64_t bits,
                                      struct trace_item *item)
{
    uint64_t value = slot_value(bits);
    int64_t end = bounded_time(decoder->short_base + (int64_t)(value >> SHORT_DURATION_BITS));
    *item = (struct trace_item){
        .is_event = true,
        .record = slot_record(bits),
        .begin = bounded_time(end - (int64_t)(value % (1 << SHORT_DURATION_BITS))),
        .end = end};
}

static inline bool decoder_read_slot(struct trace_decoder *decoder, struct trace_slot slot,
                                     struct trace_item *item)
{
    unsigned kind = slot_kind(slot.bits);
    if (kind == SLOT_SHORT) {
        decoder_read_short(decoder, slot.bits, item);
        decoder->second_short = (uint64_t)slot.time;
        return true;
    }
    uint64_t value = slot_value(slot.bits);
    *item = (struct trace_item){.record = slot_record(slot.bits), .number = value};
    if (kind == SLOT_EVENT || kind == SLOT_LINKED) {
        if (kind == SLOT_LINKED) {
            item->is_launch = true;
            item->number = decoder->number += (uint64_t)(int16_t)slot.time;
            slot.time = decoder->origin + (int64_t)((uint64_t)slot.time >> SLOT_STEP_BITS);
        }
        item->end = decoder->short_base = bounded_time(slot.time);
        item->begin = bounded_time(
            item->end - (decoder->long_duration ? decoder->long_duration : (int64_t)value));
        decoder->long_duration = 0;
        item->is_event = true;
    } else if (kind == SLOT_LAUNCH) {
        decoder->number = value;
        item->is_launch = true;
    } else if (kind == SLOT_THREAD) {
        item->is_thread = true;
    } else if (kind == SLOT_LONG) {
        decoder->long_duration = bounded_time(slot.time);
    } else if (kind != SLOT_EMPTY) {
        decoder->buffer.trace->damaged = true;
    }
    return item->is_event || item->is_launch || item->is_thread;
}

/* Returns false at the buffer's end. Inline, since a node may have a hundred million events. */
static inline bool decoder_next(struct trace_decoder *decoder, struct trace_item *item)
{
    if (slot_kind(decoder->second_short) == SLOT_SHORT) {
        decoder_read_short(decoder, decoder->second_short, item);
        decoder->second_short = 0;
        return true;
    }
    do {
        if (decoder->slot == decoder->end) {
            size_t count = spooled_buffer_next(&decoder->buffer, &decoder->slot);
            if (!count)
                return false;
            decoder->end = decoder->slot + count;
        }
    } while (!decoder_read_slot(decoder, *decoder->slot++, item));
    return true;
}

#endif
