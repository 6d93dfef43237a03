#include "sources/waits/gaps.h"

/* clang-format off */
const struct gap waits_gaps[] = {
    [GAP_WAITS_PARTIAL] = {"waits_partial", 0,
        "%s left no record of exchanges with other ranks, or a damaged one, so the figures for waiting leave out "
        "that time"},
    {0},
};
/* clang-format on */
