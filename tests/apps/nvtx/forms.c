/* Every form of NVTX's calls. With OLD_LIBRARY, through the shared library of version 2. */
#ifdef OLD_LIBRARY
#define NVTX_NO_IMPL
#endif
#include <nvtx3/nvToolsExt.h>
#include <stdio.h>
#include <wchar.h>

enum {
    LONG_NAME = 3000
};

static const nvtxEventAttributes_t *event(nvtxMessageType_t type, const void *message)
{
    static nvtxEventAttributes_t attributes;
    attributes = (nvtxEventAttributes_t){.version = NVTX_VERSION,
                                         .size = NVTX_EVENT_ATTRIB_STRUCT_SIZE,
                                         .category = 7,
                                         .messageType = (int32_t)type,
                                         .message.ascii = message};
    return &attributes;
}

static void say(int level)
{
    printf("%d ", level);
}

static void pushes(void)
{
    say(nvtxRangePushA("a"));
    say(nvtxRangePushW(L"w\u00e9\u20ac\U0001f600"));
    say(nvtxRangePushEx(event(NVTX_MESSAGE_TYPE_ASCII, "ex")));
    say(nvtxDomainRangePushEx(NULL, event(NVTX_MESSAGE_TYPE_UNICODE, L"default")));
    say(nvtxRangePop());
    say(nvtxDomainRangePop(NULL));
    say(nvtxRangePop());
    say(nvtxRangePop());
}

static void starts_and_marks(void)
{
    nvtxRangeId_t a = nvtxRangeStartA("start a"), w = nvtxRangeStartW(L"start w");
    nvtxRangeId_t ex = nvtxRangeStartEx(event(NVTX_MESSAGE_TYPE_ASCII, "start ex"));
    nvtxMarkA("mark");
    nvtxMarkW(L"mark");
    nvtxMarkEx(event(NVTX_MESSAGE_TYPE_REGISTERED, nvtxDomainRegisterStringA(NULL, "mark")));
    nvtxRangeEnd(ex);
    nvtxDomainRangeEnd(NULL, w);
    nvtxRangeEnd(a);
    nvtxRangeEnd(0);
}

static void domains(void)
{
    char text[] = "solve";
    nvtxDomainHandle_t domain = nvtxDomainCreateA("lib"), again = nvtxDomainCreateW(L"lib");
    nvtxStringHandle_t narrow = nvtxDomainRegisterStringA(domain, text);
    nvtxStringHandle_t wide = nvtxDomainRegisterStringW(domain, L"\u00e9");
    text[0] = 'X';
    say(nvtxDomainRangePushEx(domain, event(NVTX_MESSAGE_TYPE_REGISTERED, narrow)));
    say(nvtxDomainRangePushEx(again, event(NVTX_MESSAGE_TYPE_REGISTERED, wide)));
    say(nvtxDomainRangePop(domain));
    nvtxDomainRangeEnd(domain,
                       nvtxDomainRangeStartEx(domain, event(NVTX_MESSAGE_TYPE_ASCII, "io")));
    nvtxDomainMarkEx(domain, NULL);
    say(nvtxDomainRangePop(again));
    nvtxDomainDestroy(domain);
}

static void odd_names(void)
{
    static wchar_t long_name[LONG_NAME + 1];
    nvtxRangePushA(NULL);
    nvtxRangePop();
    nvtxRangePushEx(NULL);
    nvtxRangePop();
    nvtxRangeEnd(nvtxRangeStartW(NULL));
    nvtxMarkEx(event(NVTX_MESSAGE_UNKNOWN, (const void *)1));
    nvtxMarkEx(event(NVTX_MESSAGE_TYPE_REGISTERED, NULL));
    nvtxMarkA("");
    nvtxMarkW((const wchar_t[]){0xd800, -1, 0});
    wmemset(long_name, L'x', LONG_NAME);
    nvtxMarkW(long_name);
    nvtxDomainMarkEx(nvtxDomainCreateA("d"), event(NVTX_MESSAGE_TYPE_UNICODE, long_name));
}

int main(void)
{
    pushes();
    starts_and_marks();
    domains();
    odd_names();
    return 0;
}
