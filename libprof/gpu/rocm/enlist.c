/* The preloaded library's part of the AMD back end. It stands in front of the one function through
 * which ROCm's libraries look for tools, so it needs no variable and costs other programs nothing.
 */
#include "gpu/rocm/enlist.h"

#include "core/process.h"
#include "gpu/rocm/registration.h"

#include <dlfcn.h>
#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>

#define REGISTER_FUNCTION "rocprofiler_register_library_api_table"

/* Every process would pay at start-up to import these. */
#define FROM_LIBC(function) ((__typeof__(function) *)dlsym(RTLD_NEXT, #function))

static void *original;

/* Returns the entry point of the module that lies beside this library, or NULL. */
static __typeof__(jobprof_rocm_register) *load_module(void)
{
    Dl_info self;
    const char *slash = FROM_LIBC(dladdr)(&original, &self) ? strrchr(self.dli_fname, '/') : NULL;
    if (!slash)
        return NULL;
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%.*s/rocm.so", (int)(slash - self.dli_fname), self.dli_fname);
    /* In the global scope, its rocprofiler_configure would demand the SDK on pain of an abort. */
    void *module = FROM_LIBC(dlopen)(path, RTLD_NOW | RTLD_LOCAL);
    void *entry = module ? dlsym(module, "jobprof_rocm_register") : NULL;
    if (!entry)
        FROM_LIBC(dlerror)();
    return entry;
}

static int register_library(const char *library, void *import, uint32_t version, void **tables,
                            uint64_t table_count, void *id)
{
    static bool is_noted;
    int saved_errno = errno;
    struct registration call = {original, library, import, version, tables, table_count, id};
    call.is_runtime = library && (strcmp(library, "hip") == 0 || strcmp(library, "hsa") == 0);

    const char *cause = "jobprof's AMD module is not built or cannot be loaded";
    __typeof__(jobprof_rocm_register) *module = load_module();
    if (module)
        cause = module(&call);
    else
        registration_make(&call);

    if (cause && call.is_runtime && !__atomic_test_and_set(&is_noted, __ATOMIC_RELAXED) &&
        process_journal())
        process_note_gap(GAP_GPU_OFF, cause);
    errno = saved_errno;
    return call.status;
}

static void attach(const struct elf_object *library, const struct elf_object *program)
{
    (void)program;
    original = NULL;
    binding_redirect(library, REGISTER_FUNCTION, (void *)register_library, &original);
}

struct binding rocm_binding = {.markers = {REGISTER_FUNCTION, "rocprofiler_register_error_string"},
                               .prefixes = {"rocp", "rocp"},
                               .attach = attach};
