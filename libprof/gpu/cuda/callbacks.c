#include "gpu/cuda/callbacks.h"

#include "gpu/cuda/activity.h"
#include "gpu/cuda/buffers.h"
#include "gpu/cuda/calls.h"
#include "gpu/cuda/devices.h"
#include "gpu/cuda/launches.h"
#include "gpu/cuda/library.h"
#include "gpu/cuda/module.h"

#include <errno.h>
#include <unistd.h>

/* The first headers of CUDA 12 lack these, and their libraries refuse them. */
enum {
    DOMAIN_STATE = 6,
    STATE_FATAL_ERROR = 1,
};

enum {
    LONGEST_WAIT_MS = 1000
};

static CUpti_SubscriberHandle subscriber;
static int open_captures, open_calls;
static bool takes_no_more;

/* Calls nest: the runtime calls the driver. An exit can come with no entry, as the module is loaded
 * in the middle of the first call. So calls are matched by identity, and not by counting depth. */
static __thread struct {
    bool is_ignored;
    const struct call *outermost;
    uint32_t timer;
    const struct call *launcher; /* the outermost call that launches */
    uint32_t launch_id;
    gpu_origin origin;
    bool was_captured;
} self;

static void begin_launch(const struct call *call, uint32_t id)
{
    if (!self.launcher) {
        self.launcher = call;
        self.launch_id = id;
        self.origin = host->launch();
        self.was_captured = false;
        launch_begin(id, self.origin);
    } else if (id != self.launch_id) {
        launch_alias(id, self.launch_id, self.origin);
    }
}

static void end_launch(bool worked)
{
    /* Only the new graph node tells that a launch was captured, and CUPTI does not promise it. */
    bool must_record = (self.launcher->traits & CALL_RUNS_KERNEL) &&
                       !__atomic_load_n(&open_captures, __ATOMIC_RELAXED);
    enum launch_outcome outcome = must_record ? LAUNCH_MUST_RECORD : LAUNCH_MAY_RECORD;
    launch_end(self.launch_id, worked && !self.was_captured ? outcome : LAUNCH_RAN_NOTHING,
               buffers_last_lent());
    self.launcher = NULL;
}

static void end_outermost(void)
{
    if (self.launcher)
        end_launch(false);
    host->call_end(self.timer);
    if (self.outermost)
        __atomic_sub_fetch(&open_calls, 1, __ATOMIC_RELAXED);
    self.outermost = NULL;
    self.timer = 0;
}

/* A capture that has gone wrong is ended by a call that fails. */
static void count_captures(const struct call *call, bool worked)
{
    if ((call->traits & CALL_BEGINS_CAPTURE) && worked)
        __atomic_add_fetch(&open_captures, 1, __ATOMIC_RELAXED);
    if ((call->traits & CALL_ENDS_CAPTURE) &&
        __atomic_sub_fetch(&open_captures, 1, __ATOMIC_RELAXED) < 0)
        __atomic_add_fetch(&open_captures, 1, __ATOMIC_RELAXED);
}

static void enter_call(const struct call *call, uint32_t id)
{
    /* No call is inside itself, so the last one was left by a jump. */
    if (call == self.outermost)
        end_outermost();
    if (!self.outermost) {
        self.is_ignored = true;
        devices_name();
        if (call->traits & CALL_ENDS_CONTEXT)
            activity_flush();
        self.is_ignored = false;
        self.outermost = call;
        __atomic_add_fetch(&open_calls, 1, __ATOMIC_RELAXED);
        self.timer = host->call_begin(call->name, call->traits & CALL_BLOCKS);
    }
    if (call->traits & CALL_LAUNCHES)
        begin_launch(call, id);
}

static void exit_call(const struct call *call, const void *result)
{
    /* Both cudaError_t and CUresult are ints, and 0 is success. */
    bool worked = !result || *(const int *)result == 0;
    if (call == self.launcher)
        end_launch(worked);
    if (call == self.outermost) {
        count_captures(call, worked);
        end_outermost();
    }
}

static void on_call(bool is_driver, CUpti_CallbackId id, const CUpti_CallbackData *data)
{
    const struct call *call = call_find(is_driver, id, data->functionName);
    if (!call || (call->traits & CALL_IS_TRIVIAL))
        return;
    if (data->callbackSite != CUPTI_API_ENTER)
        exit_call(call, data->functionReturnValue);
    else if (!__atomic_load_n(&takes_no_more, __ATOMIC_RELAXED))
        enter_call(call, data->correlationId);
}

