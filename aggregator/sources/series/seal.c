#include "sources/series/seal.h"

#include "seal/journal/tables.h"
#include "seal/source.h"
#include "util/alloc.h"
#include "util/files.h"

#include <fcntl.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    MOST_READS = 8
};

struct series_file {
    uint64_t writes; /* its lowest bit names the copy that is whole */
    struct series copies[2];
};

void series_add(struct series *series, const struct series_row *interval)
{
    struct series_row *bins = series->bins,
                      *last = series->bin_count ? &bins[series->bin_count - 1] : NULL;
    if (series->bin_count == MOST_SERIES_BINS && last->to_s - last->from_s >= series->least_bin_s) {
        for (size_t i = 0; i < MOST_SERIES_BINS / 2; i++) {
            bins[i] = bins[2 * i];
            series_join(&bins[i], &bins[2 * i + 1]);
        }
        series->bin_count /= 2;
        last = &bins[series->bin_count - 1];
        series->least_bin_s = 0.9 * last->to_s / (double)series->bin_count;
        bins[series->bin_count++] = *interval;
    } else if (last && last->to_s - last->from_s < series->least_bin_s) {
        series_join(last, interval);
    } else {
        bins[series->bin_count++] = *interval;
    }
}

static int open_file(const char *spool, int64_t pid, int flags)
{
    char *path = xformat("%s/%" PRId64 ".series", spool, pid);
    int fd = open(path, flags | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK, 0600);
    free(path);
    return fd;
}

struct series_file *series_file_create(const char *spool, int64_t pid)
{
    int fd = open_file(spool, pid, O_RDWR | O_CREAT);
    struct series_file *file =
        fd >= 0 && posix_fallocate(fd, 0, sizeof *file) == 0
            ? mmap(NULL, sizeof *file, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0)
            : MAP_FAILED;
    if (fd >= 0)
        close(fd);
    return file == MAP_FAILED ? NULL : file;
}

void series_file_write(struct series_file *file, const struct series *series)
{
    file->copies[(file->writes + 1) & 1] = *series;
    __atomic_store_n(&file->writes, file->writes + 1, __ATOMIC_RELEASE);
}

void series_file_close(struct series_file *file)
{
    if (file)
        munmap(file, sizeof *file);
}

static bool is_sound(const struct series *series)
{
    bool is = series->bin_count > 0 && series->bin_count <= MOST_SERIES_BINS;
    for (int64_t i = 0; is && i < series->bin_count; i++)
        is = series->bins[i].from_s >= (i ? series->bins[i - 1].to_s : 0) &&
             series->bins[i].to_s > series->bins[i].from_s && series->bins[i].to_s < 1e9;
    return is;
}

bool series_file_read(const char *spool, int64_t pid, struct series *series)
{
    int fd = open_file(spool, pid, O_RDONLY);
    bool is_whole = false;
    for (int reads = 0; fd >= 0 && !is_whole && reads < MOST_READS; reads++) {
        uint64_t before, after;
        if (file_read_at(fd, &before, sizeof before, 0) < 0 ||
            file_read_at(fd, series, sizeof *series,
                         offsetof(struct series_file, copies) + (before & 1) * sizeof *series) <
                0 ||
            file_read_at(fd, &after, sizeof after, 0) < 0)
            break;
        is_whole = before == after;
    }
    if (fd >= 0)
        close(fd);
    return is_whole && is_sound(series);
}

static void add_rows(const struct series *series, const struct sealed_rank *rank)
{
    double offset_s = ((double)series->start_ns - (double)rank->start_ns) / 1e9;
    for (int64_t i = 0; i < series->bin_count; i++) {
        struct series_row row = series->bins[i];
        row.rank = rank->row.rank;
        row.from_s = fmax(row.from_s + offset_s, 0);
        row.to_s += offset_s;
        if (!rank->input->is_first_of_node)
            row.values[METRIC_ENERGY] = NAN;
        if (row.to_s > row.from_s)
            table_append(series_table(rank->profile), &row);
    }
}

static void finish_rank(struct sealed_rank *rank)
{
    const struct rank_input *input = rank->input;
    struct series *series = xcalloc(1, sizeof *series);
    if (input->first_pid > 0 && series_file_read(input->spool, input->first_pid, series) &&
        series->start_ns <= rank->end_ns) /* or its pid has been used again */
        add_rows(series, rank);
    free(series);
    rank->row.memory_growth = series_memory_growth(series_table(rank->profile));

    double most = 0;
    FOR_EACH_ROW (const struct series_row, bin, series_table(rank->profile))
        most = fmax(most, bin->values[METRIC_RESIDENT]);
    if (most > 0 && most <= (double)rank->hidden_peak_bytes)
        rank->row.peak_memory_bytes = (int64_t)most;
}

const struct source_sealing series_sealing = {.finish_rank = finish_rank};
