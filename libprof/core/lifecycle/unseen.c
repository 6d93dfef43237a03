#include "core/lifecycle/unseen.h"

#include "core/process.h"
#include "journal/absence.h"
#include "journal/others.h"

#include <stdlib.h>
#include <string.h>

static uint64_t rank_pid;

static void find_rank(void)
{
    const char *pid = getenv(ENV_RANK_PID), *task = pid ? NULL : getenv(ENV_TASK);
    if (task && strchr(task, ':'))
        pid = strchr(task, ':') + 1;
    if (pid)
        rank_pid = strtoul(pid, NULL, 10);
}

void unseen_start(void)
{
    if (process.features && !rank_pid)
        find_rank();
}

uint64_t unseen_rank_pid(void)
{
    return rank_pid;
}

/* Or the process's own. A count may be taken back by another process, so both need the same one. */
static struct journal_header *open_ranks_header(void)
{
    struct journal_header *own = process.journal.header;
    if (!rank_pid || (own && own->identity.is_first))
        return own;
    char path[JOURNAL_PATH_MAX];
    journal_path(path, process.spool, "", rank_pid, 0);
    struct journal_header *header = header_map(path);
    return header ? header : own;
}

static void close_header(struct journal_header *header)
{
    if (header != process.journal.header)
        header_unmap(header);
}

void unseen_count(const char *program, int change)
{
    /* A shell's child has no journal, and one for each would flood the spool. */
    struct journal_header *header =
        process.journal.header ? process.journal.header : open_ranks_header();
    const char *slash = strrchr(program, '/');
    if (header &&
        __atomic_fetch_add(&header->gaps[GAP_PROGRAM_UNSEEN], change, __ATOMIC_RELAXED) == 0)
        copy_text(header->gap_examples[GAP_PROGRAM_UNSEEN], sizeof *header->gap_examples,
                  slash ? slash + 1 : program);
    close_header(header);
}

/* Under a limit that leaves no room to map the header. Two processes may race, and count as one. */
static bool count_in_ranks_file(enum journal_absence why, int change)
{
    char path[JOURNAL_PATH_MAX];
    journal_path(path, process.spool, "", rank_pid, 0);
    int fd = file_size_is_allowed(sizeof(struct journal_header))
                 ? system_open(path, O_RDWR | O_NOFOLLOW | O_NONBLOCK)
                 : -1;
    uint32_t count = 0;
    size_t at = offsetof(struct journal_header, absences) + why * sizeof count;
    bool is_read = fd >= 0 && syscall(SYS_pread64, fd, &count, sizeof count, at) == sizeof count;
    count += change;
    if (is_read)
        syscall(SYS_pwrite64, fd, &count, sizeof count, at);
    if (fd >= 0)
        system_close(fd);
    return is_read;
}

void unseen_note(enum journal_absence why, const char *example, int change)
{
    struct journal_header *header = open_ranks_header();
    if (!header) {
        if (process.spool[0] && !count_in_ranks_file(why, change) && change > 0)
            absence_mark(process.spool, why);
        return;
    }
    bool has_example =
        *header->absence_example && header->absences[header->absence_with_example % MOST_ABSENCES];
    __atomic_fetch_add(&header->absences[why], change, __ATOMIC_RELAXED);
    if (example && change > 0 && !has_example) {
        header->absence_with_example = why;
        copy_text(header->absence_example, sizeof header->absence_example, example);
    }
    close_header(header);
}

void unseen_step_aside(enum journal_absence why, const char *example, int change)
{
    if (process.spool[0]) {
        if (!rank_pid)
            find_rank();
        unseen_note(why, example, change);
        return;
    }
    const char *spool = getenv(ENV_NODE_SPOOL) ? getenv(ENV_NODE_SPOOL) : getenv(ENV_SPOOL);
    if (!spool || getuid() != geteuid() || strlen(spool) >= sizeof process.spool)
        return;
    copy_text(process.spool, sizeof process.spool, spool);
    find_rank();
    unseen_note(why, example, change);
    process.spool[0] = '\0';
}
