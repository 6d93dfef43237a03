#include "core/loader/elf_object.h"

#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define VERSION_IS_HIDDEN 0x8000

struct range {
    uintptr_t begin, end;
};

static bool contains(struct range range, uintptr_t address)
{
    return address >= range.begin && address < range.end;
}

static struct range range_of(const struct elf_object *object, const Elf64_Phdr *segment)
{
    uintptr_t begin = object->base + segment->p_vaddr;
    return (struct range){begin, begin + segment->p_memsz};
}

static const Elf64_Phdr *find_segment(const struct elf_object *object, uint32_t type)
{
    for (size_t i = 0; i < object->segment_count; i++)
        if (object->segments[i].p_type == type)
            return &object->segments[i];
    return NULL;
}

const Elf64_Phdr *elf_segment_at(const struct elf_object *object, uintptr_t address)
{
    for (size_t i = 0; i < object->segment_count; i++) {
        const Elf64_Phdr *segment = &object->segments[i];
        if (segment->p_type == PT_LOAD && contains(range_of(object, segment), address))
            return segment;
    }
    return NULL;
}

bool elf_holds(const struct elf_object *object, const void *address)
{
    return elf_segment_at(object, (uintptr_t)address) != NULL;
}

/* glibc relocates the dynamic section in place, except where that is read-only. */
static void *dynamic_pointer(const struct elf_object *object, const Elf64_Dyn *entry)
{
    uintptr_t pointer = entry->d_un.d_ptr;
    return (void *)(elf_segment_at(object, pointer) ? pointer : object->base + pointer);
}

bool elf_open(struct elf_object *object, const struct dl_phdr_info *info)
{
    *object = (struct elf_object){.base = info->dlpi_addr,
                                  .segments = info->dlpi_phdr,
                                  .segment_count = info->dlpi_phnum,
                                  .path = info->dlpi_name};
    const Elf64_Phdr *dynamic = find_segment(object, PT_DYNAMIC);
    if (!dynamic)
        return false;

    size_t soname = 0, relative_count = 0;
    for (const Elf64_Dyn *entry = (void *)range_of(object, dynamic).begin; entry->d_tag; entry++) {
        if (entry->d_tag == DT_SYMTAB)
            object->symbols = dynamic_pointer(object, entry);
        else if (entry->d_tag == DT_VERSYM)
            object->versions = dynamic_pointer(object, entry);
        else if (entry->d_tag == DT_STRTAB)
            object->strings = dynamic_pointer(object, entry);
        else if (entry->d_tag == DT_GNU_HASH)
            object->gnu_hash = dynamic_pointer(object, entry);
        else if (entry->d_tag == DT_HASH)
            object->sysv_hash = dynamic_pointer(object, entry);
        else if (entry->d_tag == DT_RELA || entry->d_tag == DT_JMPREL)
            object->relocations[entry->d_tag == DT_JMPREL].entries = dynamic_pointer(object, entry);
        else if (entry->d_tag == DT_RELASZ || entry->d_tag == DT_PLTRELSZ)
            object->relocations[entry->d_tag == DT_PLTRELSZ].count =
                entry->d_un.d_val / sizeof(Elf64_Rela);
        else if (entry->d_tag == DT_RELACOUNT)
            relative_count = entry->d_un.d_val;
        else if (entry->d_tag == DT_SONAME)
            soname = entry->d_un.d_val;
    }
    if (!object->symbols || !object->strings)
        return false;
    object->soname = object->strings + soname;
    /* The relative ones come first, are the bulk, and name no symbol. */
    if (object->relocations[0].entries && relative_count <= object->relocations[0].count) {
        object->relocations[0].entries += relative_count;
        object->relocations[0].count -= relative_count;
    }
    return true;
}

struct search {
    struct elf_object *object;
    const void *address;
};

static int open_if_holder(struct dl_phdr_info *info, size_t size, void *data)
{
    (void)size;
    const struct search *search = data;
    return elf_open(search->object, info) && elf_holds(search->object, search->address);
}

bool elf_open_at(struct elf_object *object, const void *address)
{
    return dl_iterate_phdr(open_if_holder, &(struct search){object, address}) != 0;
}

static bool defines(const struct elf_object *object, uint32_t index, const char *name)
{
    const Elf64_Sym *symbol = &object->symbols[index];
    return symbol->st_shndx != SHN_UNDEF && strcmp(object->strings + symbol->st_name, name) == 0 &&
           !(object->versions && object->versions[index] & VERSION_IS_HIDDEN);
}

