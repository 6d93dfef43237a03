/* nvtx.so: the tool that NVTX loads, once for each object that uses it. It decodes each call and
 * hands it to the preloaded library. The handle of a domain or a string is its interned text. */
#include "annotations/nvtx_abi.h"
#include "annotations/range_host.h"
#include "journal/layout.h"

#include <pthread.h>
#include <stdbool.h>

#pragma weak jobprof_connect_ranges

#define EXPORTED __attribute__((visibility("default")))
#define HANDLER(function) ((nv_handler *)(function))

/* Past the longest name, so that it is cut just where a narrow one would be. */
typedef char text_buffer[JOURNAL_NAME_MAX + 4];

static struct range_host host;
static bool is_connected;

/* To UTF-8. libc would need a locale for it. */
static const char *narrow(const wchar_t *wide, text_buffer buffer)
{
    static const unsigned char leads[] = {0, 0xc0, 0xe0, 0xf0};
    size_t length = 0;
    for (; wide && *wide && length < JOURNAL_NAME_MAX; wide++) {
        uint32_t code = (uint32_t)*wide;
        if (code > 0x10ffff || (code >= 0xd800 && code <= 0xdfff))
            code = 0xfffd;
        unsigned more = (code >= 0x80) + (code >= 0x800) + (code >= 0x10000);
        buffer[length++] = (char)(leads[more] | code >> 6 * more);
        while (more--)
            buffer[length++] = (char)(0x80 | (code >> 6 * more & 0x3f));
    }
    buffer[length] = '\0';
    return buffer;
}

/* A `size` of 0 is taken for a program that forgot to set it. */
static const char *message_of(const struct nv_event *event, text_buffer buffer)
{
    if (!event || (event->size && event->size < sizeof *event))
        return NULL;
    if (event->message_type == NV_MESSAGE_NARROW || event->message_type == NV_MESSAGE_REGISTERED)
        return event->message;
    return event->message_type == NV_MESSAGE_WIDE ? narrow(event->message, buffer) : NULL;
}

static void domain_mark(const char *domain, const struct nv_event *event)
{
    text_buffer buffer;
    host.mark(domain, message_of(event, buffer));
}

static void mark_event(const struct nv_event *event)
{
    domain_mark(NULL, event);
}

static void mark_narrow(const char *name)
{
    host.mark(NULL, name);
}

static void mark_wide(const wchar_t *name)
{
    text_buffer buffer;
    host.mark(NULL, narrow(name, buffer));
}

static uint64_t domain_start(const char *domain, const struct nv_event *event)
{
    text_buffer buffer;
    return host.start(domain, message_of(event, buffer));
}

static uint64_t start_event(const struct nv_event *event)
{
    return domain_start(NULL, event);
}

static uint64_t start_narrow(const char *name)
{
    return host.start(NULL, name);
}

static uint64_t start_wide(const wchar_t *name)
{
    text_buffer buffer;
    return host.start(NULL, narrow(name, buffer));
}

static void domain_end(const char *domain, uint64_t id)
{
    (void)domain;
    host.end(id);
}

static int domain_push(const char *domain, const struct nv_event *event)
{
    text_buffer buffer;
    return host.push(domain, message_of(event, buffer));
}

static int push_event(const struct nv_event *event)
{
    return domain_push(NULL, event);
}

static int push_narrow(const char *name)
{
    return host.push(NULL, name);
}

static int push_wide(const wchar_t *name)
{
    text_buffer buffer;
    return host.push(NULL, narrow(name, buffer));
}

static int pop(void)
{
    return host.pop(NULL);
}

static const char *create_narrow(const char *text)
{
    return host.intern(text ? text : "");
}

static const char *create_wide(const wchar_t *text)
{
    text_buffer buffer;
    return host.intern(narrow(text, buffer));
}

static const char *register_narrow(const char *domain, const char *text)
{
    (void)domain;
    return create_narrow(text);
}

static const char *register_wide(const char *domain, const wchar_t *text)
{
    (void)domain;
    return create_wide(text);
}

