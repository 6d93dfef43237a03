#include "core/stacks/modules.h"

#include "core/memory.h"
#include "core/process.h"
#include "core/stacks/frames.h"
#include "core/stacks/keep.h"
#include "core/stacks/link_maps.h"
#include "core/stacks/python.h"
#include "journal/filters.h"

#include <limits.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/stat.h>

enum {
    MOST_MODULES = 4096,
    MODULES_IN_CHUNK = 64,
    PATHS_BYTES = 16 << 10,
};

/* Apart from the rest, so that a search reads few cache lines. The size is 0 once it is gone. */
struct code_range {
    uintptr_t start, size;
};

static struct table {
    struct code_range code[MOST_MODULES];
    struct module *chunks[MOST_MODULES / MODULES_IN_CHUNK];
} * table;

static unsigned module_count, scan_number;
unsigned modules_generation, modules_unloadings;
static bool is_scanned;
static const char *own_path;

static struct module *module_at(unsigned place)
{
    return &table->chunks[place / MODULES_IN_CHUNK][place % MODULES_IN_CHUNK];
}

static bool make_room_at(unsigned place)
{
    struct module **chunk = &table->chunks[place / MODULES_IN_CHUNK];
    if (!*chunk)
        *chunk = memory_get(MODULES_IN_CHUNK * sizeof **chunk);
    return *chunk;
}

/* By their names up to a dot or a dash, as wheels add a hash to them. */
static const struct {
    uint8_t role;
    char patterns[128];
} roles[] = {
    {MODULE_OWN, "libjobprof"},
    {MODULE_SYSTEM, "libc,libpthread,libdl"},
    {MODULE_MPI, "libmpi,libmpi_*,libmpich*,libmpifort*,libfmpich,libmpicxx,MPI,libpmix,"
                 "libopen,libopen_mpi"},
    {MODULE_OPENMP, "libgomp,libomp,libomp5,libiomp5,libnvomp"},
    {MODULE_GPU, "libcuda,libcudart,libcupti,libOpenCL,libpocl,libnvidia,libamdocl64,libamdhip64,"
                 "libhsa,librocprofiler"},
    {MODULE_BRIDGE, "libffi,_ctypes,_cffi_backend"},
};

static struct code_range code_of(const struct elf_object *object)
{
    uintptr_t start = UINTPTR_MAX, end = 0;
    for (const Elf64_Phdr *at = object->segments; at < object->segments + object->segment_count;
         at++) {
        if (at->p_type == PT_LOAD && (at->p_flags & PF_X)) {
            start = at->p_vaddr < start ? at->p_vaddr : start;
            end = at->p_vaddr + at->p_memsz > end ? at->p_vaddr + at->p_memsz : end;
        }
    }
    return (struct code_range){object->base + start, end > start ? end - start : 0};
}

static void read_build_id(const struct elf_object *object, const Elf64_Phdr *notes,
                          struct module *module)
{
    uintptr_t at = object->base + notes->p_vaddr, end = at + notes->p_memsz;
    uintptr_t padding = notes->p_align == 8 ? 7 : 3;
    while (at + sizeof(Elf64_Nhdr) <= end && elf_holds(object, (const void *)at)) {
        const Elf64_Nhdr *note = (const Elf64_Nhdr *)at;
        uintptr_t id = (at + sizeof *note + note->n_namesz + padding) & ~padding;
        at = (id + note->n_descsz + padding) & ~padding;
        if (at <= end && note->n_type == NT_GNU_BUILD_ID && note->n_descsz >= sizeof module->mark &&
            note->n_descsz <= BUILD_ID_BYTES && strcmp((const char *)(note + 1), "GNU") == 0) {
            module->file.build_id_size = (uint8_t)note->n_descsz;
            memcpy(module->file.build_id, (const void *)id, note->n_descsz);
            module->mark_address = id;
        }
    }
}

static void find_fixed_parts(const struct elf_object *object, struct module *module)
{
    const uintptr_t page = 4096;
    size_t count = 0;
    for (const Elf64_Phdr *at = object->segments; at < object->segments + object->segment_count;
         at++) {
        if (at->p_type != PT_LOAD || (at->p_flags & (PF_R | PF_W)) != PF_R)
            continue;
        uintptr_t start = object->base + at->p_vaddr, end = start + at->p_memsz;
        if (count && (start & -page) <= ((module->fixed[count - 1].end + page - 1) & -page))
            module->fixed[count - 1].end = end;
        else if (count < MOST_FIXED_PARTS)
            module->fixed[count++] = (struct address_range){start, end};
    }
}

