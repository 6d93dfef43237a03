#include "core/unseen.h"

#include "core/process.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

static char rank_pid[12];

void unseen_start(void)
{
    if (!process.features)
        return;
    const char *pid = getenv(ENV_RANK_PID), *task = pid ? NULL : getenv(ENV_TASK);
    if (task && strchr(task, ':'))
        pid = strchr(task, ':') + 1;
    if (pid)
        copy_text(rank_pid, sizeof rank_pid, pid);
}

static void count_in(struct journal_header *header, const char *program, int change)
{
    const char *slash = strrchr(program, '/');
    char *example = header->gap_examples[GAP_PROGRAM_UNSEEN];
    if (__atomic_fetch_add(&header->gaps[GAP_PROGRAM_UNSEEN], change, __ATOMIC_RELAXED) == 0)
        copy_text(example, sizeof *header->gap_examples, slash ? slash + 1 : program);
}

/* A shell's child has no journal, and one for each would flood the spool. */
static void count_in_ranks_file(const char *program, int change)
{
    char path[JOURNAL_PATH_MAX];
    char *end = stpcpy(stpcpy(stpcpy(path, process.spool), "/"), rank_pid);
    memcpy(end, JOURNAL_SUFFIX, sizeof JOURNAL_SUFFIX);
    int fd = (int)syscall(SYS_openat, AT_FDCWD, path, O_RDWR | O_CLOEXEC | O_NOFOLLOW);
    if (fd < 0)
        return;
    /* The magic is written last, so with it the header's pages are safe to touch. */
    uint64_t magic = 0;
    syscall(SYS_pread64, fd, &magic, sizeof magic, 0L);
    struct journal_header *header = MAP_FAILED;
    if (magic == JOURNAL_MAGIC)
        header = mmap(NULL, sizeof *header, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    syscall(SYS_close, fd);
    if (header != MAP_FAILED) {
        count_in(header, program, change);
        munmap(header, sizeof *header);
    }
}

void unseen_count(const char *program, int change)
{
    if (process.journal.header)
        count_in(process.journal.header, program, change);
    else if (*rank_pid)
        count_in_ranks_file(program, change);
}
