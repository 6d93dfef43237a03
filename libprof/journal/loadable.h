/* Whether a program that is about to be started can load the preloaded library. The library asks
 * before each exec, and the plugin in each task, so it is all in this header.
 *
 * Everything here is safe after vfork and in a signal handler, and may change errno. Raw system
 * calls are no cancellation points, and other preloaded tools do not see them. */
#ifndef JOURNAL_LOADABLE_H
#define JOURNAL_LOADABLE_H

#include <elf.h>
#include <fcntl.h>
#include <limits.h>
#include <stdbool.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/statfs.h>
#include <sys/statvfs.h>
#include <sys/syscall.h>
#include <unistd.h>

enum loadable {
    LOADABLE_NO_PROGRAM, /* there is nothing to execute by that name */
    LOADABLE_YES,        /* as far as can be told */
    LOADABLE_IGNORED,    /* static or setuid: LD_PRELOAD has no effect, and does no harm */
    LOADABLE_HARMFUL,    /* 32-bit, musl or foreign: its loader would complain, or be of no use */
};

enum {
    LOADABLE_HEAD_BYTES = 256, /* as much as the kernel reads of a "#!" line */
    LOADABLE_MOST_SCRIPTS = 5, /* and as many of them as it follows */
    LOADABLE_UNMAPPED = 65534, /* an owner outside the user namespace, whose setuid bit is void */
    LOADABLE_LEAST_ADDRESS_SPACE = 16 << 20,
    LOADABLE_LEAST_DATA = 4 << 20,
};

/* The linker's name for the ELF header of the object that includes this file. */
extern const Elf64_Ehdr __ehdr_start __attribute__((visibility("hidden")));

/* Reads a string of at most LOADABLE_HEAD_BYTES, padded with zeros. */
static inline void loadable_read(int fd, char *head, off_t offset)
{
    memset(head, 0, LOADABLE_HEAD_BYTES + 1);
    syscall(SYS_pread64, fd, head, LOADABLE_HEAD_BYTES, offset);
}

static inline bool loadable_name_starts(const char *path, const char *prefix)
{
    const char *slash = strrchr(path, '/');
    return strncmp(slash ? slash + 1 : path, prefix, strlen(prefix)) == 0;
}

static inline bool loadable_changes_identity(int fd, const struct stat *file)
{
    struct statfs mount;
    bool user = file->st_mode & S_ISUID && file->st_uid != getuid();
    bool group = file->st_mode & S_ISGID && file->st_mode & S_IXGRP && file->st_gid != getgid();
    return (user || group) && file->st_uid != LOADABLE_UNMAPPED &&
           syscall(SYS_prctl, PR_GET_NO_NEW_PRIVS, 0L, 0L, 0L, 0L) != 1 &&
           !(syscall(SYS_fstatfs, fd, &mount) == 0 && mount.f_flags & ST_NOSUID);
}

/* Whether a limit is so low that the library's own pages could be what keeps a program from
 * starting. */
static inline bool loadable_memory_is_tight(void)
{
    struct rlimit limit;
    return (syscall(SYS_prlimit64, 0, RLIMIT_AS, NULL, &limit) == 0 &&
            limit.rlim_cur < LOADABLE_LEAST_ADDRESS_SPACE) ||
           (syscall(SYS_prlimit64, 0, RLIMIT_DATA, NULL, &limit) == 0 &&
            limit.rlim_cur < LOADABLE_LEAST_DATA);
}

/* The container runtimes that pass LD_PRELOAD on, by a file's name. */
static inline bool loadable_is_runtime(const char *path)
{
    const char *slash = strrchr(path, '/'), *name = slash ? slash + 1 : path;
    return strcmp(name, "apptainer") == 0 || strcmp(name, "singularity") == 0;
}

/* A loader that is run as a program names no other, and yet heeds LD_PRELOAD. A runtime that is
 * static cannot load the library, which would have kept itself out of the container. */
static inline enum loadable loadable_without_loader(const char *path)
{
    if (loadable_name_starts(path, "ld-musl") || loadable_is_runtime(path))
        return LOADABLE_HARMFUL;
    bool is_loader = loadable_name_starts(path, "ld-") || loadable_name_starts(path, "ld.so");
    return is_loader ? LOADABLE_YES : LOADABLE_IGNORED;
}

