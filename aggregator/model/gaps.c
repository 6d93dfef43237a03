#include "model/gaps.h"

#include "model/heaviest.h"
#include "model/source.h"
#include "util/alloc.h"

#include <string.h>

#define GAP(code, ...) const struct gap gap_##code = {#code, __VA_ARGS__};
#include "model/gaps.def"
#undef GAP

static const struct gap *const own_gaps[] = {
#define GAP(code, ...) &gap_##code,
#include "model/gaps.def"
};

const struct gap *gap_at(size_t index)
{
    if (index < LENGTH_OF(own_gaps))
        return own_gaps[index];
    index -= LENGTH_OF(own_gaps);
    for (size_t i = 0; i < source_count; i++)
        for (const struct gap *gap = all_sources[i]->gaps; gap && gap->code; gap++)
            if (index-- == 0)
                return gap;
    return NULL;
}

const struct gap *gap_with_code(const char *code)
{
    const struct gap *gap;
    for (size_t i = 0; (gap = gap_at(i)); i++)
        if (strcmp(gap->code, code) == 0)
            break;
    return gap;
}

const struct gap *gap_counted_as(uint32_t journal_gap)
{
    const struct gap *gap;
    for (size_t i = 0; (gap = gap_at(i)); i++)
        if (gap->counter == COUNTED_AS((uint64_t)journal_gap))
            break;
    return gap;
}

unsigned gap_spoils(const char *code)
{
    const struct gap *gap = gap_with_code(code);
    return gap ? gap->spoils : 0;
}

bool gap_takes_example(const struct gap *gap)
{
    return !strstr(gap->sentence, "%s");
}

char *gap_text(const struct gap *gap, const char *detail)
{
    const char *sentence = gap->sentence, *slot = strstr(sentence, "%s");
    if (slot)
        return xformat("%.*s%s%s", (int)(slot - sentence), sentence, detail ? detail : "",
                       slot + 2);
    return detail && *detail ? xformat("%s" BEFORE_EXAMPLE "%s" AFTER_EXAMPLE, sentence, detail)
                             : xstrdup(sentence);
}
