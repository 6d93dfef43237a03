/* A node's energy, from RAPL, and its CPUs' frequencies. Each is NaN where it cannot be read. */
#ifndef LIVE_NODE_METER_H
#define LIVE_NODE_METER_H

#include "model/table.h"

struct node_meter {
    struct table zones;
    double joules; /* since it was opened */
    double nominal_hz;
};

/* `powercap` is the folder of RAPL's zones, or NULL for the kernel's. */
void node_meter_open(struct node_meter *meter, const char *powercap);
void node_meter_close(struct node_meter *meter);

/* A counter may wrap once between two calls, which takes a minute or more. */
void node_meter_read(struct node_meter *meter);

double node_meter_hz(const struct node_meter *meter, int cpu);

#endif
