/* Journals that a program has scribbled on: sealed, merged and reported. Whatever they hold,
 * sealing must succeed and give ranks that a reader accepts. The input is journals back to back,
 * each followed by its trace if it has one. */
#include "fuzz.h"
#include "journal/environment.h"
#include "journal/trace_layout.h"
#include "merge/digest.h"
#include "merge/partial.h"
#include "report/report.h"
#include "report/text/overview.h"
#include "seal/seal.h"
#include "sources/io/tables.h"
#include "sources/samples/tables.h"
#include "spool/manifest.h"
#include "store/bundle.h"
#include "store/trace/exchanges.h"
#include "store/trace/writer.h"
#include "symbols/resolver.h"

#include <inttypes.h>
#include <jansson.h>
#include <sys/stat.h>

#define SPOOL "spool"

enum {
    MOST_JOURNALS = 4,
    TASKS = 4,
    MOST_LAUNCHES = MOST_JOURNALS + 1,
    /* The JSON report lists each missing rank, which for millions is right but takes seconds. */
    MOST_RANKS_REPORTED = 512,
};

static struct partial launches[MOST_LAUNCHES];
static size_t launch_count;
static struct names merged_ranks;

/* Of the rank whose trace is being sealed. */
static const struct schema event_schema = {.row_size = sizeof(struct trace_event)};
static struct table taken = {.schema = &event_schema};
static size_t tree_rows_needed, paths_needed, labels_needed, communicators_needed;
static int64_t latest_exchange_ns;

/* These three take the place of store/trace/writer.c, and check what model/trace.h promises. */

struct trace_store *trace_store_create(struct store_writer *writer, int64_t rank)
{
    (void)writer, (void)rank;
    return (struct trace_store *)&taken;
}

void trace_store_add(struct trace_store *store, const struct trace_event *events, size_t count)
{
    for (size_t i = 0; i < count; i++)
        table_append((struct table *)store, &events[i]);
}

static void check_track(const struct track_row *track, const struct trace_event *all)
{
    int64_t *ends = xcalloc((size_t)track->events, sizeof *ends), depth = 0;
    bool has_paths = track->kind == TRACK_SAMPLES, nests = has_paths || track->kind == TRACK_THREAD;
    for (const struct trace_event *event = all; event < all + track->events; event++) {
        bool is_of_file = track->kind == TRACK_THREAD && event->node & FILE_CALL_EVENT;
        size_t *needed = is_of_file  ? &labels_needed
                         : has_paths ? &paths_needed
                                     : &tree_rows_needed;
        size_t row = is_of_file ? event->node - FILE_CALL_EVENT : event->node;
        *needed = row < *needed ? *needed : row + 1;
        require(event->begin_unix_ns >= (event > all ? event[-1].begin_unix_ns : 0));
        require(event->duration_ns >= 0 && event->duration_ns <= INT64_MAX - event->begin_unix_ns);
        while (depth && ends[depth - 1] <= event->begin_unix_ns)
            depth--;
        ends[depth++] = event->begin_unix_ns + event->duration_ns;
        require(!nests || depth == 1 || ends[depth - 1] <= ends[depth - 2]);
    }
    free(ends);
}

void trace_store_finish(struct trace_store *store, const struct table *tracks,
                        struct trace_clock_row clock)
{
    (void)store, (void)clock;
    size_t first = 0;
    FOR_EACH_ROW (const struct track_row, track, tracks) {
        require(track->dropped >= 0 && (size_t)track->events <= taken.count - first);
        if (track->events)
            check_track(track, table_row(&taken, first));
        first += (size_t)track->events;
    }
    require(first == taken.count);
}

/* And these check what model/messages.h does. */

struct exchange_store *__wrap_exchange_store_create(struct store_writer *writer, int64_t rank)
{
    (void)writer, (void)rank;
    latest_exchange_ns = 0;
    communicators_needed = 0;
    return NULL;
}

static void need_row(size_t *needed, int64_t row)
{
    require(row >= NOT_KNOWN);
    *needed = (size_t)(row + 1) > *needed ? (size_t)(row + 1) : *needed;
}

