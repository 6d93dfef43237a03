#include "sources/series/tables.h"

#include "model/columns.h"

#include <math.h>

/* clang-format off */
#define ROW struct series_row
#define VALUE(name, metric, unit) NESTED(name, COLUMN_REAL, values[metric], unit)
static const struct column series_columns[] = {
    INTEGER(rank), SECONDS(from_s), SECONDS(to_s),
    VALUE("cpu_s", METRIC_CPU, "s"),
    VALUE("read_bytes", METRIC_READ, "B"),
    VALUE("written_bytes", METRIC_WRITTEN, "B"),
    VALUE("voluntary_switches", METRIC_VOLUNTARY_SWITCHES, NULL),
    VALUE("involuntary_switches", METRIC_INVOLUNTARY_SWITCHES, NULL),
    VALUE("major_faults", METRIC_MAJOR_FAULTS, NULL),
    VALUE("node_energy_j", METRIC_ENERGY, "J"),
    VALUE("resident_bytes", METRIC_RESIDENT, "B"),
    VALUE("virtual_bytes", METRIC_VIRTUAL, "B"),
    VALUE("gpu_memory_bytes", METRIC_GPU_MEMORY, "B"),
    VALUE("gpu_use", METRIC_GPU_USE, NULL),
    VALUE("cpu_hz", METRIC_FREQUENCY, "Hz"),
};
const struct schema series_schema = SCHEMA_OF(ROW, series_columns);
#undef ROW

const struct metric_label metric_labels[METRIC_COUNT] = {
    [METRIC_CPU] = {"cpu_cores", "CPU use", "cores"},
    [METRIC_READ] = {"read_bytes_per_s", "Reading", "B/s"},
    [METRIC_WRITTEN] = {"written_bytes_per_s", "Writing", "B/s"},
    [METRIC_VOLUNTARY_SWITCHES] = {"voluntary_switches_per_s", "Voluntary context switches", "1/s"},
    [METRIC_INVOLUNTARY_SWITCHES] = {"involuntary_switches_per_s", "Involuntary context switches", "1/s"},
    [METRIC_MAJOR_FAULTS] = {"major_faults_per_s", "Major page faults", "1/s"},
    [METRIC_ENERGY] = {"node_watts", "Node power", "W"},
    [METRIC_RESIDENT] = {"resident_bytes", "Resident memory", "B"},
    [METRIC_VIRTUAL] = {"virtual_bytes", "Virtual memory", "B"},
    [METRIC_GPU_MEMORY] = {"gpu_memory_bytes", "GPU memory", "B"},
    [METRIC_GPU_USE] = {"gpu_use", "GPU use", "GPUs"},
    [METRIC_FREQUENCY] = {"cpu_hz", "CPU frequency", "Hz"},
};
/* clang-format on */

enum {
    PARTS = 4,
    LEAST_BINS_IN_PART = 2,
    LEAST_GROWTH_BYTES = 16 << 20,
};

#define WARM_UP_SHARE 0.25
#define LEAST_GROWTH_SHARE 0.1
#define LEAST_SHARE_OF_MEAN_STEP 0.5

void series_join(struct series_row *bin, const struct series_row *next)
{
    double own_s = bin->to_s - bin->from_s, more_s = next->to_s - next->from_s;
    for (int metric = 0; metric < METRIC_COUNT; metric++) {
        double own = bin->values[metric], more = next->values[metric];
        bin->values[metric] = isnan(own) || isnan(more)    ? fmax(own, more)
                              : metric < FIRST_PEAK_METRIC ? own + more
                              : metric < FIRST_MEAN_METRIC
                                  ? fmax(own, more)
                                  : (own * own_s + more * more_s) / (own_s + more_s);
    }
    bin->to_s = next->to_s;
}

/* Each part's lowest level must lie well above the last one's. A step, a plateau and a sawtooth all
 * fail that. */
double series_memory_growth(const struct table *series)
{
    const struct series_row *bins = series->rows;
    size_t first = (size_t)ceil(WARM_UP_SHARE * (double)series->count),
           count = series->count - first;
    if (count < (size_t)PARTS * LEAST_BINS_IN_PART)
        return 0;
    double levels[PARTS], times_s[PARTS];
    for (size_t part = 0; part < PARTS; part++) {
        size_t at = first + part * count / PARTS;
        times_s[part] = bins[at].to_s;
        for (levels[part] = INFINITY; at < first + (part + 1) * count / PARTS; at++)
            levels[part] = fmin(levels[part], bins[at].values[METRIC_RESIDENT]);
    }
    double growth = levels[PARTS - 1] - levels[0],
           rate = growth / (times_s[PARTS - 1] - times_s[0]);
    bool is_steady =
        growth >= fmax(LEAST_GROWTH_BYTES, LEAST_GROWTH_SHARE * levels[0]) && isfinite(rate);
    for (int part = 1; part < PARTS; part++)
        is_steady &= levels[part] - levels[part - 1] >=
                     LEAST_SHARE_OF_MEAN_STEP * rate * (times_s[part] - times_s[part - 1]);
    return is_steady && rate > 0 ? rate : 0;
}
