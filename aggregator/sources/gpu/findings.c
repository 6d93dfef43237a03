/* The rules on GPUs: bound by transfers, or idle. */
#include "analysis/survey.h"

#include "model/tree.h"
#include "sources/gpu/devices.h"
#include "sources/gpu/digest.h"
#include "sources/gpu/summary.h"
#include "sources/gpu/tables.h"
#include "util/text.h"

#include <math.h>

enum {
    SMALL_COPY_BYTES = 256 << 10
};

#define LEAST_TRANSFER_SHARE (1.0 / 3) /* of the busy time */
#define MOST_BUSY_SHARE 0.5
/* Launching one costs about as much as running it. */
#define SHORT_KERNEL_S 20e-6

/* Means over the devices that ran anything. */
struct device_times {
    double busy_s, kernel_s;
};

static struct device_times device_times_of(const struct gpu_devices *devices)
{
    struct device_times times = {0};
    for (size_t i = 0; i < devices->count && devices->used; i++) {
        times.busy_s += devices->all[i].window_busy_s / (double)devices->used;
        times.kernel_s += devices->all[i].window_kernel_s / (double)devices->used;
    }
    return times;
}

static bool can_judge_gpus(const struct survey *s)
{
    return !step_lacks_gpu_work(s->step) && !s->lacks_ranks && !s->is_stuck && !s->is_pinned &&
           gpu_devices_of(s->ranks)->window_s > 0;
}

static const char *transfer_advice(int64_t mean_bytes)
{
    if (mean_bytes >= 0 && mean_bytes < SMALL_COPY_BYTES)
        return "Join the small transfers into a few large ones, and keep data on the device "
               "between kernels.";
    return "Keep data on the device between kernels. Copy what must move from pinned host memory, "
           "on a stream of its own, so that it overlaps with them.";
}

static void find_gpu_transfers(struct survey *s, struct finding_row *finding)
{
    struct device_times times = device_times_of(gpu_devices_of(s->ranks));
    double moving_s = times.busy_s - times.kernel_s;
    const struct merged_row *top = NULL;
    FOR_EACH_ROW (const struct merged_row, row, &s->step->calls)
        if ((row->key.kind == KIND_COPY || row->key.kind == KIND_MEMSET) &&
            (!top || row->time.sum > top->time.sum))
            top = row;
    if (!top || !can_judge_gpus(s) || moving_s < LEAST_TRANSFER_SHARE * times.busy_s)
        return;

    int64_t bytes = 0;
    FOR_EACH_ROW (const struct stream_row, stream, streams_table(s->step))
        if (tree_compare_keys(table_row(&s->step->tree, (size_t)stream->node), top) == 0)
            bytes = add_counts(bytes, stream->bytes);
    finding->stake_s = moving_s;
    finding->title = "The GPU is held up by transfers";
    finding->evidence =
        say(s,
            "A device spends %s on copies and memsets with no kernel running, and %s on kernels. "
            "\"%s\" takes the most: %s in %s operation%s, at %s.",
            TIME(moving_s), TIME(times.kernel_s), say_name(s, top->key.name), SIZE(bytes),
            COUNT(top->totals.calls), plural(top->totals.calls),
            figure_bandwidth((double)bytes / top->time.sum).text);
    finding->next_step =
        transfer_advice(top->totals.calls > 0 ? bytes / top->totals.calls : NOT_KNOWN);
}

static const char *idle_advice(struct survey *s)
{
    double kernels = 0, kernels_s = 0;
    FOR_EACH_ROW (const struct merged_row, row, &s->step->calls) {
        if (row->key.kind == KIND_KERNEL) {
            kernels += (double)row->totals.calls;
            kernels_s += row->time.sum;
        }
    }
    if (kernels_s < SHORT_KERNEL_S * kernels &&
        gpu_digest(s->step)->efficiency.offload < MOST_BUSY_SHARE)
        return say(s,
                   "A kernel takes only %s, and the ranks do little but launch and wait. Fuse "
                   "kernels, launch them as a graph, or give each GPU a larger problem.",
                   TIME(kernels_s / kernels));
    return "The host's work between launches holds it up. Move more of that to the GPU, overlap "
           "the two, or let several ranks share each device.";
}

static void find_idle_gpus(struct survey *s, struct finding_row *finding)
{
    const struct gpu_devices *devices = gpu_devices_of(s->ranks);
    int64_t unused = devices->idle_allotted, all = devices->used + unused;
    if (!all || !can_judge_gpus(s))
        return;
    double busy_s = device_times_of(devices).busy_s, unused_share = (double)unused / (double)all;
    bool is_starved = devices->used && busy_s < MOST_BUSY_SHARE * devices->window_s;

    /* A device is also idle while its ranks wait, and earlier rules have said what for. */
    double own_s = fmin(devices->window_s, s->unbooked_s + s->booked_s[OF_TRANSFERS]);
    double unused_s = unused_share * fmin(own_s, s->unbooked_s);
    double starved_s = is_starved ? (1 - unused_share) * fmax(own_s - busy_s, 0) : 0;
    finding->stake_s = unused_s + starved_s;
    finding->evidence =
        !devices->used
            ? "The ranks started a GPU runtime, but launched nothing."
            : say(s, "%s busy for %s of %s (%s).",
                  devices->used == 1
                      ? "The device in use is"
                      : say(s, "On average, the %s devices in use are", COUNT(devices->used)),
                  TIME(busy_s), TIME(devices->window_s), PERCENT(busy_s / devices->window_s));
    if (unused_s > starved_s) {
        finding->title = say(s, "%s of the %s allocated GPU%s ran nothing", COUNT(unused),
                             COUNT(all), plural(all));
        finding->next_step = "Give each rank a GPU of its own, as with --gpus-per-task=1, and see "
                             "that the program is told to use it; or ask for fewer GPUs.";
    } else {
        finding->title =
            all == 1 ? "The GPU is idle most of the time" : "The GPUs are idle most of the time";
        finding->next_step = idle_advice(s);
    }
}

const struct rule gpu_rules[] = {
    {"gpu_transfers", find_gpu_transfers, STAGE_TRANSFERS, OF_TRANSFERS, 0.1},
    {"gpu_idle", find_idle_gpus, STAGE_IDLE_DEVICES, OF_RUN, 0.2},
    {0},
};
