#include "sources/gpu/views/json.h"

#include "sources/gpu/digest.h"
#include "sources/gpu/summary.h"

#include <math.h>
#include <stdlib.h>

json_t *json_of_gpu_call(const struct merged_row *row)
{
    json_t *call = json_object();
    json_put(call, "name", json_of_text(row->key.name));
    json_put(call, "blocking", json_boolean(row->key.kind == KIND_GPU_WAIT));
    json_put_times(call, row);
    return call;
}

static json_t *calls_of(const struct analysis *a, size_t most)
{
    json_t *calls = json_array();
    for (size_t i = 0; i < a->step->calls.count && json_array_size(calls) < most; i++)
        if (kind_is_gpu_call(a->calls[i].row->key.kind))
            json_array_append_new(calls, json_of_gpu_call(a->calls[i].row));
    return calls;
}

/* What a kernel reads and writes is not measured. */
static json_t *bytes_of(const struct gpu_total *total, int64_t bytes)
{
    return json_of_count(total->row->key.kind == KIND_KERNEL ? NOT_KNOWN : bytes);
}

static json_t *named_as(const struct gpu_total *total)
{
    const struct tree_key *key = &total->row->key;
    json_t *object = json_object();
    json_put(object, "name", json_of_text(total->name));
    json_put(object, "mangled_name", total->was_mangled ? json_of_text(key->name) : json_null());
    json_put(object, "kind", json_of_text(kind_labels[key->kind]));
    return object;
}

static json_t *stream_of(const struct gpu_total *total, const struct stream_row *row)
{
    json_t *stream = json_object();
    json_put(stream, "backend", json_of_text(row->backend));
    json_put(stream, "device", json_of_count(row->device));
    json_put(stream, "stream", json_of_count(row->stream));
    json_put(stream, "calls", json_of_count(row->calls));
    json_put(stream, "sum_s", json_of_real(row->time_s));
    json_put(stream, "shortest_s", json_of_real(row->shortest_s));
    json_put(stream, "longest_s", json_of_real(row->longest_s));
    json_put(stream, "stddev_s", json_of_real(row->stddev_s));
    json_put(stream, "bytes", bytes_of(total, row->bytes));
    return stream;
}

static json_t *part_of(const struct analysis *a, const struct gpu_part *part)
{
    json_t *object = named_as(part->total);
    json_t *streams = a->step->selection.lacks_sums ? json_null() : json_array();
    json_put(object, "region", json_of_path(a, part->row->key.parent));
    json_put_times(object, part->row);
    json_put(object, "stddev_s", json_of_real(part->sum.stddev_s));
    json_put(object, "bytes", bytes_of(part->total, part->sum.bytes));
    for (size_t i = 0; i < part->stream_count; i++)
        json_array_append_new(streams, stream_of(part->total, &part->streams[i]));
    json_put(object, "streams", streams);
    return object;
}

static json_t *total_of(const struct gpu_total *total)
{
    json_t *object = named_as(total);
    json_put_times(object, total->row);
    json_put(object, "median_s", json_of_real(total->median_s));
    json_put(object, "stddev_s", json_of_real(total->sum.stddev_s));
    json_put(object, "bytes", bytes_of(total, total->sum.bytes));
    json_put(object, "least_bytes", bytes_of(total, total->sum.least_bytes));
    json_put(object, "most_bytes", bytes_of(total, total->sum.most_bytes));
    return object;
}

static json_t *device_of(const struct gpu_device *device)
{
    json_t *object = json_object();
    json_put(object, "node", json_of_text(device->node));
    json_put(object, "backend", json_of_text(device->row->backend));
    json_put(object, "id", json_of_text(device->row->id));
    json_put(object, "model", json_of_text(device->row->model));
    json_put(object, "ranks", json_of_ranks(&device->users));
    json_put(object, "operations", json_of_count(device->operations));
    json_put(object, "busy_s", json_of_real(device->busy_s));
    json_put(object, "kernel_s", json_of_real(device->kernel_s));
    json_put(object, "window_busy_s", json_of_real(device->window_busy_s));
    json_put(object, "window_kernel_s", json_of_real(device->window_kernel_s));
    return object;
}

