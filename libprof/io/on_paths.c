/* Calls that name a file. Nothing is asked of its file system before the program's own call, which
 * would then seem quick, and might hang with no record of where. */
#include "io/on_descriptors.h"
#include "io/paths.h"
#include "io/shelves.h"
#include "io/streams.h"
#include "io/visit.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

enum {
    KNOWN_FOLDERS = 64
};

enum verdict {
    NAME_OF_FILE,
    NAME_OF_UNKNOWN, /* only its descriptor will tell */
    NAME_NOT_THE_PROGRAMS,
};

struct lookup {
    struct io_visit visit;
    uint32_t epoch;
    enum claim claim;
    uint64_t key;
    const char *path;             /* NULL for a call that makes up a name */
    struct journal_io_file *file; /* NULL if it got no record */
    char folder[IO_PATH_BYTES];   /* where a relative path starts */
};

/* Which file system a folder is on: the top half of its key, and the offset of the volume. */
static uint64_t known_folders[KNOWN_FOLDERS];

/* A hash of its name, or 0 once it has changed. */
static uint64_t working_folder;

void io_forget_working_folder(void)
{
    working_folder = 0;
}

word io_change_folder(const struct io_request *r)
{
    word result = io_pass_on(r);
    io_forget_working_folder();
    return result;
}

static void find_folder(char name[IO_PATH_BYTES], int fd)
{
    struct descriptor spare;
    const struct descriptor *d = fd == AT_FDCWD ? NULL : descriptor_get(fd, &spare);
    if (!d)
        path_of_working_folder(name);
    else if (descriptor_kind(d) == DESCRIPTOR_FILE && d->file->naming == IO_NAMED)
        copy_text(name, IO_PATH_BYTES, d->file->path);
    else
        path_of_descriptor(name, fd);
}

static bool lies_in_spool(const char *name)
{
    size_t length = strlen(process.spool);
    return strncmp(name, process.spool, length) == 0 && (name[length] == '/' || !name[length]);
}

static __attribute__((noinline)) enum verdict name_anew(struct lookup *l)
{
    char name[IO_PATH_BYTES];
    path_join(name, l->folder, l->path);
    if (lies_in_spool(name))
        return NAME_NOT_THE_PROGRAMS;
    if (path_is_special(name))
        return NAME_OF_UNKNOWN;
    visit_equip(&l->visit, false);
    l->epoch = __atomic_load_n(&io_state.epoch, __ATOMIC_ACQUIRE);
    struct book *book = l->visit.book;
    if (!book)
        return NAME_OF_UNKNOWN;
    l->file = book_find(book, l->key);
    l->file = l->file ? l->file : book_name(book, l->key, name, l->claim);
    return NAME_OF_FILE;
}

/* Finds the record of a path of that length, and makes the visit ready to begin. */
static enum verdict look_up(struct lookup *l, const struct io_request *r, size_t length)
{
    int folder = r->call->fd ? (int)r->arg[r->call->fd] : AT_FDCWD;
    bool is_relative = *l->path != '/', is_ready = l->visit.thread && io_shown_call;
    l->epoch = __atomic_load_n(&io_state.epoch, __ATOMIC_ACQUIRE);
    l->visit.book = io_state.book;
    l->visit.shown = io_shown_call;
    *l->folder = '\0';

    /* A name that has been booked before needs no more than its key. */
    uint64_t seed = is_relative && folder == AT_FDCWD ? working_folder : 0;
    if (is_ready && (seed || !is_relative)) {
        l->key = hash_text(l->path, length, seed);
        if ((l->file = shelves_find(l->key)) && l->file->system)
            return NAME_OF_FILE;
    }
    if (is_relative) {
        find_folder(l->folder, folder);
        seed = hash_text(l->folder, strlen(l->folder), 0);
        if (folder == AT_FDCWD && seed != working_folder && process_is_callers())
            working_folder = seed;
    }
    l->key = hash_text(l->path, length, seed);
    l->file = is_ready && folder != AT_FDCWD ? shelves_find(l->key) : NULL;
    return l->file ? NAME_OF_FILE : name_anew(l);
}

