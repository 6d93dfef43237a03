#include "sources/roofline/gaps.h"

/* clang-format off */
const struct gap roofline_gaps[] = {
    [GAP_FLOPS_NO_MODULE] = {"flops_no_module", FEATURE_ROOFLINE,
        "FLOPs were not counted: that needs x86-64, and a jobprof built with Zydis; regions can "
        "declare their work"},
    [GAP_FLOPS_NOT_LOADED] = {"flops_not_loaded", FEATURE_ROOFLINE,
        "FLOPs were not counted, as counter.so did not load: is libZydis on this node?"},
    [GAP_FLOPS_NO_CODE_MEMORY] = {"flops_no_code_memory", FEATURE_ROOFLINE,
        "a thread's FLOPs were not counted, as the system refused it memory that can be written "
        "and executed, or `ulimit -v` or `ulimit -l` left no room for it"},
    [GAP_FLOPS_SHADOW_STACK] = {"flops_shadow_stack", FEATURE_ROOFLINE,
        "FLOPs were not counted, as the program has a shadow stack"},
    [GAP_FLOPS_TABLE_FULL] = {"flops_table_full", 0,
        "the table of counted code was full, so later loops are in \"other code\"; raise "
        "limits.journal"},
    [GAP_FLOPS_UNSEALED] = {"flops_unsealed", FEATURE_ROOFLINE,
        "counts of FLOPs were dropped, as sealing ran out of time; count fewer costly_ranks"},
    [GAP_ROOFS_UNMEASURED] = {"roofs_unmeasured", 0, "the node's roofs were not measured: %s"},
    {"work_ignored", 0,
        "declared work was ignored: it was outside all regions, was negative or no number, or the "
        "call tree was full", COUNTED_AS(GAP_WORK_IGNORED)},
    {0},
};
/* clang-format on */
