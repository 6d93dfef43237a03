/* The journal's GPU records: finds or adds those of a device, a name, and their totals.
 * The caller holds the recorder's lock. Each returns 0 or NULL when there is no room. */
#ifndef GPU_LEDGER_H
#define GPU_LEDGER_H

#include "gpu/busy.h"
#include "gpu/host.h"

enum {
    MOST_GPU_DEVICES = 64
};

struct device {
    struct journal_gpu_device *shared;
    struct busy all, kernels;
};

/* Devices are numbered from 1, and never go away. */
gpu_device ledger_add_device(const struct gpu_device_facts *facts);
struct device *ledger_device(gpu_device handle);

gpu_name ledger_add_name(enum journal_gpu_kind kind, const char *text);

/* `place` is a region, a launch site or 0. When the journal is nearly full, the totals are those
 * for outside all regions. */
struct journal_gpu_totals *ledger_totals(const struct gpu_operation *operation, uint32_t place);

#endif
