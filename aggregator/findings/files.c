/* The rule on time in file calls: which files, in which pattern, and from which line. It needs both
 * the files and the call sites, and so belongs to neither source. */
#include "findings/files.h"

#include "findings/loss.h"
#include "findings/rules.h"
#include "sources/imports/tables.h"
#include "sources/io/tables.h"
#include "util/text.h"

#include <fnmatch.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum {
    TITLE_PATH_BYTES = 28,
    PATH_BYTES = 64,
    MANY = 100, /* files or calls: fewer are slow for another reason than their number */
    FEW_CALLS_PER_OPEN = 4,
    BUFFER_BYTES = 64 << 10, /* calls of less gain from a larger buffer */
};

/* Of the time in files, for one family of files or one pattern to be named. */
#define MAIN_SHARE 0.4

enum pattern {
    PATTERN_LOOKUPS,
    PATTERN_SYNCHRONOUS,
    PATTERN_MANY_FILES,
    PATTERN_REOPENING,
    PATTERN_METADATA,
    PATTERN_SMALL,
    PATTERN_VOLUME,
};

static double seconds(int64_t ns)
{
    return (double)ns / 1e9;
}

static double outside_mpi_s(const struct file_row *row)
{
    return row ? fmax(seconds(io_time_ns(&row->io)) - seconds(row->io.mpi_ns), 0) : 0;
}

static bool is_module(const struct file_row *row)
{
    static const char *const patterns[] = {
        "*.py", "*.pyc", "*.so", "*/site-packages*", "*/dist-packages*", "*/lib/python*"};
    for (size_t i = 0; i < LENGTH_OF(patterns); i++)
        if (fnmatch(patterns[i], row->path, 0) == 0)
            return true;
    return false;
}

static bool is_booked(const struct survey *s, const struct file_row *row)
{
    return s->booked_s[OF_IMPORTS] > 0 && is_module(row);
}

/* Of the time in files, the share that `slow_imports` has. */
static double imports_share(const struct survey *s)
{
    double imports_s = 0, all_s = outside_mpi_s(io_total(s->step));
    FOR_EACH_ROW (const struct import_row, row, imports_table(s->step))
        imports_s += seconds(row->file_ns);
    return s->booked_s[OF_IMPORTS] > 0 && all_s > 0 ? fmin(imports_s / all_s, 1) : 0;
}

static const struct file_row *costliest_in(const struct survey *s, const struct table *rows)
{
    const struct file_row *top = NULL;
    FOR_EACH_ROW (const struct file_row, row, rows)
        if (!is_booked(s, row) && outside_mpi_s(row) > outside_mpi_s(top))
            top = row;
    return top;
}

/* The end of a path says most. */
static const char *say_path(struct survey *s, const char *path, size_t most)
{
    const char *start = path, *slash;
    while (strlen(start) > most && (slash = strchr(start + 1, '/')))
        start = slash;
    char *shown = text_shortened(start, most);
    const char *text = say(s, "%s%s", start == path ? "" : "...", shown);
    free(shown);
    return text;
}

/* A pattern that has only one file in it is known better by that. */
static const char *path_of(const struct file_row *row)
{
    return row->is_pattern && row->files == 1 && *row->costliest ? row->costliest : row->path;
}

const char *say_file_system(struct survey *s, const struct file_row *row)
{
    if (!*row->mount)
        return "an unknown file system";
    return say(s, "the file system %s (%s)", say_path(s, row->mount, TITLE_PATH_BYTES),
               say_name(s, row->type));
}

static const char *say_briefly(struct survey *s, const struct file_row *row)
{
    const char *path = path_of(row), *name = strrchr(path, '/');
    if (!*path)
        return say_file_system(s, row);
    if (!name || !name[1] || name[1] == '*')
        return say_path(s, path, TITLE_PATH_BYTES);
    /* A pattern may stand for many folders too. */
    const char *star = strchr(path, '*');
    if (row->is_pattern && star && star < name)
        name = memrchr(path, '/', (size_t)(star - path));
    return say_path(s, name ? name + 1 : path, TITLE_PATH_BYTES);
}

