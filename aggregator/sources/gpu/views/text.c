#include "sources/gpu/views/text.h"

#include "sources/gpu/digest.h"
#include "sources/gpu/summary.h"
#include "util/text.h"
#include "view/kernel_names.h"
#include "view/layout.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum {
    MOST_OPERATIONS = 20,
    MOST_CALLS = 10, /* of each of the two kinds */
    TOP_IN_SUMMARY = 3,
    NAME_COLUMNS_IN_SUMMARY = 56,
    RANKS_COLUMNS = 14,
};

/* clang-format off */
static const struct heading
    of_times[] = {{"share", 7}, {"total", 9}, {"calls", 10}, {"mean", 9}, {"median", 9}, {"min", 9},
                  {"max", 9}, {"std dev", 9}, {0}},
    of_sizes[] = {{"total", 10}, {"mean", 10}, {"min", 10}, {"max", 10}, {"bandwidth", 12}, {0}},
    of_calls[] = {{"share", 7}, {"total", 9}, {"calls", 10}, {"mean", 9}, {"min", 9}, {"max", 9},
                  {0}},
    of_devices[] = {{"ranks", RANKS_COLUMNS}, {"operations", 11}, {"kernels", 9}, {"busy", 9},
                    {"of window", 10}, {0}};
/* clang-format on */

struct shortlist select_totals(const struct analysis *a, bool kernels, size_t most, size_t columns)
{
    size_t room = most < gpu_summary(a)->total_count ? most : gpu_summary(a)->total_count;
    struct shortlist s = {xcalloc(room, sizeof(struct gpu_total *)), xcalloc(room, sizeof(char *))};
    const char **names = xcalloc(room, sizeof *names);
    for (size_t i = 0; i < gpu_summary(a)->total_count; i++) {
        const struct gpu_total *total = &gpu_summary(a)->totals[i];
        if ((total->row->key.kind == KIND_KERNEL) != kernels || s.count++ >= most)
            continue;
        names[s.shown] = total->name;
        s.totals[s.shown++] = total;
    }
    kernel_names_shorten(names, s.shown, columns, s.names);
    free(names);
    return s;
}

void shortlist_destroy(struct shortlist *s)
{
    for (size_t i = 0; i < s->shown; i++)
        free(s->names[i]);
    free(s->names);
    free(s->totals);
}

void print_gpu_answer(FILE *out, struct sheet *sheet)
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
        fprintf(line.stream, "; %s of compute is waiting", figure_percent(e->wait_share).text);
    print_line(out, "GPU", "%s", buffer_close(&line));
    free(line.text);
    print_line(out, "", "parallel %s = load balance %s x communication %s x orchestration %s",
               figure_percent(e->parallel).text, figure_percent(e->load_balance).text,
               figure_percent(e->communication).text, figure_percent(e->orchestration).text);
}

void print_top_kernels(FILE *out, struct sheet *sheet)
{
    const struct analysis *a = sheet->a;
    static const char ending[] = " (per rank)";
    struct shortlist s = select_totals(a, true, TOP_IN_SUMMARY, NAME_COLUMNS_IN_SUMMARY);
    char *line = xstrdup("");
    for (size_t i = 0, width; i < s.shown; i++) {
        char *longer = xformat("%s%s%s %s", line, i ? ", " : "", s.names[i],
                               figure_seconds(s.totals[i]->row->time.mean).text);
        bool fits =
            !longer[text_fit(longer, REPORT_COLUMNS - LABEL_COLUMNS - strlen(ending), &width)];
        free(fits ? line : longer);
        if (!fits)
            break;
        line = longer;
    }
    if (s.shown)
        print_line(out, "Top kernels", "%s%s", line, ending);
    free(line);
    shortlist_destroy(&s);
}

static void print_times(FILE *out, const char *title, const struct shortlist *s)
{
    if (s->shown)
        print_headings(out, title, of_times);
    for (size_t i = 0; i < s->shown; i++) {
        const struct gpu_total *total = s->totals[i];
        const struct tree_totals *each = &total->row->totals;
        print_long_row(out, of_times, s->names[i],
                       (struct figure[]){
                           figure_percent(total->share), figure_seconds(total->row->time.sum),
                           figure_count(each->calls), figure_seconds(total->mean_s),
                           figure_seconds(total->median_s), figure_seconds(each->shortest_s),
                           figure_seconds(each->longest_s), figure_seconds(total->sum.stddev_s)});
    }
    print_left_out(out, s->count, s->shown);
}

static void print_sizes(FILE *out, const struct shortlist *s)
{
    if (s->shown)
        print_headings(out, "GPU copy sizes (all ranks)", of_sizes);
    for (size_t i = 0; i < s->shown; i++) {
        const struct gpu_total *total = s->totals[i];
        print_row(out, of_sizes, ROW_INDENT, s->names[i],
                  (struct figure[]){figure_bytes(total->sum.bytes), figure_bytes(total->mean_bytes),
                                    figure_bytes(total->sum.least_bytes),
                                    figure_bytes(total->sum.most_bytes),
                                    figure_bandwidth(total->bytes_per_s)});
    }
}

