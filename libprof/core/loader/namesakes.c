#include "core/loader/namesakes.h"

#include "core/loader/elf_object.h"

#include <errno.h>
#include <string.h>

#ifdef __x86_64__
#define COPY R_X86_64_COPY
#else
#define COPY R_AARCH64_COPY
#endif

/* Those that are words. Every process pays to look for each in each of its libraries. */
static const char names[][9] = {"access",   "clone", "close",  "dup",    "link",   "open",
                                "pause",    "pipe",  "poll",   "read",   "remove", "rename",
                                "select",   "sleep", "socket", "splice", "stat",   "symlink",
                                "truncate", "wait",  "write"};

struct variable {
    const char *name;
    char *address;
    size_t size;
    struct elf_object self;
};

static int refer_to(struct dl_phdr_info *info, size_t size, void *data)
{
    (void)size;
    const struct variable *variable = data;
    struct elf_object object;
    if (!elf_open(&object, info) || object.base == variable->self.base)
        return 0;
    char *ours = elf_address(&variable->self, variable->name);
    for (size_t i = 0; i < object.relocations[0].count; i++) {
        const Elf64_Rela *relocation = &object.relocations[0].entries[i];
        const Elf64_Sym *symbol = &object.symbols[ELF64_R_SYM(relocation->r_info)];
        if (strcmp(object.strings + symbol->st_name, variable->name) != 0)
            continue;
        uintptr_t slot = object.base + relocation->r_offset;
        bool is_copy = ELF64_R_TYPE(relocation->r_info) == COPY;
        char *meant = variable->address + relocation->r_addend,
             *wrong = ours + relocation->r_addend;
        size_t bytes = is_copy ? variable->size : sizeof meant;
        if ((is_copy ? bytes != symbol->st_size : memcmp((void *)slot, &wrong, bytes) != 0) ||
            !elf_set_writable(&object, slot, slot + bytes, true))
            continue;
        memcpy((void *)slot, is_copy ? variable->address : (char *)&meant, bytes);
        elf_set_writable(&object, slot, slot + bytes, false);
    }
    return 0;
}

/* Goes through the libraries between this one and libc. */
static int look_in(struct dl_phdr_info *info, size_t size, void *data)
{
    (void)size;
    struct variable *variable = data;
    struct elf_object object;
    if (!*info->dlpi_name || !elf_open(&object, info))
        return 0;
    if (strcmp(object.soname, "libc.so.6") == 0)
        return 1;
    if (!variable->self.symbols) {
        if (elf_holds(&object, names))
            variable->self = object;
        return 0;
    }
    for (size_t i = 0; i < sizeof names / sizeof *names; i++) {
        const Elf64_Sym *symbol = elf_find(&object, names[i]);
        if (!symbol || ELF64_ST_TYPE(symbol->st_info) != STT_OBJECT)
            continue;
        variable->name = names[i];
        variable->address = (char *)(object.base + symbol->st_value);
        variable->size = symbol->st_size;
        dl_iterate_phdr(refer_to, variable);
    }
    return 0;
}

void namesakes_give_back(void)
{
    static bool done;
    if (done)
        return;
    done = true;
    int saved_errno = errno;
    dl_iterate_phdr(look_in, &(struct variable){0});
    errno = saved_errno;
}