static const char *say_fully(struct survey *s, const struct file_row *row)
{
    if (!*row->path)
        return say_file_system(s, row);
    return say(s, "%s%s", say_path(s, path_of(row), PATH_BYTES),
               *row->type ? say(s, " (%s)", say_name(s, row->type)) : "");
}

const char *say_mpi_file(struct survey *s)
{
    const struct table *rows = io_families(s->step);
    const struct file_row *top = NULL;
    FOR_EACH_ROW (const struct file_row, row,
                  rows->count ? rows : io_table(s->step, FILE_SYSTEMS_TABLE))
        if (row->io.mpi_ns > (top ? top->io.mpi_ns : 0))
            top = row;
    return top ? say(s, " Its calls go chiefly to %s.", say_fully(s, top)) : "";
}

static bool mostly_writes(const struct io_figures *io)
{
    return seconds(io->write.time_ns) + seconds(io->sync_ns) >= seconds(io->read.time_ns);
}

static const struct transfer_figures *main_way(const struct io_figures *io)
{
    return mostly_writes(io) ? &io->write : &io->read;
}

static enum pattern pattern_of(const struct file_row *row)
{
    const struct io_figures *io = &row->io;
    double main_s = MAIN_SHARE * seconds(io_time_ns(io));
    double small_s = seconds(io->read.small_ns) + seconds(io->write.small_ns);
    double transfers = (double)io->read.calls + (double)io->write.calls;
    if (seconds(io->failed_ns) >= main_s)
        return PATTERN_LOOKUPS;
    if (seconds(io->sync_ns) + seconds(io->synced_write_ns) >= main_s)
        return PATTERN_SYNCHRONOUS;
    /* A small file's one write cannot be made larger. */
    bool opens_often = io->opens >= MANY && transfers <= FEW_CALLS_PER_OPEN * (double)io->opens;
    if (seconds(io->metadata_ns) + (opens_often ? small_s : 0) >= fmax(main_s, small_s)) {
        if (io->opens < MANY)
            return PATTERN_METADATA;
        return *row->path && row->files < MANY ? PATTERN_REOPENING : PATTERN_MANY_FILES;
    }
    return small_s >= main_s && io_small_calls(main_way(io)) >= MANY ? PATTERN_SMALL
                                                                     : PATTERN_VOLUME;
}

/* What ranks do, in both forms of the verb, to go before the files' name. */
struct deed {
    const char *one, *many;
};

static struct deed deed_of(enum pattern pattern, const struct file_row *row)
{
    bool writes = mostly_writes(&row->io);
    switch (pattern) {
    case PATTERN_LOOKUPS:
        return *row->path
                   ? (struct deed){"looks for missing files:", "look for missing files:"}
                   : (struct deed){"looks for missing files on", "look for missing files on"};
    case PATTERN_SYNCHRONOUS:
        return (struct deed){"writes synchronously to", "write synchronously to"};
    case PATTERN_MANY_FILES:
        return *row->path ? (struct deed){"opens many files:", "open many files:"}
                          : (struct deed){"opens many files on", "open many files on"};
    case PATTERN_REOPENING:
        return (struct deed){"keeps opening", "keep opening"};
    case PATTERN_METADATA:
        return (struct deed){"loses time to metadata calls on", "lose time to metadata calls on"};
    case PATTERN_SMALL:
        return writes ? (struct deed){"makes small writes to", "make small writes to"}
                      : (struct deed){"makes small reads from", "make small reads from"};
    default:
        return writes ? (struct deed){"spends long writing to", "spend long writing to"}
                      : (struct deed){"spends long reading from", "spend long reading from"};
    }
}

