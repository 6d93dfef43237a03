#include "sources/samples/gaps.h"

/* clang-format off */
const struct gap samples_gaps[] = {
    [GAP_SAMPLER_WOULD_INTERRUPT] = {"sampler_would_interrupt", FEATURE_SAMPLE,
        "a process was not sampled: this kernel's timers could interrupt its system calls, and "
        "perf events are not allowed; kernel.perf_event_paranoid must be 2 or less"},
    [GAP_SAMPLER_SIGNALS_WRAPPED] = {"sampler_signals_wrapped", FEATURE_SAMPLE,
        "a process was not sampled, as a sanitizer or another tool handles its signals, or it "
        "does not use the C library"},
    [GAP_SAMPLER_REFUSED] = {"sampler_refused", FEATURE_SAMPLE,
        "a process was not sampled, as the system refused it a timer or memory"},
    [GAP_THREAD_UNSAMPLED] = {"thread_unsampled", FEATURE_SAMPLE,
        "a thread was not sampled to its end, as the system refused it a timer or memory; `ulimit "
        "-v` or `ulimit -l` may leave no room"},
    [GAP_SAMPLES_DROPPED] = {"samples_dropped", FEATURE_SAMPLE,
        "samples were dropped, as the journal or its file system was full"},
    [GAP_SAMPLES_UNSEALED] = {"samples_unsealed", FEATURE_SAMPLE,
        "samples were dropped, as sealing ran out of time; sample fewer costly_ranks"},
    [GAP_CALL_PATHS_FULL] = {"call_paths_full", FEATURE_SAMPLE,
        "the tree of call paths was full, so later ones are cut short; raise limits.journal"},
    [GAP_SAMPLES_AT_TICKS] = {"samples_at_ticks", 0,
        "perf events are not allowed here, so samples came only at the kernel's ticks, and each "
        "counts for several"},
    [GAP_COUNTERS_SHARED] = {"counters_shared", 0,
        "cycles and instructions are too low, as other tools had the counters for a time"},
    [GAP_PYTHON_UNKNOWN] = {"python_unknown", 0,
        "Python's frames are shown as the interpreter's own: the sampler knows CPython 3.11 to "
        "3.14, with its global lock"},
    [GAP_BINARY_UNREAD] = {"binary_unread", 0,
        "%s is shown by offsets, not names: it is damaged, or there was no time to read it"},
    [GAP_BINARY_GONE] = {"binary_gone", 0,
        "%s is shown by offsets, not names: it was deleted, or is out of reach outside the job"},
    [GAP_BINARY_CHANGED] = {"binary_changed", 0,
        "%s is shown by offsets, not names: it has changed since it was loaded"},
    [GAP_BINARY_LINES_UNREAD] = {"binary_lines_unread", 0,
        "%s has no source lines: its debug information is damaged, or there was no time to read "
        "it"},
    [GAP_MORE_BINARIES_UNREAD] = {"more_binaries_unread", 0,
        "more binaries could not be read in full"},
    {0},
};
/* clang-format on */
