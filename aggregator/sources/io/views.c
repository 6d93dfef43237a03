/* Calls on files in the reports. */
#include "sources/io/stuck.h"
#include "sources/io/summary.h"
#include "util/text.h"
#include "view/source.h"

#include <stdlib.h>
#include <string.h>

enum {
    PATH_COLUMNS = 42,
    FILES_IN_TEXT = 10,
    ROWS_IF_LITTLE = 3, /* in text, where I/O does not matter */
    ROWS_IN_PAGE = 60,
    FILES_IN_SUMMARY = 2,
};

/* Of all time in files. */
#define NOTED_SHARE 0.05
#define SLIGHT_SHARE 0.01

#define STANDING_OUT 3.0 /* times the mean of a pattern's files */

static double in_seconds(int64_t nanoseconds)
{
    return (double)nanoseconds / 1e9;
}

static int64_t calls_in_bin(const struct transfer_figures *t, size_t bin)
{
    return t->sizes[bin] < 0x1p63 ? (int64_t)t->sizes[bin] : INT64_MAX;
}

static int64_t in_order(const struct transfer_figures *t)
{
    return t->calls > t->jumps ? t->calls - t->jumps : 0;
}

static json_t *histogram(const struct listing *out, const struct transfer_figures *t)
{
    json_t *bins = json_array();
    for (size_t i = 0; t->calls && i < IO_SIZE_BINS; i++) {
        if (out->format == IN_PAGE)
            json_array_append_new(bins, json_of_count(calls_in_bin(t, i)));
        else if (calls_in_bin(t, i))
            json_array_append_new(bins, json_pack("{s:I, s:I}", "from_bytes",
                                                  (json_int_t)io_bin_from_bytes(i), "calls",
                                                  (json_int_t)calls_in_bin(t, i)));
    }
    return bins;
}

static void count_columns(struct listing *out, const void *item)
{
    const struct io_figures *io = item;
    SHOW_COUNT(out, "opens", io->opens);
    SHOW_COUNT(out, "reads", io->read.calls);
    SHOW_COUNT(out, "writes", io->write.calls);
    SHOW_COUNT(out, "syncs", io->syncs);
    SHOW_BYTES(out, "bytes_read", io->read.bytes, .title = "read");
    SHOW_BYTES(out, "bytes_written", io->write.bytes, .title = "written");
}

#define BIN_KEYS(way)                                                                           \
    {                                                                                           \
        way "_from_0", way "_from_16", way "_from_64", way "_from_256", way "_from_1k",         \
            way "_from_4k", way "_from_16k", way "_from_64k", way "_from_256k", way "_from_1m", \
            way "_from_4m", way "_from_16m"                                                     \
    }

static void detail_columns(struct listing *out, const void *item)
{
    static const char *const read_keys[] = BIN_KEYS("reads"), *const write_keys[] =
                                                                  BIN_KEYS("writes");
    _Static_assert(LENGTH_OF(read_keys) == IO_SIZE_BINS, "each bin has a column");
    const struct io_figures *io = item;
    SHOW_COUNT(out, "calls", io_calls(io), .hint = "Of every kind, on all ranks together");
    SHOW_COUNT(out, "failed_lookups", io->failed_lookups, .title = "not found",
               .hint = "Calls on a name that was not there");
    SHOW_COUNT(out, "other_calls", io->other_calls);
    SHOW_COUNT(out, "sequential_reads", in_order(&io->read));
    SHOW_COUNT(out, "sequential_writes", in_order(&io->write));
    SHOW_COUNT(out, "synced_writes", io->synced_writes);
    SHOW_SECONDS(out, "read_s", in_seconds(io->read.time_ns));
    SHOW_SECONDS(out, "write_s", in_seconds(io->write.time_ns));
    SHOW_SECONDS(out, "sync_s", in_seconds(io->sync_ns));
    SHOW_SECONDS(out, "metadata_s", in_seconds(io->metadata_ns));
    SHOW_SECONDS(out, "mpi_io_s", in_seconds(io->mpi_ns));
    SHOW_BYTES(out, "mapped_bytes", io->mapped_bytes);
    SHOW_TEXT(out, "access", view_keep(out, io_describe(io)), .only = IN_PAGE, .is_long = true);
    SHOW_JSON(out, "read_sizes", histogram(out, &io->read));
    SHOW_JSON(out, "write_sizes", histogram(out, &io->write));
    for (size_t i = 0; i < IO_SIZE_BINS; i++)
        SHOW_COUNT(out, read_keys[i], calls_in_bin(&io->read, i), .only = IN_TABLE);
    for (size_t i = 0; i < IO_SIZE_BINS; i++)
        SHOW_COUNT(out, write_keys[i], calls_in_bin(&io->write, i), .only = IN_TABLE);
}

