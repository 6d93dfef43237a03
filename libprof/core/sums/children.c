#include "core/sums/children.h"

#include "core/memory.h"
#include "core/options.h"
#include "core/sums/sum.h"
#include "journal/others.h"
#include "journal/ticks.h"

#include <dirent.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>

#define DRAFT ".sum"

enum {
    ONE_CHILD_IN = 16,
    ONE_THOROUGH_ROUND_IN = 8,
    LEAST_WAITING = 32,
    MOST_AT_ONCE = 1024,
    MOST_KEPT = 16, /* of a kind whose journals hold more than a sum can */
    CROWDED_BYTES = 2 << 20,
    NAME_BYTES = 40,
};

struct child {
    uint64_t kind; /* children of one kind share a sum; 0 once it has been dealt with */
    uint64_t inode;
    int64_t start_ns;
    uint32_t used;
    int32_t pid;
    bool is_traced, is_summed;
    char name[NAME_BYTES];
};

/* Not on the stack, which may be a signal handler's. */
struct round {
    const char *spool;
    int folder;
    bool is_thorough;
    size_t count;
    struct journal_header header;
    _Alignas(8) char listing[8192];
    char path[JOURNAL_PATH_MAX];
    struct child children[MOST_AT_ONCE];
};

static bool chances(uint32_t one_in)
{
    return hash_word((uint64_t)clock_ns(CLOCK_MONOTONIC)) >> 32 < UINT32_MAX / one_in;
}

bool children_are_due(void)
{
    return chances(ONE_CHILD_IN);
}

static int open_in(const struct round *r, const char *name, int flags)
{
    return (int)syscall(SYS_openat, r->folder, name, flags | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK,
                        0600);
}

/* Files are read and written through mappings, as read and write would count as the job's I/O.
 * Returns NULL unless the file has that many bytes before its hole. */
static struct journal_header *map_journal(int fd, size_t size)
{
    struct journal_header *header = syscall(SYS_lseek, fd, 0L, SEEK_HOLE) >= (long)size
                                        ? system_map(size, MAP_SHARED, fd)
                                        : MAP_FAILED;
    return header == MAP_FAILED ? NULL : header;
}

static bool is_sound(const struct journal_header *header)
{
    return header->magic == JOURNAL_MAGIC && header->version == JOURNAL_VERSION &&
           header->used >= sizeof *header && header->used <= JOURNAL_MAX_BYTES &&
           header->used % JOURNAL_ALIGN == 0;
}

static bool copy_journal(int fd, struct journal_header *copy, size_t size)
{
    struct journal_header *file = map_journal(fd, size);
    if (file) {
        memcpy(copy, file, size);
        system_unmap(file, size);
    }
    return file && is_sound(copy);
}

static bool was_cut_off(const struct journal_header *header)
{
    return header->end.how == ENDING_UNKNOWN || header->end.how == ENDING_SIGNAL;
}

static bool uses_mpi(const struct journal_header *header)
{
    return header->mpi_begin != 0;
}

static uint64_t hash_field(const char *text, size_t size, uint64_t seed)
{
    return hash_text(text, strnlen(text, size), seed);
}

/* All that the sealer tells processes apart by. */
static uint64_t kind_of(const struct journal_header *h)
{
    const struct journal_identity *identity = &h->identity;
    const int64_t facts[] = {
        identity->task,     identity->rank, identity->size,  h->features,
        h->clock,           h->sampler,     h->flops,        h->sample_period_ns,
        h->mpi_takes_turns, uses_mpi(h),    h->mpi_end != 0, was_cut_off(h)};
    uint64_t kind = hash_text((const char *)facts, sizeof facts, uses_mpi(h) && h->end.status);
    kind = hash_field(identity->launch, sizeof identity->launch, kind);
    /* An MPI program that runs by itself makes up a namespace each time. */
    if (*identity->launch || identity->size > 1)
        kind = hash_field(identity->pmix_namespace, sizeof identity->pmix_namespace, kind);
    return h->is_compiler ? hash_field(h->command, sizeof h->command, kind) : kind;
}

static const char *sum_name(struct round *r, uint64_t kind)
{
    journal_path(r->path, "", SUM_PREFIX, kind, 0);
    return r->path + 1;
}

/* Its pid may be used again at any moment, and the name with it. So the file is first moved to
 * where nobody else looks for it; another's journal does no worse there than one after an exec. */
static bool unlink_child(struct round *r, const struct child *child)
{
    struct stat status;
    if (syscall(SYS_newfstatat, r->folder, child->name, &status, AT_SYMLINK_NOFOLLOW) < 0 ||
        status.st_ino != child->inode)
        return false;
    journal_path(r->path, r->spool, "", (uint32_t)child->pid, (uint64_t)clock_ns(CLOCK_MONOTONIC));
    const char *aside = strrchr(r->path, '/') + 1;
    return syscall(SYS_renameat, r->folder, child->name, r->folder, aside) == 0 &&
           syscall(SYS_newfstatat, r->folder, aside, &status, AT_SYMLINK_NOFOLLOW) == 0 &&
           status.st_ino == child->inode && syscall(SYS_unlinkat, r->folder, aside, 0) == 0;
}

