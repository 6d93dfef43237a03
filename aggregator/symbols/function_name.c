#include "symbols/function_name.h"

#include "symbols/region_names.h"
#include "util/alloc.h"
#include "util/text.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

static bool starts_with_any(const char *text, const char *const *prefixes)
{
    while (*prefixes && !text_starts_with(text, *prefixes))
        prefixes++;
    return *prefixes;
}

/* Other languages have dots in their names. */
static size_t length_before_suffixes(const char *symbol, bool *is_openmp)
{
    static const char *const of_copies[] = {".part.",        ".isra.", ".constprop.", ".cold",
                                            ".lto_priv.",    ".llvm.", ".localalias", ".__uniq.",
                                            ".specialized.", NULL};
    static const char *const of_openmp[] = {"._omp_", ".omp_", "..omp_", ".extracted", NULL};
    size_t length = strlen(symbol);
    *is_openmp = false;
    for (size_t at = length; at--;) {
        if (symbol[at] != '.')
            continue;
        bool is_number = at && isdigit((unsigned char)symbol[at + 1]) &&
                         at + 1 + strspn(symbol + at + 1, "0123456789") == length;
        *is_openmp |= starts_with_any(symbol + at, of_openmp);
        if (is_number || starts_with_any(symbol + at, of_copies) ||
            starts_with_any(symbol + at, of_openmp))
            length = at;
    }
    return length;
}

/* Returns "module::procedure", or NULL. */
static char *fortran_name(const char *symbol)
{
    /* Those of GNU, of Intel and of LLVM. */
    static const struct {
        const char *start, *middle, *end;
    } forms[] = {{"__", "_MOD_", ""}, {"", "_mp_", "_"}, {"_QM", "P", ""}};
    for (size_t i = 0; i < LENGTH_OF(forms); i++) {
        if (!text_starts_with(symbol, forms[i].start) || !text_ends_with(symbol, forms[i].end) ||
            text_starts_with(symbol, "_Z"))
            continue;
        const char *module = symbol + strlen(forms[i].start),
                   *middle = strstr(module, forms[i].middle);
        const char *procedure = middle ? middle + strlen(forms[i].middle) : "";
        if (middle != module && strlen(procedure) > strlen(forms[i].end))
            return xformat("%.*s::%.*s", (int)(middle - module), module,
                           (int)(strlen(procedure) - strlen(forms[i].end)), procedure);
    }
    return NULL;
}

char *function_name_readable(const char *symbol)
{
    bool is_openmp;
    symbol +=
        text_starts_with(symbol, "__GI_") ? strlen("__GI_") : 0; /* glibc's, for its own calls */
    char *bare = xstrndup(symbol, length_before_suffixes(symbol, &is_openmp)),
         *fortran = fortran_name(bare);
    char *name = region_name_readable(fortran ? fortran : bare);
    char *whole = xformat("%s%s", name, is_openmp ? OPENMP_BODY : "");
    free(name);
    free(fortran);
    free(bare);
    return whole;
}

char *function_name_by_offset(const char *module, uint32_t entry, uint32_t place)
{
    return xformat("%s+%#x", module, entry ? entry : place / NAMELESS_BYTES * NAMELESS_BYTES);
}
