/* Finds the lines of addresses, and the functions that were inlined there, in DWARF. libdw's own
 * search would walk a whole unit for each address; this walks it once for all. */
#include "symbols/lookup.h"

#include "util/alloc.h"

#include <dwarf.h>
#include <elfutils/libdw.h>
#include <string.h>

enum {
    MOST_NESTING = 256,
    MOST_INLINED = 64,
};

struct unit {
    struct code_place *places;
    size_t count;
    Dwarf_Files *files; /* or NULL */
    const char *folder;
    bool is_fortran;
};

typedef void place_visitor(struct unit *unit, Dwarf_Die *die, struct code_place *place);

/* Returns whether the entry covers any. */
static bool visit_places(struct unit *unit, Dwarf_Die *die, place_visitor *visit)
{
    bool covers_any = false;
    Dwarf_Addr base, start, end;
    for (ptrdiff_t next = 0; (next = dwarf_ranges(die, next, &base, &start, &end)) > 0;) {
        /* What the linker has discarded is said to start at 0. */
        for (size_t at = start ? first_place_from(unit->places, unit->count, start) : unit->count;
             at < unit->count && unit->places[at].address < end; at++) {
            covers_any = true;
            if (visit)
                visit(unit, die, &unit->places[at]);
        }
    }
    return covers_any;
}

static const char *text_of(Dwarf_Die *die, unsigned name)
{
    Dwarf_Attribute attribute;
    return dwarf_formstring(dwarf_attr_integrate(die, name, &attribute));
}

static Dwarf_Word number_of(Dwarf_Die *die, unsigned name)
{
    Dwarf_Attribute attribute;
    Dwarf_Word number;
    return dwarf_formudata(dwarf_attr(die, name, &attribute), &number) == 0 ? number : 0;
}

static const char *name_of(Dwarf_Die *die)
{
    const char *name = text_of(die, DW_AT_linkage_name);
    name = name ? name : text_of(die, DW_AT_MIPS_linkage_name);
    name = name ? name : text_of(die, DW_AT_name);
    return name ? name : "";
}

static void set_line(const struct unit *unit, struct code_place *place, const char *file,
                     int64_t line)
{
    struct source_frame *frame = &place->frames[place->frame_count - 1];
    frame->line = line;
    frame->file = !file || line <= 0 ? ""
                  : *file == '/' || !unit->folder || *unit->folder != '/'
                      ? file
                      : xformat("%s/%s", unit->folder, file);
}

/* Fortran's compilers decorate the symbol of a program, or of a procedure outside modules. */
static void enter_function(struct unit *unit, Dwarf_Die *die, struct code_place *place)
{
    const char *symbol = place->frames[0].function, *name = text_of(die, DW_AT_name);
    size_t length = strlen(symbol);
    place->frame_count = 1;
    if (!length)
        place->frames[0].function = name_of(die);
    else if (name && unit->is_fortran && symbol[length - 1] == '_' && !strstr(symbol, "_mp_") &&
             !strstr(symbol, "_MOD_"))
        place->frames[0].function = name;
}

static void enter_inlined(struct unit *unit, Dwarf_Die *die, struct code_place *place)
{
    if (place->frame_count == MOST_INLINED)
        return;
    set_line(unit, place, dwarf_filesrc(unit->files, number_of(die, DW_AT_call_file), NULL, NULL),
             (int64_t)number_of(die, DW_AT_call_line));
    place->frames = xreallocarray(place->frames, place->frame_count + 1, sizeof *place->frames);
    const char *name =
        unit->is_fortran && !strstr(name_of(die), "_MOD_") ? text_of(die, DW_AT_name) : NULL;
    place->frames[place->frame_count++] = (struct source_frame){name ? name : name_of(die), ""};
}

static void find_line(struct unit *unit, Dwarf_Die *die, struct code_place *place)
{
    int number = 0;
    Dwarf_Line *line = dwarf_getsrc_die(die, place->address);
    if (line && dwarf_lineno(line, &number) == 0)
        set_line(unit, place, dwarf_linesrc(line, NULL, NULL), number);
}

/* A function's entry may hold that of another, whose code lies elsewhere: a lambda, or the body of
 * a parallel region. */
static void walk_children(struct unit *unit, Dwarf_Die *parent, int depth)
{
    Dwarf_Die die;
    for (int status = depth < MOST_NESTING ? dwarf_child(parent, &die) : 1; status == 0;
         status = dwarf_siblingof(&die, &die)) {
        int tag = dwarf_tag(&die);
        if (tag == DW_TAG_subprogram)
            visit_places(unit, &die, enter_function);
        if (tag != DW_TAG_inlined_subroutine || visit_places(unit, &die, enter_inlined))
            walk_children(unit, &die, depth + 1);
    }
}

static bool is_fortran(int language)
{
    return language == DW_LANG_Fortran77 || language == DW_LANG_Fortran90 ||
           language == DW_LANG_Fortran95 || language == DW_LANG_Fortran03 ||
           language == DW_LANG_Fortran08;
}

void lookup_lines(Elf *debug, struct code_place *places, size_t count)
{
    Dwarf *dwarf = dwarf_begin_elf(debug, DWARF_C_READ, NULL);
    Dwarf_Die die, split;
    uint8_t type;
    for (Dwarf_CU *cu = NULL;
         dwarf && dwarf_get_units(dwarf, cu, &cu, NULL, &type, &die, NULL) == 0;) {
        struct unit unit = {places, count};
        if ((type != DW_UT_compile && type != DW_UT_skeleton) || !visit_places(&unit, &die, NULL))
            continue;
        bool is_split = type == DW_UT_skeleton &&
                        dwarf_cu_info(cu, NULL, NULL, NULL, &split, NULL, NULL, NULL) == 0 &&
                        split.addr;
        if (dwarf_getsrcfiles(&die, &unit.files, NULL) != 0)
            unit.files = NULL;
        unit.folder = text_of(&die, DW_AT_comp_dir);
        unit.is_fortran = is_fortran(dwarf_srclang(is_split ? &split : &die));
        walk_children(&unit, is_split ? &split : &die, 0);
        visit_places(&unit, &die, find_line);
    }
}
