#include "live/node_meter.h"

#include "util/alloc.h"
#include "util/files.h"
#include "util/text.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

struct zone {
    const char *folder;
    double range_uj, last_uj;
};

static const struct column zone_columns[] = {TEXT_COLUMN(struct zone, folder)};
static const struct schema zone_schema = SCHEMA_OF(struct zone, zone_columns);

static double read_number(const char *folder, const char *name)
{
    char text[32];
    return read_small_file(text, sizeof text, "%s/%s", folder, name) ? strtod(text, NULL) : NAN;
}

/* The other zones are parts of a package, or hold all of these. */
static void add_zone(struct node_meter *meter, const char *folder)
{
    char name[32];
    read_small_file(name, sizeof name, "%s/name", folder);
    struct zone zone = {folder, read_number(folder, "max_energy_range_uj"),
                        read_number(folder, "energy_uj")};
    if ((text_starts_with(name, "package-") || text_starts_with(name, "dram")) &&
        !isnan(zone.last_uj))
        table_append(&meter->zones, &zone);
}

void node_meter_open(struct node_meter *meter, const char *powercap)
{
    *meter = (struct node_meter){{&zone_schema}};
    powercap = powercap ? powercap : "/sys/class/powercap";
    struct names zones;
    folder_list(powercap, "intel-rapl:", "", &zones); /* AMD's have that name too */
    for (size_t i = 0; i < zones.count; i++) {
        char *folder = xformat("%s/%s", powercap, zones.items[i]);
        add_zone(meter, folder);
        free(folder);
    }
    names_destroy(&zones);
    meter->joules = meter->zones.count ? 0 : NAN;

    char text[2048], *at;
    meter->nominal_hz = isnan(node_meter_hz(&(struct node_meter){.nominal_hz = NAN}, 0)) &&
                                read_small_file(text, sizeof text, "/proc/cpuinfo") &&
                                (at = strstr(text, "cpu MHz")) && (at = strchr(at, ':'))
                            ? strtod(at + 1, NULL) * 1e6
                            : NAN;
}

void node_meter_close(struct node_meter *meter)
{
    table_clear(&meter->zones);
}

void node_meter_read(struct node_meter *meter)
{
    FOR_EACH_ROW (struct zone, zone, &meter->zones) {
        double now_uj = read_number(zone->folder, "energy_uj"), used_uj = now_uj - zone->last_uj;
        if (isnan(now_uj))
            continue;
        meter->joules += fmax(used_uj < 0 ? used_uj + zone->range_uj : used_uj, 0) / 1e6;
        zone->last_uj = now_uj;
    }
}

double node_meter_hz(const struct node_meter *meter, int cpu)
{
    char text[32];
    return isnan(meter->nominal_hz) &&
                   read_small_file(text, sizeof text,
                                   "/sys/devices/system/cpu/cpu%d/cpufreq/scaling_cur_freq", cpu)
               ? strtod(text, NULL) * 1e3
               : meter->nominal_hz;
}
