/* What signals a thread each time that it has used a period of CPU time. A signal never arrives
 * during a system call, so none fails with EINTR. No descriptor stays open. May change errno. */
#ifndef SAMPLING_SIGNALS_TICKER_H
#define SAMPLING_SIGNALS_TICKER_H

#include "sampling/records.h"
#include "sampling/signals/signals.h"

#include <linux/perf_event.h>
#include <signal.h>
#include <stdbool.h>

struct ticker {
    bool has_timer;
    int timer;
    void *perf_page;
};

/* Starts the process's first, of the kind that suits the rate and the kernel. */
enum sampler_state ticker_choose(struct ticker *ticker, uint32_t period_ns);

/* Starts one for the calling thread. */
bool ticker_start(struct ticker *ticker);
void ticker_stop(struct ticker *ticker);

/* For the handler: keeps the ticker going after this signal of its own, or returns false. */
bool ticker_go_on(struct ticker *ticker, const siginfo_t *info);

/* Returns how many periods a signal stands for, or 0 if no ticker sent it. */
uint32_t ticker_periods(const siginfo_t *info);

/* Opens a perf event for the calling thread's time outside the kernel. Returns -1 on failure. */
int perf_open(struct perf_event_attr *event, int group);

/* Returns the event's first page, which keeps it alive without its descriptor; or NULL. */
struct perf_event_mmap_page *perf_map(int fd);

/* Accepts NULL. */
void perf_unmap(void *page);

#endif
