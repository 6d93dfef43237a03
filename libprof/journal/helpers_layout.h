/* How long a rank's uninstrumented programs ran. Those that were over in a moment were helpers, and
 * their absence is no gap. The first such program creates the file, and all the rank's processes
 * map it. Whatever goes wrong leaves `ended` below `started`, and so the warning in place. */
#ifndef JOURNAL_HELPERS_LAYOUT_H
#define JOURNAL_HELPERS_LAYOUT_H

#include <stdint.h>

/* After the pid of the rank's first process. */
#define HELPERS_SUFFIX ".helpers"

enum {
    MOST_RUNNING_HELPERS = 64
};

struct helpers_file {
    int32_t started, ended;
    int64_t ended_ns; /* the run times of those that have ended */
    struct running_helper {
        int64_t pid; /* 0 in a free slot */
        int64_t since_ns;
    } running[MOST_RUNNING_HELPERS];
};

#endif