static void read_segments(const struct elf_object *object, struct module *module)
{
    *module = (struct module){.base = object->base,
                              .segments = object->segments,
                              .segment_count = (uint16_t)object->segment_count,
                              .is_program = !*object->path};
    find_fixed_parts(object, module);
    for (const Elf64_Phdr *at = object->segments; at < object->segments + object->segment_count;
         at++) {
        if (at->p_type == PT_GNU_EH_FRAME && elf_segment_at(object, object->base + at->p_vaddr))
            module->frame_index = object->base + at->p_vaddr;
        else if (at->p_type == PT_NOTE)
            read_build_id(object, at, module);
    }
    if (!module->mark_address)
        module->mark_address =
            module->frame_index ? module->frame_index : (uintptr_t)object->segments;
    module->mark = PEEK_AS(uintptr_t, module->mark_address);
}

static bool read_link(const char *name, char path[PATH_MAX])
{
    long length = syscall(SYS_readlinkat, AT_FDCWD, name, path, PATH_MAX - 1);
    path[length > 0 ? length : 0] = '\0';
    return length > 0;
}

static char *append_hex(char *end, uintptr_t number)
{
    for (int shift = (63 - __builtin_clzll(number | 1)) / 4 * 4; shift >= 0; shift -= 4)
        *end++ = "0123456789abcdef"[number >> shift & 15];
    return end;
}

static bool read_mapped_path(struct code_range code, char path[PATH_MAX])
{
    uintptr_t page = getauxval(AT_PAGESZ);
    char name[64] = "/proc/self/map_files/";
    char *end = append_hex(name + strlen(name), code.start & -page);
    *end++ = '-';
    append_hex(end, (code.start + code.size + page - 1) & -page);
    return read_link(name, path);
}

/* The program may change its folder, and the sealer has another. */
static void find_path(const struct elf_object *object, char path[PATH_MAX])
{
    const char *name = object->path;
    bool is_link = strncmp(name, "/proc/", 6) == 0 || strncmp(name, "/dev/fd/", 8) == 0;
    /* Since the loading, the folder may have changed, or the descriptor. */
    if (!is_scanned && *name && (*name != '/' || is_link) &&
        read_mapped_path(code_of(object), path))
        return;
    long length = 0;
    if (!*name || is_link) {
        if (read_link(*name ? name : "/proc/self/exe", path))
            return;
    } else if (*name != '/' && (length = syscall(SYS_getcwd, path, PATH_MAX - 1)) > 0) {
        path[length - 1] = '/';
        name += strncmp(name, "./", 2) == 0 ? 2 : 0;
    }
    length = length > 0 ? length : 0;
    copy_text(path + length, PATH_MAX - (size_t)length, name);
}

static char *paths, *paths_end;

/* Moving `paths` past what is written there makes it last. */
static char *room_for_path(void)
{
    if (paths_end - paths < PATH_MAX) {
        char *more = memory_get(PATHS_BYTES);
        if (!more)
            return NULL;
        paths = more;
        paths_end = more + PATHS_BYTES;
    }
    return paths;
}

static bool lies_beside_us(const char *path)
{
    const char *slash = own_path ? strrchr(own_path, '/') : NULL;
    return slash && strncmp(path, own_path, (size_t)(slash + 1 - own_path)) == 0 &&
           !strchr(path + (slash + 1 - own_path), '/');
}

static enum module_role role_of(const struct elf_object *object, const char *path)
{
    char name[32];
    copy_text(name, sizeof name, module_file_name(path));
    name[strcspn(name, ".-")] = '\0';
    if (elf_holds(object, (const void *)getauxval(AT_SYSINFO_EHDR)))
        return MODULE_VDSO;
    if (elf_holds(object, (const void *)getauxval(AT_BASE)))
        return MODULE_LOADER;
    if (lies_beside_us(object->path))
        return MODULE_OWN;
    for (size_t i = 0; i < sizeof roles / sizeof *roles; i++)
        if (patterns_match(roles[i].patterns, name, false))
            return roles[i].role;
    return MODULE_PLAIN;
}

static bool is_same_file(const struct module *a, const struct module *b)
{
    return a->file.inode == b->file.inode && a->file.changed_ns == b->file.changed_ns &&
           a->mark == b->mark && strcmp(a->path, b->path) == 0;
}

/* A file that is loaded again gets its old place, and so its record. Returns -1 if there is none.
 */