static double bytes_of(const struct io_figures *io)
{
    return (double)io->read.bytes + (double)io->write.bytes;
}

/* The ranks work side by side, so the slowest sets the time. */
static double rate_of(const struct io_figures *io, const struct spread *time)
{
    return bytes_of(io) > 0 && time->max > 0 ? bytes_of(io) / time->max : NAN;
}

static void figure_columns(struct listing *out, int64_t ranks, const struct io_figures *io,
                           const struct spread *time)
{
    SHOW_COUNT(out, "ranks", ranks, .hint = "That made a call");
    count_columns(out, io);
    SHOW_STAT(out, "time_s", time, .title = "");
    SHOW_RATE(out, "bytes_per_s", rate_of(io, time), .title = "rate",
              .hint = "All bytes, over the time of the rank with most");
    detail_columns(out, io);
}

#define SHOW_FIGURES(out, row)                                                        \
    figure_columns(out, (out)->writer ? (row)->ranks : 0, VIEW_PART(out, &(row)->io), \
                   VIEW_PART(out, &(row)->time))

/* Printable, and without its start if it is too wide, since its end says most. Free it. */
static char *path_tail(const char *path, size_t columns)
{
    char *whole = text_printable(path);
    size_t width;
    const char *tail = whole;
    for (size_t room = columns; tail[text_fit(tail, room, &width)]; room = columns - strlen("..."))
        for (tail++; (*tail & 0xc0) == 0x80;)
            tail++;
    const char *slash = tail > whole ? strchr(tail, '/') : NULL;
    char *cut = xformat("%s%s", tail > whole ? "..." : "", slash && slash[1] ? slash : tail);
    free(whole);
    return cut;
}

/* Free it. */
static char *file_name(const struct file_row *file, size_t columns)
{
    char *count = file->is_pattern && file->files > 1
                      ? xformat(" (%s)", figure_count(file->files).text)
                      : xstrdup("");
    char *path = path_tail(file->path, columns - strlen(count)),
         *name = xformat("%s%s", path, count);
    free(path);
    free(count);
    return name;
}

static const char *text_or_none(const char *text)
{
    return *text ? text : NULL;
}

static int64_t sharers_of(const struct file_row *file)
{
    return file->sharers > 0 ? file->sharers : file->ranks == 1 ? 1 : NOT_KNOWN;
}

static void file_columns(struct listing *out, const void *item)
{
    const struct file_row *file = item;
    SHOW_TEXT(out, "path", file->path, .title = "file", .is_long = true);
    SHOW_FIGURES(out, file);
    SHOW_TEXT(out, "mount", text_or_none(file->mount));
    SHOW_TEXT(out, "type", text_or_none(file->type));
    SHOW_FLAG(out, "is_pattern", file->is_pattern);
    SHOW_COUNT(out, "files", file->files ? file->files : NOT_KNOWN);
    SHOW_COUNT(out, "ranks_per_file", sharers_of(file));
    SHOW_TEXT(out, "costliest", text_or_none(file->costliest), .is_long = true);
    SHOW_SECONDS(out, "longest_s", in_seconds(file->longest_ns), .title = "longest call");
    SHOW_TEXT(out, "longest_in", text_or_none(file->region));
    /* With --top, a long path is whole, on a line of its own. */
    SHOW_TEXT(out, "name",
              view_keep(out, file_name(file, out->sheet->top ? REPORT_COLUMNS - ROW_INDENT
                                                             : PATH_COLUMNS)),
              .only = IN_TEXT);
}

