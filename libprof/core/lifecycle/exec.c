/* All of this runs after vfork and in signal handlers: no lock, no malloc, and little stack. */
#include "core/lifecycle/exec.h"

#include "core/lifecycle/helpers.h"
#include "core/lifecycle/spawn_folder.h"
#include "core/lifecycle/unseen.h"
#include "core/lifecycle/variables.h"
#include "core/looks.h"
#include "core/memory.h"
#include "core/process.h"
#include "journal/environment.h"
#include "journal/filters.h"
#include "journal/loadable.h"
#include "libc/version.h"

#include <dlfcn.h>
#include <errno.h>
#include <spawn.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#define EXPORTED __attribute__((visibility("default")))

#define PRELOAD "LD_PRELOAD"
#define LIBRARY_ENDING "/" PRELOAD_LIBRARY /* of any installation */

enum {
    /* Memory mapped after a vfork stays with the parent, so only a huge environment gets that. */
    MOST_STACK_BYTES = 16 << 10
};

enum function {
    EXECV,
    EXECVE,
    EXECVP,
    EXECVPE,
    FEXECVE,
    EXECVEAT,
    POSIX_SPAWN,
    POSIX_SPAWNP,
    SYSTEM,
    POPEN,
    FUNCTION_COUNT
};

struct call {
    enum function function;
    const char *program;
    char *const *arguments, *const *environment;
    int fd, flags; /* of fexecve and execveat */
    pid_t *child;  /* these three of posix_spawn */
    const posix_spawn_file_actions_t *actions;
    const posix_spawnattr_t *attributes;
    int errno_before;
};

static void *next[FUNCTION_COUNT];

/* Before glibc 2.36, RTLD_NEXT gives the oldest version, which hands unknown files to the shell. */
static void *find_spawn(const char *name)
{
    void *found = dlsym(RTLD_NEXT, name);
#ifdef __x86_64__
    if (dlvsym && found == dlvsym(RTLD_NEXT, name, "GLIBC_2.2.5")) {
        void *newer = dlvsym(RTLD_NEXT, name, "GLIBC_2.15");
        return newer ? newer : dlsym(RTLD_NEXT, name); /* which clears dlerror */
    }
#endif
    return found;
}

/* For a glibc before 2.34. */
static int execveat_by_system_call(int fd, const char *path, char *const *arguments,
                                   char *const *environment, int flags)
{
    return (int)syscall(SYS_execveat, fd, path, arguments, environment, flags);
}

void exec_find_originals(void)
{
    next[EXECV] = dlsym(RTLD_NEXT, "execv");
    next[EXECVE] = dlsym(RTLD_NEXT, "execve");
    next[EXECVP] = dlsym(RTLD_NEXT, "execvp");
    next[EXECVPE] = dlsym(RTLD_NEXT, "execvpe");
    next[FEXECVE] = dlsym(RTLD_NEXT, "fexecve");
    void *found = dlsym(RTLD_NEXT, "execveat");
    next[EXECVEAT] = found ? found : (void *)execveat_by_system_call;
    next[SYSTEM] = dlsym(RTLD_NEXT, "system");
    next[POPEN] = dlsym(RTLD_NEXT, "popen");
    next[POSIX_SPAWN] = find_spawn("posix_spawn");
    next[POSIX_SPAWNP] = find_spawn("posix_spawnp");
}

static void *original_of(enum function function)
{
    /* Another library's constructor may run before ours. */
    if (!next[function])
        exec_find_originals();
    return next[function];
}

static int call_next(const struct call *call, char *const *environment)
{
    enum function function = call->function;
    if (environment != call->environment && (function == EXECV || function == EXECVP))
        function = function == EXECV ? EXECVE : EXECVPE;

    void *original = original_of(function);
    errno = call->errno_before;
    switch (function) {
    case EXECV:
    case EXECVP:
        return ((__typeof__(&execv))original)(call->program, call->arguments);
    case EXECVE:
    case EXECVPE:
        return ((__typeof__(&execve))original)(call->program, call->arguments, environment);
    case FEXECVE:
        return ((__typeof__(&fexecve))original)(call->fd, call->arguments, environment);
    case EXECVEAT:
        return ((__typeof__(&execveat_by_system_call))original)(
            call->fd, call->program, call->arguments, environment, call->flags);
    default:
        return ((__typeof__(&posix_spawn))original)(call->child, call->program, call->actions,
                                                    call->attributes, call->arguments, environment);
    }
}

/* Not inlined, like the next, so that the stack holds one buffer at a time. */
__attribute__((noinline)) static bool is_readable(const char *item, size_t length)
{
    char path[length + 1];
    memcpy(path, item, length);
    path[length] = '\0';
    return syscall(SYS_faccessat, AT_FDCWD, path, R_OK) == 0;
}

