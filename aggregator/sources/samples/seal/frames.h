/* Reads the frames of a journal's calling-context tree. */
#ifndef SOURCES_SAMPLES_SEAL_FRAMES_H
#define SOURCES_SAMPLES_SEAL_FRAMES_H

#include "sampling/records.h"
#include "seal/journal/reader.h"

/* Offsets. Start it as zeros. */
struct frame_cursor {
    uint32_t chunk, frame;
};

/* Returns the next frame, or NULL at the end. Its kind has been checked, and nothing else. */
static inline const struct journal_frame *journal_next_frame(const struct journal_copy *journal,
                                                             struct frame_cursor *at)
{
    const uint32_t first = offsetof(struct journal_frames, frames),
                   size = sizeof(struct journal_frame);
    for (;;) {
        at->frame += size;
        if (!at->chunk || at->frame >= at->chunk + first + FRAMES_IN_CHUNK * size) {
            if (!journal_next(journal, &at->chunk, RECORD_FRAMES))
                return NULL;
            at->frame = at->chunk + first;
        }
        const struct journal_frame *frame =
            (const void *)((const char *)journal->header + at->frame);
        if (frame->key.kind != FRAME_UNFINISHED && frame->key.kind < FRAME_KIND_COUNT)
            return frame;
    }
}

/* Returns the frame at any offset, or NULL if none can be there. Its kind has been checked. */
static inline const struct journal_frame *journal_frame_at(const struct journal_copy *journal,
                                                           uint32_t offset)
{
    if (!offset || offset % _Alignof(struct journal_frame) ||
        (size_t)offset + sizeof(struct journal_frame) > journal->size)
        return NULL;
    const struct journal_frame *frame = (const void *)((const char *)journal->header + offset);
    return frame->key.kind != FRAME_UNFINISHED && frame->key.kind < FRAME_KIND_COUNT ? frame : NULL;
}

static inline const struct journal_module *frame_module(const struct journal_copy *journal,
                                                        const struct frame_key *key)
{
    return key->kind == FRAME_NATIVE ? journal_record_at(journal, key->owner, RECORD_MODULE) : NULL;
}

/* Each frame has a number of its own, below journal_frame_numbers. Any offset gives one; 0 is no
 * frame's. */
static inline size_t journal_frame_number(const struct journal_copy *journal, uint32_t offset)
{
    return offset < journal->size ? offset / sizeof(struct journal_frame) : 0;
}

static inline size_t journal_frame_numbers(const struct journal_copy *journal)
{
    return journal->size / sizeof(struct journal_frame) + 1;
}

#endif
