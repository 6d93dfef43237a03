/* The release of Caliper whose interface these headers have. */
#ifndef JOBPROF_CALIPER_CONFIG_H
#define JOBPROF_CALIPER_CONFIG_H

#define CALIPER_MAJOR_VERSION 2
#define CALIPER_MINOR_VERSION 14
#define CALIPER_PATCH_VERSION 0
#define CALIPER_VERSION "2.14.0+jobprof"

/* For code that must tell the two apart. */
#define CALIPER_IS_JOBPROF 1

#endif