__attribute__((noinline)) static enum loadable judge_program(const struct call *call)
{
    enum function function = call->function;
    if (function == FEXECVE || function == EXECVEAT)
        return loadable_file(AT_FDCWD, call->fd, call->program);

    int folder = call->actions && libc_version() ? spawn_folder_open(call->actions) : AT_FDCWD;
    enum loadable verdict =
        function == EXECVP || function == EXECVPE || function == POSIX_SPAWNP
            ? loadable_program_from(folder, call->program, variable_in(environ, "PATH"))
            : loadable_file(folder, folder, call->program);
    if (folder >= 0)
        system_close(folder);
    return verdict;
}

/* Returns the bytes that copy_environment needs, and the number of entries in `count`. */
static size_t size_of_copy(char *const *environment, size_t *count)
{
    size_t size = sizeof(char *);
    for (*count = 0; environment[*count]; ++*count)
        size += sizeof(char *) +
                (entry_value(environment[*count], PRELOAD) ? strlen(environment[*count]) + 1 : 0);
    return size;
}

static void copy_environment(char **copy, char *const *environment, size_t count)
{
    char *text = (char *)(copy + count + 1);
    for (size_t i = 0; i < count; i++) {
        const char *items = entry_value(environment[i], PRELOAD);
        if (!items) {
            *copy++ = environment[i];
            continue;
        }
        char *list = stpcpy(text, PRELOAD "=");
        char *end = list_copy_without(list, items, LIBRARY_ENDING);
        if (end != list)
            *copy++ = text;
        text = end + 1;
    }
    *copy = NULL;
}

__attribute__((noinline)) static int call_without_preload(const struct call *call)
{
    size_t count, size = size_of_copy(call->environment, &count);
    char *on_stack[size <= MOST_STACK_BYTES ? size / sizeof(char *) + 1 : 1];
    char **copy = size <= MOST_STACK_BYTES ? on_stack : memory_get(size);
    if (!copy)
        return call_next(call, call->environment);

    copy_environment(copy, call->environment, count);
    int result = call_next(call, copy);
    if (copy != on_stack)
        memory_release(copy, size);
    return result;
}

/* system and popen start the shell by a way that nothing can stand in front of, and always with
 * `environ`. Once the library is out of reach, that itself has to lose our item. */
static void *prepare_for_shell(enum function function)
{
    int saved_errno = errno;
    const char *item = variable_in(environ, PRELOAD);
    size_t length = list_find(&item, LIBRARY_ENDING);
    bool harmful = length && !is_readable(item, length);
    if (harmful) {
        size_t count;
        char **copy = memory_get(size_of_copy(environ, &count));
        if (copy) {
            copy_environment(copy, environ, count);
            __atomic_store_n(&environ, copy, __ATOMIC_RELEASE);
        }
    }
    if (harmful || !length) {
        unseen_count("sh", 1);
        helpers_note_start(0);
    }
    void *original = original_of(function);
    errno = saved_errno;
    return original;
}

/* A site names the programs that the library must keep out of, and out of all that they start. */
static bool is_excluded(const struct call *call)
{
    const char *excluded = variable_in(call->environment, ENV_PROGRAMS_EXCLUDE);
    const char *slash = strrchr(call->program, '/');
    return excluded && patterns_match(excluded, slash ? slash + 1 : call->program, false);
}

static bool is_spawn(const struct call *call)
{
    return call->function == POSIX_SPAWN || call->function == POSIX_SPAWNP;
}

static bool replaces_journals_owner(const struct call *call)
{
    return !is_spawn(call) && process.journal.header && process.journal.header->pid == getpid();
}

/* Libraries run these as they start, and none is ever a job's work. */
static bool is_known_helper(const char *program)
{
    const char *slash = strrchr(program, '/'), *name = slash ? slash + 1 : program;
    return strcmp(name, "ldconfig") == 0 || strcmp(name, "ldconfig.real") == 0 ||
           strcmp(name, "nvidia-modprobe") == 0;
}

static void count_unseen(const char *program, bool is_for_memory, int change)
{
    const char *slash = strrchr(program, '/');
    if (is_for_memory)
        unseen_note(ABSENCE_MEMORY_LIMIT, slash ? slash + 1 : program, change);
    else
        unseen_count(program, change);
}

