/* Follows what one thread of a traced rank was doing, forwards in the step's aligned time. The
 * trace may be damaged, so all times are brought into a range in which their differences can be
 * summed.
 */
#ifndef SOURCES_WAITS_EXACT_CHAINS_ACTIVITY_H
#define SOURCES_WAITS_EXACT_CHAINS_ACTIVITY_H

#include "sources/waits/clocks/clocks.h"
#include "sources/waits/exact/chains/labels.h"
#include "store/trace/reader.h"

#define LATEST_NS (INT64_C(1) << 62)

static inline int64_t ns_within(int64_t ns, int64_t least, int64_t most)
{
    return ns < least ? least : ns < most ? ns : most;
}

struct visit {
    int64_t begin_ns, end_ns;
    uint32_t node; /* as a trace_event's, and not yet checked */
};

struct activity;

/* Follows the thread `tid`, or if there is none, the one with the most events. `map` may be NULL.
 * Returns NULL if the trace has no thread. */
struct activity *activity_open(struct trace_reader *reader, const struct table *tracks, int64_t tid,
                               const struct labels *labels, const struct clock_map *map);

/* Returns the thread's next event, or NULL at the end. */
const struct visit *activity_peek(struct activity *activity);

/* Moves past that event. If it `enters` it, the thread is there until the event ends. */
void activity_take(struct activity *activity, bool enters);

struct doing {
    uint64_t place, function;
    int64_t until_ns; /* at the most, as the next event may begin sooner */
};

/* Times may not fall from one call to the next. */
struct doing activity_at(struct activity *activity, int64_t time_ns);

/* From when the trace lacks events of the thread, as far as has been read; or LATEST_NS. */
int64_t activity_known_until(const struct activity *activity);

void activity_close(struct activity *activity);

#endif