static json_t *efficiency_in(const struct analysis *a)
{
    const struct gpu_efficiency *e = &gpu_digest(a->step)->efficiency;
    bool any = gpu_digest(a->step)->used > 0;
    json_t *object = json_object();
    json_put(object, "parallel", json_of_real(e->parallel));
    json_put(object, "load_balance", json_of_real(e->load_balance));
    json_put(object, "communication", json_of_real(e->communication));
    json_put(object, "orchestration", json_of_real(e->orchestration));
    json_put(object, "offload", json_of_real(e->offload));
    json_put(object, "used_devices", json_of_count(any ? gpu_digest(a->step)->used : NOT_KNOWN));
    json_put(object, "idle_devices",
             json_of_count(any ? gpu_digest(a->step)->idle_allotted : NOT_KNOWN));
    return object;
}

static void stream_devices(struct json_stream *stream, const struct gpu_devices *seen, size_t most)
{
    double *times = xcalloc(seen->count, sizeof *times);
    for (size_t i = 0; i < seen->count; i++)
        times[i] = seen->all[i].busy_s;
    bool *shown = largest_values(times, seen->count, most);
    json_stream_open(stream, "gpu_devices", '[');
    for (size_t i = 0; i < seen->count; i++)
        if (shown[i])
            json_stream_put(stream, NULL, device_of(&seen->all[i]));
    json_stream_close(stream, ']');
    free(shown);
    free(times);
}

void json_stream_gpu_of_step(struct json_stream *stream, const struct analysis *a,
                             const struct gpu_devices *seen, size_t most)
{
    json_stream_open(stream, "gpu", '[');
    for (size_t i = 0; i < gpu_summary(a)->part_count && i < most; i++)
        json_stream_put(stream, NULL, part_of(a, &gpu_summary(a)->parts[i]));
    json_stream_close(stream, ']');
    json_stream_open(stream, "gpu_totals", '[');
    for (size_t i = 0; i < gpu_summary(a)->total_count && i < most; i++)
        json_stream_put(stream, NULL, total_of(&gpu_summary(a)->totals[i]));
    json_stream_close(stream, ']');
    json_stream_put(stream, "gpu_calls", calls_of(a, most));
    stream_devices(stream, seen, most);
    json_stream_put(stream, "gpu_efficiency", efficiency_in(a));
}

/* With no call seen, the program may have used a runtime that has no back end. */
static json_t *host_time(const struct analysis *a, double seconds)
{
    return json_of_real(gpu_summary(a)->has_calls ? seconds : NAN);
}

void json_put_gpu_of_region(json_t *region, const struct analysis *a, int64_t row)
{
    const struct merged_row *merged = table_row(&a->step->tree, (size_t)row);
    json_put(region, "gpu_s",
             gpu_summary(a)->total_count ? json_of_stat(&merged->gpu) : json_null());
    json_put(region, "mean_gpu_call_s", host_time(a, gpu_summary(a)->host_times[row].call_s));
    json_put(region, "mean_gpu_wait_s", host_time(a, gpu_summary(a)->host_times[row].wait_s));
}

static json_t *use_of(const struct device_row *row)
{
    json_t *use = json_object();
    json_put(use, "backend", json_of_text(row->backend));
    json_put(use, "device", json_of_count(row->device));
    json_put(use, "id", json_of_text(row->id));
    json_put(use, "operations", json_of_count(row->operations));
    json_put(use, "busy_s", json_of_real(row->busy_s));
    json_put(use, "kernel_s", json_of_real(row->kernel_s));
    return use;
}

void json_put_gpu_of_rank(json_t *rank, const struct analysis *a, const struct rank_row *row,
                          size_t *next_device)
{
    const struct device_row *devices = devices_table(a->step)->rows;
    json_t *uses = json_array();
    size_t at = *next_device;
    for (; at < devices_table(a->step)->count && devices[at].rank <= row->rank; at++)
        if (devices[at].rank == row->rank)
            json_array_append_new(uses, use_of(&devices[at]));
    *next_device = at;
    json_put(rank, "gpu_call_s", host_time(a, row->gpu_call_s));
    json_put(rank, "gpu_wait_s", host_time(a, row->gpu_wait_s));
    json_put(rank, "gpu_devices", uses);
}