static int start_program(struct call *call)
{
    call->errno_before = errno;
    if (!call->program)
        return call_next(call, call->environment);

    /* Such a program counts only where it takes the place of one that has a journal, whose rank
     * would otherwise seem to have made no MPI call. */
    bool excluded = is_excluded(call);
    if (excluded && !replaces_journals_owner(call))
        return call_without_preload(call);

    const char *item = variable_in(call->environment, PRELOAD);
    size_t length = list_find(&item, LIBRARY_ENDING);
    enum loadable verdict = length ? judge_program(call) : LOADABLE_IGNORED;
    bool is_tight = !excluded && verdict == LOADABLE_YES && loadable_memory_is_tight();
    bool harmful = excluded || verdict == LOADABLE_HARMFUL || is_tight ||
                   (length && !is_readable(item, length));
    bool unseen = harmful || verdict == LOADABLE_IGNORED;

    /* An exec that succeeds leaves no later time to count it. */
    const char *name = call->program;
    if (!*name && call->arguments && *call->arguments)
        name = *call->arguments;
    if (unseen && is_known_helper(name))
        unseen = !is_spawn(call) && (uint64_t)getpid() == unseen_rank_pid();
    if (unseen)
        count_unseen(name, is_tight, 1);
    if (unseen && !is_spawn(call))
        helpers_note_start(getpid());
    if (replaces_journals_owner(call))
        looks_take_last();
    int result = harmful ? call_without_preload(call) : call_next(call, call->environment);
    if (unseen && result != 0) {
        int saved_errno = errno;
        count_unseen(name, is_tight, -1);
        errno = saved_errno;
    }
    if (unseen && !is_spawn(call))
        helpers_take_back();
    else if (unseen && result == 0)
        helpers_note_start(call->child ? *call->child : 0);
    return result;
}

static int start_listed(enum function function, const char *program, const char *first,
                        va_list rest)
{
    size_t count = 0;
    va_list again;
    va_copy(again, rest);
    for (const char *word = first; word; word = va_arg(again, const char *))
        count++;
    va_end(again);

    char *arguments[count + 1];
    arguments[0] = (char *)first;
    for (size_t i = 1; i <= count; i++)
        arguments[i] = va_arg(rest, char *);
    char *const *environment = function == EXECVE ? va_arg(rest, char *const *) : environ;
    return start_program(&(struct call){function, program, arguments, environment});
}

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): libc's are reserved names */

EXPORTED int execv(const char *path, char *const arguments[])
{
    return start_program(&(struct call){EXECV, path, arguments, environ});
}

EXPORTED int execve(const char *path, char *const arguments[], char *const environment[])
{
    return start_program(&(struct call){EXECVE, path, arguments, environment});
}

EXPORTED int execvp(const char *name, char *const arguments[])
{
    return start_program(&(struct call){EXECVP, name, arguments, environ});
}

EXPORTED int execvpe(const char *name, char *const arguments[], char *const environment[])
{
    return start_program(&(struct call){EXECVPE, name, arguments, environment});
}

EXPORTED int fexecve(int fd, char *const arguments[], char *const environment[])
{
    return start_program(&(struct call){FEXECVE, "", arguments, environment, fd});
}

EXPORTED int execveat(int fd, const char *path, char *const arguments[], char *const environment[],
                      int flags)
{
    return start_program(&(struct call){EXECVEAT, path, arguments, environment, fd, flags});
}

EXPORTED int execl(const char *path, const char *first, ...)
{
    va_list rest;
    va_start(rest, first);
    int result = start_listed(EXECV, path, first, rest);
    va_end(rest);
    return result;
}

EXPORTED int execle(const char *path, const char *first, ...)
{
    va_list rest;
    va_start(rest, first);
    int result = start_listed(EXECVE, path, first, rest);
    va_end(rest);
    return result;
}

EXPORTED int execlp(const char *name, const char *first, ...)
{
    va_list rest;
    va_start(rest, first);
    int result = start_listed(EXECVP, name, first, rest);
    va_end(rest);
    return result;
}

EXPORTED int posix_spawn(pid_t *child, const char *path, const posix_spawn_file_actions_t *actions,
                         const posix_spawnattr_t *attributes, char *const arguments[],
                         char *const environment[])
{
    return start_program(&(struct call){POSIX_SPAWN, path, arguments, environment, .child = child,
                                        actions, attributes});
}

EXPORTED int posix_spawnp(pid_t *child, const char *name, const posix_spawn_file_actions_t *actions,
                          const posix_spawnattr_t *attributes, char *const arguments[],
                          char *const environment[])
{
    return start_program(&(struct call){POSIX_SPAWNP, name, arguments, environment, .child = child,
                                        actions, attributes});
}

EXPORTED int system(const char *command)
{
    int status = ((__typeof__(&system))prepare_for_shell(SYSTEM))(command);
    helpers_note_ends();
    return status;
}

EXPORTED FILE *popen(const char *command, const char *mode)
{
    return ((__typeof__(&popen))prepare_for_shell(POPEN))(command, mode);
}

/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */
