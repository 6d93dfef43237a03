#include "core/loader/symbols.h"

#include "core/loader/binding.h"
#include "core/map.h"
#include "core/memory.h"

#include <fcntl.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
    BATCH_BYTES = 64 << 10,
    MOST_SYMBOLS = 1 << 24,
};

struct function {
    uint32_t start, size, name;
};

/* One object's, so that its file is gone through only once. */
struct functions {
    struct function *all;
    size_t count, capacity;
    uint64_t names_at;
    unsigned generation;
};

/* Files are read and not mapped, since a build may cut one short at any time. */
static bool read_at(int fd, void *bytes, size_t size, uint64_t offset)
{
    return syscall(SYS_pread64, fd, bytes, size, offset) == (long)size;
}

static bool file_has(int fd, const void *bytes, size_t size, uint64_t offset)
{
    char own[256];
    size = size < sizeof own ? size : sizeof own;
    return read_at(fd, own, size, offset) && memcmp(own, bytes, size) == 0;
}

/* The notes hold the build's id. */
static bool is_what_was_loaded(int fd, const Elf64_Ehdr *header, const struct elf_object *object)
{
    for (size_t i = 0; i < object->segment_count; i++) {
        const Elf64_Phdr *segment = &object->segments[i];
        const void *start = (const void *)(object->base + segment->p_vaddr);
        if (!file_has(fd, segment, sizeof *segment, header->e_phoff + i * sizeof *segment) ||
            (segment->p_type == PT_NOTE && elf_holds(object, start) &&
             !file_has(fd, start, segment->p_filesz, segment->p_offset)))
            return false;
    }
    return true;
}

static bool read_section(int fd, const Elf64_Ehdr *header, size_t index, Elf64_Shdr *section)
{
    return read_at(fd, section, sizeof *section, header->e_shoff + index * sizeof *section);
}

static bool find_table(int fd, const Elf64_Ehdr *header, uint32_t type, Elf64_Shdr *table)
{
    for (size_t i = header->e_shnum; i--;)
        if (read_section(fd, header, i, table) && table->sh_type == type)
            return true;
    return false;
}

static void keep_functions(struct functions *functions, const Elf64_Sym *symbols, size_t count)
{
    for (const Elf64_Sym *symbol = symbols; symbol < symbols + count; symbol++)
        if (ELF64_ST_TYPE(symbol->st_info) == STT_FUNC && symbol->st_shndx != SHN_UNDEF &&
            symbol->st_value + symbol->st_size <= UINT32_MAX)
            functions->all[functions->count++] = (struct function){
                (uint32_t)symbol->st_value, (uint32_t)symbol->st_size, symbol->st_name};
}

static void read_functions(int fd, const Elf64_Ehdr *header, struct functions *functions)
{
    Elf64_Shdr table, names;
    if (!(find_table(fd, header, SHT_SYMTAB, &table) ||
          find_table(fd, header, SHT_DYNSYM, &table)) ||
        !read_section(fd, header, table.sh_link, &names))
        return;
    size_t count = table.sh_size / sizeof(Elf64_Sym), at_once = BATCH_BYTES / sizeof(Elf64_Sym);
    Elf64_Sym *batch = count <= MOST_SYMBOLS ? memory_get(BATCH_BYTES) : NULL;
    functions->all = batch ? memory_get(count * sizeof *functions->all) : NULL;
    functions->capacity = count;
    functions->names_at = names.sh_offset;
    for (size_t first = 0; functions->all && first < count; first += at_once) {
        size_t some = count - first < at_once ? count - first : at_once;
        if (read_at(fd, batch, some * sizeof *batch, table.sh_offset + first * sizeof *batch))
            keep_functions(functions, batch, some);
    }
    memory_release(batch, BATCH_BYTES);
}

static const struct functions *functions_of(int fd, const Elf64_Ehdr *header,
                                            const struct elf_object *object)
{
    static struct map known = MAP_OF(struct functions);
    struct functions *functions = map_find(&known, (uintptr_t)object->segments);
    if (functions && functions->generation == binding_generation)
        return functions;
    if (functions)
        memory_release(functions->all, functions->capacity * sizeof *functions->all);
    else if (!(functions = map_put(&known, (uintptr_t)object->segments)))
        return NULL;
    *functions = (struct functions){.generation = binding_generation};
    read_functions(fd, header, functions);
    return functions;
}

static bool read_name(int fd, const struct functions *functions, uintptr_t place, char *name,
                      size_t size)
{
    for (size_t i = 0; functions && i < functions->count; i++) {
        const struct function *function = &functions->all[i];
        if (place - function->start >= function->size)
            continue;
        long got = syscall(SYS_pread64, fd, name, size - 1, functions->names_at + function->name);
        name[got > 0 ? got : 0] = '\0';
        return *name != '\0';
    }
    return false;
}

bool symbols_name(const struct elf_object *object, const void *code, char *name, size_t size)
{
    const char *path = *object->path ? object->path : "/proc/self/exe";
    int fd = (int)syscall(SYS_openat, AT_FDCWD, path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (fd < 0)
        return false;
    Elf64_Ehdr header;
    bool found = read_at(fd, &header, sizeof header, 0) &&
                 is_what_was_loaded(fd, &header, object) &&
                 read_name(fd, functions_of(fd, &header, object), (uintptr_t)code - object->base,
                           name, size);
    syscall(SYS_close, fd);
    return found;
}