/* People are shown few rows, unless they ask for more. */
static void limit_rows(struct listing *out)
{
    bool matters = io_summary(out->a)->matters;
    size_t most = out->format == IN_PAGE               ? matters ? ROWS_IN_PAGE : FILES_IN_TEXT
                  : out->format == IN_TEXT && !matters ? ROWS_IF_LITTLE
                                                       : ALL_ROWS;
    if (!out->sheet->top && out->top > most)
        out->top = most;
}

/* Adds it as view_add_top does, and says in text what it spent its time on if that was much. */
static void add_with_note(struct listing *out, const void *item, const struct io_figures *io,
                          const char *more)
{
    size_t before = out->row_count;
    view_add_top(out, item);
    if (out->format != IN_TEXT || out->row_count == before || !io_summary(out->a)->matters ||
        (double)io_time_ns(io) < NOTED_SHARE * (double)io_time_ns(&io_total(out->a->step)->io))
        return;
    char *access = io_describe(io);
    if (*access)
        view_note(out, "    %s%s", access, more);
    free(access);
}

/* Whether one file of a pattern cost far more than the others, and much of all time in files. */
static bool stands_out(const struct analysis *a, const struct file_row *file)
{
    double costliest_s = in_seconds(file->costliest_ns);
    return *file->costliest && io_summary(a)->matters &&
           costliest_s >= NOTED_SHARE * io_total(a->step)->time.max &&
           costliest_s * (double)file->files >= STANDING_OUT * file->time.sum;
}

static void add_file(struct listing *out, const struct file_row *file)
{
    size_t before = out->row_count;
    const char *sharing = !file->is_pattern || file->ranks < 2 || !file->sharers ? ""
                          : file->sharers == 1 ? "; each rank has its own"
                                               : "; shared by ranks";
    add_with_note(out, file, &file->io, sharing);
    if (out->format == IN_TEXT && out->row_count > before && stands_out(out->a, file))
        view_note(out, "    the costliest is %s, with %s",
                  view_keep(out, path_tail(file->costliest, PATH_COLUMNS)),
                  figure_seconds(in_seconds(file->costliest_ns)).text);
}

static bool is_slight(const struct io_figures *io, const struct file_row *total)
{
    return total && (double)io_time_ns(io) < SLIGHT_SHARE * (double)io_time_ns(&total->io);
}

static void add_files(struct listing *out)
{
    const struct io_summary *summary = io_summary(out->a);
    limit_rows(out);
    if (out->format & (IN_TABLE | IN_JSON) || out->sheet->top == ALL_ROWS) {
        FOR_EACH_ROW (const struct file_row, file, io_table(out->a->step, FILES_TABLE))
            add_file(out, file);
        return;
    }
    if (out->a->step->selection.regions && summary->shown_count)
        view_note(out, "(of the whole run, since files are not kept for each region)");
    for (size_t i = 0; i < summary->shown_count; i++) {
        if (out->format == IN_TEXT && !out->sheet->top && i >= ROWS_IF_LITTLE &&
            is_slight(&summary->shown[i]->io, io_total(out->a->step)))
            out->left_out++;
        else
            add_file(out, summary->shown[i]);
    }
}

static struct table *files_table(const struct profile *step)
{
    return io_table(step, FILES_TABLE);
}

#define TEXT_FIGURES "ranks:7 calls:9 bytes_read:10 bytes_written:10 time_mean_s:10 time_max_s:10"
#define PAGE_FIGURES                                                                            \
    "ranks opens reads writes syncs failed_lookups other_calls bytes_read bytes_written "       \
    "time_mean_s time_max_s time_max_rank bytes_per_s read_s write_s sync_s metadata_s access " \
    "read_sizes write_sizes sequential_reads sequential_writes"

