#include "annotations/roctx.h"

static void attach(const struct elf_object *library, const struct elf_object *program)
{
    (void)library;
    (void)program;
}

struct binding roctx_binding = {.markers = {"roctxRangePushA", "roctxRangePushA"},
                                .prefixes = {"roct", "roct"},
                                .attach = attach};