/* A name that is not there counts for the file system of the nearest folder that is. */
static struct volume *volume_of_folder(struct book *book, uint32_t epoch, const char *name)
{
    char folder[IO_PATH_BYTES];
    copy_text(folder, sizeof folder, name);
    uint64_t first_key = 0;
    struct volume *volume = NULL;
    for (char *slash; (slash = strrchr(folder, '/'));) {
        slash[slash == folder] = '\0';
        uint64_t key = hash_text(folder, strlen(folder), epoch);
        uint64_t known = __atomic_load_n(&known_folders[key % KNOWN_FOLDERS], __ATOMIC_RELAXED);
        struct inode inode;
        first_key = first_key ? first_key : key;
        if (known && known >> 32 == key >> 32)
            volume = (struct volume *)(book->journal + (uint32_t)known);
        else if (inode_read(&inode, AT_FDCWD, folder))
            volume = book_volume(book, &inode, -1, folder, name);
        else if (slash != folder)
            continue;
        break;
    }
    struct inode inode;
    if (*name != '/' && inode_read(&inode, AT_FDCWD, "."))
        volume = book_volume(book, &inode, -1, ".", name);
    if (volume && first_key && book == io_state.book)
        __atomic_store_n(&known_folders[first_key % KNOWN_FOLDERS],
                         first_key >> 32 << 32 | book_offset(book, volume), __ATOMIC_RELAXED);
    return volume;
}

static void fill(struct descriptor *d, const struct lookup *l, struct volume *volume,
                 struct journal_io_file *file)
{
    *d = (struct descriptor){.key = (uint32_t)file->key,
                             .volume = volume,
                             .file = file,
                             .totals = &volume->totals,
                             .last_end = -1,
                             .inode = file->inode,
                             .is_in_commons = l->visit.book->is_commons};
}

/* `fd` is what the call has opened, or -1. Returns false if that is no file. */
static __attribute__((noinline)) bool settle_slowly(struct lookup *l, int fd, struct descriptor *d)
{
    struct book *book = l->visit.book;
    struct inode inode = {0};
    char name[IO_PATH_BYTES];
    if (fd >= 0 &&
        (!inode_read(&inode, fd, "") || descriptor_kind_of_inode(&inode) != DESCRIPTOR_FILE))
        return false;
    /* With no links in it, the name is the one that other processes know the file by. */
    *name = '\0';
    if (fd >= 0 && (l->file || !l->path))
        path_of_descriptor(name, fd);
    if (*name != '/' && l->path && *l->path != '/' && !*l->folder)
        path_of_working_folder(l->folder);
    if (*name != '/' && l->path)
        path_join(name, l->folder, l->path);
    struct volume *volume =
        fd >= 0 ? book_volume(book, &inode, fd, "", name) : volume_of_folder(book, l->epoch, name);
    if (!volume)
        return false;
    if (!l->path) {
        l->key = hash_text(name, strlen(name), 0);
        l->file = book_find(book, l->key);
        l->file = l->file ? l->file : book_name(book, l->key, name, l->claim);
    }
    if (l->file) {
        if (strncmp(l->file->path, name, sizeof name) != 0)
            strncpy(l->file->path, name, sizeof name);
        l->file->inode = inode.number;
        __atomic_store_n(&l->file->system, book_offset(book, &volume->system), __ATOMIC_RELEASE);
    }
    fill(d, l, volume, l->file ? l->file : book_pattern(book, volume, name, l->claim));
    d->inode = inode.number;
    d->check_due = fd >= 0 ? l->visit.began + CHECK_TICKS : 0;
    return true;
}

/* After the call, finds the records to book it to. */
HOT bool settle(struct lookup *l, int fd, struct descriptor *d)
{
    if (l->file && l->file->key != l->key) /* it has been given to another meanwhile */
        l->file = NULL;
    struct volume *volume = l->file ? book_volume_of(l->visit.book, l->file) : NULL;
    if (!volume || (fd >= 0 && !l->file->inode))
        return settle_slowly(l, fd, d);
    fill(d, l, volume, l->file);
    return true;
}

HOT void book_call(const struct lookup *l, const struct io_call *call, struct descriptor *d,
                   bool has_opened, bool was_missing)
{
    uint64_t ticks = visit_ticks(&l->visit);
    struct tallies tallies = visit_tallies(&l->visit, &call->on_file, d, ticks);
    BOOK(tallies, other_ticks, ticks);
    if (has_opened) {
        BOOK(tallies, opens, 1);
    } else if (was_missing) {
        BOOK(tallies, failed_lookups, 1);
        BOOK(tallies, failed_ticks, ticks);
    } else {
        BOOK(tallies, others, 1);
    }
}

static bool says_missing(int error)
{
    return error == ENOENT || error == ENOTDIR;
}

/* The result may overwrite the path, and have no end. */
word io_read_link(const struct io_request *r)
{
    const char *path = (const char *)r->arg[r->call->path];
    uintptr_t result = (uintptr_t)r->arg[r->call->path + 1],
              room = (uintptr_t)r->arg[r->call->path + 2];
    int error = errno;
    long length = path_length(path);
    errno = error;
    if (length <= 0 ||
        (result > (uintptr_t)path + (size_t)length || result + room <= (uintptr_t)path))
        return io_on_path(r);
    char copy[IO_PATH_BYTES];
    if (!copy_text(copy, sizeof copy, path))
        return io_pass_on(r);
    struct io_request request = *r;
    request.arg[r->call->path] = (word)copy;
    return io_on_path(&request);
}