static void remove_child(struct round *r, const struct child *child)
{
    if (unlink_child(r, child) && child->is_traced) {
        trace_path(r->path, r->spool, child->pid, child->start_ns);
        syscall(SYS_truncate, r->path, 0L); /* or the watcher would put it back */
        system_unlink(r->path);
    }
}

/* Whoever was adding it may have been killed before removing it. */
static bool is_in_its_sum(struct round *r, const struct child *child, uint64_t token)
{
    int fd = token ? open_in(r, sum_name(r, child->kind), O_RDWR) : -1;
    if (fd < 0)
        return false;
    bool is_in = copy_journal(fd, &r->header, sizeof r->header) && r->header.sum_token == token;
    system_close(fd);
    return is_in;
}

/* This spares opening the journals of all the node's ranks, but holds for a zombie too. */
static bool plainly_runs(const char *name)
{
    long pid = 0;
    for (; *name >= '0' && *name <= '9' && pid < INT32_MAX / 10; name++)
        pid = pid * 10 + (*name - '0');
    return pid && *name == '.' && syscall(SYS_kill, pid, 0) == 0;
}

static void look_at(struct round *r, const char *name, uint64_t inode)
{
    size_t length = strlen(name), suffix = strlen(JOURNAL_SUFFIX);
    if (*name < '0' || *name > '9' || length <= suffix || length >= NAME_BYTES ||
        strcmp(name + length - suffix, JOURNAL_SUFFIX) != 0 ||
        (!r->is_thorough && plainly_runs(name)))
        return;
    int fd = open_in(r, name, O_RDWR);
    if (fd < 0)
        return;
    struct journal_header *h = map_journal(fd, sizeof *h);
    if (h && is_sound(h) && h->holds_lock && h->fate != FATE_KEPT &&
        (!h->identity.is_first || h->end.how == ENDING_EXEC) &&
        syscall(SYS_flock, fd, LOCK_EX | LOCK_NB) == 0 && is_sound(h)) {
        struct child child = {kind_of(h), inode,  h->start_monotonic_ns,
                              h->used,    h->pid, h->features & FEATURE_TRACE};
        memcpy(child.name, name, length + 1);
        if (is_in_its_sum(r, &child, h->sum_token))
            remove_child(r, &child);
        else if (h->end.how == ENDING_UNKNOWN && h->fate == FATE_OPEN)
            h->fate = FATE_AWAITS_ENDING;
        else if (r->count < MOST_AT_ONCE)
            r->children[r->count++] = child;
    }
    header_unmap(h);
    system_close(fd);
}

static void find_children(struct round *r)
{
    for (long size; (size = syscall(SYS_getdents64, r->folder, r->listing, sizeof r->listing)) > 0;)
        for (const char *at = r->listing; at < r->listing + size;) {
            const struct dirent64 *entry = (const void *)at;
            look_at(r, entry->d_name, entry->d_ino);
            at += entry->d_reclen;
        }
}

static uint64_t trace_bytes_of(struct round *r, const struct journal_header *child)
{
    struct stat status;
    trace_path(r->path, r->spool, child->pid, child->start_monotonic_ns);
    return (child->features & FEATURE_TRACE) &&
                   syscall(SYS_newfstatat, AT_FDCWD, r->path, &status, AT_SYMLINK_NOFOLLOW) == 0
               ? (uint64_t)status.st_blocks * 512
               : 0;
}

/* A sum has no trace and no timeline, and does not say where a process was cut off. */
static bool keeps(struct round *r, struct journal_sum *totals, const struct journal_header *child)
{
    uint64_t trace = trace_bytes_of(r, child), bytes = totals->kept_bytes + child->used + trace;
    bool is_kept = (trace && bytes <= options.trace_bytes) ||
                   ((trace || uses_mpi(child) || was_cut_off(child)) && totals->kept < MOST_KEPT);
    if (is_kept) {
        totals->kept++;
        totals->kept_bytes = bytes;
    }
    return is_kept;
}

static double ticks_per_ns_since(const struct journal_header *start)
{
    int64_t ticks, now_ns;
    ticks_calibrate(start->clock, &ticks, &now_ns);
    return ((double)ticks - (double)start->start_ticks) /
           ((double)now_ns - (double)start->start_monotonic_ns);
}

static void add_child(struct round *r, struct sum *sum, struct child *child,
                      struct journal_header *scratch)
{
    int fd = open_in(r, child->name, O_RDWR);
    if (fd < 0)
        return;
    struct journal_header *file = map_journal(fd, child->used);
    system_close(fd);
    if (!file)
        return;
    memcpy(scratch, file, child->used);
    if (scratch->used == child->used && scratch->start_monotonic_ns == child->start_ns) {
        child->is_summed = !keeps(r, sum_record(sum->header), scratch) &&
                           sum_add(sum, scratch, ticks_per_ns_since(scratch));
        file->sum_token = child->is_summed ? sum->header->sum_token : 0;
        file->fate = child->is_summed ? file->fate : FATE_KEPT;
    }
    system_unmap(file, child->used);
}