/* Judges an ELF file by its first bytes, in `head`, which it overwrites. */
static inline enum loadable loadable_elf(int fd, char *head, enum loadable without_loader)
{
    Elf64_Ehdr header;
    memcpy(&header, head, sizeof header);
    if (memcmp(header.e_ident, __ehdr_start.e_ident, EI_DATA + 1) != 0 ||
        header.e_machine != __ehdr_start.e_machine)
        return LOADABLE_HARMFUL;

    Elf64_Phdr segment;
    for (size_t i = 0; i < header.e_phnum; i++) {
        uint64_t at = header.e_phoff + i * sizeof segment;
        if (at <= LOADABLE_HEAD_BYTES - sizeof segment)
            memcpy(&segment, head + at, sizeof segment);
        else if (syscall(SYS_pread64, fd, &segment, sizeof segment, at) != sizeof segment)
            return LOADABLE_YES;
        if (segment.p_type == PT_INTERP) {
            loadable_read(fd, head, (off_t)segment.p_offset);
            return loadable_name_starts(head, "ld-musl") ? LOADABLE_HARMFUL : LOADABLE_YES;
        }
    }
    return without_loader;
}

/* Judges the file at `path`, which is relative to the descriptor `at`, or is that descriptor if
 * empty. `folder` is the descriptor of the folder that it will start in. */
static inline enum loadable loadable_file(int folder, int at, const char *path)
{
    char head[LOADABLE_HEAD_BYTES + 1], *name = NULL;
    for (int scripts = 0; scripts <= LOADABLE_MOST_SCRIPTS; scripts++, path = name, at = folder) {
        /* Opening a FIFO or a device could block, or have effects. */
        struct stat file;
        bool given = !*path;
        if (syscall(SYS_newfstatat, at, path, &file, AT_EMPTY_PATH) < 0 || !S_ISREG(file.st_mode) ||
            (!given && syscall(SYS_faccessat, at, path, X_OK) < 0))
            return LOADABLE_NO_PROGRAM;
        const int flags = O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY;
        int fd = given ? at : (int)syscall(SYS_openat, at, path, flags);
        enum loadable without_loader = loadable_without_loader(path); /* `path` may lie in `head` */

        loadable_read(fd, head, 0);
        bool is_script = head[0] == '#' && head[1] == '!';
        enum loadable verdict = LOADABLE_YES;
        if (memcmp(head, ELFMAG, SELFMAG) == 0)
            verdict = loadable_elf(fd, head, without_loader);
        if (verdict == LOADABLE_YES && !is_script && loadable_changes_identity(fd, &file))
            verdict = LOADABLE_IGNORED;
        if (!given && fd >= 0)
            syscall(SYS_close, fd);
        if (!is_script)
            return verdict;

        name = head + 2 + strspn(head + 2, " \t");
        name[strcspn(name, " \t\n")] = '\0';
        if (!*name)
            break;
    }
    return LOADABLE_YES;
}

static inline enum loadable loadable_in(int folder, const char *place, size_t length,
                                        const char *name)
{
    size_t name_size = strlen(name) + 1;
    if (length + 1 + name_size > PATH_MAX)
        return LOADABLE_NO_PROGRAM;
    char path[length + 1 + name_size];
    memcpy(path, place, length);
    path[length] = '/';
    memcpy(path + length + 1, name, name_size);
    return loadable_file(folder, folder, length ? path : name);
}

/* Judges the program that execvp would start in `folder` for `name`, with `search` as PATH, which
 * may be NULL. */
static inline enum loadable loadable_program_from(int folder, const char *name, const char *search)
{
    if (strchr(name, '/'))
        return loadable_file(folder, folder, name);
    for (const char *place = search ? search : "/bin:/usr/bin";; place++) {
        size_t length = strcspn(place, ":");
        enum loadable verdict = loadable_in(folder, place, length, name);
        place += length;
        if (verdict != LOADABLE_NO_PROGRAM || !*place)
            return verdict;
    }
}

static inline enum loadable loadable_program(const char *name, const char *search)
{
    return loadable_program_from(AT_FDCWD, name, search);
}

#endif