static const struct view files_view = {
    "files",
    file_columns,
    files_table,
    add_files,
    .only = IN_TABLE | IN_TEXT | IN_PAGE,
    .title = "Files (time per rank)",
    .subject = "Single files are",
    .text = "name " TEXT_FIGURES,
    .place = TABLES_AFTER_CALLS,
    .usual_rows = FILES_IN_TEXT,
    .page = "path " PAGE_FIGURES " is_pattern files ranks_per_file costliest longest_s longest_in",
};

static char *system_name(const struct file_row *system)
{
    char *type = text_shortened(*system->type ? system->type : "unknown", 16);
    char *mount = path_tail(*system->mount ? system->mount : "?", PATH_COLUMNS - strlen(type) - 3);
    char *name = xformat("%s (%s)", mount, type);
    free(mount);
    free(type);
    return name;
}

static void system_columns(struct listing *out, const void *item)
{
    const struct file_row *system = item;
    SHOW_TEXT(out, "mount", text_or_none(system->mount), .title = "file system");
    SHOW_TEXT(out, "type", text_or_none(system->type));
    SHOW_FIGURES(out, system);
    SHOW_TEXT(out, "name", view_keep(out, system_name(system)), .only = IN_TEXT);
}

static void add_systems(struct listing *out)
{
    const struct profile *step = out->a->step;
    const struct io_summary *summary = io_summary(out->a);
    /* Then that file's note says it all. */
    bool is_one_file = summary->shown_count && io_total(step) && !step->selection.regions &&
                       summary->shown[0]->time.sum > io_total(step)->time.sum / 2;
    limit_rows(out);
    FOR_EACH_ROW (const struct file_row, system, io_table(step, FILE_SYSTEMS_TABLE)) {
        if (is_one_file)
            view_add_top(out, system);
        else
            add_with_note(out, system, &system->io, "");
    }
}

/* They name this table as theirs, since --ranks and --region apply to them as they do to it. */
static struct table *regions_table(const struct profile *step)
{
    return io_table(step, REGION_IO_TABLE);
}

static const struct view systems_view = {
    "file_systems",
    system_columns,
    regions_table,
    add_systems,
    .only = IN_TABLE | IN_TEXT | IN_PAGE,
    .title = "File systems (time per rank)",
    .text = "name " TEXT_FIGURES,
    .place = TABLES_AFTER_CALLS,
    .usual_rows = FILES_IN_TEXT,
    .page = "mount type " PAGE_FIGURES,
};

static void region_io_columns(struct listing *out, const void *item)
{
    const struct region_io_row *region = item;
    SHOW_PATH(out, "path", region->node, .title = "region");
    SHOW_FIGURES(out, region);
}

static void add_regions(struct listing *out)
{
    const struct io_summary *summary = io_summary(out->a);
    if (out->format == IN_TEXT && !summary->matters && !out->sheet->top)
        return;
    limit_rows(out);
    for (size_t i = 0; i < regions_table(out->a->step)->count; i++)
        if (summary->region_order[i]->node != NOT_KNOWN || out->format != IN_TEXT)
            view_add_top(out, summary->region_order[i]);
}

static const struct view region_io_view = {
    "region_io",
    region_io_columns,
    regions_table,
    add_regions,
    .only = IN_TABLE | IN_TEXT | IN_PAGE,
    .title = "File I/O directly in each region",
    .text = "path " TEXT_FIGURES,
    .place = TABLES_AFTER_CALLS,
    .usual_rows = 5,
    .page = "path " PAGE_FIGURES,
};

static void rank_io_columns(struct listing *out, const void *item)
{
    const struct rank_io_row *place = item;
    SHOW_NUMBER(out, "rank", place->rank);
    SHOW_PATH(out, "path", place->node);
    SHOW_TEXT(out, "mount", text_or_none(place->mount));
    SHOW_TEXT(out, "type", text_or_none(place->type));
    SHOW_ALL(out, count_columns, &place->io);
    SHOW_SECONDS(out, "time_s", in_seconds(io_time_ns(&place->io)));
    SHOW_ALL(out, detail_columns, &place->io);
}

static struct table *rank_io_table(const struct profile *step)
{
    return io_table(step, RANK_IO_TABLE);
}

