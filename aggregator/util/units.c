#include "util/units.h"

#include "util/alloc.h"

#include <math.h>
#include <stdbool.h>

struct unit {
    const char *name;
    double size;
    double until; /* how many of it are too many */
};

static const struct figure unknown = {"n/a"};

/* Three significant digits of the first unit that holds the value. */
static struct figure scaled(double value, const struct unit *units, size_t count)
{
    size_t at = 0;
    while (at + 1 < count && value / units[at].size >= units[at].until - 0.5)
        at++;
    double number = value / units[at].size;
    int decimals = at == 0 || number >= 99.95 ? 0 : number >= 9.995 ? 1 : 2;
    struct figure figure;
    snprintf(figure.text, sizeof figure.text, "%.*f %s", decimals, fmin(number, 99999),
             units[at].name);
    return figure;
}

struct figure figure_seconds(double seconds)
{
    static const struct unit units[] = {{"ns", 1e-9, 1000}, {"us", 1e-6, 1000}, {"ms", 1e-3, 1000},
                                        {"s", 1, 600},      {"min", 60, 600},   {"h", 3600, 0}};
    if (!(seconds >= 0))
        return unknown;
    return seconds == 0 ? (struct figure){"0"} : scaled(seconds, units, LENGTH_OF(units));
}

struct figure figure_bytes(int64_t bytes)
{
    static const struct unit units[] = {{"B", 1, 1024},        {"KiB", 0x1p10, 1024},
                                        {"MiB", 0x1p20, 1024}, {"GiB", 0x1p30, 1024},
                                        {"TiB", 0x1p40, 1024}, {"PiB", 0x1p50, 0}};
    return bytes < 0 ? unknown : scaled((double)bytes, units, LENGTH_OF(units));
}

struct figure figure_bandwidth(double bytes_per_s)
{
    static const struct unit units[] = {{"B/s", 1, 1000},
                                        {"kB/s", 1e3, 1000},
                                        {"MB/s", 1e6, 1000},
                                        {"GB/s", 1e9, 1000},
                                        {"TB/s", 1e12, 0}};
    bool is_known = isfinite(bytes_per_s) && bytes_per_s >= 0;
    return is_known ? scaled(bytes_per_s, units, LENGTH_OF(units)) : unknown;
}

struct figure figure_count(int64_t count)
{
    static const struct unit units[] = {
        {"", 1, 1}, {"M", 1e6, 1000}, {"G", 1e9, 1000}, {"T", 1e12, 1000}, {"P", 1e15, 0}};
    if (count < 0)
        return unknown;
    if (count >= 10000000)
        return scaled((double)count, units, LENGTH_OF(units));
    struct figure figure;
    int millions = (int)count / 1000000, thousands = (int)count / 1000 % 1000,
        ones = (int)count % 1000;
    if (millions)
        snprintf(figure.text, sizeof figure.text, "%d,%03d,%03d", millions, thousands, ones);
    else if (thousands)
        snprintf(figure.text, sizeof figure.text, "%d,%03d", thousands, ones);
    else
        snprintf(figure.text, sizeof figure.text, "%d", ones);
    return figure;
}

struct figure figure_percent(double share)
{
    struct figure figure = unknown;
    if (isfinite(share))
        snprintf(figure.text, sizeof figure.text, "%.1f%%", fmin(fmax(100 * share, 0), 999999));
    return figure;
}

struct figure figure_real(double value)
{
    struct figure figure = {"n/a"};
    if (value >= 999.5 && value < 1e7)
        snprintf(figure.text, sizeof figure.text, "%.0f", value);
    else if (value >= 0 && isfinite(value))
        snprintf(figure.text, sizeof figure.text, value > 0 && value < 0.001 ? "%.1e" : "%.3g",
                 value);
    return figure;
}