static uint32_t find_by_gnu_hash(const struct elf_object *object, const char *name)
{
    uint32_t hash = 5381;
    for (const char *at = name; *at; at++)
        hash = hash * 33 + (unsigned char)*at;

    const uint32_t *table = object->gnu_hash;
    uint32_t bucket_count = table[0], first_hashed = table[1], filter_words = table[2];
    if (!bucket_count || !filter_words)
        return 0;
    const uint64_t *filter = (const uint64_t *)(table + 4);
    if (!(filter[hash / 64 % filter_words] >> hash % 64 & 1))
        return 0;
    const uint32_t *buckets = (const uint32_t *)(filter + filter_words);
    const uint32_t *chains = buckets + bucket_count;
    for (uint32_t index = buckets[hash % bucket_count]; index; index++) {
        uint32_t link = chains[index - first_hashed];
        if ((link | 1) == (hash | 1) && defines(object, index, name))
            return index;
        if (link & 1)
            break;
    }
    return 0;
}

static uint32_t find_by_sysv_hash(const struct elf_object *object, const char *name)
{
    uint32_t hash = 0;
    for (const char *at = name; *at; at++) {
        hash = (hash << 4) + (unsigned char)*at;
        hash = (hash ^ (hash >> 24 & 0xf0)) & 0x0fffffff;
    }
    uint32_t bucket_count = object->sysv_hash[0];
    const uint32_t *buckets = object->sysv_hash + 2, *chains = buckets + bucket_count;
    uint32_t index = bucket_count ? buckets[hash % bucket_count] : 0;
    while (index && !defines(object, index, name))
        index = chains[index];
    return index;
}

Elf64_Sym *elf_find(const struct elf_object *object, const char *name)
{
    uint32_t index = 0;
    if (object->gnu_hash)
        index = find_by_gnu_hash(object, name);
    else if (object->sysv_hash)
        index = find_by_sysv_hash(object, name);
    return index ? &object->symbols[index] : NULL;
}

void *elf_address(const struct elf_object *object, const char *name)
{
    const Elf64_Sym *symbol = elf_find(object, name);
    return symbol ? (void *)(object->base + symbol->st_value) : NULL;
}

/* Imports are not hashed, and so come before the symbol that gnu_hash[1] gives. */
static bool has_imports_first(const struct elf_object *object)
{
    return object->gnu_hash && object->gnu_hash[2] && object->gnu_hash[1] > 1;
}

bool elf_may_import(const struct elf_object *object, const char *const prefixes[2])
{
    if (!has_imports_first(object))
        return true;
    for (uint32_t index = 1, end = object->gnu_hash[1]; index < end; index++) {
        const char *name = object->strings + object->symbols[index].st_name;
        if ((*name == *prefixes[0] && strncmp(name, prefixes[0], 4) == 0) ||
            (*name == *prefixes[1] && strncmp(name, prefixes[1], 4) == 0))
            return true;
    }
    return false;
}

static uintptr_t page_of(uintptr_t address)
{
    return address & -(uintptr_t)getpagesize();
}

/* The pages that the loader makes read-only once it has relocated them. */
static struct range relro_pages(const struct elf_object *object)
{
    const Elf64_Phdr *segment = find_segment(object, PT_GNU_RELRO);
    if (!segment)
        return (struct range){0, 0};
    struct range range = range_of(object, segment);
    return (struct range){page_of(range.begin), page_of(range.end)};
}

bool elf_set_writable(const struct elf_object *object, uintptr_t begin, uintptr_t end,
                      bool writable)
{
    const Elf64_Phdr *segment = elf_segment_at(object, end - 1);
    if (!segment)
        return false;
    begin = page_of(begin);
    if (segment->p_flags & PF_W) {
        struct range relro = relro_pages(object);
        begin = begin > relro.begin ? begin : relro.begin;
        end = end < relro.end ? end : relro.end;
        if (begin >= end)
            return true;
    }
    int protection = PROT_READ | (segment->p_flags & PF_X ? PROT_EXEC : 0);
    return mprotect((void *)begin, end - begin, protection | (writable ? PROT_WRITE : 0)) == 0;
}

static bool holds_symbol_address(const Elf64_Rela *relocation)
{
    uint32_t type = ELF64_R_TYPE(relocation->r_info);
#if defined(__x86_64__)
    bool plain = type == R_X86_64_JUMP_SLOT || type == R_X86_64_GLOB_DAT || type == R_X86_64_64;
#else
    bool plain =
        type == R_AARCH64_JUMP_SLOT || type == R_AARCH64_GLOB_DAT || type == R_AARCH64_ABS64;
#endif
    return plain && relocation->r_addend == 0 && relocation->r_offset % sizeof(uintptr_t) == 0;
}

uintptr_t elf_bound_address(const struct elf_object *object, const char *name)
{
    const Elf64_Sym *symbol = elf_find(object, name);
    for (size_t i = 0; symbol && i < object->relocations[0].count; i++) {
        const Elf64_Rela *relocation = &object->relocations[0].entries[i];
        if (&object->symbols[ELF64_R_SYM(relocation->r_info)] == symbol &&
            holds_symbol_address(relocation))
            return *(const uintptr_t *)(object->base + relocation->r_offset);
    }
    return symbol ? object->base + symbol->st_value : 0;
}

