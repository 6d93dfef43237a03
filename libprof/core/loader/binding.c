#include "core/loader/binding.h"

#include "core/process.h"

/* One walk over the loaded objects. The loader appends, so the new ones are the last. */
struct walk {
    size_t position, first_new;
    struct binding *const *bindings;
    size_t binding_count;
    bool some_were_unloaded;
    struct elf_object program, library;
    const struct binding *binding; /* of that library */
};

unsigned binding_generation;

/* The part of the library's symbol table that binding_redirect has made writable so far. */
static struct {
    uintptr_t begin, end;
    bool refused;
} opened;

static bool open_symbol(const struct elf_object *library, const Elf64_Sym *symbol)
{
    uintptr_t begin = (uintptr_t)library->symbols, end = (uintptr_t)(symbol + 1);
    if (end > opened.end && !opened.refused) {
        opened.refused = !elf_set_writable(library, begin, end, true);
        if (!opened.refused) {
            opened.begin = begin;
            opened.end = end;
        }
    }
    return end <= opened.end;
}

void binding_redirect(const struct elf_object *library, const char *name, void *wrapper,
                      void **original)
{
    Elf64_Sym *symbol = elf_find(library, name);
    if (!symbol || ELF64_ST_TYPE(symbol->st_info) != STT_FUNC)
        return;
    if (!*original)
        *original = (void *)(library->base + symbol->st_value);
    if (open_symbol(library, symbol))
        __atomic_store_n(&symbol->st_value, (uintptr_t)wrapper - library->base, __ATOMIC_RELEASE);
}

unsigned binding_copy_of(const struct binding *binding, const struct elf_object *library)
{
    unsigned copy = 0;
    while (binding->bound[copy] != library->segments)
        copy++;
    return copy;
}

static void note_unbound(const struct binding *binding, const struct elf_object *library)
{
    if (!binding->records_nothing)
        process_note_gap(binding->gap ? binding->gap : GAP_LIBRARY_UNBOUND, library->soname);
}

/* Returns the binding's entry for these program headers, or NULL. */
static const void **find_copy(struct binding *binding, const void *segments)
{
    for (unsigned copy = 0; copy <= binding->further_copies; copy++)
        if (binding->bound[copy] == segments)
            return &binding->bound[copy];
    return NULL;
}

static int rebind_new_object(struct dl_phdr_info *info, size_t size, void *data)
{
    (void)size;
    struct walk *walk = data;
    struct elf_object object;
    size_t position = walk->position++;
    if (position < walk->first_new || info->dlpi_phdr == walk->library.segments ||
        !elf_open(&object, info))
        return 0;
    /* The program comes first. It hashes the imports whose addresses it takes. */
    if ((position == 0 || elf_may_import(&object, walk->binding->prefixes)) &&
        !elf_rebind(&object, &walk->library))
        note_unbound(walk->binding, &walk->library);
    return 0;
}

static void bind(struct binding *binding, const struct elf_object *library, const struct walk *walk)
{
    const void **bound = find_copy(binding, NULL);
    /* A copy too many has no wrappers, and calls inside one program pass no symbol table. */
    if (!bound || library->segments == walk->program.segments) {
        note_unbound(binding, library);
        return;
    }
    *bound = library->segments;
    opened.end = 0;
    opened.refused = false;
    binding->attach(library, &walk->program);
    if (opened.end)
        elf_set_writable(library, opened.begin, opened.end, false);
    if (opened.refused)
        note_unbound(binding, library);

    struct walk users = {.first_new = walk->first_new, .library = *library, .binding = binding};
    dl_iterate_phdr(rebind_new_object, &users);
}

static int examine_new_object(struct dl_phdr_info *info, size_t size, void *data)
{
    (void)size;
    struct walk *walk = data;
    struct elf_object object;
    if (walk->position == 0)
        elf_open(&walk->program, info);
    if (walk->position++ < walk->first_new || !elf_open(&object, info))
        return 0;
    for (size_t i = 0; i < walk->binding_count; i++) {
        struct binding *binding = walk->bindings[i];
        const void *marker = elf_address(&object, binding->markers[0]);
        if (!marker || !elf_find(&object, binding->markers[1]))
            continue;
        const void **bound = find_copy(binding, object.segments);
        if (bound) {
            if (!elf_holds(&object, marker))
                continue;  /* still redirected */
            *bound = NULL; /* unloaded, and loaded again at the same address */
        }
        bind(binding, &object, walk);
    }
    return 0;
}

static int count_object(struct dl_phdr_info *info, size_t size, void *data)
{
    (void)size;
    struct walk *walk = data;
    walk->position++;
    for (size_t i = 0; walk->some_were_unloaded && i < walk->binding_count; i++) {
        const void **bound = find_copy(walk->bindings[i], info->dlpi_phdr);
        if (bound)
            walk->bindings[i]->still_loaded[bound - walk->bindings[i]->bound] = true;
    }
    return 0;
}

struct counts {
    unsigned long long loads, unloads;
};

static int read_counts(struct dl_phdr_info *info, size_t size, void *counts)
{
    (void)size;
    *(struct counts *)counts = (struct counts){info->dlpi_adds, info->dlpi_subs};
    return 1;
}

void binding_scan(struct binding *const *bindings, size_t count)
{
    static struct counts seen;
    struct counts now = {0};
    dl_iterate_phdr(read_counts, &now);
    unsigned long long new_loads = now.loads - seen.loads;
    if (!new_loads)
        return;

    struct walk walk = {.bindings = bindings,
                        .binding_count = count,
                        .some_were_unloaded = now.unloads != seen.unloads};
    dl_iterate_phdr(count_object, &walk);
    if (walk.some_were_unloaded)
        __atomic_add_fetch(&binding_generation, 1, __ATOMIC_RELAXED);
    for (size_t i = 0; walk.some_were_unloaded && i < count; i++) {
        for (size_t copy = 0; copy <= bindings[i]->further_copies; copy++) {
            if (!bindings[i]->still_loaded[copy])
                bindings[i]->bound[copy] = NULL;
            bindings[i]->still_loaded[copy] = false;
        }
    }

    walk.first_new = walk.position > new_loads ? walk.position - new_loads : 0;
    walk.position = 0;
    seen = now;
    dl_iterate_phdr(examine_new_object, &walk);
}
