/* Names addresses from the symbol tables. */
#include "symbols/lookup.h"

#include "util/alloc.h"

#include <stdlib.h>
#include <string.h>

struct candidate {
    const char *name;
    GElf_Sym symbol;
};

/* The nearest wins. Of a function's names, users know "malloc" and not "__libc_malloc". */
static bool is_better(const struct candidate *a, const struct candidate *b)
{
    if (!b->name || a->symbol.st_value != b->symbol.st_value)
        return !b->name || a->symbol.st_value > b->symbol.st_value;
    bool a_is_local = GELF_ST_BIND(a->symbol.st_info) == STB_LOCAL;
    if (a_is_local != (GELF_ST_BIND(b->symbol.st_info) == STB_LOCAL))
        return !a_is_local;
    size_t a_marks = strspn(a->name, "_"), b_marks = strspn(b->name, "_");
    size_t a_length = strcspn(a->name, "@"), b_length = strcspn(b->name, "@");
    return a_marks != b_marks     ? a_marks < b_marks
           : a_length != b_length ? a_length < b_length
                                  : strcmp(a->name, b->name) < 0;
}

struct naming {
    const struct code_place *places;
    size_t count;
    struct candidate *covering; /* for each place */
    struct candidate *before;   /* the last symbol since the place before */
};

static void consider(struct naming *n, struct candidate candidate, bool is_of_all_symbols)
{
    const GElf_Sym *symbol = &candidate.symbol;
    size_t at = first_place_from(n->places, n->count, symbol->st_value);
    if (is_of_all_symbols && at < n->count && is_better(&candidate, &n->before[at]))
        n->before[at] = candidate;
    for (; at < n->count && n->places[at].address - symbol->st_value < symbol->st_size; at++)
        if (is_better(&candidate, &n->covering[at]))
            n->covering[at] = candidate;
}

static void read_tables(struct naming *n, Elf *elf)
{
    GElf_Shdr header;
    for (Elf_Scn *section = NULL; elf && (section = elf_nextscn(elf, section));) {
        if (!gelf_getshdr(section, &header) ||
            (header.sh_type != SHT_SYMTAB && header.sh_type != SHT_DYNSYM))
            continue;
        Elf_Data *data = elf_getdata(section, NULL);
        struct candidate one;
        for (int i = 0; data && gelf_getsym(data, i, &one.symbol); i++) {
            int type = GELF_ST_TYPE(one.symbol.st_info);
            bool is_code = type == STT_FUNC || type == STT_GNU_IFUNC ||
                           (type == STT_NOTYPE && GELF_ST_BIND(one.symbol.st_info) != STB_LOCAL);
            if (is_code && one.symbol.st_shndx != SHN_UNDEF && one.symbol.st_shndx != SHN_ABS &&
                (one.name = elf_strptr(elf, header.sh_link, one.symbol.st_name)) && *one.name)
                consider(n, one, header.sh_type == SHT_SYMTAB);
        }
    }
}

static bool is_in_linkage_table(Elf *elf, uint64_t address)
{
    static const char *const sections[] = {".plt", ".plt.sec", ".plt.got"};
    GElf_Shdr header;
    for (size_t i = 0; i < LENGTH_OF(sections); i++)
        if (binary_section(elf, sections[i], &header) && address - header.sh_addr < header.sh_size)
            return true;
    return false;
}

void lookup_symbols(const struct binary_files *files, struct code_place *places, size_t count)
{
    struct naming n = {places, count, xcalloc(count, sizeof *n.covering),
                       xcalloc(count, sizeof *n.before)};
    read_tables(&n, files->code);
    if (files->debug != files->code)
        read_tables(&n, files->debug);
    const struct candidate *last = NULL;
    for (size_t i = 0; i < count; i++) {
        last = n.before[i].name ? &n.before[i] : last;
        /* Assembly often states no size. */
        const char *name = n.covering[i].name ? n.covering[i].name
                           : is_in_linkage_table(files->code, places[i].address) ? "(linkage table)"
                           : last && !last->symbol.st_size                       ? last->name
                                                                                 : "";
        places[i].frames = xcalloc(1, sizeof *places[i].frames);
        places[i].frames[0] = (struct source_frame){xstrndup(name, strcspn(name, "@")), ""};
        places[i].frame_count = 1;
    }
    free(n.covering);
    free(n.before);
}
