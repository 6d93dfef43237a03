#include "core/node_time.h"

#include "journal/environment.h"
#include "journal/time_namespace.h"

/* A step of the real-time clock, or a lost CPU, also looks like a shift; that costs only the look.
 */
#define SUSPECT_NS 50000

static struct {
    int64_t unix_offset_ns, namespace_offset_ns; /* the node's; the first is 0 if not known */
} node_time;

static int64_t take_integer(const char **at)
{
    int negative = **at == '-';
    uint64_t number = 0;
    for (*at += negative; **at >= '0' && **at <= '9'; ++*at)
        number = number * 10 + (uint64_t)(**at - '0');
    *at += **at == ':';
    return (int64_t)(negative ? -number : number);
}

void node_time_start(void)
{
    const char *text = getenv(ENV_CLOCK);
    if (!text)
        return;
    node_time.unix_offset_ns = take_integer(&text);
    node_time.namespace_offset_ns = take_integer(&text);
    node_time_check();
}

void node_time_check(void)
{
    if (!node_time.unix_offset_ns)
        return;
    uint64_t gap_ns = (uint64_t)clock_unix_offset_ns() - (uint64_t)node_time.unix_offset_ns;
    if (gap_ns + SUSPECT_NS > 2 * (uint64_t)SUSPECT_NS)
        monotonic_shift_ns = (int64_t)((uint64_t)time_namespace_offset_ns() -
                                       (uint64_t)node_time.namespace_offset_ns);
}
