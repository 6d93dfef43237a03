/* Tells from the environment whether a parallel launcher started this process. */
#ifndef MERGE_LAUNCHER_H
#define MERGE_LAUNCHER_H

#include <stdbool.h>
#include <stdint.h>

struct launcher {
    int64_t rank, size; /* 0 and 1 without a launcher */
    const char *name;
    bool offers_pmix; /* what Open MPI needs */
    bool offers_pmi;  /* what MPICH needs */
};

struct launcher launcher_detect(void);

#endif