static const char *say_transfers(struct survey *s, const struct io_figures *io)
{
    const struct transfer_figures *way = main_way(io);
    return say(s, "%s %s%s of %s each", COUNT(way->calls), mostly_writes(io) ? "write" : "read",
               plural(way->calls), SIZE(way->calls ? way->bytes / way->calls : 0));
}

static const char *say_pattern(struct survey *s, const struct io_figures *io, enum pattern pattern)
{
    const struct transfer_figures *way = main_way(io);
    switch (pattern) {
    case PATTERN_LOOKUPS:
        return say(s, "%s lookups of names that are not there", COUNT(io->failed_lookups));
    case PATTERN_SYNCHRONOUS:
        return io->sync_ns > io->synced_write_ns
                   ? say(s, "%s sync%s, after %s", COUNT(io->syncs), plural(io->syncs),
                         say_transfers(s, io))
                   : say(s, "%s, under O_SYNC or O_DSYNC", say_transfers(s, io));
    case PATTERN_MANY_FILES:
    case PATTERN_REOPENING:
    case PATTERN_METADATA:
        return say(s, "%s open%s and %s other calls on metadata, for %s of data", COUNT(io->opens),
                   plural(io->opens), COUNT(io->other_calls),
                   SIZE(add_counts(io->read.bytes, io->write.bytes)));
    default:
        return say(s, "%s, %s in all, at %s", say_transfers(s, io), SIZE(way->bytes),
                   figure_bandwidth((double)way->bytes / seconds(way->time_ns)).text);
    }
}

bool file_system_is_shared(const struct file_row *row)
{
    static const char *const types[] = {"lustre", "gpfs",  "nfs*",   "beegfs",
                                        "ceph",   "panfs", "wekafs", "fuse*"};
    for (size_t i = 0; i < LENGTH_OF(types); i++)
        if (fnmatch(types[i], row->type, 0) == 0)
            return true;
    return false;
}

static const char *volume_advice(struct survey *s, const struct file_row *row)
{
    const struct transfer_figures *way = main_way(&row->io);
    const char *faster = "";
    if (way->calls >= MANY && way->bytes / way->calls < BUFFER_BYTES)
        faster = " A buffer of 1 MiB would make far fewer calls (in C, with setvbuf).";
    else if (strcmp(row->type, "lustre") == 0)
        faster = " Stripe large files over more servers, with lfs setstripe -c 8 FOLDER.";
    return say(s, "%s%s",
               mostly_writes(&row->io)
                   ? "Write less, or less often."
                   : "Read the data once and keep it in memory, or read less of it.",
               faster);
}

static const char *pattern_advice(struct survey *s, const struct file_row *row,
                                  enum pattern pattern)
{
    const char *local =
        file_system_is_shared(row) ? " Or work on the node's own disk, in $TMPDIR." : "";
    switch (pattern) {
    case PATTERN_LOOKUPS:
        return "Put the folder that has the files first in the search path (such as PATH or "
               "PYTHONPATH), or look for them once and remember the answer.";
    case PATTERN_SYNCHRONOUS:
        return row->io.sync_ns > row->io.synced_write_ns
                   ? "Each sync waits for the disk. Call fsync once, when the file is complete, or "
                     "less often."
                   : "Each write waits for the disk. Open the file without O_SYNC or O_DSYNC, and "
                     "call fsync once, when it is complete.";
    case PATTERN_MANY_FILES:
        return say(s,
                   "Keep the data in a few large files that stay open, such as HDF5 files or a tar "
                   "archive.%s",
                   local);
    case PATTERN_REOPENING:
        return "Open the file once, and keep it open.";
    case PATTERN_METADATA:
        return say(s,
                   "Make fewer calls that move no data, such as stat, seek, rename and listing a "
                   "folder.%s",
                   local);
    case PATTERN_SMALL:
        return mostly_writes(&row->io) ? "Gather the data into writes of 1 MiB or more: write "
                                         "through a buffer, and do not flush it after each record."
               : row->io.read.jumps > row->io.read.calls / 2
                   ? "The reads jump about. Read the file in order, in blocks of 1 MiB or more, or "
                     "all of it into memory."
                   : "Read through a buffer, in blocks of 1 MiB or more.";
    default:
        return volume_advice(s, row);
    }
}

