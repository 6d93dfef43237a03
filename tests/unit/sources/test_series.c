/* Resource series: binning loses nothing, a reader never sees half a write, and growth is told
 * from what only looks like it. */
#include "sources/series/seal.h"
#include "unit.h"

#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

#define MIB 1048576.0

static struct series series;

UNIT_TEST(bins_keep_amounts_and_peaks_and_stay_even)
{
    for (int round = 0; round < 100; round++) {
        series = (struct series){0};
        double now_s = 0, cpu_s = 0, peak = 0, binned_cpu_s = 0, binned_peak = 0;
        uint64_t intervals = 1 + random_below(5000);
        for (uint64_t i = 0; i < intervals; i++) {
            struct series_row row = {.from_s = now_s,
                                     .to_s = now_s + 0.5 + (double)random_below(50) / 1e3};
            now_s = row.to_s;
            cpu_s += row.values[METRIC_CPU] = (double)random_below(100);
            peak = fmax(peak, row.values[METRIC_RESIDENT] = (double)random_below(1 << 30));
            series_add(&series, &row);
        }
        assert_in_range(series.bin_count, intervals < 32 ? intervals : 32, MOST_SERIES_BINS);
        for (const struct series_row *bin = series.bins; bin < series.bins + series.bin_count;
             bin++) {
            assert_near(bin->from_s, bin == series.bins ? 0 : bin[-1].to_s, 0);
            assert_true(bin->to_s - bin->from_s <= 3 * now_s / (double)series.bin_count);
            binned_cpu_s += bin->values[METRIC_CPU];
            binned_peak = fmax(binned_peak, bin->values[METRIC_RESIDENT]);
        }
        assert_near(series.bins[series.bin_count - 1].to_s, now_s, 0);
        assert_near(binned_cpu_s, cpu_s, 0);
        assert_near(binned_peak, peak, 0);
    }
}

static void write_marked(struct series_file *file, double mark)
{
    series.bin_count = MOST_SERIES_BINS;
    for (int i = 0; i < MOST_SERIES_BINS; i++)
        series.bins[i] = (struct series_row){0, i, i + 1, {mark}};
    series_file_write(file, &series);
}

static bool reads_whole(const char *folder)
{
    if (!series_file_read(folder, 1, &series))
        return false;
    for (int i = 1; i < MOST_SERIES_BINS; i++)
        assert_near(series.bins[i].values[0], series.bins[0].values[0], 0);
    return true;
}

UNIT_TEST(a_busy_or_killed_writer_leaves_no_torn_file)
{
    const char *folder = scratch_folder();
    struct series_file *file = series_file_create(folder, 1);
    write_marked(file, 0);
    for (int round = 0; round < 20; round++) {
        pid_t writer = fork();
        if (writer == 0)
            for (int64_t mark = 1;; mark++)
                write_marked(file, (double)mark);
        for (int i = 0; i < 200; i++)
            reads_whole(folder);
        kill(writer, SIGKILL);
        waitpid(writer, NULL, 0);
        assert_true(reads_whole(folder));
    }
    series_file_close(file);
    folder_remove(folder);
}

enum shape {
    LEAK,
    FLAT,
    STEP,
    WARM_UP,
    SAWTOOTH,
    SHAPES
};

UNIT_TEST(only_a_leak_is_steady_growth)
{
    for (int round = 0; round < 1000; round++) {
        struct table rows = {&series_schema};
        int bins = 32 + (int)random_below(33), at = (int)random_below((uint64_t)bins),
            period = 2 + (int)random_below(5);
        for (int i = 0; i < bins; i++) {
            const double more[SHAPES] = {i, 0, 50 * (i > at), fmin(i, bins / 3.0),
                                         10 * (i % period)};
            struct series_row row = {0, i, i + 1};
            row.values[METRIC_RESIDENT] =
                (100 + 10 * more[round % SHAPES] + (double)random_below(5)) * MIB;
            table_append(&rows, &row);
        }
        assert_near(series_memory_growth(&rows) / MIB, round % SHAPES == LEAK ? 10 : 0, 0.5);
        table_clear(&rows);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(bins_keep_amounts_and_peaks_and_stay_even),
        cmocka_unit_test(a_busy_or_killed_writer_leaves_no_torn_file),
        cmocka_unit_test(only_a_leak_is_steady_growth),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
