#include "core/next.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#pragma weak _r_debug /* musl keeps its list to itself */

#ifndef SYS_close_range
#define SYS_close_range 436
#endif

static struct link_map *first_library(void)
{
    return &_r_debug && _r_debug.r_map ? _r_debug.r_map->l_next : NULL;
}

/* The loader's list does not say where an object's segments are, so these two stand for them. */
static bool open_listed(struct elf_object *object, const struct link_map *map,
                        Elf64_Phdr segments[2])
{
    segments[0] = (Elf64_Phdr){.p_type = PT_LOAD, .p_memsz = UINTPTR_MAX - map->l_addr};
    segments[1] = (Elf64_Phdr){.p_type = PT_DYNAMIC, .p_vaddr = (uintptr_t)map->l_ld - map->l_addr};
    return map->l_ld &&
           elf_open(object, &(struct dl_phdr_info){map->l_addr, map->l_name, segments, 2});
}

static bool is_libc(const struct elf_object *object)
{
    return strcmp(object->soname, "libc.so.6") == 0;
}

/* It was preloaded, or has one of those that no library would define for another purpose. */
static bool is_a_tool(const struct elf_object *object)
{
    const char *preloaded = getenv("LD_PRELOAD"), *slash = strrchr(object->path, '/');
    return (preloaded && strstr(preloaded, slash ? slash + 1 : object->path)) ||
           elf_find(object, "malloc") || elf_find(object, "close") || elf_find(object, "write");
}

/* One that stands in for libc's function has to get at that, or at the kernel. */
static bool may_stand_in(const struct elf_object *object)
{
    return is_libc(object) || strcmp(object->soname, "libpthread.so.0") == 0 ||
           (is_a_tool(object) &&
            (elf_may_import(object, (const char *const[]){"dlsym", "dlvsym"}) ||
             elf_may_import(object, (const char *const[]){"syscall", "syscall"})));
}

static struct next definition_in(struct elf_object *object, const char *name)
{
    const Elf64_Sym *symbol = elf_find(object, name);
    if (!symbol && is_libc(object)) { /* it keeps __xstat only for old programs */
        object->versions = NULL;
        symbol = elf_find(object, name);
    }
    if (!symbol || ELF64_ST_TYPE(symbol->st_info) != STT_FUNC)
        return (struct next){0};
    return (struct next){(void *)(object->base + symbol->st_value), !may_stand_in(object)};
}

struct search {
    const char *name;
    bool is_past_us;
    struct next found;
};

/* Returns whether the search is over. Where the program has loaded this library itself, libc comes
 * first, and the function is the one that the program had before. */
static bool look_in(struct search *search, struct elf_object *object, bool is_us)
{
    if (is_us)
        *search = (struct search){search->name, true};
    else if (!search->found.address)
        search->found = definition_in(object, search->name);
    return search->found.address && (search->is_past_us || is_libc(object));
}

static int look_in_loaded(struct dl_phdr_info *info, size_t size, void *search)
{
    (void)size;
    struct elf_object object;
    return *info->dlpi_name && elf_open(&object, info) &&
           look_in(search, &object, elf_holds(&object, (void *)look_in_loaded));
}

/* What comes after libc can be unloaded, so looking there takes the loader's lock. */
static struct next find(const char *name)
{
    struct search search = {name};
    for (const struct link_map *map = first_library(); map; map = map->l_next) {
        Elf64_Phdr segments[2];
        struct elf_object object;
        if (!open_listed(&object, map, segments))
            continue;
        if (look_in(&search, &object, map->l_ld == _DYNAMIC))
            return search.found;
        if (is_libc(&object))
            break;
    }
    search = (struct search){name};
    dl_iterate_phdr(look_in_loaded, &search);
    return search.found;
}

bool next_exists(const char *name)
{
    return find(name).address != NULL;
}

bool next_open_libc(struct elf_object *libc)
{
    for (const struct link_map *map = first_library(); map; map = map->l_next) {
        Elf64_Phdr segments[2];
        if (!open_listed(libc, map, segments) || !is_libc(libc))
            continue;
        const Elf64_Ehdr *header = (const void *)map->l_addr;
        return header && memcmp(header->e_ident, ELFMAG, SELFMAG) == 0 &&
               elf_open(libc, &(struct dl_phdr_info){map->l_addr, map->l_name,
                                                     (const void *)(map->l_addr + header->e_phoff),
                                                     header->e_phnum});
    }
    return false;
}

static long own_stat(long path, long status)
{
    return syscall(SYS_newfstatat, (long)AT_FDCWD, path, status, 0L);
}

static long own_lstat(long path, long status)
{
    return syscall(SYS_newfstatat, (long)AT_FDCWD, path, status, (long)AT_SYMLINK_NOFOLLOW);
}

static long own_closefrom(int first)
{
    struct rlimit limit = {0};
    first = first > 0 ? first : 0;
    if (syscall(SYS_close_range, (long)first, (long)UINT32_MAX, 0L) < 0)
        getrlimit(RLIMIT_NOFILE, &limit);
    for (rlim_t fd = (rlim_t)first; fd < limit.rlim_cur; fd++)
        syscall(SYS_close, fd);
    return 0;
}

static long own_failure(void)
{
    errno = ENOSYS;
    return -1;
}

/* clang-format off */
#define SYSTEM_CALLS(X) \
    X(fstat, fstat) X(fstatat, newfstatat) X(statx, statx) X(getdents, getdents64) \
    X(renameat2, renameat2) X(copy_file_range, copy_file_range) X(close_range, close_range) \
    X(syncfs, syncfs)
/* clang-format on */

#define DEFINE(function, call)                                                 \
    static long own_##function(long a, long b, long c, long d, long e, long f) \
    {                                                                          \
        return syscall(SYS_##call, a, b, c, d, e, f);                          \
    }
SYSTEM_CALLS(DEFINE)

static void *made_up(const char *name)
{
#define MATCH(function, ...) strcmp(name, #function) == 0 ? (void *)own_##function:
    return SYSTEM_CALLS(MATCH) MATCH(stat) MATCH(lstat) MATCH(closefrom)(void *) own_failure;
}

/* "open" for "open64" and "__open64_2", which take the same arguments or more. */
static void strip_to_plain_name(char *plain, const char *name)
{
    bool is_fortified = name[0] == '_' && strchr(name + 2, '_');
    const char *end = is_fortified ? strrchr(name, '_') : name + strlen(name);
    for (const char *at = is_fortified ? name + 2 : name; at < end; at++)
        if (*at != '6' && *at != '4' && !(*at == 'v' && at > name && at[-1] == '4'))
            *plain++ = *at;
    *plain = '\0';
}

struct next next_find(const char *name)
{
    int saved_errno = errno;
    struct next next = find(name);
    if (!next.address) {
        char plain[strlen(name) + 1];
        strip_to_plain_name(plain, name);
        next = find(plain);
        next.address = next.address ? next.address : made_up(plain);
    }
    errno = saved_errno;
    return next;
}
