#include "launch/stragglers.h"

#include "journal/ticks.h"
#include "util/files.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define LONGEST_WAIT_NS INT64_C(5000000000)

enum {
    PAUSE_US = 2000
};

/* Returns whether one of the NUL-ended words in a process's file is `wanted`, or a path to it. */
static bool has_word(const char *pid, const char *name, const char *wanted)
{
    char *path = xformat("/proc/%s/%s", pid, name), *word = NULL;
    FILE *file = fopen(path, "re");
    size_t size = 0;
    bool found = false;
    while (file && !found && getdelim(&word, &size, '\0', file) > 0)
        found = strcmp(word, wanted) == 0 || strcmp(basename(word), wanted) == 0;
    if (file)
        fclose(file);
    free(word);
    free(path);
    return found;
}

static bool is_straggler(enum stragglers which, const char *pid)
{
    return isdigit((unsigned char)*pid) && has_word(pid, "comm", "srun\n") &&
           (which == ALL_SRUNS || has_word(pid, "cmdline", "orted") ||
            has_word(pid, "cmdline", "prted"));
}

void stragglers_wait(enum stragglers which, const char *job_id, const char *variable,
                     const char *value)
{
    int64_t deadline = clock_ns(CLOCK_MONOTONIC) + LONGEST_WAIT_NS;
    char *job = xformat("SLURM_JOB_ID=%s", job_id), *mark = xformat("%s=%s", variable, value);
    struct names processes;
    folder_list("/proc", "", "", &processes);
    for (size_t i = 0; i < processes.count; i++) {
        const char *pid = processes.items[i];
        if (!is_straggler(which, pid) || !has_word(pid, "environ", job))
            continue;
        /* A process that has ended has no environment, even before it is reaped. */
        while (has_word(pid, "environ", mark) && clock_ns(CLOCK_MONOTONIC) < deadline)
            usleep(PAUSE_US);
    }
    names_destroy(&processes);
    free(mark);
    free(job);
}
