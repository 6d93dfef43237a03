/* The preloaded library's entry points: starts the process's recording, and binds each source to
 * its library as that is loaded. */
#include "annotations/caliper.h"
#include "annotations/recorder.h"
#include "annotations/roctx.h"
#include "annotations/tools.h"
#include "containers/apptainer.h"
#include "containers/inside.h"
#include "core/lifecycle/ending.h"
#include "core/lifecycle/exec.h"
#include "core/lifecycle/unseen.h"
#include "core/lifecycle/workers.h"
#include "core/loader/imports.h"
#include "core/loader/late.h"
#include "core/process.h"
#include "core/sampler.h"
#include "gpu/cuda/clients.h"
#include "gpu/rocm/enlist.h"
#include "libc/parts.h"
#include "libc/version.h"
#include "mpi/wrappers.h"
#include "openmp/gomp.h"
#include "pmix/pmix.h"

#include <errno.h>
#include <stdio.h>
#include <unistd.h>

#define EXPORTED __attribute__((visibility("default")))

/* All that we need of the compiler's start-up files, which would cost each process more symbol
 * look-ups and a page fault at exit. pthread_atfork refers to it. */
void *__dso_handle = &__dso_handle;

/* Each library is wrapped if one of its features is on. */
static const struct {
    struct binding *binding;
    uint32_t features;
} wrapped[] = {
    {&mpi_binding, FEATURE_MPI},
    {&pmix_binding, FEATURE_MPI},
    {&roctx_binding, FEATURE_REGIONS},
    {&caliper_binding, FEATURE_REGIONS},
    {&gomp_binding, FEATURE_REGIONS | FEATURE_SAMPLE},
    {&rocm_binding, FEATURE_GPU},
    {&cupti_binding, FEATURE_GPU},
};
#define WRAPPED_COUNT (sizeof wrapped / sizeof *wrapped)

static void catch_up_with_loader(void)
{
    if (!environ) /* libc itself has not started yet */
        return;
    imports_bypass_program();
    if (!libc_find_threads())
        imports_hide_threads();
    tools_find_original();
    if (!libc_is_supported())
        return;
    process_start();
    if (process.features & FEATURE_SAMPLE)
        sampler_catch_up();
    struct binding *bindings[WRAPPED_COUNT];
    size_t count = 0;
    for (size_t i = 0; i < WRAPPED_COUNT; i++)
        if (process.features & wrapped[i].features)
            bindings[count++] = wrapped[i].binding;
    if (count) {
        int saved_errno = errno;
        binding_scan(bindings, count);
        if (process.started_late)
            late_redirect_imports();
        errno = saved_errno;
    }
}

/* The start-up code of every shared object calls gprof's hook if somebody defines it: after
 * relocation, before the object's constructors, and under the loader's lock. That makes it the one
 * notice of a dlopen that does not change how dlopen finds libraries. */
EXPORTED void __gmon_start__(void)
{
    catch_up_with_loader();
}

static void note_unsupported_libc(void)
{
    int saved_errno = errno;
    char example[64];
    const char *version = libc_version();
    snprintf(example, sizeof example, "%.40s, with %s%s", program_invocation_short_name,
             version ? "glibc " : "musl", version ? version : "");
    unseen_step_aside(ABSENCE_OLD_LIBC, example, 1);
    errno = saved_errno;
}

/* A program built with -pg defines the hook itself. */
__attribute__((constructor)) static void start(int count, char **arguments)
{
    (void)count;
    imports_bypass_program();
    container_answer_trial();
    ending_find_originals();
    exec_find_originals();
    workers_find_original();
    catch_up_with_loader();
    unseen_start();
    apptainer_start_anew(arguments);
    if (!libc_is_supported())
        note_unsupported_libc();
}

EXPORTED void jobprof_connect_late(struct jobprof_recorder *recorder)
{
    if (!process.features && libc_is_supported())
        process_start_again();
    if (!process.features)
        return;
    workers_find_original_late();
    process.started_late = true;
    if (process_journal())
        process.journal.header->features |= FEATURE_LOADED_LATE;
    catch_up_with_loader();
    mpi_join_late();
    jobprof_connect_recorder(recorder);
}

/* gcc's AddressSanitizer refuses to start behind any preloaded library unless told otherwise. */
EXPORTED const char *__asan_default_options(void)
{
    return "verify_asan_link_order=0";
}
