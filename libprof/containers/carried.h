/* What the library outside a container, container.sh and the library inside agree on. */
#ifndef CONTAINERS_CARRIED_H
#define CONTAINERS_CARRIED_H

#include "journal/environment.h"

#define CONTAINER_SPOOL CONTAINER_FOLDER "/spool"

/* The changes that make a container's programs record, each ended by a NUL: "=NAME=value" sets a
 * variable, "+" in front appends to a list, and "?" sets only what is empty. All of it is in
 * hexadecimal, because Apptainer has a shell evaluate the value. */
#define ENV_CARRIED "JOBPROF_CARRIED"

/* Set by container.sh for its trial of the library: the program that is about to start, and the
 * LD_PRELOAD that it would get. */
#define ENV_TRIAL "JOBPROF_TRIAL"
#define ENV_OWN_PRELOAD "JOBPROF_OWN_PRELOAD"

/* The first line of the trial's answer. */
#define TRIAL_PASSED ": jobprof\n"

#endif