static const char *file_advice(struct survey *s, const struct file_row *row, enum pattern pattern)
{
    bool is_output = row->io.write.bytes > row->io.read.bytes && pattern != PATTERN_LOOKUPS;
    const char *own = is_output ? program_advice(s, TROUBLE_OUTPUT) : NULL;
    if (own)
        return own;
    if (loss_is_in_turn(s, LOSS_FILES) && s->losses.of[LOSS_FILES].ranks.count > 1)
        return say(s, "Let the ranks %s at the same time, and not one after another. %s",
                   is_output ? "write" : "read", pattern_advice(s, row, pattern));
    bool is_one_rank = s->losses.of[LOSS_FILES].ranks.count == 1 && *say_others_wait(s, LOSS_FILES);
    if (!is_one_rank || (pattern != PATTERN_VOLUME && pattern != PATTERN_SMALL))
        return pattern_advice(s, row, pattern);
    return say(s, "%s One rank does it all: let each %s its own part, as with %s or parallel HDF5.",
               pattern_advice(s, row, pattern), is_output ? "write" : "read",
               is_output ? "MPI_File_write_at_all" : "MPI_File_read_at_all");
}

static void describe_files(struct survey *s, struct finding_row *finding)
{
    double all_s = outside_mpi_s(io_total(s->step)) * (1 - imports_share(s));
    const struct file_row *family = costliest_in(s, io_families(s->step)), *row = family;
    if (outside_mpi_s(family) < MAIN_SHARE * all_s || !family)
        row = costliest_in(s, io_table(s->step, FILE_SYSTEMS_TABLE));
    if (!row) {
        finding->title =
            say_who(s, LOSS_FILES, "spends long in file calls", "spend long in file calls");
        finding->next_step = "Read and write less, less often, and in larger blocks.";
        return;
    }
    enum pattern pattern = pattern_of(row);
    struct deed deed = deed_of(pattern, row);
    finding->title = say(s, "%s %s%s", say_who(s, LOSS_FILES, deed.one, deed.many),
                         say_briefly(s, row), say_others_wait(s, LOSS_FILES));
    struct where where;
    finding->evidence = say(s, "%s Of the time in files, %s goes to %s: %s.%s%s%s",
                            finding->evidence, PERCENT(fmin(outside_mpi_s(row) / all_s, 1)),
                            say_fully(s, row), say_pattern(s, &row->io, pattern),
                            family && family != row
                                ? say(s, " The most that goes to one name is %s, to %s.",
                                      PERCENT(outside_mpi_s(family) / all_s), say_fully(s, family))
                                : "",
                            find_site(s, SITE_OF_FILE, NULL, all_s, &where)
                                ? say(s, " The costliest call is %s, in %s.",
                                      say_name(s, where.call), say_site(s, &where))
                                : "",
                            say_loss_region(s, SPLIT_FILE_IO));
    finding->next_step = file_advice(s, row, pattern);
}

static void find_file_io(struct survey *s, struct finding_row *finding)
{
    const struct loss *own = &s->losses.of[LOSS_FILES];
    if (!own->worst)
        return;
    finding->stake_s =
        stake_beside_gpus_s(s, (own->own_s + own->caused_s) * (1 - imports_share(s)));
    finding->evidence = say_loss(s, LOSS_FILES, "in file calls");
    describe_files(s, finding);
}

const struct rule file_rules[] = {
    {"file_io", find_file_io, STAGE_LOSSES, OF_STALLS, 0.1},
    {0},
};
