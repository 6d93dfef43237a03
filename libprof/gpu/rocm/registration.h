/* What the preloaded library hands the AMD module: a library's call to rocprofiler-register, which
 * is how ROCm's libraries offer their function tables to tools. */
#ifndef GPU_ROCM_REGISTRATION_H
#define GPU_ROCM_REGISTRATION_H

#include <stdbool.h>
#include <stdint.h>

/* rocprofiler_register_library_api_table. Returns 0 if the tables reached rocprofiler-sdk. */
typedef int register_function(const char *library, void *import, uint32_t version, void **tables,
                              uint64_t table_count, void *id);

struct registration {
    register_function *original;
    const char *library;
    void *import;
    uint32_t version;
    void **tables;
    uint64_t table_count;
    void *id;

    bool is_runtime; /* HIP or HSA is starting; the others register as soon as they are loaded */
    int status;
};

static inline void registration_make(struct registration *call)
{
    call->status = call->original(call->library, call->import, call->version, call->tables,
                                  call->table_count, call->id);
}

/* The module's entry point. It makes the call, having joined rocprofiler-sdk first if it is time
 * to. For a runtime whose work will not be recorded, returns why, in at most 63 bytes. */
const char *jobprof_rocm_register(struct registration *call);

#endif