/* Payloads, which follow these functions' arguments, are not decoded. But the calls must be seen:
 * NCCL pushes a range by name and pops it with a payload. */

static void payload_mark(const char *domain)
{
    host.mark(domain, NULL);
}

static int payload_push(const char *domain)
{
    return host.push(domain, NULL);
}

static uint64_t payload_start(const char *domain)
{
    return host.start(domain, NULL);
}

static void connect_once(void)
{
    is_connected = jobprof_connect_ranges && jobprof_connect_ranges(RANGE_HOST_VERSION, &host) == 0;
}

static bool connect_host(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, connect_once);
    return is_connected;
}

static bool install(const struct nv_callbacks *callbacks, int module, nv_handler *const *handlers,
                    unsigned handler_count)
{
    nv_handler ***slots = NULL;
    unsigned slot_count = 0;
    if (!callbacks->get_slots(module, &slots, &slot_count) || !slots)
        return false;
    for (unsigned i = 0; i < handler_count && i < slot_count; i++)
        if (handlers[i] && slots[i])
            *slots[i] = handlers[i];
    return true;
}

/* When either entry point returns 0, NVTX behaves as it does without a tool. */
EXPORTED int InitializeInjectionNvtx2(const void *(*get_export)(uint32_t id))
{
    const struct nv_callbacks *callbacks = connect_host() ? get_export(NV_EXPORT_CALLBACKS) : NULL;
    if (!callbacks || callbacks->size < sizeof *callbacks)
        return 0;
    nv_handler *const core[NV_CORE_SLOTS] = {
        [NV_MARK_EVENT] = HANDLER(mark_event),
        [NV_MARK_NARROW] = HANDLER(mark_narrow),
        [NV_MARK_WIDE] = HANDLER(mark_wide),
        [NV_START_EVENT] = HANDLER(start_event),
        [NV_START_NARROW] = HANDLER(start_narrow),
        [NV_START_WIDE] = HANDLER(start_wide),
        [NV_END] = HANDLER(host.end),
        [NV_PUSH_EVENT] = HANDLER(push_event),
        [NV_PUSH_NARROW] = HANDLER(push_narrow),
        [NV_PUSH_WIDE] = HANDLER(push_wide),
        [NV_POP] = HANDLER(pop),
    };
    nv_handler *const domains[NV_DOMAIN_SLOTS] = {
        [NV_DOMAIN_MARK] = HANDLER(domain_mark),
        [NV_DOMAIN_START] = HANDLER(domain_start),
        [NV_DOMAIN_END] = HANDLER(domain_end),
        [NV_DOMAIN_PUSH] = HANDLER(domain_push),
        [NV_DOMAIN_POP] = HANDLER(host.pop),
        [NV_REGISTER_NARROW] = HANDLER(register_narrow),
        [NV_REGISTER_WIDE] = HANDLER(register_wide),
        [NV_CREATE_NARROW] = HANDLER(create_narrow),
        [NV_CREATE_WIDE] = HANDLER(create_wide),
    };
    if (!install(callbacks, NV_MODULE_CORE, core, NV_CORE_SLOTS))
        return 0;
    install(callbacks, NV_MODULE_DOMAINS, domains, NV_DOMAIN_SLOTS);
    return 1;
}

EXPORTED int InitializeInjectionNvtxExtension(const struct nv_extension *extension)
{
    if (!connect_host() || !extension || extension->size < sizeof *extension ||
        extension->id != NV_EXTENSION_PAYLOAD ||
        extension->version >> 8 != NV_PAYLOAD_MAJOR_VERSION || !extension->segment_count ||
        extension->segments->slot_count < NV_PAYLOAD_SLOTS)
        return 0;
    intptr_t *slots = extension->segments->slots;
    slots[NV_PAYLOAD_MARK] = (intptr_t)payload_mark;
    slots[NV_PAYLOAD_PUSH] = (intptr_t)payload_push;
    slots[NV_PAYLOAD_POP] = (intptr_t)host.pop;
    slots[NV_PAYLOAD_START] = (intptr_t)payload_start;
    slots[NV_PAYLOAD_END] = (intptr_t)domain_end;
    return 1;
}
