/* The preloaded library's entry points: starts the process's recording, and binds each source to
 * its library as that is loaded. */
#include "annotations/recorder.h"
#include "annotations/tools.h"
#include "containers/apptainer.h"
#include "containers/inside.h"
#include "core/lifecycle/ending.h"
#include "core/lifecycle/exec.h"
#include "core/lifecycle/unseen.h"
#include "core/lifecycle/workers.h"
#include "core/loader/binding.h"
#include "core/loader/imports.h"
#include "core/loader/late.h"
#include "core/loader/namesakes.h"
#include "core/process.h"
#include "core/source.h"
#include "imports/libraries.h"
#include "libc/parts.h"
#include "libc/version.h"

#include <errno.h>
#include <stdio.h>
#include <unistd.h>

#define EXPORTED __attribute__((visibility("default")))

/* All that we need of the compiler's start-up files, which would cost each process more symbol
 * look-ups and a page fault at exit. pthread_atfork refers to it. */
void *__dso_handle = &__dso_handle;

static void catch_up_with_loader(void)
{
    if (!environ) /* libc itself has not started yet */
        return;
    imports_bypass_program();
    namesakes_give_back();
    if (!libc_find_threads())
        imports_hide_threads();
    tools_find_original();
    if (!libc_is_supported())
        return;
    process_start();
    struct binding *bindings[MOST_RANK_SOURCES * SOURCE_BINDINGS];
    size_t count = 0;
    FOR_EACH_SOURCE (source) {
        if (source->objects_loaded)
            source->objects_loaded();
        for (size_t i = 0; i < SOURCE_BINDINGS && source->bindings[i]; i++)
            bindings[count++] = source->bindings[i];
    }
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
    libraries_notice_constructors(__builtin_return_address(0));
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
    libraries_have_started();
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
    CALL_SOURCES(joined_late);
    jobprof_connect_recorder(recorder);
}

/* gcc's AddressSanitizer refuses to start behind any preloaded library unless told otherwise. */
EXPORTED const char *__asan_default_options(void)
{
    return "verify_asan_link_order=0";
}