static int find_place(const struct module *wanted)
{
    int unused = -1;
    for (unsigned i = 0; i < module_count; i++) {
        if (table->code[i].size)
            continue;
        if (is_same_file(module_at(i), wanted))
            return (int)i;
        unused = (int)i;
    }
    return module_count < MOST_MODULES ? (int)module_count : unused;
}

static const char *name_to_open(const struct elf_object *object)
{
    return *object->path ? object->path : "/proc/self/exe";
}

static bool read_status(const char *name, struct file_identity *file)
{
    struct stat status;
    if (syscall(SYS_newfstatat, AT_FDCWD, name, &status, 0) < 0)
        return false;
    file->inode = status.st_ino;
    file->size = (uint64_t)status.st_size;
    file->changed_ns = status.st_mtim.tv_sec * 1000000000 + status.st_mtim.tv_nsec;
    return true;
}

static struct module *add_module(const struct elf_object *object, struct module *module)
{
    char *path = room_for_path();
    if (!path)
        return NULL;
    find_path(object, path);
    module->path = path;
    module->role = role_of(object, path);
    if (module->role != MODULE_VDSO)
        read_status(is_scanned || module->is_program ? name_to_open(object) : path, &module->file);
    int place = find_place(module);
    if (place < 0 || !make_room_at(place))
        return NULL;
    struct module *slot = module_at(place);
    if ((unsigned)place < module_count && is_same_file(slot, module)) {
        module->path = slot->path;
        module->record = slot->record;
    } else {
        paths += strlen(path) + 1;
        if (is_scanned && module->role != MODULE_OWN)
            keep_if_fleeting(name_to_open(object), path, &module->file);
    }
    *slot = *module;
    struct code_range code = code_of(object);
    table->code[place].start = code.start;
    __atomic_store_n(&table->code[place].size, code.size, __ATOMIC_RELEASE);
    if ((unsigned)place == module_count)
        __atomic_store_n(&module_count, module_count + 1, __ATOMIC_RELEASE);
    return slot;
}

struct scan {
    module_visitor *visit;
    unsigned long long loads, unloads;
    bool some_were_unloaded;
    size_t position, first_new; /* the loader appends */
};

/* Another file may have come to the very same place. */
static bool is_unchanged(const struct elf_object *object, const struct module *module,
                         struct module *now)
{
    return module->mark == now->mark &&
           (now->file.build_id_size || !read_status(name_to_open(object), &now->file) ||
            (now->file.inode == module->file.inode &&
             now->file.changed_ns == module->file.changed_ns));
}

static struct module *find_or_add(const struct elf_object *object, bool may_be_new)
{
    struct code_range code = code_of(object);
    struct module now;
    if (!code.size)
        return NULL;
    read_segments(object, &now);
    for (unsigned i = 0; i < module_count; i++) {
        if (table->code[i].start != code.start || table->code[i].size != code.size)
            continue;
        if (!may_be_new || is_unchanged(object, module_at(i), &now))
            return module_at(i);
        table->code[i].size = 0;
    }
    return add_module(object, &now);
}

static int scan_object(struct dl_phdr_info *info, size_t size, void *data)
{
    (void)size;
    struct scan *scan = data;
    bool may_be_new = scan->position++ >= scan->first_new;
    if (!may_be_new && !scan->some_were_unloaded)
        return 0;
    struct elf_object object;
    bool is_dynamic = elf_open(&object, info);
    struct module *module = find_or_add(&object, may_be_new);
    if (module)
        module->seen_in_scan = scan_number;
    if (is_dynamic && may_be_new)
        scan->visit(&object, module);
    return 0;
}

static int count_object(struct dl_phdr_info *info, size_t size, void *data)
{
    (void)size;
    struct scan *scan = data;
    if (!scan->position && info->dlpi_adds == scan->loads)
        return 1;
    scan->position++;
    scan->loads = info->dlpi_adds;
    scan->unloads = info->dlpi_subs;
    return 0;
}

bool modules_start(void)
{
    if (!table)
        table = memory_get(sizeof *table);
    return table;
}

