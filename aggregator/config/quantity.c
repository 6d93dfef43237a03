#include "config/quantity.h"

#include <math.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

/* So that every value is exact in the digits that we write. Sizes, being whole, have one more. */
#define LARGEST 9e14

struct unit {
    const char *names[5]; /* the first is the one that we write */
    double factor;
    enum quantity kind;
};

/* Within a kind, largest first. As in Slurm, a bare M is a power of two. */
static const struct unit units[] = {
    {{""}, 1, QUANTITY_COUNT},
    {{"TiB", "T", "Ti"}, 0x1p40, QUANTITY_SIZE},
    {{"TB"}, 1e12, QUANTITY_SIZE},
    {{"GiB", "G", "Gi"}, 0x1p30, QUANTITY_SIZE},
    {{"GB"}, 1e9, QUANTITY_SIZE},
    {{"MiB", "M", "Mi"}, 0x1p20, QUANTITY_SIZE},
    {{"MB"}, 1e6, QUANTITY_SIZE},
    {{"KiB", "K", "Ki"}, 0x1p10, QUANTITY_SIZE},
    {{"kB"}, 1e3, QUANTITY_SIZE},
    {{"B", "", "byte", "bytes"}, 1, QUANTITY_SIZE},
    {{"d", "day", "days"}, 86400, QUANTITY_DURATION},
    {{"w", "week", "weeks"}, 7 * 86400, QUANTITY_DURATION},
    {{"h", "hr", "hour", "hours"}, 3600, QUANTITY_DURATION},
    {{"min", "m", "mins", "minute", "minutes"}, 60, QUANTITY_DURATION},
    {{"s", "", "sec", "second", "seconds"}, 1, QUANTITY_DURATION},
    {{"ms"}, 1e-3, QUANTITY_DURATION},
    {{""}, 1, QUANTITY_FRACTION},
    {{"%"}, 0.01, QUANTITY_FRACTION},
    {{"us", "µs"}, 1e-6, QUANTITY_FINE_DURATION}, /* besides those of a duration */
};

static const struct {
    const char *example;
    double steps; /* how many values there are to a unit */
} kinds[] = {
    [QUANTITY_COUNT] = {"a whole number", 1},
    [QUANTITY_SIZE] = {"a size, such as 64MiB", 1},
    [QUANTITY_DURATION] = {"a time, such as 10s, 5min, 12h or 7d", 1e3},
    [QUANTITY_FRACTION] = {"a fraction, such as 0.25 or 25%", 1e9},
    [QUANTITY_FINE_DURATION] = {"a time, such as 500us, 250ms, 90s or 5min", 1e6},
};

static const struct unit *find_unit(enum quantity kind, const char *name)
{
    for (const struct unit *unit = units; unit < units + LENGTH_OF(units); unit++)
        for (size_t i = 0; unit->kind == kind && i < LENGTH_OF(unit->names); i++)
            if (unit->names[i] && strcasecmp(unit->names[i], name) == 0)
                return unit;
    return kind == QUANTITY_FINE_DURATION ? find_unit(QUANTITY_DURATION, name) : NULL;
}

int quantity_parse(enum quantity kind, const char *text, double *value, struct error *error)
{
    char *end;
    double number = strtod(text, &end);
    /* strtod also reads hexadecimal, infinity and a minus. */
    bool is_decimal = end > text && *text != '-' && text + strspn(text, "0123456789.eE+-") >= end;
    const struct unit *unit = is_decimal ? find_unit(kind, end + strspn(end, " ")) : NULL;
    if (!unit || (kind == QUANTITY_COUNT && number != floor(number)))
        return fail(error, "\"%s\" is not %s", text, kinds[kind].example);
    double steps = round(number * unit->factor * kinds[kind].steps);
    if (steps > LARGEST * (kind == QUANTITY_SIZE ? 10 : 1))
        return fail(error, "\"%s\" is too large", text);
    *value = steps / kinds[kind].steps;
    return 0;
}

char *quantity_text(enum quantity kind, double value)
{
    for (const struct unit *unit = units; unit < units + LENGTH_OF(units); unit++)
        if (unit->kind == kind && (unit->factor == 1 || (value && !fmod(value, unit->factor))))
            return xformat("%.*g%s", value == floor(value) ? 16 : 15, value / unit->factor,
                           unit->names[0]);
    return xformat("%.16g", value);
}
