#include "io/commons.h"

#include "core/lifecycle/unseen.h"
#include "io/paths.h"
#include "journal/allowance.h"
#include "journal/others.h"
#include "journal/system.h"

#include <errno.h>
#include <string.h>

enum {
    VOLUMES = 6,
    CALLS = 8,
    NAMES = 48,
    PATTERNS = 12,
    BRANCHES = 6,
    FILES = NAMES + PATTERNS + BRANCHES,
    MAPPED_BYTES = 64 << 10,
    LEAST_JOURNAL_BYTES = 1 << 20,
    LEAST_SPARE_BYTES = 2 << 20,

    MOST_CALLS = 256,
    MOST_NEW_NAMES = 6,
    MOST_TICKS = 1 << 26, /* some 25 ms */
};

/* Each member is a record. Any process of the rank can scribble on them, so nothing that is read
 * from them is used as an address unchecked. */
struct commons {
    _Alignas(JOURNAL_ALIGN) struct {
        struct journal_record record;
        uint32_t volumes_taken, files_taken[IO_REST];
        uint64_t keys[FILES];
    } index;
    _Alignas(JOURNAL_ALIGN) struct journal_io_process process;
    struct {
        _Alignas(JOURNAL_ALIGN) struct journal_io_call call;
    } calls[CALLS];
    struct volume volumes[VOLUMES];
    struct {
        _Alignas(JOURNAL_ALIGN) struct journal_io_file file;
    } files[FILES];
};

_Static_assert(sizeof(struct commons) < MAPPED_BYTES - (8 << 10), "a child maps it all");

static struct commons *commons;
static struct {
    int64_t first_call;
    unsigned calls, new_names;
    bool is_spent;
} budget;

#define SET_SIZE(member) \
    ((member).record.size = (sizeof(member) + JOURNAL_ALIGN - 1) & -JOURNAL_ALIGN)

void commons_create(void)
{
    struct commons *c = process.journal.mapping.limit >= LEAST_JOURNAL_BYTES &&
                                spool_has_room_to_spare(process.spool, LEAST_SPARE_BYTES)
                            ? journal_append(&process.journal, sizeof *c)
                            : NULL;
    if (!c)
        return;
    SET_SIZE(c->process);
    for (size_t i = 0; i < CALLS; i++)
        SET_SIZE(c->calls[i].call);
    for (size_t i = 0; i < VOLUMES; i++) {
        SET_SIZE(c->volumes[i].system);
        SET_SIZE(c->volumes[i].totals);
        SET_SIZE(c->volumes[i].rest);
    }
    for (size_t i = 0; i < FILES; i++)
        SET_SIZE(c->files[i].file);
    SET_SIZE(c->index);
    journal_publish(&c->process.record, RECORD_IO_PROCESS);
    journal_publish(&c->index.record, RECORD_IO_COMMONS);
    commons = c;
}

static struct commons *find_in(char *journal, uint32_t used)
{
    used = used < MAPPED_BYTES ? used : MAPPED_BYTES;
    for (uint64_t at = sizeof(struct journal_header); at + sizeof(struct commons) <= used;) {
        struct journal_record record = *(struct journal_record *)(journal + at);
        if (record.type == RECORD_IO_COMMONS)
            return (struct commons *)(journal + at);
        if (!record.size || record.size % JOURNAL_ALIGN)
            break;
        at += record.size;
    }
    return NULL;
}

/* The magic is written last, so with it the pages of the commons are safe to touch. */
static char *map_first_journal(void)
{
    char path[JOURNAL_PATH_MAX];
    journal_path(path, process.spool, "", unseen_rank_pid(), 0);
    int fd = system_open(path, O_RDWR | O_NOFOLLOW | O_NONBLOCK);
    if (fd < 0)
        return NULL;
    uint64_t magic = 0;
    syscall(SYS_pread64, fd, &magic, sizeof magic, 0L);
    void *journal = magic == JOURNAL_MAGIC ? system_map(MAPPED_BYTES, MAP_SHARED, fd) : MAP_FAILED;
    system_close(fd);
    return journal == MAP_FAILED ? NULL : journal;
}

bool commons_open(struct book *book)
{
    if (!unseen_rank_pid() || !allowance_take(MAPPED_BYTES, true))
        return false;
    char *journal = map_first_journal();
    const struct journal_header *header = (const void *)journal;
    commons = journal ? find_in(journal, header->used) : NULL;
    if (!commons) {
        if (journal)
            system_unmap(journal, MAPPED_BYTES);
        allowance_give_back(MAPPED_BYTES);
        return false;
    }
    allowance_unlock(journal, MAPPED_BYTES);
    process.clock = header->clock;
    *book = (struct book){journal, &commons->process, true};
    return true;
}

void commons_start_anew(void)
{
    memset(&budget, 0, sizeof budget);
}

void commons_count_call(int64_t now, int64_t ticks)
{
    if (!budget.calls++)
        budget.first_call = now - ticks;
    if (budget.calls > MOST_CALLS || now - budget.first_call > MOST_TICKS)
        budget.is_spent = true;
}

