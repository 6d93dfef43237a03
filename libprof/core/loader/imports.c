#include "core/loader/imports.h"

#include "core/loader/elf_object.h"
#include "core/next.h"

#include <dlfcn.h>
#include <errno.h>
#include <string.h>
#include <sys/auxv.h>

/* The linker's name for our own ELF header. */
extern const Elf64_Ehdr __ehdr_start __attribute__((visibility("hidden")));

static int open_first_object(struct dl_phdr_info *info, size_t size, void *program)
{
    (void)size;
    return elf_open(program, info) ? 1 : -1;
}

static void rebind(const struct elf_object *object, uintptr_t slot, void *address)
{
    if (elf_set_writable(object, slot, slot + sizeof address, true)) {
        *(void **)slot = address;
        elf_set_writable(object, slot, slot + sizeof address, false);
    }
}

static uintptr_t end_of(const struct elf_object *object)
{
    uintptr_t end = 0;
    for (const Elf64_Phdr *at = object->segments; at < object->segments + object->segment_count;
         at++)
        if (at->p_type == PT_LOAD && at->p_vaddr + at->p_memsz > end)
            end = at->p_vaddr + at->p_memsz;
    return object->base + end;
}

static void bypass(const struct elf_object *self, const Elf64_Rela *relocation,
                   const struct elf_object *program, uintptr_t program_end)
{
    const Elf64_Sym *symbol = &self->symbols[ELF64_R_SYM(relocation->r_info)];
    uintptr_t slot = self->base + relocation->r_offset;
    /* Variables such as `environ` are meant to lie in the program. */
    if (ELF64_ST_TYPE(symbol->st_info) != STT_FUNC)
        return;
    /* Libraries mostly lie above it, so the quick test settles nearly every import. */
    if (*(uintptr_t *)slot >= program_end || !elf_holds(program, *(void **)slot))
        return;
    /* A sanitizer that is linked into the program means to stand in for libc. */
    if (elf_find(program, "__sanitizer_print_stack_trace"))
        return;
    void *original = dlsym(RTLD_NEXT, self->strings + symbol->st_name);
    if (original)
        rebind(self, slot, original);
}

/* ThreadSanitizer and MemorySanitizer check what libc's string functions are given, and know
 * nothing of what our own code and system calls have done to it. A false alarm fails the job. */
static void bypass_sanitizer(const struct elf_object *self)
{
    struct elf_object libc;
    if (!next_open_libc(&libc))
        return;
    for (size_t table = 0; table < 2; table++) {
        for (size_t i = 0; i < self->relocations[table].count; i++) {
            const Elf64_Rela *relocation = &self->relocations[table].entries[i];
            const char *name =
                self->strings + self->symbols[ELF64_R_SYM(relocation->r_info)].st_name;
            bool is_for_strings =
                (name[0] == 'm' && name[1] == 'e' && name[2] == 'm') ||
                (name[0] == 's' && name[1] == 't' && (name[2] == 'r' || name[2] == 'p'));
            const Elf64_Sym *symbol = is_for_strings ? elf_find(&libc, name) : NULL;
            if (!symbol)
                continue;
            void *address = (void *)(libc.base + symbol->st_value);
            if (ELF64_ST_TYPE(symbol->st_info) == STT_GNU_IFUNC)
                address = ((void *(*)(unsigned long))address)(getauxval(AT_HWCAP));
            rebind(self, self->base + relocation->r_offset, address);
        }
    }
}

__attribute__((weak, visibility("default"))) void __tsan_init(void), __msan_init(void);

void imports_bypass_program(void)
{
    static bool done;
    if (done)
        return;
    done = true;

    struct dl_phdr_info own = {
        .dlpi_addr = (uintptr_t)&__ehdr_start,
        .dlpi_phdr = (const Elf64_Phdr *)((uintptr_t)&__ehdr_start + __ehdr_start.e_phoff),
        .dlpi_phnum = __ehdr_start.e_phnum,
    };
    struct elf_object self, program;
    int saved_errno = errno;
    if (elf_open(&self, &own) && dl_iterate_phdr(open_first_object, &program) > 0) {
        uintptr_t end = end_of(&program);
        for (size_t table = 0; table < 2; table++)
            for (size_t i = 0; i < self.relocations[table].count; i++)
                bypass(&self, &self.relocations[table].entries[i], &program, end);
        if (__tsan_init || __msan_init)
            bypass_sanitizer(&self);
    }
    errno = saved_errno;
}

static int hide_threads_from(struct dl_phdr_info *info, size_t size, void *has_begun)
{
    (void)size;
    static unsigned long long loads_done;
    if (!*(bool *)has_begun && info->dlpi_adds == loads_done)
        return 1;
    *(bool *)has_begun = true;
    loads_done = info->dlpi_adds;

    struct elf_object object;
    bool is_open = elf_open(&object, info);
    for (size_t i = 0; is_open && i < object.relocations[0].count; i++) {
        const Elf64_Rela *relocation = &object.relocations[0].entries[i];
        const Elf64_Sym *symbol = &object.symbols[ELF64_R_SYM(relocation->r_info)];
        if (ELF64_ST_BIND(symbol->st_info) == STB_WEAK && symbol->st_shndx == SHN_UNDEF &&
            strcmp(object.strings + symbol->st_name, "pthread_create") == 0)
            rebind(&object, object.base + relocation->r_offset, NULL);
    }
    return 0;
}

void imports_hide_threads(void)
{
    int saved_errno = errno;
    dl_iterate_phdr(hide_threads_from, &(bool){false});
    errno = saved_errno;
}