static struct range code_of(const struct elf_object *object)
{
    struct range code = {UINTPTR_MAX, 0};
    for (size_t i = 0; i < object->segment_count; i++) {
        const Elf64_Phdr *segment = &object->segments[i];
        if (segment->p_type != PT_LOAD || !(segment->p_flags & PF_X))
            continue;
        struct range range = range_of(object, segment);
        code.begin = range.begin < code.begin ? range.begin : code.begin;
        code.end = range.end > code.end ? range.end : code.end;
    }
    return code;
}

/* Returns the first relocation from `at` on whose slot points into `code`, or `end`. It may pass
 * over symbols from `symbols_end` on. A large C++ library has tens of thousands of others, so this
 * loop does nothing else. */
static const Elf64_Rela *next_into(struct range code, uintptr_t base, uint64_t symbols_end,
                                   const Elf64_Rela *at, const Elf64_Rela *end)
{
    for (uint64_t info_end = ELF64_R_INFO(symbols_end, 0); at < end; at++) {
        while (end - at > 4 && at[0].r_info >= info_end && at[1].r_info >= info_end &&
               at[2].r_info >= info_end && at[3].r_info >= info_end)
            at += 4;
        /* Offset 0 is that of R_*_NONE. Rounding down keeps a short slot's read within its page. */
        if (at->r_offset && *(uintptr_t *)(base + (at->r_offset & -sizeof base)) - code.begin <
                                code.end - code.begin)
            break;
    }
    return at;
}

/* Returns where a relocation's slot should point instead of into `code`, or 0 to leave it. */
static uintptr_t new_target(const struct elf_object *object, const Elf64_Rela *relocation,
                            const struct elf_object *library, struct range code)
{
    const Elf64_Phdr *segment = elf_segment_at(object, object->base + relocation->r_offset);
    if (!holds_symbol_address(relocation) || !segment || !(segment->p_flags & PF_W))
        return 0;
    const Elf64_Sym *symbol = &object->symbols[ELF64_R_SYM(relocation->r_info)];
    uintptr_t target = (uintptr_t)elf_address(library, object->strings + symbol->st_name);
    return contains(code, target) ? 0 : target;
}

bool elf_rebind(const struct elf_object *object, const struct elf_object *library)
{
    struct range code = code_of(library), relro = relro_pages(object);
    bool unprotected = false;
    for (size_t table = 0; table < 2; table++) {
        const Elf64_Rela *at = object->relocations[table].entries;
        const Elf64_Rela *end = at ? at + object->relocations[table].count : NULL;
        /* Nearly all of a library's data refers to its own symbols, as tables of methods do. */
        bool needs_only_imports = table == 0 && *object->path && has_imports_first(object);
        uint32_t symbols_end = needs_only_imports ? object->gnu_hash[1] : UINT32_MAX;
        for (; (at = next_into(code, object->base, symbols_end, at, end)) < end; at++) {
            uintptr_t slot = object->base + at->r_offset;
            uintptr_t target = new_target(object, at, library, code);
            if (!target)
                continue;
            if (!unprotected && contains(relro, slot)) {
                if (mprotect((void *)relro.begin, relro.end - relro.begin, PROT_READ | PROT_WRITE))
                    return false;
                unprotected = true;
            }
            __atomic_store_n((uintptr_t *)slot, target, __ATOMIC_RELEASE);
        }
    }
    if (unprotected)
        mprotect((void *)relro.begin, relro.end - relro.begin, PROT_READ);
    return true;
}

void elf_redirect_imports(const struct elf_object *object, void *(*wrapper_for)(const char *name))
{
    uint32_t symbols_end =
        *object->path && has_imports_first(object) ? object->gnu_hash[1] : UINT32_MAX;
    for (size_t table = 0; table < 2; table++) {
        for (size_t i = 0; i < object->relocations[table].count; i++) {
            const Elf64_Rela *relocation = &object->relocations[table].entries[i];
            if (ELF64_R_SYM(relocation->r_info) >= symbols_end || !holds_symbol_address(relocation))
                continue;
            const Elf64_Sym *symbol = &object->symbols[ELF64_R_SYM(relocation->r_info)];
            void *wrapper = symbol->st_shndx == SHN_UNDEF
                                ? wrapper_for(object->strings + symbol->st_name)
                                : NULL;
            uintptr_t slot = object->base + relocation->r_offset, end = slot + sizeof slot;
            /* A weak reference to a function that is absent stays null. */
            if (wrapper && *(void **)slot && elf_set_writable(object, slot, end, true)) {
                __atomic_store_n((void **)slot, wrapper, __ATOMIC_RELEASE);
                elf_set_writable(object, slot, end, false);
            }
        }
    }
}