word io_on_path(const struct io_request *r)
{
    const struct io_call *call = r->call;
    int error = errno;
    struct lookup l;
    if (!visit_place(&l.visit, false))
        return io_pass_on(r);
    l.claim = CLAIM_LOOKED_UP;
    l.path = (const char *)r->arg[call->path];
    long length = path_length(l.path);
    bool is_file = length > 0 && look_up(&l, r, (size_t)length) == NAME_OF_FILE;
    errno = error;
    if (!is_file)
        return call->fd && (!length || !l.path) ? io_on_this_descriptor(r, (int)r->arg[call->fd])
                                                : io_pass_on(r);

    visit_begin(&l.visit, &call->on_file, l.file);
    word result = io_pass_on(r);
    visit_end(&l.visit, &call->on_file);
    error = errno;
    struct descriptor d;
    if (settle(&l, -1, &d))
        book_call(&l, call, &d, false, (int)result == -1 && says_missing(error));
    errno = error;
    return result;
}

static bool opens_for_writing(const struct io_request *r)
{
    const struct io_call *call = r->call;
    if (call->flags)
        return (r->arg[call->flags] & O_ACCMODE) != O_RDONLY;
    if (call->handle == HANDLE_STREAM && call->path)
        return r->arg[2] && *(const char *)r->arg[2] != 'r';
    return call->handle != HANDLE_FOLDER;
}

HOT enum verdict prepare_to_open(struct lookup *l, const struct io_request *r, int flags)
{
    if (r->call->handle == HANDLE_STREAM)
        streams_catch();
    if (!visit_place(&l->visit, false))
        return process_is_paused() ? NAME_OF_UNKNOWN : NAME_NOT_THE_PROGRAMS;
    l->claim = opens_for_writing(r) ? CLAIM_WRITTEN : CLAIM_READ;
    l->path = (const char *)r->arg[r->call->path];
    if (r->call->path && (flags & O_TMPFILE) != O_TMPFILE) {
        long length = path_length(l->path);
        return length > 0 ? look_up(l, r, (size_t)length) : NAME_OF_UNKNOWN;
    }
    l->path = NULL;
    l->file = NULL;
    visit_equip(&l->visit, false);
    l->epoch = __atomic_load_n(&io_state.epoch, __ATOMIC_ACQUIRE);
    return l->visit.book ? NAME_OF_FILE : NAME_OF_UNKNOWN;
}

static word open_unrecorded(const struct io_request *r, enum verdict verdict)
{
    word result = io_pass_on(r);
    int error = errno, fd = io_descriptor_of(r->call, result);
    if (verdict == NAME_NOT_THE_PROGRAMS && fd >= 0)
        descriptor_set_other(fd);
    else
        descriptor_forget(fd);
    streams_follow(fd);
    errno = error;
    return result;
}

HOT word open_file(const struct io_request *r)
{
    const struct io_call *call = r->call;
    int error = errno, flags = (int)r->arg[call->flags];
    struct lookup l;
    enum verdict verdict = prepare_to_open(&l, r, flags);
    errno = error;
    if (verdict != NAME_OF_FILE)
        return open_unrecorded(r, verdict);

    visit_begin(&l.visit, &call->on_file, l.file);
    word result = io_pass_on(r);
    error = errno;
    int fd = io_descriptor_of(call, result);
    /* Waiting for the other end of a named pipe is no file I/O. */
    struct inode inode;
    bool is_channel = fd >= 0 && !(l.file && l.file->inode) && inode_read(&inode, fd, "") &&
                      descriptor_kind_of_inode(&inode) == DESCRIPTOR_CHANNEL;
    visit_end(&l.visit, is_channel ? &call->on_other : &call->on_file);

    struct descriptor d;
    bool is_file = (fd >= 0 || l.path) && settle(&l, fd, &d);
    if (is_file)
        book_call(&l, call, &d, fd >= 0, fd < 0 && says_missing(error));
    if (fd >= 0) {
        d.is_synced = (flags & O_DSYNC) != 0;
        /* The child of a vfork may be opening what is a standard stream in its parent. */
        bool is_kept = is_file && fd > STDERR_FILENO && l.visit.book == io_state.book;
        descriptor_set_file(fd, is_kept ? &d : NULL, l.epoch);
        if (is_kept && !d.is_in_commons)
            shelves_set_open(d.file, true);
        streams_follow(fd);
    }
    errno = error;
    return result;
}

word io_open(const struct io_request *r)
{
    return open_file(r);
}

word io_open_briefly(word a, word b, word c, word d, const struct io_call *call, io_function *real)
{
    return open_file(&(struct io_request){call, real, {0, a, b, c, d}});
}