static bool replace_sum(struct round *r, uint64_t kind, const struct journal_header *header)
{
    syscall(SYS_unlinkat, r->folder, DRAFT, 0);
    int fd = open_in(r, DRAFT, O_RDWR | O_CREAT | O_EXCL);
    if (fd < 0)
        return false;
    void *file = spool_file_reserve(fd, 0, header->used) < 0
                     ? MAP_FAILED
                     : system_map(header->used, MAP_SHARED | MAP_POPULATE, fd);
    system_close(fd);
    if (file != MAP_FAILED) {
        memcpy(file, header, header->used);
        system_unmap(file, header->used);
        if (syscall(SYS_renameat, r->folder, DRAFT, r->folder, sum_name(r, kind)) == 0)
            return true;
    }
    syscall(SYS_unlinkat, r->folder, DRAFT, 0);
    return false;
}

/* The children of one kind, and the memory that adding them takes. */
struct batch {
    uint64_t kind;
    struct child *first, *newest; /* which stays: the sealer lets the last of equals speak */
    uint64_t bytes;
    uint32_t largest;
};

static struct batch batch_from(struct round *r, struct child *first)
{
    struct batch batch = {first->kind, first, first};
    for (struct child *child = first; child < r->children + r->count; child++) {
        if (child->kind != batch.kind)
            continue;
        batch.newest = child->start_ns > batch.newest->start_ns ? child : batch.newest;
        batch.largest = child->used > batch.largest ? child->used : batch.largest;
        batch.bytes += child->used;
    }
    return batch;
}

static bool add_batch(struct round *r, const struct batch *batch, struct journal_header *header,
                      uint32_t capacity, struct journal_header *scratch)
{
    struct sum sum;
    bool is_open = sum_open(&sum, header, capacity);
    sum.crowded_from =
        options.journal_bytes / 4 < CROWDED_BYTES ? options.journal_bytes / 4 : CROWDED_BYTES;
    header->sum_token = sum_token_at(batch->kind, clock_ns(CLOCK_MONOTONIC));
    if (!sum_record(header)->lineage)
        sum_record(header)->lineage = header->sum_token;
    for (struct child *child = batch->first; is_open && child < r->children + r->count; child++)
        if (child->kind == batch->kind && child != batch->newest)
            add_child(r, &sum, child, scratch);
    sum_close(&sum);
    return is_open && replace_sum(r, batch->kind, header);
}

/* Returns whether the new sum is in place. */
static bool sum_up_batch(struct round *r, const struct batch *batch)
{
    int fd = open_in(r, sum_name(r, batch->kind), O_RDWR);
    bool is_new = fd < 0 && errno == ENOENT, is_done = false;
    if (is_new)
        fd = open_in(r, batch->first->name, O_RDWR);
    if (fd < 0)
        return false;
    if (copy_journal(fd, &r->header, sizeof r->header)) {
        uint64_t capacity = r->header.used + batch->bytes + SUM_SLACK;
        capacity = capacity < options.journal_bytes ? capacity : options.journal_bytes;
        capacity -= capacity % JOURNAL_ALIGN;
        size_t size = capacity + sum_scratch_bytes(batch->largest);
        struct journal_header *header = r->header.used < capacity ? memory_try(size) : NULL;
        if (header && is_new)
            sum_start(header, &r->header);
        is_done =
            header && (is_new || copy_journal(fd, header, r->header.used)) &&
            header->used <= capacity &&
            add_batch(r, batch, header, (uint32_t)capacity, (void *)((char *)header + capacity));
        memory_release(header, size);
    }
    system_close(fd);
    return is_done;
}

static void sum_up_kind(struct round *r, struct child *first)
{
    struct batch batch = batch_from(r, first);
    bool is_done = batch.bytes > batch.newest->used && sum_up_batch(r, &batch);
    for (struct child *child = first; child < r->children + r->count; child++) {
        if (child->kind != batch.kind)
            continue;
        if (is_done && child->is_summed)
            remove_child(r, child);
        child->kind = 0;
    }
}

void children_sum_up(const char *spool)
{
    int folder =
        file_size_is_allowed(JOURNAL_LEAST_BYTES) ? system_open(spool, O_RDONLY | O_DIRECTORY) : -1;
    if (folder < 0)
        return;
    struct round *r =
        syscall(SYS_flock, folder, LOCK_EX | LOCK_NB) == 0 ? memory_try(sizeof *r) : NULL;
    if (r) {
        r->spool = spool;
        r->folder = folder;
        bool is_urgent = !spool_has_room_to_spare(spool, 0);
        r->is_thorough = is_urgent || chances(ONE_THOROUGH_ROUND_IN);
        find_children(r);
        for (size_t i = 0; (is_urgent || r->count >= LEAST_WAITING) && i < r->count; i++)
            if (r->children[i].kind)
                sum_up_kind(r, &r->children[i]);
    }
    memory_release(r, sizeof *r);
    syscall(SYS_flock, folder, LOCK_UN); /* another thread's fork may have a copy of it */
    system_close(folder);
}
