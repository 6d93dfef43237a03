/* The payload extension's calls, mixed with the plain ones as NCCL mixes them. */
#include <nvtx3/nvToolsExtPayload.h>
#include <stdio.h>

int main(void)
{
    nvtxDomainHandle_t domain = nvtxDomainCreateA("NCCL");
    nvtxEventAttributes_t event = {.version = NVTX_VERSION,
                                   .size = NVTX_EVENT_ATTRIB_STRUCT_SIZE,
                                   .messageType = NVTX_MESSAGE_TYPE_ASCII,
                                   .message.ascii = "init"};
    nvtxPayloadData_t payload = {NVTX_TYPE_PAYLOAD_SCHEMA_RAW, 1, "x"};
    for (int i = 0; i < 3; i++) {
        nvtxDomainRangePushEx(domain, &event);
        nvtxMarkPayload(domain, &payload, 1);
        printf("%d ", nvtxRangePopPayload(domain, &payload, 1));
    }
    nvtxRangeEndPayload(domain, nvtxDomainRangeStartEx(domain, &event), &payload, 1);
    nvtxDomainRangeEnd(domain, nvtxRangeStartPayload(domain, &payload, 1));
    nvtxRangePushPayload(domain, &payload, 1);
    nvtxDomainRangePop(domain);
    return 0;
}
