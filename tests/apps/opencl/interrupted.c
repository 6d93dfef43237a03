/* A layer that plays a runtime with one lock. A signal arrives while the third launch holds it. */
#define CL_TARGET_OPENCL_VERSION 300
#include <CL/cl_layer.h>
#include <pthread.h>
#include <signal.h>

static cl_icd_dispatch next, wrappers;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

static cl_int launch(cl_command_queue queue, cl_kernel kernel, cl_uint dimensions,
                     const size_t *offset, const size_t *global, const size_t *local, cl_uint count,
                     const cl_event *after, cl_event *event)
{
    static int launches;
    pthread_mutex_lock(&lock);
    if (++launches == 3)
        raise(SIGTERM);
    pthread_mutex_unlock(&lock);
    return next.clEnqueueNDRangeKernel(queue, kernel, dimensions, offset, global, local, count,
                                       after, event);
}

static cl_int describe(cl_event event, cl_event_info name, size_t size, void *value,
                       size_t *size_out)
{
    pthread_mutex_lock(&lock);
    pthread_mutex_unlock(&lock);
    return next.clGetEventInfo(event, name, size, value, size_out);
}

cl_int clGetLayerInfo(cl_layer_info param_name, size_t param_value_size, void *param_value,
                      size_t *param_value_size_ret)
{
    (void)param_value_size, (void)param_value_size_ret;
    if (param_name != CL_LAYER_API_VERSION || !param_value)
        return CL_INVALID_VALUE;
    *(cl_layer_api_version *)param_value = CL_LAYER_API_VERSION_100;
    return CL_SUCCESS;
}

cl_int clInitLayer(cl_uint num_entries, const cl_icd_dispatch *target_dispatch,
                   cl_uint *num_entries_ret, const cl_icd_dispatch **layer_dispatch_ret)
{
    next.clEnqueueNDRangeKernel = target_dispatch->clEnqueueNDRangeKernel;
    next.clGetEventInfo = target_dispatch->clGetEventInfo;
    wrappers.clEnqueueNDRangeKernel = launch;
    wrappers.clGetEventInfo = describe;
    cl_uint entries = sizeof wrappers / sizeof(void *);
    *num_entries_ret = num_entries < entries ? num_entries : entries;
    *layer_dispatch_ret = &wrappers;
    return CL_SUCCESS;
}