void __wrap_exchange_store_add(struct exchange_store *store, const struct exchange *exchange)
{
    (void)store;
    require(exchange->communicator >= 0 && exchange->completed.begin_ns >= latest_exchange_ns);
    require(exchange->posted.begin_ns <= exchange->completed.begin_ns);
    require(exchange->completed.begin_ns <= exchange->completed.end_ns);
    latest_exchange_ns = exchange->completed.begin_ns;
    need_row(&communicators_needed, exchange->communicator);
    need_row(&tree_rows_needed, exchange->posted.node);
    need_row(&tree_rows_needed, exchange->completed.node);
}

void __wrap_exchange_store_finish(struct exchange_store *store,
                                  const struct exchange_tables *tables)
{
    (void)store;
    require(communicators_needed <= tables->communicators.count);
}

/* These take the place of store/file.c and bundle.c, so that ranks go straight into a merge. */

struct store_writer *__wrap_store_create(const char *path, enum file_kind kind)
{
    (void)path, (void)kind;
    return NULL;
}

/* A traced rank comes first without its trace, and then with it. */
static bool is_sealed_twice(const struct profile *profile)
{
    char *name = xformat("%s/%" PRId64, profile_launch(profile)->launch_id,
                         ((const struct rank_row *)profile->ranks.rows)->rank);
    bool is_known = names_contain(&merged_ranks, name);
    names_add(&merged_ranks, name);
    return is_known;
}

void __wrap_store_add(struct store_writer *writer, const struct profile *profile)
{
    (void)writer;
    require(!profile_fault(profile));
    require(tree_rows_needed <= profile->tree.count);
    require(paths_needed <= call_paths_in(profile)->paths.count);
    require(labels_needed <= io_table(profile, FILE_LABELS_TABLE)->count);
    tree_rows_needed = paths_needed = labels_needed = 0;
    table_clear(&taken);
    if (is_sealed_twice(profile))
        return;
    const char *id = profile_launch(profile)->launch_id;
    size_t at = 0;
    while (at < launch_count && strcmp(profile_launch(&launches[at].step)->launch_id, id) != 0)
        at++;
    require(at < MOST_LAUNCHES);
    if (at == launch_count)
        partial_init(&launches[launch_count++]);
    partial_add_rank(&launches[at], (struct profile *)profile);
}

int __wrap_store_commit_displacing(struct store_writer *writer, struct names *displaced,
                                   struct stat *written, struct error *error)
{
    (void)writer, (void)displaced, (void)written, (void)error;
    return 0;
}

struct bundle *bundle_create(const char *step_folder, const char *node)
{
    (void)step_folder, (void)node;
    return NULL;
}

void bundle_add(struct bundle *bundle, const struct profile *rank, const struct stat *file)
{
    (void)bundle, (void)rank, (void)file;
}

void bundle_finish(struct bundle *bundle)
{
    (void)bundle;
}

void __wrap_store_abandon(struct store_writer *writer)
{
    require(writer); /* never, since nobody else seals this spool */
}

/* The seeds name no real binary, and a fork to find that out takes longer than all the rest. */
void __wrap_resolver_run(struct resolver *resolver, const struct binary_search *search,
                         int64_t deadline_ns)
{
    (void)resolver, (void)search, (void)deadline_ns;
}

int LLVMFuzzerInitialize(int *argc, char ***argv)
{
    (void)argc, (void)argv;
    fuzz_enter_scratch();
    return 0;
}

/* Frees `path`. */
static void write_bytes(char *path, const uint8_t *data, size_t size)
{
    FILE *file = fopen(path, "we");
    require(file && fwrite(data, size, 1, file) == 1 && fclose(file) == 0);
    free(path);
}

static void write_process(int number, const uint8_t *data, size_t size)
{
    const uint64_t magic = TRACE_MAGIC;
    struct journal_header header;
    const uint8_t *trace = size > sizeof header ? memmem(data + sizeof header, size - sizeof header,
                                                         &magic, sizeof magic)
                                                : NULL;
    size_t length = trace ? (size_t)(trace - data) : size;
    write_bytes(xformat(SPOOL "/%d" JOURNAL_SUFFIX, number), data, length);
    if (!trace)
        return;
    memcpy(&header, data, sizeof header);
    char name[TRACE_NAME_BYTES];
    write_bytes(xformat(SPOOL "/%s", trace_name(name, header.pid, header.start_monotonic_ns)),
                trace, size - length);
}

