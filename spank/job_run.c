#include "job_run.h"

#include "journal/ticks.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#define ID_FORMAT "%" PRIx64 "-%" PRIx64 "-%" PRIx64 "-%d"

int64_t now_unix_ms(void)
{
    return clock_ns(CLOCK_REALTIME) / 1000000;
}

/* A host's name does not tell: a login session or a container may have a /tmp of its own. */
static uint64_t own_place(void)
{
    char boot_id[9] = "";
    int fd = open("/proc/sys/kernel/random/boot_id", O_RDONLY | O_CLOEXEC);
    if (fd >= 0) {
        (void)!read(fd, boot_id, sizeof boot_id - 1);
        close(fd);
    }
    struct stat mounts = {0}, pids = {0};
    stat("/proc/self/ns/mnt", &mounts);
    stat("/proc/self/ns/pid", &pids);
    return strtoull(boot_id, NULL, 16) << 32 ^ mounts.st_ino << 16 ^ pids.st_ino;
}

void job_run_begin(char text[JOB_RUN_BYTES], bool is_one_step)
{
    snprintf(text, JOB_RUN_BYTES, ID_FORMAT, (uint64_t)now_unix_ms(), (uint64_t)getpid(),
             own_place(), is_one_step);
}

bool job_run_parse(const char *text, struct job_run *run)
{
    uint64_t fields[4];
    char *at = (char *)text;
    for (size_t i = 0; i < sizeof fields / sizeof *fields; i++) {
        if (!at || (i && *at++ != '-'))
            return false;
        fields[i] = strtoull(at, &at, 16);
    }
    *run = (struct job_run){"", (int64_t)fields[0], (int64_t)fields[1], fields[2], fields[3] != 0};
    snprintf(run->id, sizeof run->id, ID_FORMAT, fields[0], fields[1], fields[2], run->is_one_step);
    return run->start_unix_ms > 0;
}

bool job_run_is_kept_here(const struct job_run *run)
{
    return run->place == own_place();
}
