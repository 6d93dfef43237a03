#include "core/options.h"

#include "core/memory.h"
#include "journal/environment.h"
#include "journal/filters.h"
#include "journal/trace_layout.h"

#include <errno.h>
#include <string.h>

struct options options = {.journal_bytes = JOURNAL_USUAL_BYTES, .region_depth = JOURNAL_MAX_DEPTH};

static const char *copy_of_list(const char *variable)
{
    const char *list = getenv(variable);
    size_t size = list ? strlen(list) + 1 : 0;
    char *copy = size > 1 ? memory_get(size) : NULL;
    return copy ? memcpy(copy, list, size) : NULL;
}

struct filter options_read_filter(const char *include, const char *exclude, bool any_case)
{
    return (struct filter){copy_of_list(include), copy_of_list(exclude), any_case};
}

void options_read_limit(const char *variable, uint32_t least, uint32_t most, uint32_t *limit)
{
    const char *text = getenv(variable);
    unsigned long value = text ? strtoul(text, NULL, 10) : 0;
    if (value >= least && value <= most)
        *limit = (uint32_t)value;
}

bool filter_admits(const struct filter *filter, const char *name)
{
    return patterns_admit(filter->include ? filter->include : "",
                          filter->exclude ? filter->exclude : "", name, filter->any_case);
}

bool options_read(void)
{
    const struct filter programs = {getenv(ENV_PROGRAMS_INCLUDE), getenv(ENV_PROGRAMS_EXCLUDE)};
    if (!filter_admits(&programs, program_invocation_short_name))
        return false;
    options_read_limit(ENV_JOURNAL_LIMIT, JOURNAL_LEAST_BYTES, JOURNAL_MAX_BYTES,
                       &options.journal_bytes);
    options_read_limit(ENV_DEPTH_LIMIT, 1, JOURNAL_MAX_DEPTH, &options.region_depth);
    options.regions = options_read_filter(ENV_REGIONS_INCLUDE, ENV_REGIONS_EXCLUDE, false);
    return true;
}

void options_read_trace(void)
{
    options.trace_bytes = TRACE_USUAL_BYTES;
    options_read_limit(ENV_TRACE_LIMIT, TRACE_LEAST_BYTES, TRACE_MAX_BYTES, &options.trace_bytes);
}

bool options_choose_rank(int64_t rank)
{
    const char *ranks = getenv(ENV_COSTLY_RANKS);
    return !ranks || ranges_contain(ranks, rank);
}
