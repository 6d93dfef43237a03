/* Compiles only if the module's own declarations agree with NVIDIA's. */
#include "annotations/nvtx_abi.h"

#include <nvtx3/nvToolsExtPayload.h>

#define SAME(ours, theirs) _Static_assert((size_t)(ours) == (size_t)(theirs), #ours)
#define MEMBER(ours, our_member, theirs, their_member)                \
    SAME(offsetof(ours, our_member), offsetof(theirs, their_member)); \
    SAME(sizeof(__typeof__(((ours *)0)->our_member)),                 \
         sizeof(__typeof__(((theirs *)0)->their_member)))

SAME(NV_MESSAGE_NARROW, NVTX_MESSAGE_TYPE_ASCII);
SAME(NV_MESSAGE_WIDE, NVTX_MESSAGE_TYPE_UNICODE);
SAME(NV_MESSAGE_REGISTERED, NVTX_MESSAGE_TYPE_REGISTERED);
SAME(sizeof(struct nv_event), sizeof(nvtxEventAttributes_t));
MEMBER(struct nv_event, size, nvtxEventAttributes_t, size);
MEMBER(struct nv_event, message_type, nvtxEventAttributes_t, messageType);
MEMBER(struct nv_event, message, nvtxEventAttributes_t, message);
SAME(sizeof(uint64_t), sizeof(nvtxRangeId_t));

SAME(NV_EXPORT_CALLBACKS, NVTX_ETID_CALLBACKS);
SAME(NV_MODULE_CORE, NVTX_CB_MODULE_CORE);
SAME(NV_MODULE_DOMAINS, NVTX_CB_MODULE_CORE2);
MEMBER(struct nv_callbacks, size, NvtxExportTableCallbacks, struct_size);
MEMBER(struct nv_callbacks, get_slots, NvtxExportTableCallbacks, GetModuleFunctionTable);
SAME(sizeof(int), sizeof(NvtxCallbackModule));

SAME(NV_MARK_EVENT, NVTX_CBID_CORE_MarkEx);
SAME(NV_MARK_NARROW, NVTX_CBID_CORE_MarkA);
SAME(NV_MARK_WIDE, NVTX_CBID_CORE_MarkW);
SAME(NV_START_EVENT, NVTX_CBID_CORE_RangeStartEx);
SAME(NV_START_NARROW, NVTX_CBID_CORE_RangeStartA);
SAME(NV_START_WIDE, NVTX_CBID_CORE_RangeStartW);
SAME(NV_END, NVTX_CBID_CORE_RangeEnd);
SAME(NV_PUSH_EVENT, NVTX_CBID_CORE_RangePushEx);
SAME(NV_PUSH_NARROW, NVTX_CBID_CORE_RangePushA);
SAME(NV_PUSH_WIDE, NVTX_CBID_CORE_RangePushW);
SAME(NV_POP, NVTX_CBID_CORE_RangePop);
SAME(NV_DOMAIN_MARK, NVTX_CBID_CORE2_DomainMarkEx);
SAME(NV_DOMAIN_START, NVTX_CBID_CORE2_DomainRangeStartEx);
SAME(NV_DOMAIN_END, NVTX_CBID_CORE2_DomainRangeEnd);
SAME(NV_DOMAIN_PUSH, NVTX_CBID_CORE2_DomainRangePushEx);
SAME(NV_DOMAIN_POP, NVTX_CBID_CORE2_DomainRangePop);
SAME(NV_REGISTER_NARROW, NVTX_CBID_CORE2_DomainRegisterStringA);
SAME(NV_REGISTER_WIDE, NVTX_CBID_CORE2_DomainRegisterStringW);
SAME(NV_CREATE_NARROW, NVTX_CBID_CORE2_DomainCreateA);
SAME(NV_CREATE_WIDE, NVTX_CBID_CORE2_DomainCreateW);

SAME(NV_EXTENSION_PAYLOAD, NVTX_EXT_PAYLOAD_MODULEID);
SAME(NV_PAYLOAD_MAJOR_VERSION, NVTX_EXT_PAYLOAD_COMPATID >> 8);
SAME(NV_PAYLOAD_MARK, NVTX3EXT_CBID_nvtxMarkPayload);
SAME(NV_PAYLOAD_PUSH, NVTX3EXT_CBID_nvtxRangePushPayload);
SAME(NV_PAYLOAD_POP, NVTX3EXT_CBID_nvtxRangePopPayload);
SAME(NV_PAYLOAD_START, NVTX3EXT_CBID_nvtxRangeStartPayload);
SAME(NV_PAYLOAD_END, NVTX3EXT_CBID_nvtxRangeEndPayload);
MEMBER(struct nv_segment, slot_count, nvtxExtModuleSegment_t, slotCount);
MEMBER(struct nv_segment, slots, nvtxExtModuleSegment_t, functionSlots);
MEMBER(struct nv_extension, size, nvtxExtModuleInfo_t, structSize);
MEMBER(struct nv_extension, id, nvtxExtModuleInfo_t, moduleId);
MEMBER(struct nv_extension, version, nvtxExtModuleInfo_t, compatId);
MEMBER(struct nv_extension, segment_count, nvtxExtModuleInfo_t, segmentsCount);
MEMBER(struct nv_extension, segments, nvtxExtModuleInfo_t, segments);
