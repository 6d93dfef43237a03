#include "annotations/recorder.h"

#include "annotations/declared.h"
#include "annotations/excerpt.h"
#include "annotations/loops.h"
#include "annotations/metadata.h"
#include "annotations/regions.h"
#include "annotations/strands.h"
#include "core/loader/elf_object.h"
#include "core/options.h"
#include "core/process.h"

#include <string.h>

/* A region that is left out is never begun or ended, and its handle is the null one. */

static bool is_admitted(const char *name)
{
    return !name || filter_admits(&options.regions, name);
}

#define IF_ADMITTED(function)                            \
    static void function##_if_admitted(const char *name) \
    {                                                    \
        if (is_admitted(name))                           \
            function(name);                              \
    }
IF_ADMITTED(regions_begin)
IF_ADMITTED(regions_end)
IF_ADMITTED(regions_end_alone)
IF_ADMITTED(loops_end)

static jobprof_handle handle_if_admitted(const char *name)
{
    return is_admitted(name) ? regions_handle_for(name) : NULL;
}

static const char *scope_if_admitted(const char *name)
{
    return is_admitted(name) ? regions_begin_scope(name) : NULL;
}

static void iterate_if_admitted(const char *loop, long long index)
{
    if (is_admitted(loop))
        loops_begin_iteration(loop, index);
}

/* So that a program without a filter pays nothing for them. */
static void put_filter_in_front(struct jobprof_recorder *recorder)
{
    recorder->begin = regions_begin_if_admitted;
    recorder->end = regions_end_if_admitted;
    recorder->end_alone = regions_end_alone_if_admitted;
    recorder->handle_for = handle_if_admitted;
    recorder->scope_begin = scope_if_admitted;
    recorder->iteration_begin = iterate_if_admitted;
    recorder->loop_end = loops_end_if_admitted;
}

static void offer_regions(struct jobprof_recorder *recorder)
{
    recorder->begin = regions_begin;
    recorder->end = regions_end;
    recorder->handle_for = regions_handle_for;
    recorder->begin_handle = regions_begin_handle;
    recorder->end_handle = regions_end_handle;
    recorder->iteration_begin = loops_begin_iteration;
    recorder->iteration_end = loops_end_iteration;
    recorder->loop_end = loops_end;
    recorder->scope_begin = regions_begin_scope;
    recorder->scope_end = regions_end;
    recorder->end_alone = regions_end_alone;
    recorder->depth = strands_depth;
    recorder->suspend = strands_suspend;
    recorder->resume = strands_resume;
    recorder->work = declared_add;
    if (options.regions.include || options.regions.exclude)
        put_filter_in_front(recorder);
}

__attribute__((visibility("default"))) void
jobprof_connect_recorder(struct jobprof_recorder *recorder)
{
    process_start();
    if (!process.features)
        return;

    struct elf_object self;
    struct jobprof_recorder ours = {
        .size = recorder->size,
        .set = metadata_set,
        .set_paused = process_set_paused,
        .excerpt_create = excerpt_create,
        .excerpt_destroy = excerpt_destroy,
        .excerpt_set_open = excerpt_set_open,
        .excerpt_save = excerpt_save,
        .features = process.features,
        .library = elf_open_at(&self, &process) ? self.path : "",
    };
    if (process.features & FEATURE_REGIONS)
        offer_regions(&ours);
    /* Word by word, as other threads may be calling through it. */
    for (size_t at = 0; at < recorder->size && at < sizeof ours; at += sizeof(uintptr_t)) {
        uintptr_t word;
        memcpy(&word, (char *)&ours + at, sizeof word);
        __atomic_store_n((uintptr_t *)((char *)recorder + at), word, __ATOMIC_RELEASE);
    }
}
