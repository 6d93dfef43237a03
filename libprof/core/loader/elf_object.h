/* Loaded ELF objects: looks up their symbols, and redirects what refers to them. It goes past
 * dlsym, which cannot see libraries of local scope and would disturb the program's dlerror. */
#ifndef CORE_LOADER_ELF_OBJECT_H
#define CORE_LOADER_ELF_OBJECT_H

#include <link.h>
#include <stdbool.h>

struct elf_object {
    uintptr_t base;
    const Elf64_Phdr *segments;
    size_t segment_count;
    Elf64_Sym *symbols;
    const Elf64_Half *versions; /* of the symbols; may be NULL */
    const char *strings;
    const char *soname; /* "" if it has none */
    const char *path;   /* "" for the program */
    const uint32_t *gnu_hash, *sysv_hash;
    struct elf_relocations {
        const Elf64_Rela *entries;
        size_t count;
    } relocations[2];
};

/* Returns false for an object that has no dynamic symbols. */
bool elf_open(struct elf_object *object, const struct dl_phdr_info *info);

/* Opens the loaded object that holds `address`, or returns false. */
bool elf_open_at(struct elf_object *object, const void *address);

/* Returns the segment that holds `address`, or NULL. */
const Elf64_Phdr *elf_segment_at(const struct elf_object *object, uintptr_t address);

/* Returns the object's own definition of `name`, or NULL. One that is kept only for old programs
 * does not count. */
Elf64_Sym *elf_find(const struct elf_object *object, const char *name);

/* Returns the address that the object gives `name`, or NULL. */
void *elf_address(const struct elf_object *object, const char *name);

/* The same for a variable, as the object itself sees it: the program may have a copy. */
uintptr_t elf_bound_address(const struct elf_object *object, const char *name);

/* Returns false only if no symbol that a shared library imports begins with the four bytes of
 * either prefix. Far quicker than looking at its relocations. */
bool elf_may_import(const struct elf_object *object, const char *const prefixes[2]);

/* Whether `address` lies in one of the object's segments. */
bool elf_holds(const struct elf_object *object, const void *address);

/* Makes [begin, end) of the object writable, or gives it back the protection that the loader chose.
 * The range lies within one segment. Returns false if the system refuses. */
bool elf_set_writable(const struct elf_object *object, uintptr_t begin, uintptr_t end,
                      bool writable);

/* Points each reference of `object` that the loader has already bound to `library` at the address
 * that the library's symbol table gives now. Returns false if some could not be written. */
bool elf_rebind(const struct elf_object *object, const struct elf_object *library);

/* Points the object's calls of each function that it imports at its wrapper, as far as it may.
 * `wrapper_for` returns NULL for those to leave alone. */
void elf_redirect_imports(const struct elf_object *object, void *(*wrapper_for)(const char *name));

#endif
