/* The little of NVTX's interface for tools that the module needs, so that it builds without CUDA.
 * The tests compare it with NVIDIA's headers. */
#ifndef ANNOTATIONS_NVTX_ABI_H
#define ANNOTATIONS_NVTX_ABI_H

#include <stddef.h>
#include <stdint.h>

enum nv_message_type {
    NV_MESSAGE_NARROW = 1,
    NV_MESSAGE_WIDE = 2,
    NV_MESSAGE_REGISTERED = 3,
};

struct nv_event {
    uint16_t version, size;
    uint32_t unused[7]; /* category, colour and payload */
    int32_t message_type;
    const void *message;
};

enum {
    NV_EXPORT_CALLBACKS = 1,
    NV_MODULE_CORE = 1,
    NV_MODULE_DOMAINS = 5,
};

enum nv_core_slot {
    NV_MARK_EVENT = 1,
    NV_MARK_NARROW,
    NV_MARK_WIDE,
    NV_START_EVENT,
    NV_START_NARROW,
    NV_START_WIDE,
    NV_END,
    NV_PUSH_EVENT,
    NV_PUSH_NARROW,
    NV_PUSH_WIDE,
    NV_POP,
    NV_CORE_SLOTS
};

enum nv_domain_slot {
    NV_DOMAIN_MARK = 1,
    NV_DOMAIN_START,
    NV_DOMAIN_END,
    NV_DOMAIN_PUSH,
    NV_DOMAIN_POP,
    NV_REGISTER_NARROW = 10,
    NV_REGISTER_WIDE,
    NV_CREATE_NARROW,
    NV_CREATE_WIDE,
    NV_DOMAIN_SLOTS
};

typedef void nv_handler(void);

struct nv_callbacks {
    size_t size;
    /* Gives an array of pointers to the module's slots. Returns 0 on failure. */
    int (*get_slots)(int module, nv_handler ****slots, unsigned *count);
};

/* Extensions have an entry point of their own. */
enum {
    NV_EXTENSION_PAYLOAD = 2,
    NV_PAYLOAD_MAJOR_VERSION = 1, /* the upper byte of `version` */
};

enum nv_payload_slot {
    NV_PAYLOAD_MARK = 2,
    NV_PAYLOAD_PUSH,
    NV_PAYLOAD_POP,
    NV_PAYLOAD_START,
    NV_PAYLOAD_END,
    NV_PAYLOAD_SLOTS
};

struct nv_segment {
    size_t id, slot_count;
    intptr_t *slots;
};

struct nv_extension {
    uint16_t nvtx_version, size, id, version;
    size_t segment_count;
    struct nv_segment *segments;
};

#endif
