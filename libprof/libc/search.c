#include "libc/parts.h"

#include "core/loader/elf_object.h"

#include <stddef.h>

struct search {
    const char *name;
    bool is_past_us;
    void *found;
};

static int search_object(struct dl_phdr_info *info, size_t size, void *data)
{
    (void)size;
    struct search *search = data;
    struct elf_object object;
    if (!elf_open(&object, info))
        return 0;
    if (elf_holds(&object, (void *)search_object)) {
        search->is_past_us = true;
        return 0;
    }
    /* Where the program has loaded this library itself, libc comes before it. */
    const Elf64_Sym *symbol = *object.path ? elf_find(&object, search->name) : NULL;
    if (!symbol || ELF64_ST_TYPE(symbol->st_info) != STT_FUNC)
        return 0;
    search->found = (void *)(object.base + symbol->st_value);
    return search->is_past_us;
}

void *libc_search(const char *name)
{
    struct search search = {name};
    dl_iterate_phdr(search_object, &search);
    return search.found;
}