static void on_resource(CUpti_CallbackId id)
{
    if (id == CUPTI_CBID_RESOURCE_CU_INIT_FINISHED) {
        devices_allow_naming();
    } else if (id == CUPTI_CBID_RESOURCE_CONTEXT_CREATED) {
        devices_allow_naming();
        module_watch_exit();
    } else if (id == CUPTI_CBID_RESOURCE_GRAPHNODE_CREATED) {
        self.was_captured = true;
    } else if (id == CUPTI_CBID_RESOURCE_CONTEXT_DESTROY_STARTING &&
               !(self.outermost && (self.outermost->traits & CALL_ENDS_CONTEXT))) {
        activity_flush(); /* the last release of a primary context, which no call announces */
    }
}

/* CUPTI detaches itself, so no exit from the current call will come. */
static void on_fatal_error(void)
{
    end_outermost();
    module_step_aside("CUDA: CUPTI stopped with a fatal error during the run");
}

static void CUPTIAPI on_callback(void *unused, CUpti_CallbackDomain domain, CUpti_CallbackId id,
                                 const void *data)
{
    (void)unused;
    if (!module_is_recording())
        return;
    int saved_errno = errno;
    if ((int)domain == DOMAIN_STATE && id == STATE_FATAL_ERROR)
        on_fatal_error();
    else if (domain == CUPTI_CB_DOMAIN_RESOURCE)
        on_resource(id);
    else if (!self.is_ignored &&
             (domain == CUPTI_CB_DOMAIN_RUNTIME_API || domain == CUPTI_CB_DOMAIN_DRIVER_API))
        on_call(domain == CUPTI_CB_DOMAIN_DRIVER_API, id, data);
    errno = saved_errno;
}

/* Trivial calls are switched off in CUPTI, which saves its share of their cost too. */
static bool enable_calls(CUpti_CallbackDomain domain)
{
    if (!library_check("cuptiEnableDomain", cupti.EnableDomain(1, subscriber, domain)))
        return false;
    const char *name;
    for (uint32_t id = 1; id < MOST_CALL_IDS; id++)
        if (cupti.GetCallbackName(domain, id, &name) == CUPTI_SUCCESS && name &&
            (call_describe(name).traits & CALL_IS_TRIVIAL))
            cupti.EnableCallback(0, subscriber, domain, id);
    return true;
}

static bool enable_resources(void)
{
    static const CUpti_CallbackId ids[] = {
        CUPTI_CBID_RESOURCE_CU_INIT_FINISHED, CUPTI_CBID_RESOURCE_CONTEXT_CREATED,
        CUPTI_CBID_RESOURCE_CONTEXT_DESTROY_STARTING, CUPTI_CBID_RESOURCE_GRAPHNODE_CREATED};
    for (size_t i = 0; i < sizeof ids / sizeof *ids; i++)
        if (!library_check("cuptiEnableCallback",
                           cupti.EnableCallback(1, subscriber, CUPTI_CB_DOMAIN_RESOURCE, ids[i])))
            return false;
    return true;
}

bool callbacks_start(void)
{
    if (!library_check("cuptiSubscribe", cupti.Subscribe(&subscriber, on_callback, NULL)))
        return false;
    if (!enable_calls(CUPTI_CB_DOMAIN_RUNTIME_API) || !enable_calls(CUPTI_CB_DOMAIN_DRIVER_API) ||
        !enable_resources()) {
        callbacks_stop();
        return false;
    }
    cupti.EnableCallback(1, subscriber, (CUpti_CallbackDomain)DOMAIN_STATE, STATE_FATAL_ERROR);
    return true;
}

void callbacks_take_no_more(void)
{
    __atomic_store_n(&takes_no_more, true, __ATOMIC_RELAXED);
    if (self.outermost)
        end_outermost();
}

void callbacks_stop(void)
{
    for (int ms = 0; ms < LONGEST_WAIT_MS && __atomic_load_n(&open_calls, __ATOMIC_RELAXED); ms++)
        usleep(1000);
    cupti.Unsubscribe(subscriber);
}

void callbacks_ignore_thread(void)
{
    self.is_ignored = true;
}
