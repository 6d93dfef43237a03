#include "openmp/names.h"

#include "core/loader/symbols.h"
#include "core/process.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

#define FORTRAN_MODULE_MARK "_MOD_"

enum {
    NAME_BYTES = JOURNAL_NAME_MAX + 1 - (sizeof OPENMP_PREFIX - 1),
    FARTHEST_REFERENCE = 4096,
};

/* After a tail call, the runtime returns to another function. The right one has just taken the
 * body's address, which on x86-64 shows as a distance from the end of the instruction. */
static bool refers_to(const struct elf_object *object, const char *caller, const void *body)
{
    const Elf64_Phdr *segment = elf_segment_at(object, (uintptr_t)caller);
    if (!segment || !(segment->p_flags & PF_R))
        return false;
    const char *first = (const char *)(object->base + segment->p_vaddr) + sizeof(int32_t);
    for (const char *end = caller; end >= first && caller - end < FARTHEST_REFERENCE; end--) {
        int32_t distance;
        memcpy(&distance, end - sizeof distance, sizeof distance);
        if ((uintptr_t)end + distance == (uintptr_t)body)
            return true;
    }
    return false;
}

/* Takes off what compilers add: "._omp_fn.0" and ".part.1", and the decorations of Fortran. */
static void tidy(char *name)
{
    name[*name ? 1 + strcspn(name + 1, ".") : 0] = '\0';
    char *mark = strncmp(name, "__", 2) == 0 ? strstr(name, FORTRAN_MODULE_MARK) : NULL;
    if (mark) {
        const char *procedure = mark + strlen(FORTRAN_MODULE_MARK);
        memmove(name, name + 2, (size_t)(mark - name - 2));
        mark[-2] = mark[-1] = ':';
        memmove(mark, procedure, strlen(procedure) + 1);
    }
}

void openmp_name(const void *body, const void *caller, char name[JOURNAL_NAME_MAX + 1])
{
    const char *call = (const char *)caller - 1, *code = body ? body : call;
    char *function = stpcpy(name, OPENMP_PREFIX);
    struct elf_object object;
    copy_text(function, NAME_BYTES, "(unknown)");
    if (!elf_open_at(&object, code) || !process_lock())
        return;
    /* A stripped library still names the functions that it exports. */
    if (symbols_name(&object, code, function, NAME_BYTES) ||
        (body && refers_to(&object, call, body) &&
         symbols_name(&object, call, function, NAME_BYTES))) {
        tidy(function);
    } else {
        const char *slash = strrchr(object.path, '/');
        snprintf(function, NAME_BYTES, "%s+%#lx", slash ? slash + 1 : program_invocation_short_name,
                 (uintptr_t)code - object.base);
    }
    process_unlock();
}
