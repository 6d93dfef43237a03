#include "journal/others.h"

#include "journal/system.h"
#include "journal/ticks.h"
#include "journal/trace_layout.h"

#include <string.h>
#include <sys/stat.h>

void journal_path(char path[JOURNAL_PATH_MAX], const char *spool, const char *prefix,
                  uint64_t number, uint64_t variant)
{
    char *end = append_number(stpcpy(stpcpy(stpcpy(path, spool), "/"), prefix), number);
    if (variant) {
        *end++ = '-';
        end = append_number(end, variant);
    }
    memcpy(end, JOURNAL_SUFFIX, sizeof JOURNAL_SUFFIX);
}

void trace_path(char path[JOURNAL_PATH_MAX], const char *spool, int32_t pid, int64_t start_ns)
{
    trace_name(stpcpy(stpcpy(path, spool), "/"), pid, start_ns);
}

uint32_t own_pid_namespace(void)
{
    /* A forked child is in its parent's namespace unless it cannot see that parent. */
    static uint32_t known;
    static pid_t known_by;
    pid_t self = getpid(), earlier = known_by;
    known_by = self;
    if (known && (earlier == getppid() || (earlier == self && getppid())))
        return known;
    char link[32] = ""; /* "pid:[4026531836]" */
    syscall(SYS_readlinkat, AT_FDCWD, "/proc/self/ns/pid", link, sizeof link - 1);
    uint32_t inode = 0;
    for (const char *at = link + strlen("pid:["); *at >= '0' && *at <= '9'; at++)
        inode = inode * 10 + (uint32_t)(*at - '0');
    return known = inode;
}

/* The magic is written last, so with it the header's pages are safe to touch. */
static struct journal_header *map_header_if(const char *path, bool must_be_unended)
{
    int fd = system_open(path, O_RDWR | O_NOFOLLOW | O_NONBLOCK);
    if (fd < 0)
        return NULL;
    uint64_t magic = 0;
    struct journal_end end = {0};
    if (must_be_unended)
        syscall(SYS_pread64, fd, &end, sizeof end, offsetof(struct journal_header, end));
    if (end.how == ENDING_UNKNOWN)
        syscall(SYS_pread64, fd, &magic, sizeof magic, 0L);
    void *header = magic == JOURNAL_MAGIC
                       ? system_map(sizeof(struct journal_header), MAP_SHARED, fd)
                       : MAP_FAILED;
    system_close(fd);
    return header == MAP_FAILED ? NULL : header;
}

struct journal_header *header_map(const char *path)
{
    return map_header_if(path, false);
}

void header_unmap(struct journal_header *header)
{
    if (header)
        system_unmap(header, sizeof *header);
}

void header_note_ending(struct journal_header *header, enum journal_ending how, int status)
{
    if (header->end.how != ENDING_UNKNOWN)
        return;
    header->end.monotonic_ns = clock_ns(CLOCK_MONOTONIC);
    header->end.status = status;
    __atomic_store_n(&header->end.how, how, __ATOMIC_RELEASE);
}

struct journal_header *header_of_unended_child(const char *spool, int pid)
{
    char path[JOURNAL_PATH_MAX];
    journal_path(path, spool, "", (uint64_t)pid, 0);
    struct journal_header *header = map_header_if(path, true);
    uint32_t own = header ? own_pid_namespace() : 0;
    if (!header || header->pid_namespace == own)
        return header;
    header_unmap(header);
    journal_path(path, spool, "", (uint64_t)pid, own);
    return map_header_if(path, true);
}
