#include "gpu/rocm/enlist.h"

static void attach(const struct elf_object *library, const struct elf_object *program)
{
    (void)library;
    (void)program;
}

struct binding rocm_binding = {
    .markers = {"rocprofiler_register_library_api_table", "rocprofiler_register_library_api_table"},
    .prefixes = {"rocp", "rocp"},
    .attach = attach};
