/* The devices, and how well they were used. */
#include "sources/gpu/views/views.h"

#include "sources/gpu/digest.h"
#include "util/text.h"

#include <stddef.h>
#include <stdlib.h>

static void device_columns(struct listing *out, const void *item)
{
    const struct gpu_device *device = item;
    SHOW_TEXT(out, "node", device->node);
    SHOW_TEXT(out, "backend", device->row->backend);
    SHOW_NUMBER(out, "device", device->row->device);
    SHOW_TEXT(out, "id", device->row->id);
    SHOW_TEXT(out, "model", device->row->model);
    SHOW_RANKS(out, "ranks", &device->users);
    SHOW_COUNT(out, "operations", device->operations);
    SHOW_SECONDS(out, "busy_s", device->busy_s);
    SHOW_SECONDS(out, "kernel_s", device->kernel_s);
    SHOW_SECONDS(out, "window_busy_s", device->window_busy_s);
    SHOW_SECONDS(out, "window_kernel_s", device->window_kernel_s);
    SHOW_SHARE(out, "busy_share", device->busy_share);
}

/* Adds the `most` items with the largest double at `time_at`, in the order that they have. */
static void add_busiest(struct listing *out, const void *items, size_t count, size_t size,
                        size_t time_at, size_t most)
{
    double *times = xcalloc(count, sizeof *times);
    for (size_t i = 0; i < count; i++)
        times[i] = *(const double *)((const char *)items + i * size + time_at);
    bool *is_shown = largest_values(times, count, most);
    for (size_t i = 0; i < count; i++)
        if (is_shown[i])
            view_add(out, (const char *)items + i * size);
    free(is_shown);
    free(times);
}

static void add_devices(struct listing *out)
{
    const struct gpu_devices *seen = gpu_devices_of(out->sheet->ranks);
    add_busiest(out, seen->all, seen->count, sizeof *seen->all, offsetof(struct gpu_device, busy_s),
                out->top);
}

const struct view gpu_devices_view = {"gpu_devices",
                                      device_columns,
                                      devices_table,
                                      add_devices,
                                      .only = IN_TABLE | IN_JSON,
                                      .needs = NEEDS_RANK_ANALYSIS};

/* In text the model may be cut, but not what tells the rows apart. Free it. */
static char *device_label(struct listing *out, const struct busy_device_row *row)
{
    long long number = row->device;
    if (out->format == IN_PAGE)
        return xformat("%s: %s %lld, %s", row->node, row->backend, number, row->model);
    out->cuts_names = view_name_fits(
        out, view_keep(out, xformat("%s %s %lld: ...", row->node, row->backend, number)));
    return xformat("%s %s %lld: %s", row->node, row->backend, number, row->model);
}

static void busy_device_columns(struct listing *out, const void *item)
{
    const struct busy_device_row *row = item;
    SHOW_TEXT(out, "device", view_keep(out, device_label(out, row)), .is_long = true);
    SHOW_TEXT(out, "ranks", row->ranks);
    SHOW_COUNT(out, "operations", row->operations);
    SHOW_SECONDS(out, "kernel_s", row->kernel_s, .title = "kernel time");
    SHOW_SECONDS(out, "busy_s", row->busy_s, .title = "busy time");
    SHOW_SHARE(out, "busy_share", row->busy_share, .title = "busy",
               .hint = "Of the time from MPI_Init to MPI_Finalize");
}

/* Of many devices, the digest has only the most and the least busy. */
static void add_busy_devices(struct listing *out)
{
    const struct table *rows = busy_devices_table(out->a->step);
    size_t used = (size_t)gpu_digest(out->a->step)->used, half = MOST_DIGEST_DEVICES / 2;
    bool has_gap = used > MOST_DIGEST_DEVICES,
         is_cut = out->format == IN_TEXT && out->top < rows->count;
    if (is_cut)
        add_busiest(out, rows->rows, rows->count, sizeof(struct busy_device_row),
                    offsetof(struct busy_device_row, busy_s),
                    has_gap && out->top > half ? half : out->top);
    for (size_t i = 0; !is_cut && i < rows->count; i++) {
        if (has_gap && i == half)
            view_note(out, "and %zu more in between; --format json has them all",
                      used - rows->count);
        view_add(out, table_row(rows, i));
    }
    if (is_cut || out->format == IN_PAGE)
        out->left_out = used - out->row_count;
}

const struct view gpu_busy_devices_view = {
    "gpu_busy_devices",
    busy_device_columns,
    .rows = add_busy_devices,
    .only = IN_TEXT | IN_PAGE,
    .title = "GPU devices (overlap counted once)",
    .text =
        "device ranks:14 operations:11 kernel_s:9:kernels busy_s:9:busy busy_share:10:of_window",
    .place = TABLES_AFTER_CALLS,
    .usual_rows = MOST_DIGEST_DEVICES,
};

