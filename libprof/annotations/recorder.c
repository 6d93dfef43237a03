#include "annotations/recorder.h"

#include "annotations/metadata.h"
#include "annotations/regions.h"
#include "core/options.h"
#include "core/process.h"

#include <string.h>

/* A region that is left out is never begun or ended, and its handle is the null one. */

static void begin_if_admitted(const char *name)
{
    if (!name || filter_admits(&options.regions, name))
        regions_begin(name);
}

static void end_if_admitted(const char *name)
{
    if (!name || filter_admits(&options.regions, name))
        regions_end(name);
}

static jobprof_handle handle_if_admitted(const char *name)
{
    return !name || filter_admits(&options.regions, name) ? regions_handle_for(name) : NULL;
}

/* So that a program without a filter pays nothing for them. */
static void put_filter_in_front(struct jobprof_recorder *recorder)
{
    recorder->begin = begin_if_admitted;
    recorder->end = end_if_admitted;
    recorder->handle_for = handle_if_admitted;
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
        if (options.regions.include || options.regions.exclude)
            put_filter_in_front(&ours);
    }
    memcpy(recorder, &ours, recorder->size < sizeof ours ? recorder->size : sizeof ours);
}
