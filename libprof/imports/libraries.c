#include "imports/libraries.h"

#include "core/loader/elf_object.h"
#include "core/process.h"
#include "imports/loads.h"
#include "journal/environment.h"

#include <dlfcn.h>
#include <errno.h>
#include <string.h>

enum {
    SLIGHT_NS = 1000000, /* constructors that took less are booked with the next library's */
};

typedef void *dlopen_function(const char *name, int flags);

static struct {
    bool is_over;
    const void *library; /* an address in the one whose constructors run, or NULL */
    int64_t since_ns;
    struct load load;
} start;

static dlopen_function *real_dlopen;

static void book(const struct load *load, enum import_kind kind, const char *path)
{
    struct import_figures own = load_ends(load);
    struct import_key key = {kind};
    const char *slash = strrchr(path, '/');
    copy_text(key.statement, sizeof key.statement, slash ? slash + 1 : path);
    load_book(load, &key, &own);
}

/* Returns false, with the load still open, if they were slight. */
static bool end_constructors(int64_t now_ns)
{
    struct elf_object library;
    if (now_ns - start.since_ns < SLIGHT_NS || !elf_open_at(&library, start.library))
        return false;
    book(&start.load, IMPORT_AT_START, library.path);
    return true;
}

void libraries_notice_constructors(const void *address)
{
    if (start.is_over || !(process.features & FEATURE_IO) || !loads_are_timed())
        return;
    int64_t now_ns = clock_ns(CLOCK_MONOTONIC);
    if (!start.library || end_constructors(now_ns))
        load_begins(&start.load);
    start.library = address;
    start.since_ns = now_ns;
}

static __attribute__((noinline)) void *timed_dlopen(const char *name, int flags)
{
    struct load load;
    load_begins(&load);
    void *handle = real_dlopen(name, flags);
    book(&load, IMPORT_BY_DLOPEN, name);
    return handle;
}

/* dlopen goes by its caller for $ORIGIN and for folders to search. Where those may matter it is
 * jumped to, and not timed. Within an import, the time is the module's. */
static void *wrap_dlopen(const char *name, int flags)
{
    if (!name || strchr(name, '$') || !loads_are_timed() || loads_are_open())
        return real_dlopen(name, flags);
    return timed_dlopen(name, flags);
}

static void *wrap_dlopen_with_search_path(const char *name, int flags)
{
    return name && strchr(name, '/') ? wrap_dlopen(name, flags) : real_dlopen(name, flags);
}

static void *return_caller(const char *name, int flags)
{
    (void)name, (void)flags;
    return __builtin_return_address(0);
}

static __attribute__((noinline)) void *caller_seen_by(dlopen_function *volatile function,
                                                      const char *name)
{
    void *volatile caller = function(name, 0); /* so that this is no jump itself */
    return caller;
}

/* Only an optimising compiler makes jumps of those calls. */
static bool wrappers_jump(void)
{
    *(dlopen_function *volatile *)&real_dlopen = return_caller;
    void *direct = caller_seen_by(return_caller, NULL);
    return caller_seen_by(wrap_dlopen, "$") == direct &&
           caller_seen_by(wrap_dlopen_with_search_path, "/$") == direct &&
           caller_seen_by(wrap_dlopen_with_search_path, "") == direct;
}

static bool has_tag(const struct elf_object *object, Elf64_Sxword tag, Elf64_Xword bits)
{
    for (size_t i = 0; i < object->segment_count; i++)
        if (object->segments[i].p_type == PT_DYNAMIC)
            for (const Elf64_Dyn *at = (const void *)(object->base + object->segments[i].p_vaddr);
                 at->d_tag != DT_NULL; at++)
                if (at->d_tag == tag && (at->d_un.d_val & bits) == bits)
                    return true;
    return false;
}

/* One that comes before us may be the program's stub, which would lead back to the wrapper. */
static bool find_dlopen(void)
{
    real_dlopen = (dlopen_function *)dlsym(RTLD_NEXT, "dlopen");
    return real_dlopen && (void *)real_dlopen == dlsym(RTLD_DEFAULT, "dlopen");
}

static bool may_wrap(void)
{
    static enum {
        UNTRIED,
        MAY,
        MAY_NOT
    } state;
    if (state == UNTRIED)
        state = wrappers_jump() && find_dlopen() ? MAY : MAY_NOT;
    return state == MAY;
}

static void *plain_wrapper(const char *name)
{
    return strcmp(name, "dlopen") == 0 && may_wrap() ? (void *)wrap_dlopen : NULL;
}

static void *careful_wrapper(const char *name)
{
    return plain_wrapper(name) ? (void *)wrap_dlopen_with_search_path : NULL;
}

/* A library inherits the DT_RPATH of those that needed it, which come earlier. The program's
 * applies to every caller, and so to us. */
static int redirect(struct dl_phdr_info *info, size_t size, void *data)
{
    (void)size;
    bool *has_inherited_path = data;
    struct elf_object object;
    if (!elf_open(&object, info))
        return 0;
    *has_inherited_path |= *object.path && has_tag(&object, DT_RPATH, 0);
    bool has_path = *has_inherited_path || has_tag(&object, DT_RUNPATH, 0) ||
                    has_tag(&object, DT_FLAGS_1, DF_1_NODEFLIB);
    if (elf_holds(&object, (void *)redirect))
        *has_inherited_path |= has_path;
    else if (elf_may_import(&object, (const char *const[]){"dlop", "dlop"}))
        elf_redirect_imports(&object, has_path ? careful_wrapper : plain_wrapper);
    return 0;
}

void libraries_have_started(void)
{
    start.is_over = true;
    if (!(process.features & FEATURE_IO))
        return;
    int saved_errno = errno;
    if (start.library && !end_constructors(clock_ns(CLOCK_MONOTONIC)))
        load_ends(&start.load);
    dl_iterate_phdr(redirect, &(bool){false});
    errno = saved_errno;
}