void print_idle_devices(FILE *out, struct sheet *sheet)
{
    const struct gpu_digest *all = gpu_digest(sheet->a->step);
    if (all->used && all->idle_allotted)
        fprintf(out, "  and %s that Slurm allotted and no rank used, counted in the efficiencies\n",
                figure_count(all->idle_allotted).text);
    if (all->used && all->idle_others)
        fprintf(out, "  and %s that the ranks saw and did not use, left out of the efficiencies\n",
                figure_count(all->idle_others).text);
}

static void use_columns(struct listing *out, const void *item)
{
    const struct device_row *row = item;
    SHOW_NUMBER(out, "rank", row->rank, .only = IN_TABLE);
    SHOW_TEXT(out, "backend", row->backend);
    SHOW_NUMBER(out, "device", row->device);
    SHOW_TEXT(out, "id", row->id);
    SHOW_COUNT(out, "operations", row->operations);
    SHOW_SECONDS(out, "busy_s", row->busy_s);
    SHOW_SECONDS(out, "kernel_s", row->kernel_s);
}

const struct view gpu_uses_view = {"rank_gpu_devices", use_columns, devices_table,
                                   .only = IN_TABLE};

static void add_uses_of_rank(struct listing *out, const void *rank)
{
    view_scan(out, devices_table(out->a->step), row_rank(rank), row_rank(rank), view_add);
}

void gpu_rank_columns(struct listing *out, const void *rank)
{
    static const struct view of_rank = {"gpu_devices", use_columns, .rows_of = add_uses_of_rank};
    SHOW_JSON(out, "gpu_devices", view_list(&of_rank, out->sheet, rank));
}

void gpu_step_columns(struct listing *out, const void *item)
{
    (void)item;
    const struct gpu_digest *all = VIEW_PART(out, gpu_digest(out->a->step));
    const struct gpu_efficiency *e = VIEW_PART(out, &all->efficiency);
    SHOW_WITHIN(SHOW_SHARE, out, "gpu_efficiency", "parallel", e->parallel);
    SHOW_WITHIN(SHOW_SHARE, out, "gpu_efficiency", "load_balance", e->load_balance);
    SHOW_WITHIN(SHOW_SHARE, out, "gpu_efficiency", "communication", e->communication);
    SHOW_WITHIN(SHOW_SHARE, out, "gpu_efficiency", "orchestration", e->orchestration);
    SHOW_WITHIN(SHOW_SHARE, out, "gpu_efficiency", "offload", e->offload);
    SHOW_SHARE(out, "gpu_busy_share", e->busy_share, .json = "gpu_efficiency.busy_share");
    SHOW_SHARE(out, "gpu_wait_share", e->wait_share, .json = "gpu_efficiency.wait_share");
    SHOW_COUNT(out, "gpu_used_devices", all->used > 0 ? all->used : NOT_KNOWN,
               .json = "gpu_efficiency.used_devices");
    SHOW_COUNT(out, "gpu_idle_devices", all->used > 0 ? all->idle_allotted : NOT_KNOWN,
               .json = "gpu_efficiency.idle_devices");
}

void print_gpu_efficiency(FILE *out, struct sheet *sheet)
{
    const struct analysis *a = sheet->a;
    const struct gpu_efficiency *e = &gpu_digest(a->step)->efficiency;
    int64_t idle = gpu_digest(a->step)->idle_allotted,
            counted = add_counts(gpu_digest(a->step)->used, idle);
    if (!gpu_digest(a->step)->used)
        return;
    struct buffer line;
    fprintf(buffer_open(&line), "%s device%s", figure_count(counted).text, plural(counted));
    if (idle)
        fprintf(line.stream, " (%s idle)", figure_count(idle).text);
    fprintf(line.stream, ", %s busy; offload %s", figure_percent(e->busy_share).text,
            figure_percent(e->offload).text);
    if (!isnan(e->wait_share))
        fprintf(line.stream, "; %s of the time outside MPI is waiting",
                figure_percent(e->wait_share).text);
    print_line(out, "GPU", "%s", buffer_close(&line));
    free(line.text);
    print_line(out, "", "parallel %s = load balance %s x communication %s x orchestration %s",
               figure_percent(e->parallel).text, figure_percent(e->load_balance).text,
               figure_percent(e->communication).text, figure_percent(e->orchestration).text);
}

void put_devices_in_page(json_t *details, struct sheet *sheet)
{
    const struct gpu_digest *all = gpu_digest(sheet->a->step);
    json_t *fields = view_object(gpu_step_columns, sheet, all);
    json_object_update(details, fields);
    json_decref(fields);
    json_put(details, "idle_gpus",
             json_pack("{s:o, s:o}", "allotted", json_of_count(all->idle_allotted), "others",
                       json_of_count(all->idle_others)));
}
