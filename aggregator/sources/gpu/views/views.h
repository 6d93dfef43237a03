/* GPU work in the reports. */
#ifndef SOURCES_GPU_VIEWS_VIEWS_H
#define SOURCES_GPU_VIEWS_VIEWS_H

#include "view/source.h"

/* Its parts in devices.c. */
extern const struct view gpu_devices_view, gpu_busy_devices_view, gpu_uses_view;
view_columns gpu_rank_columns, gpu_step_columns;
void print_gpu_efficiency(FILE *out, struct sheet *sheet);
void print_idle_devices(FILE *out, struct sheet *sheet);
void put_devices_in_page(json_t *details, struct sheet *sheet);

#endif
