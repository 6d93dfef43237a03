/* The records that the CUPTI of these headers writes, and proof that the fields which the module
 * reads lie where they did in CUDA 12.0. */
#ifndef RECORDS_H
#define RECORDS_H

#include <cupti.h>
#include <stddef.h>

/* The test passes the newest versions that cupti_activity.h defines. */
#ifndef KERNEL_RECORD
#define KERNEL_RECORD CUpti_ActivityKernel9
#define COPY_RECORD CUpti_ActivityMemcpy5
#define PEER_RECORD CUpti_ActivityMemcpyPtoP4
#define MEMSET_RECORD CUpti_ActivityMemset4
#endif

#define AT(type, field, offset, size)                                                         \
    _Static_assert(offsetof(type, field) == (offset) && sizeof(((type *)0)->field) == (size), \
                   #field)

#define COMMON(type, device, stream, id) \
    AT(type, start, 16, 8);              \
    AT(type, end, 24, 8);                \
    AT(type, deviceId, device, 4);       \
    AT(type, streamId, stream, 4);       \
    AT(type, correlationId, id, 4)

COMMON(KERNEL_RECORD, 40, 48, 92);
COMMON(COPY_RECORD, 32, 40, 44);
COMMON(PEER_RECORD, 32, 40, 60);
COMMON(MEMSET_RECORD, 32, 40, 44);
AT(KERNEL_RECORD, name, 104, 8);
AT(COPY_RECORD, copyKind, 4, 1);
AT(COPY_RECORD, bytes, 8, 8);
AT(PEER_RECORD, bytes, 8, 8);
AT(MEMSET_RECORD, bytes, 8, 8);
AT(CUpti_CallbackData, functionName, 8, 8);
AT(CUpti_CallbackData, functionReturnValue, 24, 8); /* NOLINT(bugprone-sizeof-expression) */
AT(CUpti_CallbackData, correlationId, 64, 4);

#if CUPTI_API_VERSION >= 22
_Static_assert(CUPTI_CB_DOMAIN_STATE == 6 && CUPTI_CBID_STATE_FATAL_ERROR == 1, "fatal errors");
#endif

#endif
