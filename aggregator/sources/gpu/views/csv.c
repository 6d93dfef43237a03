/* The CSV tables of GPU work, over all ranks. */
#include "sources/gpu/devices.h"
#include "sources/gpu/summary.h"
#include "view/sheet.h"

#include <stdlib.h>

#define NAME_COLUMNS "kind,name,mangled_name"

static void write_names(struct csv *csv, const struct gpu_total *total)
{
    csv_text(csv, kind_labels[total->row->key.kind]);
    csv_text(csv, total->name);
    csv_text(csv, total->was_mangled ? total->row->key.name : "");
}

/* What a kernel reads and writes is not measured. */
static void write_bytes(struct csv *csv, const struct gpu_total *total, int64_t bytes)
{
    csv_count(csv, total->row->key.kind == KIND_KERNEL ? NOT_KNOWN : bytes);
}

static struct csv *start_part(struct sheet *sheet, const struct gpu_part *part)
{
    struct csv *csv = sheet_start_row(sheet);
    sheet_path(sheet, part->row->key.parent);
    write_names(csv, part->total);
    return csv;
}

static void write_parts(struct sheet *sheet)
{
    for (size_t i = 0; i < gpu_summary(sheet->a)->part_count && i < sheet->top; i++) {
        const struct gpu_part *part = &gpu_summary(sheet->a)->parts[i];
        struct csv *csv = start_part(sheet, part);
        sheet_times(sheet, part->row);
        csv_real(csv, part->sum.stddev_s);
        write_bytes(csv, part->total, part->sum.bytes);
        csv_end_row(csv);
    }
}

const struct csv_table csv_gpu = {"gpu", "region," NAME_COLUMNS "," TIMES_COLUMNS ",stddev_s,bytes",
                                  write_parts};

static void write_stream(struct sheet *sheet, const struct gpu_part *part,
                         const struct stream_row *stream)
{
    struct csv *csv = start_part(sheet, part);
    csv_text(csv, stream->backend);
    csv_count(csv, stream->device);
    csv_count(csv, stream->stream);
    csv_count(csv, stream->calls);
    csv_real(csv, stream->time_s);
    csv_real(csv, stream->shortest_s);
    csv_real(csv, stream->longest_s);
    csv_real(csv, stream->stddev_s);
    write_bytes(csv, part->total, stream->bytes);
    csv_end_row(csv);
}

static void write_streams(struct sheet *sheet)
{
    for (size_t i = 0; i < gpu_summary(sheet->a)->part_count && i < sheet->top; i++) {
        const struct gpu_part *part = &gpu_summary(sheet->a)->parts[i];
        for (size_t at = 0; at < part->stream_count; at++)
            write_stream(sheet, part, &part->streams[at]);
    }
}

const struct csv_table csv_gpu_streams = {
    "gpu_streams",
    "region," NAME_COLUMNS ",backend,device,stream,calls,sum_s,shortest_s,longest_s,stddev_s,bytes",
    write_streams,
    .needs = NEEDS_ALL_RANKS,
};

static void write_totals(struct sheet *sheet)
{
    for (size_t i = 0; i < gpu_summary(sheet->a)->total_count && i < sheet->top; i++) {
        const struct gpu_total *total = &gpu_summary(sheet->a)->totals[i];
        struct csv *csv = sheet_start_row(sheet);
        write_names(csv, total);
        sheet_times(sheet, total->row);
        csv_real(csv, total->share);
        csv_real(csv, total->mean_s);
        csv_real(csv, total->median_s);
        csv_real(csv, total->sum.stddev_s);
        write_bytes(csv, total, total->sum.bytes);
        write_bytes(csv, total, total->sum.least_bytes);
        write_bytes(csv, total, total->mean_bytes);
        write_bytes(csv, total, total->sum.most_bytes);
        csv_real(csv, total->bytes_per_s);
        csv_end_row(csv);
    }
}

const struct csv_table csv_gpu_totals = {
    "gpu_totals",
    NAME_COLUMNS "," TIMES_COLUMNS ",share,mean_s,median_s,stddev_s,"
                 "bytes,least_bytes,mean_bytes,most_bytes,bytes_per_s",
    write_totals,
};

static void write_calls(struct sheet *sheet)
{
    for (size_t i = 0, count = 0; i < sheet->a->step->calls.count; i++) {
        const struct call_summary *call = &sheet->a->calls[i];
        if (!kind_is_gpu_call(call->row->key.kind) || count++ >= sheet->top)
            continue;
        struct csv *csv = sheet_start_row(sheet);
        csv_text(csv, call->row->key.name);
        csv_count(csv, call->row->key.kind == KIND_GPU_WAIT);
        sheet_times(sheet, call->row);
        csv_real(csv, call->row->time.sum / gpu_summary(sheet->a)->all_calls_s);
        csv_real(csv, call->mean_s);
        csv_end_row(csv);
    }
}

const struct csv_table csv_gpu_calls = {"gpu_calls", "name,blocking," TIMES_COLUMNS ",share,mean_s",
                                        write_calls};

static void write_devices(struct sheet *sheet)
{
    const struct gpu_devices *devices = gpu_devices_of(sheet->ranks);
    double *times = xcalloc(devices->count, sizeof *times);
    for (size_t i = 0; i < devices->count; i++)
        times[i] = devices->all[i].busy_s;
    bool *is_shown = largest_values(times, devices->count, sheet->top);
    for (size_t i = 0; i < devices->count; i++) {
        const struct gpu_device *device = &devices->all[i];
        if (!is_shown[i])
            continue;
        struct csv *csv = sheet_start_row(sheet);
        csv_text(csv, device->node);
        csv_text(csv, device->row->backend);
        csv_count(csv, device->row->device);
        csv_text(csv, device->row->id);
        csv_text(csv, device->row->model);
        sheet_ranks(sheet, &device->users);
        csv_count(csv, device->operations);
        csv_real(csv, device->busy_s);
        csv_real(csv, device->kernel_s);
        csv_real(csv, device->window_busy_s);
        csv_real(csv, device->window_kernel_s);
        csv_real(csv, device->busy_share);
        csv_end_row(csv);
    }
    free(is_shown);
    free(times);
}

const struct csv_table csv_gpu_devices = {
    "gpu_devices",
    "node,backend,device,id,model,ranks,operations,busy_s,kernel_s,window_busy_s,window_kernel_s,"
    "busy_share",
    write_devices,
    .needs = NEEDS_RANK_ANALYSIS,
};
