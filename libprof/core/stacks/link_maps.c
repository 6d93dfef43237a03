#include "core/stacks/link_maps.h"

#include <sys/auxv.h>

enum {
    MOST_LINKS = 1 << 16 /* a list that is being changed may seem to have no end */
};

static struct dl_phdr_info program_info(void)
{
    struct dl_phdr_info info = {.dlpi_name = "",
                                .dlpi_phdr = (const Elf64_Phdr *)getauxval(AT_PHDR),
                                .dlpi_phnum = (Elf64_Half)getauxval(AT_PHNUM)};
    for (size_t i = 0; i < info.dlpi_phnum; i++)
        if (info.dlpi_phdr[i].p_type == PT_PHDR)
            info.dlpi_addr = (uintptr_t)info.dlpi_phdr - info.dlpi_phdr[i].p_vaddr;
    return info;
}

/* Not by the name _r_debug, which every process would pay to look up. */
static const struct link_map *first_link(const struct elf_object *program)
{
    for (size_t i = 0; i < program->segment_count; i++) {
        if (program->segments[i].p_type != PT_DYNAMIC)
            continue;
        for (const Elf64_Dyn *entry = (void *)(program->base + program->segments[i].p_vaddr);
             entry->d_tag; entry++)
            if (entry->d_tag == DT_DEBUG && entry->d_un.d_ptr)
                return ((const struct r_debug *)entry->d_un.d_ptr)->r_map;
    }
    return NULL;
}

static bool find_segments(struct peeker *peeker, struct dl_phdr_info *info)
{
    const Elf64_Ehdr *header = (const void *)info->dlpi_addr;
    if (!peek_allows(peeker, info->dlpi_addr, sizeof *header) ||
        PEEK_AS(uint32_t, header) != PEEK_AS(uint32_t, ELFMAG))
        return false;
    info->dlpi_phdr = (const void *)(info->dlpi_addr + header->e_phoff);
    info->dlpi_phnum = header->e_phnum;
    return peek_allows(peeker, (uintptr_t)info->dlpi_phdr, info->dlpi_phnum * sizeof(Elf64_Phdr));
}

/* Nothing is read of another object, which may be on its way out. */
static bool open_if_holder(const struct dl_phdr_info *info, uintptr_t address,
                           struct elf_object *object)
{
    *object = (struct elf_object){info->dlpi_addr, info->dlpi_phdr, info->dlpi_phnum};
    if (!elf_segment_at(object, address))
        return false;
    if (!elf_open(object, info))
        object->symbols = NULL;
    return true;
}

bool link_maps_open_at(struct peeker *peeker, uintptr_t address, struct elf_object *object)
{
    struct dl_phdr_info info = program_info();
    if (open_if_holder(&info, address, object))
        return true;
    info.dlpi_addr = 0;
    const struct link_map *link = first_link(object);
    for (int count = 0; count < MOST_LINKS && peek_allows(peeker, (uintptr_t)link, sizeof *link);
         count++, link = link->l_next) {
        if (link->l_addr <= address && link->l_addr > info.dlpi_addr) {
            info.dlpi_addr = link->l_addr;
            info.dlpi_name = link->l_name;
        }
    }
    return find_segments(peeker, &info) && open_if_holder(&info, address, object);
}
