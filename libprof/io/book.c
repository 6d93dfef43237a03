#include "io/book.h"

#include "core/next.h"
#include "core/shield.h"
#include "io/commons.h"
#include "io/paths.h"
#include "io/shelves.h"

#include <errno.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

enum {
    /* A child that moves less through its pipes is not worth a look at the commons. */
    MOST_UNBOOKED_BYTES = 256 << 10,
    BLOCK_BYTES = 512,
};

struct io_state io_state;

static struct book own, commons;
static bool has_no_journal;
static unsigned threads;
static uint64_t unbooked[2], blind_spots;

static void change_to(struct book *book)
{
    io_state.is_shared =
        (book && book->is_commons) || __atomic_load_n(&threads, __ATOMIC_SEQ_CST) > 1;
    if (__atomic_load_n(&threads, __ATOMIC_SEQ_CST) > 1) /* one has come meanwhile */
        io_state.is_shared = true;
    __atomic_store_n(&io_state.book, book, __ATOMIC_RELEASE);
    __atomic_fetch_add(&io_state.epoch, 1, __ATOMIC_RELEASE);
    if (book)
        __atomic_fetch_or(&book->process->blind_spots, blind_spots, __ATOMIC_RELAXED);
}

void book_start(void)
{
    io_state.epoch = 1;
}

void book_journal_created(struct journal_header *header)
{
    struct journal_io_process *record = journal_append(&process.journal, sizeof *record);
    if (record)
        journal_publish(&record->record, RECORD_IO_PROCESS);
    /* An MPI program starts few children, and its memory counts once for each rank. */
    if (header->identity.is_first && !next_exists("PMPI_Init"))
        commons_create();
    own = (struct book){(char *)header, record};
    has_no_journal = !record;
    shelves_start_anew();
    change_to(record ? &own : NULL);
}

void book_forked(void)
{
    has_no_journal = false;
    threads = 0;
    unbooked[0] = unbooked[1] = 0;
    commons_start_anew();
    change_to(NULL);
}

void book_count_thread(void)
{
    if (__atomic_fetch_add(&threads, 1, __ATOMIC_SEQ_CST))
        __atomic_store_n(&io_state.is_shared, true, __ATOMIC_SEQ_CST);
}

void book_leave_commons(void)
{
    if (process.journal.header || has_no_journal || !process_is_callers() || !shelves_lock())
        return;
    process_unlock(); /* so nobody holds it for good */
    shield_raise();
    if (!process_journal())
        has_no_journal = true;
    shield_lower();
}

struct book *book_open(void)
{
    struct book *book = __atomic_load_n(&io_state.book, __ATOMIC_ACQUIRE);
    if (book || has_no_journal || !shelves_lock())
        return book;
    if (!process.journal.header && !io_state.book && (commons.journal || commons_open(&commons)))
        change_to(&commons);
    process_unlock();
    if (!io_state.book)
        book_leave_commons();
    return __atomic_load_n(&io_state.book, __ATOMIC_ACQUIRE);
}

void volume_publish(const struct book *book, struct volume *volume,
                    const struct journal_io_system *system)
{
    struct journal_record record = volume->system.record;
    volume->system = *system;
    volume->system.record = record;
    volume->totals.system = volume->rest.system = book_offset(book, &volume->system);
    volume->rest.naming = IO_REST;
    copy_text(volume->rest.path, sizeof volume->rest.path, system->mount);
    path_widen(volume->rest.path, IO_REST);
    journal_publish(&volume->system.record, RECORD_IO_SYSTEM);
    journal_publish(&volume->totals.record, RECORD_IO_TOTALS);
    journal_publish(&volume->rest.record, RECORD_IO_FILE);
}

static __attribute__((noinline)) struct volume *add_volume(struct book *book, uint64_t device,
                                                           const char *name)
{
    struct journal_io_system system = {.device = device};
    book_other_bytes(false, mount_describe(&system, name));
    return book->is_commons ? commons_add_volume(book, &system) : shelves_add_volume(book, &system);
}

struct volume *book_volume(struct book *book, const struct inode *inode, int fd, const char *path,
                           const char *name)
{
    struct volume *volume =
        book->is_commons ? commons_volume(inode->device) : shelves_volume(inode->device);
    return volume || !mount_is_storage(fd, path) ? volume : add_volume(book, inode->device, name);
}

struct volume *book_volume_of(struct book *book, const struct journal_io_file *file)
{
    uint32_t offset = __atomic_load_n(&file->system, __ATOMIC_RELAXED);
    struct volume *volume = offset ? (struct volume *)(book->journal + offset) : NULL;
    return book->is_commons && !commons_holds(volume) ? NULL : volume;
}

struct journal_io_file *book_find(struct book *book, uint64_t key)
{
    return book->is_commons ? commons_find(key) : shelves_find(key);
}

struct journal_io_file *book_name(struct book *book, uint64_t key, const char *name,
                                  enum claim claim)
{
    return book->is_commons ? commons_name(key, name, claim)
                            : shelves_name(book, key, name, claim == CLAIM_COSTLY);
}

struct journal_io_file *book_pattern(struct book *book, struct volume *volume,
                                     char name[IO_PATH_BYTES], enum claim claim)
{
    return book->is_commons ? commons_pattern(book, volume, name, claim)
                            : shelves_pattern(book, volume, name);
}

void book_other_bytes(bool were_written, uint64_t bytes)
{
    struct book *book = __atomic_load_n(&io_state.book, __ATOMIC_ACQUIRE);
    if (!book) {
        if (__atomic_add_fetch(&unbooked[were_written], bytes, __ATOMIC_RELAXED) <
            MOST_UNBOOKED_BYTES)
            return;
        int saved_errno = errno;
        book = book_open();
        errno = saved_errno;
        bytes = __atomic_exchange_n(&unbooked[were_written], 0, __ATOMIC_RELAXED);
    }
    if (book)
        book_add(true, were_written ? &book->process->other_written : &book->process->other_read,
                 bytes);
}

void book_blind_spot(enum io_blind_spot spot)
{
    struct book *book = __atomic_load_n(&io_state.book, __ATOMIC_ACQUIRE);
    __atomic_fetch_or(&blind_spots, spot, __ATOMIC_RELAXED);
    if (book)
        __atomic_fetch_or(&book->process->blind_spots, spot, __ATOMIC_RELAXED);
}

void book_kernel_counts(void)
{
    struct rusage usage;
    if (io_state.book != &own || !process_is_callers() || getrusage(RUSAGE_SELF, &usage) < 0)
        return;
    own.process->storage_read = (uint64_t)usage.ru_inblock * BLOCK_BYTES;
    own.process->storage_written = (uint64_t)usage.ru_oublock * BLOCK_BYTES;
    own.process->major_faults = (uint64_t)usage.ru_majflt;
    if (getrusage(RUSAGE_CHILDREN, &usage) == 0 && usage.ru_minflt)
        __atomic_fetch_or(&own.process->blind_spots, IO_HAD_CHILDREN, __ATOMIC_RELAXED);
}
