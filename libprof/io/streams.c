#include "io/streams.h"

#include "core/next.h"
#include "core/shield.h"
#include "io/calls.h"
#include "io/descriptors.h"

#include <errno.h>
#include <unistd.h>

/* In the order of the tables. */
enum entry {
    ENTRY_READ,
    ENTRY_WRITE,
    ENTRY_SEEK,
    ENTRY_CLOSE,
    ENTRY_STAT,
    ENTRIES,
    FIRST_ENTRY = 14
};

static const struct io_call calls[ENTRIES] = {
    IO_CALL(read, HANDLE_STREAM, .size = 3), IO_CALL(write, HANDLE_STREAM, .size = 3),
    IO_CALL(lseek, HANDLE_STREAM),           IO_CALL(close, HANDLE_STREAM),
    IO_CALL(fstat, HANDLE_STREAM, .fd = 1),
};

static io_function *originals[ENTRIES];
static bool has_tried;

#define DEFINE(name, entry, handler)                                                      \
    static word name(word stream, word a, word b)                                         \
    {                                                                                     \
        struct io_request request = {&calls[entry], originals[entry], {0, stream, a, b}}; \
        return process.is_confined ? io_pass_on(&request) : handler(&request);            \
    }
DEFINE(stream_read, ENTRY_READ, io_read)
DEFINE(stream_write, ENTRY_WRITE, io_write)
DEFINE(stream_seek, ENTRY_SEEK, io_seek)
DEFINE(stream_close, ENTRY_CLOSE, io_close)
DEFINE(stream_stat, ENTRY_STAT, io_on_descriptor)

/* Returns the entries, if they are all glibc's own. */
static void **find_entries(const struct elf_object *libc, const char *name)
{
    const Elf64_Sym *symbol = elf_find(libc, name);
    if (!symbol || symbol->st_size < (FIRST_ENTRY + ENTRIES) * sizeof(void *))
        return NULL;
    void **entries = (void **)(libc->base + symbol->st_value) + FIRST_ENTRY;
    for (int entry = 0; entry < ENTRIES; entry++)
        if (!originals[entry] || entries[entry] != (void *)originals[entry])
            return NULL;
    return entries;
}

static bool replace_entries(void)
{
    static const char names[ENTRIES][16] = {"_IO_file_read", "_IO_file_write", "_IO_file_seek",
                                            "_IO_file_close", "_IO_file_stat"};
    struct elf_object libc;
    if (!next_open_libc(&libc))
        return false;
    for (int entry = 0; entry < ENTRIES; entry++)
        originals[entry] = (io_function *)elf_address(&libc, names[entry]);
    void **narrow = find_entries(&libc, "_IO_file_jumps");
    void **wide = find_entries(&libc, "_IO_wfile_jumps");
    uintptr_t begin = (uintptr_t)(narrow < wide ? narrow : wide);
    uintptr_t end = (uintptr_t)(narrow < wide ? wide : narrow) + ENTRIES * sizeof(void *);
    if (!narrow || !wide || !elf_set_writable(&libc, begin, end, true))
        return false;
    void *own[ENTRIES] = {stream_read, stream_write, stream_seek, stream_close, stream_stat};
    for (int entry = 0; entry < ENTRIES; entry++) {
        __atomic_store_n(&narrow[entry], own[entry], __ATOMIC_RELEASE);
        __atomic_store_n(&wide[entry], own[entry], __ATOMIC_RELEASE);
    }
    elf_set_writable(&libc, begin, end, false);
    return true;
}

void streams_catch(void)
{
    if (__atomic_load_n(&has_tried, __ATOMIC_RELAXED) ||
        __atomic_exchange_n(&has_tried, true, __ATOMIC_RELAXED))
        return;
    int saved_errno = errno;
    if (!replace_entries())
        book_blind_spot(IO_STDIO_UNSEEN);
    errno = saved_errno;
}

void streams_follow(int fd)
{
    if (fd < 0 || fd > STDERR_FILENO)
        return;
    shield_end_claim();
    if (__atomic_load_n(&has_tried, __ATOMIC_RELAXED))
        return;
    int saved_errno = errno;
    struct inode inode;
    if (inode_read(&inode, fd, "") && descriptor_kind_of_inode(&inode) == DESCRIPTOR_FILE)
        streams_catch();
    errno = saved_errno;
}