static void print_calls(FILE *out, const struct analysis *a, enum tree_kind kind, const char *title,
                        size_t most)
{
    size_t count = 0;
    for (size_t i = 0; i < a->step->calls.count; i++) {
        const struct call_summary *call = &a->calls[i];
        const struct tree_totals *each = &call->row->totals;
        if (call->row->key.kind != kind || count++ >= most)
            continue;
        if (count == 1)
            print_headings(out, title, of_calls);
        print_long_row(
            out, of_calls, call->row->key.name,
            (struct figure[]){figure_percent(call->row->time.sum / gpu_summary(a)->all_calls_s),
                              figure_seconds(call->row->time.sum), figure_count(each->calls),
                              figure_seconds(call->mean_s), figure_seconds(each->shortest_s),
                              figure_seconds(each->longest_s)});
    }
    print_left_out(out, count, most);
}

static void print_device(FILE *out, const struct busy_device_row *device)
{
    struct figure ranks;
    char *printable = text_printable(device->ranks);
    snprintf(ranks.text, sizeof ranks.text, "%s", printable);
    const struct figure figures[] = {
        ranks, figure_count(device->operations), figure_seconds(device->kernel_s),
        figure_seconds(device->busy_s), figure_percent(device->busy_share)};
    /* The model may be cut, but not what tells the rows apart. */
    char *place = xformat("%s %s %lld", device->node, device->backend, (long long)device->device);
    char *least = xformat("%s: ...", place), *name = xformat("%s: %s", place, device->model);
    if (name_fits(of_devices, least))
        print_row(out, of_devices, ROW_INDENT, name, figures);
    else
        print_long_row(out, of_devices, name, figures);
    free(place);
    free(least);
    free(name);
    free(printable);
}

static void print_busiest_devices(FILE *out, const struct analysis *a, size_t most)
{
    const struct table *devices = busy_devices_table(a->step);
    double *times = xcalloc(devices->count, sizeof *times);
    for (size_t i = 0; i < devices->count; i++)
        times[i] = ((const struct busy_device_row *)table_row(devices, i))->busy_s;
    bool *shown = largest_values(times, devices->count, most);
    for (size_t i = 0; i < devices->count; i++)
        if (shown[i])
            print_device(out, table_row(devices, i));
    print_left_out(out, (size_t)gpu_digest(a->step)->used, most);
    free(shown);
    free(times);
}

static void print_devices(FILE *out, const struct analysis *a, size_t most)
{
    const struct table *devices = busy_devices_table(a->step);
    const struct gpu_digest *all = gpu_digest(a->step);
    bool has_gap = all->used > MOST_DIGEST_DEVICES;
    size_t half = MOST_DIGEST_DEVICES / 2;
    print_headings(out, "GPU devices (overlap counted once)", of_devices);
    if (most < devices->count)
        print_busiest_devices(out, a, has_gap && most > half ? half : most);
    for (size_t i = 0; most >= devices->count && i < devices->count; i++) {
        if (has_gap && i == half)
            fprintf(out, "  and %lld more in between; --format json has them all\n",
                    (long long)all->used - MOST_DIGEST_DEVICES);
        print_device(out, table_row(devices, i));
    }
    if (all->idle_allotted)
        fprintf(out, "  and %s that Slurm allotted and no rank used, counted in the efficiencies\n",
                figure_count(all->idle_allotted).text);
    if (all->idle_others)
        fprintf(out, "  and %s that the ranks saw and did not use, left out of the efficiencies\n",
                figure_count(all->idle_others).text);
}

void print_gpu_tables(FILE *out, struct sheet *sheet)
{
    const struct analysis *a = sheet->a;
    size_t columns = REPORT_COLUMNS - ROW_INDENT, most = sheet_top(sheet, MOST_OPERATIONS);
    struct shortlist kernels = select_totals(a, true, most, columns);
    struct shortlist copies = select_totals(a, false, most, columns);
    print_times(out, "GPU kernels (all ranks)", &kernels);
    print_times(out, "GPU copies (all ranks)", &copies);
    print_sizes(out, &copies);
    shortlist_destroy(&kernels);
    shortlist_destroy(&copies);
    most = sheet_top(sheet, MOST_CALLS);
    print_calls(out, a, KIND_GPU_WAIT, "Blocking GPU calls (all ranks)", most);
    print_calls(out, a, KIND_GPU_CALL, "Other GPU calls (all ranks)", most);
    if (gpu_digest(a->step)->used)
        print_devices(out, a, sheet_top(sheet, MOST_DIGEST_DEVICES));
}
