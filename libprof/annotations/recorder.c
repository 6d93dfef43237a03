#include "annotations/recorder.h"

#include "annotations/metadata.h"
#include "annotations/regions.h"
#include "core/process.h"

#include <string.h>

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
    }
    memcpy(recorder, &ours, recorder->size < sizeof ours ? recorder->size : sizeof ours);
}
