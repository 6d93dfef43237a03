#include "analysis/losses.h"

#include "util/alloc.h"

#include <string.h>

#define EVERYTHING (FEATURE_REGIONS | FEATURE_MPI | FEATURE_GPU | FEATURE_SAMPLE)

/* Stored warnings are only sentences. These are parts of those in seal/, and the first that fits
 * counts. Profiles of earlier releases have them, so none may be taken out. */
static const struct {
    const char *words;
    unsigned features;
} losses[] = {
    {"only the run time is known", EVERYTHING},
    {"records were dropped", EVERYTHING},
    {"records were left out", EVERYTHING},
    {"was not sampled", FEATURE_SAMPLE},
    {"samples were dropped", FEATURE_SAMPLE},
    {"the tree of call paths was full", FEATURE_SAMPLE},
    {"a region was dropped", FEATURE_REGIONS},
    {"too many region names", FEATURE_REGIONS},
    {"too many kernel names", FEATURE_GPU},
    {"a process was not recorded", EVERYTHING},
    {"left jobprof too little memory", EVERYTHING},
    {"ROCTx library were not recorded", FEATURE_REGIONS},
    {"Caliper library were not recorded", FEATURE_REGIONS},
    {"could not join it as a tool", FEATURE_REGIONS},
    {"PMIx library was not instrumented", FEATURE_MPI},
    {"booked outside all regions", 0},
    {"a GPU operation", FEATURE_GPU},
    {"GPU work was not recorded", FEATURE_GPU},
    {"jobprof stepped aside", FEATURE_REGIONS | FEATURE_GPU},
};

unsigned warning_losses(const char *warning)
{
    for (size_t i = 0; i < LENGTH_OF(losses); i++)
        if (strstr(warning, losses[i].words))
            return losses[i].features;
    return 0;
}
