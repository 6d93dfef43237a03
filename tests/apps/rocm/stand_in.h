/* What the stand-ins for ROCm's libraries share. Where the real SDK wraps the functions in a
 * runtime's table, this one fills in hooks. */
#ifndef STAND_IN_H
#define STAND_IN_H

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    HOST = -1, /* in place of a GPU's number */
    GPU_COUNT = 3,
};

/* Times are on CLOCK_BOOTTIME. */
struct work {
    bool is_copy;
    int from, to; /* a kernel runs on `to` */
    uint64_t kernel, queue, bytes, begin_ns, end_ns;
    bool never_ends;
};

struct hip_table {
    void (*call)(const char *name, void (*body)(void *), void *argument);
};

struct hsa_table {
    void (*code)(uint64_t kernel, const char *symbol, bool is_loaded);
    void (*submit)(const struct work *work);
    void (*finish)(void); /* all that was submitted */

    /* The tests' own. */
    void (*lose)(int records);
    void (*flush)(void);
    bool (*is_drained)(void);
};

/* runtime.c: each starts its runtime on first use. Hooks are NULL without the SDK. */
const struct hip_table *hip_runtime(void);
const struct hsa_table *hsa_runtime(void);

/* register.c */
int rocprofiler_register_library_api_table(const char *library, void *import, uint32_t version,
                                           void **tables, uint64_t count, uint64_t *id);

/* Between the two halves of the SDK. */
extern int sdk_stage; /* 0, then -1 while tools start, then 1 */
void sdk_fill_hip(struct hip_table *table);
void sdk_fill_hsa(struct hsa_table *table);
void sdk_wait_at_exit(void);
void sdk_shut_down(void);

static inline void fatal_if(bool is_fatal, const char *what)
{
    if (is_fatal) {
        fprintf(stderr, "FATAL: %s\n", what);
        abort();
    }
}

#endif