static void write_journals(const uint8_t *data, size_t size)
{
    const uint64_t magic = JOURNAL_MAGIC;
    for (int i = 0; i < MOST_JOURNALS && size; i++) {
        const uint8_t *next = memmem(data + 1, size - 1, &magic, sizeof magic);
        size_t length = next ? (size_t)(next - data) : size;
        write_process(i + 1, data, length);
        data += length;
        size -= length;
    }
}

/* The input's last byte chooses what kind of step it was. */
static void write_spool(const uint8_t *data, size_t size)
{
    unsigned way = data[size - 1];
    struct manifest manifest = {
        .folder = "profile",
        .job_id = "7",
        .step_id = "0",
        .launch_id = "own",
        .node = "n1",
        .command = "app",
        .is_srun = !(way & 1),
        .tasks = way & 1 ? 1 : TASKS,
        .settings =
            way & 2
                ? "key=automatic.enabled;value=true+key=limits.rank_files;value=0"
                : "key=metadata.mesh;value=coarse+key=profile;value=mpi,regions,gpu,roofline,io",
    };
    struct error error;
    require(mkdir(SPOOL, 0700) == 0 && manifest_write(SPOOL, &manifest, &error) == 0);
    if (!(way & 4))
        require(exits_write(SPOOL, "0:1:0:9000000000000\n1:2:9:9000000000000\n", &error) == 0);
    write_journals(data, size);
}

static void check_reports(struct profile *step)
{
    struct job job = {step, 1};
    struct buffer text, json;
    struct error error;
    digest_compute(step);
    require(report_text(buffer_open(&text), &job, &(struct report_options){0}, &error) == 0);
    overview_print_summary(text.stream, step, "profile");
    for (char *rest = buffer_close(&text); rest;) {
        char *line = strsep(&rest, "\n"), *printable = text_printable(line);
        require(strcmp(line, printable) == 0);
        free(printable);
    }
    free(text.text);

    require(report_json(buffer_open(&json), &job, &(struct report_options){0}, &error) == 0);
    json_t *parsed = json_loads(buffer_close(&json), JSON_REJECT_DUPLICATES, NULL);
    require(json_array_size(json_object_get(parsed, "steps")) == 1);
    json_decref(parsed);
    free(json.text);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (!size)
        return 0;
    write_spool(data, size);
    struct names sealed = {0};
    require(seal_spool(SPOOL, false, &sealed, &(struct error){{0}}) == 0 && !is_folder(SPOOL));
    for (size_t i = 0; i < sealed.count; i++)
        folder_remove(sealed.items[i]);
    names_destroy(&sealed);
    names_destroy(&merged_ranks);
    merged_ranks = (struct names){0};

    while (launch_count) {
        struct partial *launch = &launches[--launch_count];
        partial_finish(launch);
        table_append(&launch->step.merge, &(struct merge_row){1});
        require(!profile_fault(&launch->step));
        if (profile_launch(&launch->step)->ranks <= MOST_RANKS_REPORTED)
            check_reports(&launch->step);
        partial_destroy(launch);
    }
    return 0;
}

size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t most);

/* Most of libFuzzer's own changes move bytes, and so every later record. A stray store moves none.
 */
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t most, unsigned seed)
{
    static const int64_t extremes[] = {0, 1, -1, 2, 64, INT32_MAX, INT64_MAX, INT64_MIN};
    uint64_t word = 0;
    if (size < sizeof word || rand_r(&seed) % 8 == 0)
        return LLVMFuzzerMutate(data, size, most);

    /* Much of a journal is zeros that nothing reads, so words in use are preferred. */
    size_t at = 0;
    for (int tries = rand_r(&seed) % 32; tries >= 0 && !word; tries--) {
        at = (size_t)rand_r(&seed) % (size / sizeof word) * sizeof word;
        memcpy(&word, data + at, sizeof word);
    }
    const int64_t *extreme = &extremes[(size_t)rand_r(&seed) % LENGTH_OF(extremes)];
    int way = rand_r(&seed) % 8;
    if (way < 2)
        memcpy(data + at, extreme, sizeof word);
    else if (way < 4)
        memcpy(data + at + way % 2 * sizeof(int32_t), extreme, sizeof(int32_t));
    else if (way == 4)
        data[size - 1] = (uint8_t)rand_r(&seed);
    else
        LLVMFuzzerMutate(data + at, sizeof word, sizeof word);
    return size;
}
