#include "live/process_tree.h"

#include "util/files.h"

#include <dirent.h>
#include <inttypes.h>
#include <limits.h>
#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    MOST_PROCESSES = 4096,
    /* The fields of /proc/PID/stat, as proc(5) numbers them. */
    STAT_PARENT = 4,
    STAT_MAJOR_FAULTS = 12,
    STAT_CHILDRENS_MAJOR_FAULTS,
    STAT_USER_TIME,
    STAT_CHILDRENS_SYSTEM_TIME = 17,
    STAT_VIRTUAL_BYTES = 23,
    STAT_RESIDENT_PAGES,
    STAT_PROCESSOR = 39,
};

static const struct schema pid_schema = {.row_size = sizeof(int64_t)},
                           switches_schema = {.row_size = sizeof(struct thread_switches)};

void process_tree_init(struct process_tree *tree, int64_t root)
{
    *tree = (struct process_tree){root, .pids = {&pid_schema}, .known = {&switches_schema}};
}

void process_tree_destroy(struct process_tree *tree)
{
    table_clear(&tree->pids);
    table_clear(&tree->known);
}

bool process_tree_has(const struct process_tree *tree, int64_t pid)
{
    FOR_EACH_ROW (const int64_t, member, &tree->pids)
        if (*member == pid)
            return true;
    return false;
}

struct reading {
    struct process_tree *tree;
    const int64_t *others;
    size_t other_count;
    double values[METRIC_COUNT], largest_pages;
    struct table threads;
};

static double number_after(const char *text, const char *key)
{
    const char *at = strstr(text, key);
    return at ? (double)strtoull(at + strlen(key), NULL, 10) : NAN;
}

/* Returns false for one that is gone, or is exiting and has given up its memory. */
static bool add_stat(struct reading *r, int64_t pid)
{
    char text[1024], *at;
    if (!read_small_file(text, sizeof text, "/proc/%" PRId64 "/stat", pid) ||
        !(at = strrchr(text, ')')) || strlen(at) < 4)
        return false;
    double fields[STAT_PROCESSOR + 1] = {0};
    at += 3;
    for (int field = STAT_PARENT; field <= STAT_PROCESSOR; field++)
        fields[field] = (double)strtoll(at, &at, 10);
    for (int field = STAT_USER_TIME; field <= STAT_CHILDRENS_SYSTEM_TIME; field++)
        r->values[METRIC_CPU] += fields[field] / (double)sysconf(_SC_CLK_TCK);
    r->values[METRIC_MAJOR_FAULTS] +=
        fields[STAT_MAJOR_FAULTS] + fields[STAT_CHILDRENS_MAJOR_FAULTS];
    r->values[METRIC_VIRTUAL] += fields[STAT_VIRTUAL_BYTES];
    r->values[METRIC_RESIDENT] += fields[STAT_RESIDENT_PAGES] * getpagesize();
    if (fields[STAT_RESIDENT_PAGES] > r->largest_pages) {
        r->largest_pages = fields[STAT_RESIDENT_PAGES];
        r->tree->cpu = (int)fields[STAT_PROCESSOR];
    }
    return fields[STAT_VIRTUAL_BYTES] > 0;
}

static void add_io(struct reading *r, int64_t pid)
{
    char text[512];
    read_small_file(text, sizeof text, "/proc/%" PRId64 "/io", pid);
    double read_bytes = number_after(text, "rchar:"), written_bytes = number_after(text, "wchar:");
    if (!isnan(read_bytes + written_bytes)) {
        r->values[METRIC_READ] = fmax(r->values[METRIC_READ], 0) + read_bytes;
        r->values[METRIC_WRITTEN] = fmax(r->values[METRIC_WRITTEN], 0) + written_bytes;
    }
}

static void add_thread(struct reading *r, int64_t pid, int64_t tid)
{
    char text[8192];
    read_small_file(text, sizeof text, "/proc/%" PRId64 "/task/%" PRId64 "/status", pid, tid);
    struct thread_switches now = {tid, number_after(text, "\nvoluntary_ctxt_switches:"),
                                  number_after(text, "\nnonvoluntary_ctxt_switches:")};
    if (!isnan(now.voluntary + now.involuntary))
        table_append(&r->threads, &now);
    read_small_file(text, sizeof text, "/proc/%" PRId64 "/task/%" PRId64 "/children", pid, tid);
    int64_t child;
    for (char *at = text;
         (child = strtoll(at, &at, 10)) > 0 && r->tree->pids.count < MOST_PROCESSES;)
        if (!r->other_count ||
            !bsearch(&child, r->others, r->other_count, sizeof child, compare_integers))
            table_append(&r->tree->pids, &child);
}

static void add_threads(struct reading *r, int64_t pid)
{
    char path[64];
    snprintf(path, sizeof path, "/proc/%" PRId64 "/task", pid);
    DIR *listing = opendir(path);
    for (const struct dirent *entry; listing && (entry = readdir(listing));)
        if (*entry->d_name != '.')
            add_thread(r, pid, strtoll(entry->d_name, NULL, 10));
    if (listing)
        closedir(listing);
}

static void add_switches(struct reading *r)
{
    struct process_tree *tree = r->tree;
    static const struct thread_switches none;
    table_sort(&r->threads, compare_integers);
    FOR_EACH_ROW (const struct thread_switches, now, &r->threads) {
        const struct thread_switches *before =
            tree->known.count
                ? bsearch(now, tree->known.rows, tree->known.count, sizeof *now, compare_integers)
                : NULL;
        before = before ? before : &none;
        tree->values[METRIC_VOLUNTARY_SWITCHES] += fmax(now->voluntary - before->voluntary, 0);
        tree->values[METRIC_INVOLUNTARY_SWITCHES] +=
            fmax(now->involuntary - before->involuntary, 0);
    }
    table_clear(&tree->known);
    tree->known = r->threads;
}

bool process_tree_read(struct process_tree *tree, const int64_t *others, size_t other_count)
{
    struct reading r = {tree,
                        others,
                        other_count,
                        {[METRIC_READ] = NAN, [METRIC_WRITTEN] = NAN},
                        .threads = {&switches_schema}};
    tree->pids.count = 0;
    tree->cpu = -1;
    table_append(&tree->pids, &tree->root);
    for (size_t i = 0; i < tree->pids.count; i++) {
        int64_t pid = *(const int64_t *)table_row(&tree->pids, i);
        if (add_stat(&r, pid)) {
            add_io(&r, pid);
            add_threads(&r, pid);
        } else if (!i) {
            return false;
        }
    }
    add_switches(&r);
    static const enum metric read[] = {METRIC_CPU,          METRIC_READ,     METRIC_WRITTEN,
                                       METRIC_MAJOR_FAULTS, METRIC_RESIDENT, METRIC_VIRTUAL};
    for (size_t i = 0; i < sizeof read / sizeof *read; i++)
        tree->values[read[i]] = r.values[read[i]];
    return true;
}