static const struct view rank_io_view = {"rank_io", rank_io_columns, rank_io_table,
                                         .only = IN_TABLE};

static void unseen_columns(struct listing *out, const void *item)
{
    const struct unseen_row *row = item;
    SHOW_TEXT(out, "cause", unseen_labels[row->cause]);
    SHOW_COUNT(out, "ranks", row->ranks);
    SHOW_BYTES(out, "least_bytes_read", row->bytes_read);
    SHOW_BYTES(out, "least_bytes_written", row->bytes_written);
}

static struct table *unseen_table(const struct profile *step)
{
    return io_table(step, UNSEEN_TABLE);
}

static const struct view unseen_view = {"unseen_io", unseen_columns, unseen_table,
                                        .only = IN_TABLE};

static void open_call_columns(struct listing *out, const void *item)
{
    const struct open_call_row *call = item;
    SHOW_NUMBER(out, "rank", call->rank);
    SHOW_TEXT(out, "call", call->call);
    SHOW_TEXT(out, "file", text_or_none(call->path));
    SHOW_TEXT(out, "mount", text_or_none(call->mount));
    SHOW_SECONDS(out, "inside_s", call->inside_s);
}

static struct table *open_calls_table(const struct profile *step)
{
    return io_table(step, OPEN_CALLS_TABLE);
}

static const struct view open_calls_view = {"open_file_calls", open_call_columns, open_calls_table,
                                            .only = IN_TABLE};

static struct region_io_sums sums_of(const struct analysis *a, const struct merged_row *region)
{
    const struct io_summary *summary = io_summary(a);
    int64_t row = region - (const struct merged_row *)a->step->tree.rows;
    if (!summary->is_measured || step_row_is_above(a->step, row))
        return (struct region_io_sums){NOT_KNOWN, NOT_KNOWN, NOT_KNOWN};
    return summary->regions ? summary->regions[row] : (struct region_io_sums){0};
}

static void region_columns(struct listing *out, const void *item)
{
    SHOW_COUNT(out, "file_calls", sums_of(out->a, item).calls, .only = IN_TABLE | IN_JSON);
    SHOW_BYTES(out, "file_bytes_read", sums_of(out->a, item).bytes_read,
               .only = IN_TABLE | IN_JSON);
    SHOW_BYTES(out, "file_bytes_written", sums_of(out->a, item).bytes_written,
               .only = IN_TABLE | IN_JSON);
}

/* Free it. */
static char *tell_of_total(const struct file_row *total, int64_t ranks)
{
    char *time =
        total->time.max > 1.5 * total->time.mean
            ? xformat("%s on rank %lld, mean %s", figure_seconds(total->time.max).text,
                      (long long)total->time.max_rank, figure_seconds(total->time.mean).text)
            : xformat("%s%s", figure_seconds(total->time.mean).text, ranks > 1 ? " per rank" : "");
    char *text = xformat(
        "read %s and wrote %s in %s calls: %s", figure_bytes(total->io.read.bytes).text,
        figure_bytes(total->io.write.bytes).text, figure_count(io_calls(&total->io)).text, time);
    free(time);
    return text;
}

/* Free it. */
static char *tell_of_unseen(const struct unseen_row *row)
{
    static const char *const ways[] = {[UNSEEN_MMAP] = "mmap",
                                       [UNSEEN_URING] = "io_uring",
                                       [UNSEEN_AIO] = "asynchronous I/O",
                                       [UNSEEN_RAW_CALLS] = "raw system calls or POSIX aio"};
    if (row->bytes_read <= 0 && row->bytes_written <= 0)
        return xformat("whatever %s rank%s read or wrote through %s", figure_count(row->ranks).text,
                       plural(row->ranks), ways[row->cause]);
    bool has_read = row->bytes_read > 0, has_written = row->bytes_written > 0;
    return xformat("at least %s%s%s%s%s through %s, on %s rank%s",
                   has_read ? figure_bytes(row->bytes_read).text : "", has_read ? " read" : "",
                   has_read && has_written ? " and " : "",
                   has_written ? figure_bytes(row->bytes_written).text : "",
                   has_written ? " written" : "", ways[row->cause], figure_count(row->ranks).text,
                   plural(row->ranks));
}

