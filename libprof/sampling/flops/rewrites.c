#include "sampling/flops/rewrites.h"

#include "core/process.h"
#include "sampling/flops/flops.h"

#include <dlfcn.h>
#include <errno.h>
#include <sys/mman.h>

enum {
    MOST_OPEN_RANGES = 64,
    PAGE = 4096,
};

/* What the program has made writable, or unreadable. An empty one is free. */
static struct address_range open_ranges[MOST_OPEN_RANGES];
static bool has_lost_track;
static unsigned unloading;

bool rewrites_leave_alone(uintptr_t pc, struct code_source *source)
{
    for (const struct address_range *at = open_ranges; at < open_ranges + MOST_OPEN_RANGES; at++) {
        if (!ranges_overlap(*at, source->code))
            continue;
        source->constants = (struct address_range){0};
        if (at->start > pc)
            source->code.end = at->start;
        else
            source->code.start = at->end;
    }
    return range_holds(source->code, pc, 1) &&
           !__atomic_load_n(&has_lost_track, __ATOMIC_SEQ_CST) &&
           !__atomic_load_n(&unloading, __ATOMIC_SEQ_CST);
}

static void note_range(struct address_range range, bool is_open)
{
    if (!process_lock()) {
        has_lost_track |= is_open;
        return;
    }
    struct address_range *place = NULL;
    for (struct address_range *at = open_ranges; at < open_ranges + MOST_OPEN_RANGES; at++) {
        bool is_within = range_holds(range, at->start, at->end - at->start);
        if (is_within && !is_open)
            at->end = 0;
        if (is_within || (!at->end && !place))
            place = at;
    }
    if (is_open && place)
        *place = range;
    has_lost_track |= is_open && !place;
    process_unlock();
}

static int wrap_mprotect(void *address, size_t size, int protection)
{
    struct address_range range = {(uintptr_t)address,
                                  ((uintptr_t)address + size + PAGE - 1) & -PAGE};
    if (!modules_have_fixed_part_in(range))
        return mprotect(address, size, protection);
    bool opens = (protection & (PROT_READ | PROT_WRITE)) != PROT_READ;
    if (opens) {
        int saved_errno = errno;
        note_range(range, true);
        flops_invalidate();
        errno = saved_errno;
    }
    int result = mprotect(address, size, protection);
    if (!opens && result == 0)
        note_range(range, false);
    flops_resume();
    return result;
}

/* Another thread may load something in its place at once, so nothing is copied meanwhile. */
static int wrap_dlclose(void *library)
{
    int saved_errno = errno;
    flops_collect();
    __atomic_add_fetch(&unloading, 1, __ATOMIC_SEQ_CST);
    flops_invalidate();
    errno = saved_errno;
    int result = dlclose(library);
    __atomic_sub_fetch(&unloading, 1, __ATOMIC_SEQ_CST);
    flops_resume();
    return result;
}

static void *wrapper_for(const char *name)
{
    return strcmp(name, "mprotect") == 0  ? (void *)wrap_mprotect
           : strcmp(name, "dlclose") == 0 ? (void *)wrap_dlclose
                                          : NULL;
}

void rewrites_redirect(const struct elf_object *object)
{
    elf_redirect_imports(object, wrapper_for);
}

/* Restartable sequences. */
bool rewrites_forbid_copies(const struct elf_object *object)
{
    const struct elf_relocations *data = &object->relocations[0];
    for (const Elf64_Rela *at = data->entries; at < data->entries + data->count; at++)
        if (ELF64_R_SYM(at->r_info) &&
            strncmp(object->strings + object->symbols[ELF64_R_SYM(at->r_info)].st_name, "__rseq_",
                    7) == 0)
            return true;
    return false;
}
