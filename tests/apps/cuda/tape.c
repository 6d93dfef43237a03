/* Writes down what the real CUPTI tells the module, and the program's NVTX ranges, for replay.c.
 * It is linked to the real library, where dlsym finds the other functions. tests/data/cuda/record
 * runs it. The file that TAPE names gets a line for each event, which begins with its thread:
 *
 *   cupti VERSION
 *   enter DOMAIN ID CORRELATION NAME    leave DOMAIN ID CORRELATION NAME RESULT
 *   notify DOMAIN ID                    push NAME, pop
 *   lend BUFFER                         record BUFFER HEX [KERNEL], and then: return BUFFER */
#define NVTX_NO_IMPL
#include <cupti.h>
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <nvtx3/nvToolsExt.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    MOST_BUFFERS = 4096,
    LINE_BYTES = 16384,
};

static CUpti_CallbackFunc subscriber;
static CUpti_BuffersCallbackRequestFunc request;
static CUpti_BuffersCallbackCompleteFunc deliver;
static uint8_t *lent[MOST_BUFFERS];
static int tape, threads, loans;
static __thread bool is_in_module;

__attribute__((format(printf, 1, 2))) static void note(const char *format, ...)
{
    static __thread int thread = -1;
    int saved_errno = errno;
    if (thread < 0)
        thread = __atomic_fetch_add(&threads, 1, __ATOMIC_RELAXED);
    char line[LINE_BYTES];
    int length = sprintf(line, "%d ", thread);
    va_list arguments;
    va_start(arguments, format);
    length += vsnprintf(line + length, sizeof line - length, format, arguments);
    va_end(arguments);
    if (length >= LINE_BYTES || write(tape, line, length) != length)
        abort();
    errno = saved_errno;
}

static void *real(const char *name)
{
    Dl_info library;
    dladdr(cuptiGetVersion, &library);
    return dlsym(dlopen(library.dli_fname, RTLD_NOW | RTLD_NOLOAD), name);
}

/* In a replay the module makes its own calls again. */
static bool is_the_modules_call(void)
{
    char name[16] = "";
    pthread_getname_np(pthread_self(), name, sizeof name);
    return is_in_module || strcmp(name, "jobprof-gpu") == 0;
}

static void note_call(CUpti_CallbackDomain domain, uint32_t id, const CUpti_CallbackData *call)
{
    if (call->callbackSite == CUPTI_API_ENTER)
        note("enter %d %u %u %s\n", domain, id, call->correlationId, call->functionName);
    else
        note("leave %d %u %u %s %d\n", domain, id, call->correlationId, call->functionName,
             call->functionReturnValue ? *(const int *)call->functionReturnValue : 0);
}

static void on_callback(void *own, CUpti_CallbackDomain domain, uint32_t id, const void *data)
{
    if (domain != CUPTI_CB_DOMAIN_RUNTIME_API && domain != CUPTI_CB_DOMAIN_DRIVER_API)
        note("notify %d %u\n", domain, id);
    else if (!is_the_modules_call())
        note_call(domain, id, data);
    bool was_in_module = is_in_module;
    is_in_module = true;
    subscriber(own, domain, id, data);
    is_in_module = was_in_module;
}

CUptiResult cuptiSubscribe(CUpti_SubscriberHandle *handle, CUpti_CallbackFunc callback, void *data)
{
    uint32_t version = 0;
    cuptiGetVersion(&version);
    note("cupti %u\n", version);
    subscriber = callback;
    __typeof__(cuptiSubscribe) *subscribe = real(__func__);
    return subscribe(handle, on_callback, data);
}

static void on_request(uint8_t **records, size_t *size, size_t *most_records)
{
    request(records, size, most_records);
    int number = __atomic_fetch_add(&loans, 1, __ATOMIC_RELAXED);
    if (!*records || number >= MOST_BUFFERS)
        abort();
    memset(*records, 0, *size); /* padding would show the heap */
    lent[number] = *records;
    note("lend %d\n", number);
}

static void note_record(int buffer, const CUpti_Activity *record, const void *end)
{
    char hex[LINE_BYTES / 4] = "", *at = hex;
    for (const uint8_t *byte = (const void *)record; byte != end && at < hex + sizeof hex - 2;)
        at += sprintf(at, "%02x", *byte++);
    if (record->kind == CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL)
        note("record %d %s %s\n", buffer, hex, ((const CUpti_ActivityKernel9 *)record)->name);
    else
        note("record %d %s\n", buffer, hex);
}

static void on_delivery(CUcontext context, uint32_t stream, uint8_t *records, size_t size,
                        size_t filled)
{
    int number = MOST_BUFFERS - 1;
    while (number && lent[number] != records)
        number--;
    CUpti_Activity *last = NULL, *next = NULL;
    for (; cuptiActivityGetNextRecord(records, filled, &next) == CUPTI_SUCCESS; last = next)
        if (last)
            note_record(number, last, next);
    if (last)
        note_record(number, last, records + filled);
    note("return %d\n", number);
    deliver(context, stream, records, size, filled);
}

CUptiResult cuptiActivityRegisterCallbacks(CUpti_BuffersCallbackRequestFunc funcBufferRequested,
                                           CUpti_BuffersCallbackCompleteFunc funcBufferCompleted)
{
    request = funcBufferRequested;
    deliver = funcBufferCompleted;
    __typeof__(cuptiActivityRegisterCallbacks) *offer = real(__func__);
    return offer(on_request, on_delivery);
}

static int push(const char *name)
{
    note("push %s\n", name);
    return 0;
}

static int pop(void)
{
    note("pop\n");
    return 0;
}

int InitializeInjectionNvtx2(NvtxGetExportTableFunc_t get_export)
{
    const NvtxExportTableCallbacks *callbacks = get_export(NVTX_ETID_CALLBACKS);
    NvtxFunctionTable slots;
    unsigned count;
    if (!callbacks->GetModuleFunctionTable(NVTX_CB_MODULE_CORE, &slots, &count))
        return 0;
    *slots[NVTX_CBID_CORE_RangePushA] = (NvtxFunctionPointer)push;
    *slots[NVTX_CBID_CORE_RangePop] = (NvtxFunctionPointer)pop;
    return 1;
}

__attribute__((constructor)) static void open_tape(void)
{
    const char *path = getenv("TAPE");
    if (!path || (tape = open(path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0644)) < 0)
        abort();
}