bool commons_budget_is_spent(void)
{
    return budget.is_spent;
}

static bool change_holder(struct journal_io_call *call, int32_t from, int32_t to)
{
    return __atomic_compare_exchange_n(&call->tid, &from, to, false, __ATOMIC_ACQUIRE,
                                       __ATOMIC_RELAXED);
}

void commons_drop_calls_of_the_dead(void)
{
    for (size_t i = 0; commons && i < CALLS; i++) {
        struct journal_io_call *call = &commons->calls[i].call;
        int32_t holder = call->tid;
        if (holder > 0 && syscall(SYS_kill, holder, 0) < 0 && errno == ESRCH &&
            change_holder(call, holder, process.pid)) {
            call->began = 0;
            commons_give_back(call);
        }
    }
}

struct journal_io_call *commons_borrow_call(void)
{
    if (!budget.calls)
        commons_drop_calls_of_the_dead();
    for (size_t i = 0; i < CALLS; i++) {
        struct journal_io_call *call = &commons->calls[i].call;
        if (change_holder(call, 0, process.pid)) {
            call->is_a_childs = true;
            journal_publish(&call->record, RECORD_IO_CALL);
            return call;
        }
    }
    return NULL;
}

void commons_give_back(struct journal_io_call *call)
{
    __atomic_store_n(&call->tid, 0, __ATOMIC_RELEASE);
}

/* Returns `count` once all are taken. */
static uint32_t take_one(uint32_t *taken, uint32_t count)
{
    uint32_t index = __atomic_load_n(taken, __ATOMIC_RELAXED);
    if (index < count)
        index = __atomic_fetch_add(taken, 1, __ATOMIC_RELAXED);
    return index < count ? index : count;
}

struct volume *commons_volume(uint64_t device)
{
    for (struct volume *volume = commons->volumes; volume < commons->volumes + VOLUMES; volume++)
        if (__atomic_load_n(&volume->rest.record.type, __ATOMIC_ACQUIRE) &&
            volume->system.device == device)
            return volume;
    return NULL;
}

struct volume *commons_add_volume(struct book *book, const struct journal_io_system *system)
{
    struct volume *volume = commons_volume(system->device);
    uint32_t index = volume ? VOLUMES : take_one(&commons->index.volumes_taken, VOLUMES);
    if (index < VOLUMES)
        volume_publish(book, volume = &commons->volumes[index], system);
    budget.is_spent |= !volume;
    return volume;
}

bool commons_holds(const struct volume *volume)
{
    uintptr_t offset = (uintptr_t)volume - (uintptr_t)commons->volumes;
    return offset < sizeof commons->volumes && offset % sizeof *volume == 0;
}

struct journal_io_file *commons_find(uint64_t key)
{
    for (size_t i = 0; i < FILES; i++)
        if (__atomic_load_n(&commons->index.keys[i], __ATOMIC_ACQUIRE) == key)
            return &commons->files[i].file;
    return NULL;
}

static struct journal_io_file *add_file(enum io_naming naming, uint64_t key, const char *name,
                                        uint32_t system, enum claim claim)
{
    static const uint8_t sixths[] = {1, 4, 6, 6};
    static const uint8_t firsts[] = {0, NAMES, NAMES + PATTERNS, FILES};
    uint32_t count = (firsts[naming + 1] - firsts[naming]) * sixths[claim] / 6;
    uint32_t index = take_one(&commons->index.files_taken[naming], count);
    if (index == count)
        return NULL;
    index += firsts[naming];
    struct journal_io_file *file = &commons->files[index].file;
    file->key = key; /* NOLINT(clang-analyzer-core.NullDereference): the commons are open */
    file->naming = naming;
    file->system = system;
    copy_text(file->path, sizeof file->path, name);
    journal_publish(&file->record, RECORD_IO_FILE);
    __atomic_store_n(&commons->index.keys[index], key, __ATOMIC_RELEASE);
    return file;
}

struct journal_io_file *commons_name(uint64_t key, const char *name, enum claim claim)
{
    /* A shell looks many names up just to find a program. */
    budget.is_spent |= claim != CLAIM_LOOKED_UP && ++budget.new_names >= MOST_NEW_NAMES;
    return add_file(IO_NAMED, key, name, 0, claim);
}

struct journal_io_file *commons_pattern(struct book *book, struct volume *volume,
                                        char name[IO_PATH_BYTES], enum claim claim)
{
    uint32_t system = book_offset(book, &volume->system);
    struct journal_io_file *file = NULL;
    for (enum io_naming naming = IO_PATTERN; !file && naming < IO_REST; naming++) {
        uint64_t key = path_key(name, naming, system);
        file = commons_find(key);
        if (file && naming == IO_PATTERN && !file->path[IO_PATH_BYTES - 1])
            path_cover(file->path, name);
        file = file ? file : add_file(naming, key, name, system, claim);
    }
    file = file ? file : &volume->rest;
    book_add(true, &file->names, 1);
    return file;
}
