/* Remembers each launch's origin by its correlation id, in a table of bounded size, and keeps the
 * journal's count of unfinished operations: the launches whose first record is still awaited.
 *
 * Safe from any thread. */
#ifndef CUDA_LAUNCHES_H
#define CUDA_LAUNCHES_H

#include "gpu/host.h"

/* On entering the call, since a record can arrive before it returns. */
void launch_begin(uint32_t id, gpu_origin origin);

/* For a call inside that one, should CUPTI give it an id of its own. */
void launch_alias(uint32_t id, uint32_t outer_id, gpu_origin origin);

enum launch_outcome {
    LAUNCH_RAN_NOTHING, /* it failed, or was captured into a graph */
    LAUNCH_MAY_RECORD,
    LAUNCH_MUST_RECORD,
};

/* On leaving the call. Its record, if it has one, is in `last_buffer` or an earlier one. */
void launch_end(uint32_t id, enum launch_outcome outcome, uint32_t last_buffer);

/* For a record. Returns 0 if the launch was not seen or has been forgotten. The entry stays, as a
 * graph's nodes and a batch's copies share one id. */
gpu_origin launch_claim(uint32_t id);

/* CUPTI has dropped records, so that many launches need not be awaited. */
void launches_excuse(uint64_t dropped);

/* Stops awaiting launches that turned out to have no record, given that every buffer before
 * `first_unread` has been read. One that must have had a record needs an excuse. */
void launches_write_off(uint32_t first_unread);

bool launches_are_awaited(void);

#endif