/* Takes over `text`, which may be NULL. */
static void print_own_line(FILE *out, const char *label, char *text)
{
    if (text)
        print_line(out, label, "%s", text);
    free(text);
}

static char *tell_of_stuck(const struct analysis *a)
{
    return a->digest->complete ? NULL : io_tell_of_stuck_ranks(a->step);
}

static void print_lines(FILE *out, struct sheet *sheet)
{
    const struct analysis *a = sheet->a;
    print_own_line(out, "In a file", tell_of_stuck(a));
    if (io_summary(a)->matters && !a->step->selection.regions)
        print_own_line(out, "File I/O", tell_of_total(io_total(a->step), a->digest->ranks));
}

static void print_unseen(FILE *out, struct sheet *sheet)
{
    FOR_EACH_ROW (const struct unseen_row, row, unseen_table(sheet->a->step))
        print_own_line(out, "Unseen I/O", tell_of_unseen(row));
}

static void print_top_files(FILE *out, struct sheet *sheet)
{
    const struct io_summary *summary = io_summary(sheet->a);
    if (!summary->matters || !summary->shown_count)
        return;
    struct buffer list;
    buffer_open(&list);
    for (size_t i = 0; i < summary->shown_count && i < FILES_IN_SUMMARY; i++) {
        const struct file_row *file = summary->shown[i];
        if (i && file->time.sum < NOTED_SHARE * summary->shown[0]->time.sum)
            break;
        char *name = file_name(file, PATH_COLUMNS);
        fprintf(list.stream, "%s%s %s", i ? ", " : "", name, figure_seconds(file->time.max).text);
        free(name);
    }
    print_line(out, "Top files", "%s%s", buffer_close(&list),
               sheet->a->digest->ranks > 1 ? " (on the rank with most)" : "");
    free(list.text);
}

static void stream_json(struct json_stream *stream, struct sheet *sheet)
{
    static const struct view *const views[] = {&files_view, &systems_view, &region_io_view,
                                               &unseen_view, &open_calls_view};
    const struct io_summary *summary = io_summary(sheet->a);
    for (size_t i = 0; i < LENGTH_OF(views); i++) {
        if (views[i] == &files_view ? summary->has_paths : summary->is_measured)
            view_stream(stream, views[i]->name, views[i], sheet);
        else
            json_stream_put(stream, views[i]->name, json_null());
    }
}

/* Takes over `text`, which may be NULL. */
static json_t *sentence(const struct sheet *sheet, char *text)
{
    json_t *value = text ? page_text(text, 4 * sheet->limits->name_bytes) : json_null();
    free(text);
    return value;
}

static void put_in_page(json_t *details, struct sheet *sheet)
{
    const struct analysis *a = sheet->a;
    const struct file_row *total = io_total(a->step);
    json_t *unseen = json_array();
    FOR_EACH_ROW (const struct unseen_row, row, unseen_table(a->step))
        json_array_append_new(unseen, sentence(sheet, tell_of_unseen(row)));
    json_put(
        details, "io",
        json_pack("{s:o, s:o, s:o, s:b, s:b, s:b}", "total",
                  sentence(sheet, total ? tell_of_total(total, sheet->a->digest->ranks) : NULL),
                  "stuck", sentence(sheet, tell_of_stuck(a)), "unseen", unseen, "matters",
                  io_summary(a)->matters, "hasPaths", io_summary(a)->has_paths, "isOfRegions",
                  a->step->selection.regions != NULL));
}

const struct source_views io_views = {
    VIEWS(&systems_view, &files_view, &region_io_view, &rank_io_view, &unseen_view,
          &open_calls_view),
    .text[LINES_AFTER_EFFICIENCY] = print_lines,
    .text[LINES_BEFORE_RESOURCES] = print_unseen,
    .text[TOPS_AFTER_CALLS] = print_top_files,
    .json = stream_json,
    .page = put_in_page,
    .last_region_columns = region_columns,
};
