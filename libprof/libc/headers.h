/* Comes before every source that runs in a rank. From glibc 2.38 on, the headers would turn strtol,
 * sscanf and their kin into new functions that also read "0b". */
#pragma GCC system_header

#include <features.h>

#undef __GLIBC_USE_C2X_STRTOL
#undef __GLIBC_USE_C23_STRTOL
#define __GLIBC_USE_C2X_STRTOL 0
#define __GLIBC_USE_C23_STRTOL 0
