#include "annotations/recorder.h"

#include "annotations/loops.h"
#include "annotations/metadata.h"
#include "annotations/ranges.h"
#include "annotations/regions.h"
#include "core/options.h"
#include "core/process.h"

#include <string.h>

/* A region that is left out is never begun or ended, and its handle is the null one. */

static bool is_admitted(const char *name)
{
    return !name || filter_admits(&options.regions, name);
}

static void begin_if_admitted(const char *name)
{
    if (is_admitted(name))
        regions_begin(name);
}

static void end_if_admitted(const char *name)
{
    if (is_admitted(name))
        regions_end(name);
}

static jobprof_handle handle_if_admitted(const char *name)
{
    return is_admitted(name) ? regions_handle_for(name) : NULL;
}

static void iterate_if_admitted(const char *loop, long long index)
{
    if (is_admitted(loop))
        loops_begin_iteration(loop, index);
}

static void end_loop_if_admitted(const char *loop)
{
    if (is_admitted(loop))
        loops_end(loop);
}

/* So that a program without a filter pays nothing for them. */
static void put_filter_in_front(struct jobprof_recorder *recorder)
{
    recorder->begin = begin_if_admitted;
    recorder->end = end_if_admitted;
    recorder->handle_for = handle_if_admitted;
    recorder->iteration_begin = iterate_if_admitted;
    recorder->loop_end = end_loop_if_admitted;
}

__attribute__((visibility("default"))) void
jobprof_connect_recorder(struct jobprof_recorder *recorder)
{
    process_start();
    if (!process.features)
        return;

    struct jobprof_recorder ours = {
        .size = recorder->size, .set = metadata_set, .set_paused = process_set_paused};
    if (process.features & FEATURE_REGIONS) {
        ours.begin = regions_begin;
        ours.end = regions_end;
        ours.handle_for = regions_handle_for;
        ours.begin_handle = regions_begin_handle;
        ours.end_handle = regions_end_handle;
        ours.iteration_begin = loops_begin_iteration;
        ours.iteration_end = loops_end_iteration;
        ours.loop_end = loops_end;
        ours.resume_handle = regions_resume_handle;
        ours.current_region = regions_current;
        ours.range_push = ranges_push;
        ours.range_pop = ranges_pop;
        ours.range_start = ranges_start;
        ours.range_end = ranges_end;
        if (options.regions.include || options.regions.exclude)
            put_filter_in_front(&ours);
    }
    memcpy(recorder, &ours, recorder->size < sizeof ours ? recorder->size : sizeof ours);
}
