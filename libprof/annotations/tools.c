#include "annotations/tools.h"

#include "core/loader/elf_object.h"
#include "core/process.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#define KOKKOS_NEW "KOKKOS_TOOLS_LIBS"
#define KOKKOS_OLD "KOKKOS_PROFILE_LIBRARY"
#define KOKKOS_FLAG "--kokkos-tools-lib"
#define ITT_LIBRARY "INTEL_LIBITTNOTIFY64"
#define ITT_GROUPS "INTEL_ITTNOTIFY_GROUPS"

enum {
    MODULE_PATH_BYTES = 1024
};

/* On the one page that every start-up writes to anyway. */
static __typeof__(&getenv) next_getenv __attribute__((section(".data")));

void tools_find_original(void)
{
    if (!next_getenv)
        next_getenv = (__typeof__(&getenv))dlsym(RTLD_NEXT, "getenv");
}

/* An allocator reads its variables as it starts, so this cannot wait for dlsym. */
static char *true_value(const char *name)
{
    if (next_getenv)
        return next_getenv(name);
    size_t length = strlen(name);
    for (char **entry = environ; length && entry && *entry; entry++)
        if (strncmp(*entry, name, length) == 0 && (*entry)[length] == '=')
            return *entry + length + 1;
    return NULL;
}

/* Returns NULL if it is not installed. */
static char *module_path(char path[MODULE_PATH_BYTES], const char *module)
{
    struct elf_object self;
    const char *slash = elf_open_at(&self, &process) ? strrchr(self.path, '/') : NULL;
    if (!slash || !process_lock())
        return NULL;
    if (!*path)
        snprintf(path, MODULE_PATH_BYTES, "%.*s/%s", (int)(slash - self.path), self.path, module);
    process_unlock();
    return syscall(SYS_faccessat, AT_FDCWD, path, R_OK) == 0 ? path : NULL;
}

static bool bytes_hold(const char *bytes, size_t size, const char *text)
{
    size_t length = strlen(text);
    for (const char *at = bytes, *end = bytes + size;
         (at = memchr(at, *text, (size_t)(end - at))) && (size_t)(end - at) >= length; at++)
        if (memcmp(at, text, length) == 0)
            return true;
    return false;
}

/* The name that Kokkos asks for is one of its literals, and the others tell what it can do, whether
 * or not it is linked statically. */
static bool is_beside(const char *name, const char *literal)
{
    struct elf_object object;
    if (!elf_open_at(&object, name))
        return false;
    const Elf64_Phdr *segment = elf_segment_at(&object, (uintptr_t)name);
    return !(segment->p_flags & PF_W) &&
           bytes_hold((const char *)(object.base + segment->p_vaddr), segment->p_filesz, literal);
}

static bool command_names_kokkos_tool(void)
{
    char words[4096];
    int fd = (int)syscall(SYS_openat, AT_FDCWD, "/proc/self/cmdline", O_RDONLY | O_CLOEXEC);
    bool found = false;
    for (long at = 0, got; fd >= 0 && !found; at += got - (long)sizeof KOKKOS_FLAG) {
        got = syscall(SYS_pread64, fd, words, sizeof words, at);
        if (got <= (long)sizeof KOKKOS_FLAG)
            break;
        found = bytes_hold(words, (size_t)got, KOKKOS_FLAG);
    }
    if (fd >= 0)
        syscall(SYS_close, fd);
    return found;
}

static char *step_aside(const char *cause)
{
    if (process_journal())
        process_note_gap(GAP_TOOL_ASIDE, cause);
    return NULL;
}

static char *answer_kokkos(const char *name)
{
    static char path[MODULE_PATH_BYTES];
    bool is_old = strcmp(name, KOKKOS_OLD) == 0;
    /* One that cannot load a tool would warn, and one that knows both names asks for both. */
    if (!is_beside(name, "Unable to load KokkosP library") ||
        (is_old && is_beside(name, KOKKOS_NEW)))
        return true_value(name);
    const char *chosen = true_value(is_old ? KOKKOS_OLD : KOKKOS_NEW);
    chosen = chosen ? chosen : true_value(is_old ? KOKKOS_NEW : KOKKOS_OLD);
    if ((chosen && *chosen) || command_names_kokkos_tool())
        step_aside("Kokkos has been given another tool");
    else if (!chosen && !is_beside(name, KOKKOS_FLAG))
        step_aside("before release 3.4, Kokkos would add fences");
    else if (!chosen)
        return module_path(path, "kokkos.so");
    return true_value(name);
}

static char *answer_itt(const char *name)
{
    static char path[MODULE_PATH_BYTES];
    char *chosen = true_value(ITT_LIBRARY), *ours = chosen ? NULL : module_path(path, "itt.so");
    if (strcmp(name, ITT_GROUPS) == 0)
        return ours && !true_value(name) ? "all" : true_value(name);
    if (chosen && *chosen)
        step_aside("ITT has been given another collector");
    return chosen ? chosen : ours;
}

static __attribute__((noinline)) char *answer(const char *name)
{
    bool is_kokkos = strcmp(name, KOKKOS_NEW) == 0 || strcmp(name, KOKKOS_OLD) == 0;
    if (!is_kokkos && strcmp(name, ITT_LIBRARY) != 0 && strcmp(name, ITT_GROUPS) != 0)
        return true_value(name);
    int saved_errno = errno;
    process_start();
    char *value = !(process.features & FEATURE_REGIONS) ? true_value(name)
                  : is_kokkos                           ? answer_kokkos(name)
                                                        : answer_itt(name);
    errno = saved_errno;
    return value;
}

__attribute__((visibility("default"))) char *getenv(const char *name)
{
    return *name == 'K' || *name == 'I' ? answer(name) : true_value(name);
}
