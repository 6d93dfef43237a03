#include "sources/gpu/gaps.h"

/* clang-format off */
const struct gap gpu_gaps[] = {
    [GAP_GPU_SHARED] = {"gpu_shared", 0, "%s"},
    {"gpu_dropped", FEATURE_GPU,
        "a GPU operation was dropped, as the runtime's buffers or the journal were full",
        COUNTED_AS(GAP_GPU_DROPPED)},
    {"gpu_unfinished", FEATURE_GPU,
        "a GPU operation was launched, but had not been reported when the process ended, so it is "
        "not counted", COUNTED_AS(GAP_GPU_UNFINISHED)},
    {"gpu_untimed", FEATURE_GPU,
        "a GPU operation failed or came without its times, so it is not counted",
        COUNTED_AS(GAP_GPU_UNTIMED)},
    {"gpu_no_origin", 0,
        "the launch of a GPU operation was not seen, so it is booked outside all regions",
        COUNTED_AS(GAP_GPU_NO_ORIGIN)},
    {"gpu_overlap", 0,
        "some GPU operations could not be compared with all others on their device, so its busy "
        "time may be too high", COUNTED_AS(GAP_GPU_OVERLAP)},
    {"gpu_off", FEATURE_GPU,
        "GPU work was not recorded, as a back end had to step aside", COUNTED_AS(GAP_GPU_OFF)},
    {"variable_taken", FEATURE_REGIONS | FEATURE_GPU,
        "another tool holds the variable through which GPU work or NVTX ranges are recorded, so "
        "jobprof stepped aside", COUNTED_AS(GAP_VARIABLE_TAKEN)},
    {0},
};
/* clang-format on */
