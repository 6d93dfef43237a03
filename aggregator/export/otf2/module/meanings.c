#include "export/otf2/module/meanings.h"

#include <string.h>
#include <strings.h>

/* Those that their class does not tell. A name comes before any that it starts with. */
static const struct {
    const char *name;
    OTF2_CollectiveOp operation;
} named_operations[] = {
    {"allgatherv", OTF2_COLLECTIVE_OP_ALLGATHERV},
    {"allgather", OTF2_COLLECTIVE_OP_ALLGATHER},
    {"alltoallv", OTF2_COLLECTIVE_OP_ALLTOALLV},
    {"alltoallw", OTF2_COLLECTIVE_OP_ALLTOALLW},
    {"exscan", OTF2_COLLECTIVE_OP_EXSCAN},
    {"gatherv", OTF2_COLLECTIVE_OP_GATHERV},
    {"gather", OTF2_COLLECTIVE_OP_GATHER},
    {"reduce_scatter_block", OTF2_COLLECTIVE_OP_REDUCE_SCATTER_BLOCK},
    {"reduce_scatter", OTF2_COLLECTIVE_OP_REDUCE_SCATTER},
    {"scatterv", OTF2_COLLECTIVE_OP_SCATTERV},
    {"scatter", OTF2_COLLECTIVE_OP_SCATTER},
};

static bool starts_with(const char *text, const char *prefix)
{
    return strncasecmp(text, prefix, strlen(prefix)) == 0;
}

/* MPI_Start does not say which collective it starts, so that is the plainest of its class. */
int operation_of(const char *call, enum call_class class)
{
    const char *verb = starts_with(call, "MPI_I")  ? call + strlen("MPI_I")
                       : starts_with(call, "MPI_") ? call + strlen("MPI_")
                                                   : call;
    for (size_t i = 0; i < sizeof named_operations / sizeof *named_operations; i++)
        if (starts_with(verb, named_operations[i].name))
            return named_operations[i].operation;
    switch (class) {
    case CALL_BARRIER:
        return OTF2_COLLECTIVE_OP_BARRIER;
    case CALL_FROM_ROOT:
        return OTF2_COLLECTIVE_OP_BCAST;
    case CALL_TO_ROOT:
        return OTF2_COLLECTIVE_OP_REDUCE;
    case CALL_COMBINE:
        return OTF2_COLLECTIVE_OP_ALLREDUCE;
    case CALL_ALL_TO_ALL:
        return OTF2_COLLECTIVE_OP_ALLTOALL;
    case CALL_PREFIX:
        return OTF2_COLLECTIVE_OP_SCAN;
    case CALL_HANDLE:
    case CALL_CONNECT:
        return OTF2_COLLECTIVE_OP_CREATE_HANDLE;
    default:
        return -1;
    }
}

static OTF2_RegionRole role_of_call(enum call_class class)
{
    switch (class) {
    case CALL_SEND:
    case CALL_BUFFERED_SEND:
    case CALL_RECEIVE:
    case CALL_EXCHANGE:
    case CALL_PROBE:
        return OTF2_REGION_ROLE_POINT2POINT;
    case CALL_REMOTE_ACCESS:
    case CALL_EPOCH:
    case CALL_FENCE:
        return OTF2_REGION_ROLE_RMA;
    case CALL_BARRIER:
        return OTF2_REGION_ROLE_BARRIER;
    case CALL_FROM_ROOT:
        return OTF2_REGION_ROLE_COLL_ONE2ALL;
    case CALL_TO_ROOT:
        return OTF2_REGION_ROLE_COLL_ALL2ONE;
    case CALL_COMBINE:
    case CALL_ALL_TO_ALL:
        return OTF2_REGION_ROLE_COLL_ALL2ALL;
    case CALL_PREFIX:
    case CALL_NEIGHBORS:
    case CALL_HANDLE:
    case CALL_CONNECT:
        return OTF2_REGION_ROLE_COLL_OTHER;
    case CALL_FILE_ACCESS:
    case CALL_FILE_JOINT_ACCESS:
        return OTF2_REGION_ROLE_FILE_IO;
    case CALL_FILE_UPKEEP:
        return OTF2_REGION_ROLE_FILE_IO_METADATA;
    default:
        return OTF2_REGION_ROLE_FUNCTION;
    }
}

OTF2_RegionRole role_of(const struct archive_region *region)
{
    switch (region->kind) {
    case ARCHIVE_OF_USER:
        return OTF2_REGION_ROLE_CODE;
    case ARCHIVE_OF_MPI:
        return role_of_call(region->class);
    case ARCHIVE_OF_FILE:
        return OTF2_REGION_ROLE_FILE_IO;
    case ARCHIVE_OF_COPY:
        return OTF2_REGION_ROLE_DATA_TRANSFER;
    case ARCHIVE_OF_KERNEL:
        return OTF2_REGION_ROLE_FUNCTION;
    default:
        return OTF2_REGION_ROLE_WRAPPER;
    }
}

/* `name` is a back end's, or that of one of its calls. */
static OTF2_Paradigm paradigm_of_gpu(const char *name)
{
    if (starts_with(name, "cu"))
        return OTF2_PARADIGM_CUDA;
    if (starts_with(name, "hip") || starts_with(name, "hsa") || starts_with(name, "rocm"))
        return OTF2_PARADIGM_HIP;
    return starts_with(name, "cl") || starts_with(name, "opencl") ? OTF2_PARADIGM_OPENCL
                                                                  : OTF2_PARADIGM_NONE;
}

OTF2_Paradigm paradigm_of(const struct archive_region *region)
{
    switch (region->kind) {
    case ARCHIVE_OF_USER:
        return OTF2_PARADIGM_USER;
    case ARCHIVE_OF_MPI:
        return OTF2_PARADIGM_MPI;
    case ARCHIVE_OF_GPU_CALL:
        return paradigm_of_gpu(region->name);
    case ARCHIVE_OF_KERNEL:
    case ARCHIVE_OF_COPY:
        return paradigm_of_gpu(region->backend);
    default:
        return OTF2_PARADIGM_NONE;
    }
}