bool modules_scan(module_visitor *visit)
{
    static unsigned long long loads, unloads;
    struct scan scan = {visit, loads};
    struct elf_object self;
    is_scanned = true;
    if (!own_path && elf_open_at(&self, &process))
        own_path = self.path;
    if (dl_iterate_phdr(count_object, &scan))
        return false;
    scan.some_were_unloaded = scan.unloads != unloads;
    scan.first_new = scan.position > scan.loads - loads ? scan.position - (scan.loads - loads) : 0;
    scan.position = 0;
    loads = scan.loads;
    unloads = scan.unloads;
    scan_number++;
    dl_iterate_phdr(scan_object, &scan);
    for (unsigned i = 0; scan.some_were_unloaded && i < module_count; i++)
        if (module_at(i)->seen_in_scan != scan_number)
            table->code[i].size = 0;
    __atomic_add_fetch(&modules_generation, 1, __ATOMIC_RELEASE);
    __atomic_add_fetch(&modules_unloadings, scan.some_were_unloaded, __ATOMIC_RELEASE);
    return scan.some_were_unloaded;
}

void modules_end_scans(void)
{
    is_scanned = false;
}

bool modules_are_scanned(void)
{
    return is_scanned;
}

static int read_unloads(struct dl_phdr_info *info, size_t size, void *unloads)
{
    (void)size;
    *(unsigned long long *)unloads = info->dlpi_subs;
    return 1;
}

void modules_notice_load(void)
{
    static unsigned long long seen;
    unsigned count = __atomic_load_n(&module_count, __ATOMIC_ACQUIRE);
    if (!count || is_scanned)
        return;
    unsigned long long unloads = 0;
    dl_iterate_phdr(read_unloads, &unloads);
    if (unloads == seen)
        return;
    seen = unloads;
    /* Those that are still there get their places back when they are next asked for. */
    for (unsigned i = 0; i < count; i++)
        __atomic_store_n(&table->code[i].size, 0, __ATOMIC_RELEASE);
    __atomic_add_fetch(&modules_generation, 1, __ATOMIC_RELEASE);
    __atomic_add_fetch(&modules_unloadings, 1, __ATOMIC_RELEASE);
}

static __attribute__((noinline)) struct module *discover(struct peeker *peeker, uintptr_t pc)
{
    struct elf_object object;
    if (!own_path && link_maps_open_at(peeker, (uintptr_t)&process, &object))
        own_path = object.path;
    if (!link_maps_open_at(peeker, pc, &object) ||
        pc - code_of(&object).start >= code_of(&object).size || !stacks_lock())
        return NULL;
    struct module *module = modules_start() ? find_or_add(&object, true) : NULL;
    if (module && object.symbols)
        python_examine(peeker, &object, module);
    process_unlock();
    return module;
}

const struct address_range *module_fixed_part_in(const struct module *module,
                                                 struct address_range range)
{
    for (const struct address_range *at = module->fixed; at < module->fixed + MOST_FIXED_PARTS;
         at++)
        if (ranges_overlap(*at, range))
            return at;
    return NULL;
}

bool modules_have_fixed_part_in(struct address_range range)
{
    for (unsigned i = 0, count = __atomic_load_n(&module_count, __ATOMIC_ACQUIRE); i < count; i++)
        if (table->code[i].size && module_fixed_part_in(module_at(i), range))
            return true;
    return false;
}

bool module_is_loaded(struct peeker *peeker, const struct module *module)
{
    uintptr_t mark;
    return peek_word(peeker, module->mark_address, &mark) && mark == module->mark;
}

struct module *modules_find(struct peeker *peeker, uintptr_t pc)
{
    for (unsigned i = 0, count = __atomic_load_n(&module_count, __ATOMIC_ACQUIRE); i < count; i++)
        if (pc - table->code[i].start < __atomic_load_n(&table->code[i].size, __ATOMIC_ACQUIRE) &&
            module_is_loaded(peeker, module_at(i)))
            return module_at(i);
    return is_scanned ? NULL : discover(peeker, pc);
}

bool module_open(const struct module *module, struct elf_object *object)
{
    return elf_open(object,
                    &(struct dl_phdr_info){module->base, module->is_program ? "" : module->path,
                                           module->segments, module->segment_count});
}

uint32_t module_record(struct module *module)
{
    if (__atomic_load_n(&module->record, __ATOMIC_ACQUIRE) || !frames_lock())
        return module->record;
    size_t length = strlen(module->path);
    struct journal_module *record =
        module->record ? NULL : frames_append(sizeof *record + length + 1);
    if (record) {
        record->file = module->file;
        record->role = module->role;
        memcpy(record + 1, module->path, length);
        journal_publish(&record->record, RECORD_MODULE);
        __atomic_store_n(&module->record, process_offset_of(record), __ATOMIC_RELEASE);
    }
    process_unlock();
    return module->record;
}

void modules_forget_records(void)
{
    for (unsigned i = 0; i < module_count; i++)
        if (module_at(i)->record)
            module_at(i)->record = 0;
}
