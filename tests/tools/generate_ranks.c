/* Writes the files of a made-up step through the real store code, for tests and benchmarks of many
 * ranks. The same arguments give the same figures.
 *
 * usage: generate_ranks DIR RANKS [rows=200] [per_node=64] [files=rank|bundled|node|cyclic]
 * [part=I/N] [job=1] [step=0] [user=ada] [account=physics] [command=./model] [slower=1]
 *                       [keep=true] [sites=true] [blocked=0] [io=0] [own=0]
 *                       [waits=true] [late=RANK]
 *
 * The program is a stencil on a grid of ranks, in which every tenth node has more work. One rank in
 * seven has a region of its own kind. `cyclic` gives node files whose ranks are dealt out in turn.
 * `bundled` gives rank files with their nodes' bundles, as sealing does. `part` writes one of N
 * shares of the nodes. `blocked` is the share of the time outside MPI that ranks sleep.
 * With `io`, each rank reads a shared mesh and that many small files, and writes one of its own.
 * With `own`, it has that many files, call sites, paths and imports that no other rank has.
 *
 * In each phase a rank computes, calls MPI_Sendrecv in four directions, and then MPI_Allreduce. Its
 * time in those is all waiting but for TRANSFER_S, and each node's clock is off by up to a second.
 * With `waits` and `sites`, it has the sample that would show this. With `late`, that rank alone
 * has more work. */
#include "../unit/made_account.h"
#include "config/settings.h"
#include "sources/imports/tables.h"
#include "sources/io/tables.h"
#include "sources/samples/tables.h"
#include "sources/sites/tables.h"
#include "sources/split/tables.h"
#include "store/bundle.h"
#include "store/folder.h"
#include "util/program_name.h"
#include "util/text.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#define START_UNIX_S 1.8e9
#define INIT_S 0.4
#define BASE_COMPUTE_S 60.0
#define MOST_WORK 1.3
#define TRANSFER_S 3.0
#define HALO_TRANSFER_S 0.75 /* of that */
#define SOURCE "/home/ada/model/exchange.c"

enum {
    ROWS_OF_A_PHASE = 10,
    GRID_WIDTH = 32,
    HALO_BYTES = 32768,
    ITERATIONS = 1000,
    KEPT_PATHS = 8,
    OWN_PATH_DEPTH = 5,
    DIRECTIONS = 4,
    MOST_SAMPLED_PHASES = 32,
};

static char **arguments;
static int64_t ranks, rows, per_node, nodes, phases, late;
static bool is_cyclic;
static double slower;

static const char *option(const char *name, const char *usual)
{
    for (char **argument = arguments; *argument; argument++)
        if (text_starts_with(*argument, name) && (*argument)[strlen(name)] == '=')
            return *argument + strlen(name) + 1;
    return usual;
}

/* From 0 to 1. */
static double noise(int64_t rank, int64_t salt)
{
    uint64_t bits = ((uint64_t)rank * 1000003 + (uint64_t)salt + 1) * UINT64_C(0x9e3779b97f4a7c15);
    bits = (bits ^ bits >> 29) * UINT64_C(0xbf58476d1ce4e5b9);
    return (double)(bits >> 11) / 0x1p53;
}

static int64_t node_of(int64_t rank)
{
    return is_cyclic ? rank % nodes : rank / per_node;
}

static double compute_s_of(int64_t rank)
{
    bool has_more = late == NOT_KNOWN ? node_of(rank) % 10 == 3 : rank == late;
    return BASE_COMPUTE_S * slower * ((has_more ? MOST_WORK : 1) - 0.04 * noise(rank, 0));
}

static double window_s_of_all(void)
{
    return BASE_COMPUTE_S * slower * (nodes > 3 || late != NOT_KNOWN ? MOST_WORK : 1) + TRANSFER_S;
}

static double share_of_phase(int64_t phase)
{
    return 2.0 * (double)(phases - phase) / (double)(phases * (phases + 1));
}

/* Or NOT_KNOWN. The opposite of a direction is that ^ 1. */
static int64_t neighbour(int64_t rank, int direction)
{
    int64_t other = rank + (direction % 2 ? 1 : -1) * (int64_t)(direction < 2 ? 1 : GRID_WIDTH);
    return other >= 0 && other < ranks ? other : NOT_KNOWN;
}

/* When the rank has done so many directions, if the whole run were one phase. */
static double halo_done_s(int64_t rank, int directions)
{
    if (rank == NOT_KNOWN || !directions)
        return rank == NOT_KNOWN ? 0 : compute_s_of(rank);
    int last = directions - 1;
    double partners_s = fmax(halo_done_s(neighbour(rank, last), last),
                             halo_done_s(neighbour(rank, last ^ 1), last));
    return fmax(halo_done_s(rank, last), partners_s) + HALO_TRANSFER_S / DIRECTIONS;
}

/* Adds a leaf, and its time to all above it. */
static int64_t add_row(struct profile *profile, struct tree_key key, double seconds, int64_t bytes)
{
    struct tree_row row = {key,
                           {ITERATIONS, bytes * ITERATIONS, bytes * ITERATIONS,
                            seconds / ITERATIONS / 2, seconds / ITERATIONS * 2},
                           seconds,
                           seconds,
                           key.kind == KIND_MPI ? seconds : 0};
    for (int64_t above = key.parent; above != NOT_KNOWN;) {
        struct tree_row *parent = table_row(&profile->tree, (size_t)above);
        parent->time_s += seconds;
        parent->mpi_s += row.mpi_s;
        parent->self_s += above == key.parent ? row.mpi_s : 0;
        above = parent->key.parent;
    }
    table_append(&profile->tree, &row);
    int64_t at = (int64_t)profile->tree.count - 1;
    if (bytes)
        table_append(&profile->sizes, &(struct size_row){at, bytes, ITERATIONS});
    return at;
}

static void add_tree(struct profile *profile, int64_t rank, double compute_s, double mpi_s)
{
    int64_t top = add_row(profile, (struct tree_key){NOT_KNOWN, KIND_REGION, "main"}, 0, 0);
    double halo_s = halo_done_s(rank, DIRECTIONS) - compute_s;
    for (int64_t phase = 0; phase < phases; phase++) {
        double share = share_of_phase(phase);
        char name[32];
        snprintf(name, sizeof name, "phase %d", (int)phase);
        int64_t at = add_row(profile, (struct tree_key){top, KIND_REGION, name}, 0, 0);
        int kernels = ROWS_OF_A_PHASE - 3 - !phase;
        for (int kernel = 0; kernel < kernels; kernel++) {
            snprintf(name, sizeof name, rank % 7 == 3 && !kernel ? "boundary %d" : "kernel %d",
                     kernel);
            add_row(profile, (struct tree_key){at, KIND_REGION, name}, compute_s * share / kernels,
                    0);
        }
        add_row(profile, (struct tree_key){at, KIND_MPI, "MPI_Sendrecv"}, halo_s * share,
                HALO_BYTES >> phase % 4);
        add_row(profile, (struct tree_key){at, KIND_MPI, "MPI_Allreduce"}, (mpi_s - halo_s) * share,
                8);
    }
}

static void add_traffic(struct profile *profile, int64_t rank, double window_s, double mpi_s)
{
    const int64_t neighbours[] = {rank - GRID_WIDTH, rank - 1, rank + 1, rank + GRID_WIDTH};
    for (size_t i = 0; i < LENGTH_OF(neighbours); i++)
        if (neighbours[i] >= 0 && neighbours[i] < ranks)
            table_append(&profile->peers, &(struct peer_row){rank, neighbours[i], ITERATIONS,
                                                             (int64_t)ITERATIONS * HALO_BYTES});
    struct timeline_row timeline = {rank, 0, window_s, window_s / TIMELINE_BINS};
    for (int bin = 0; bin < TIMELINE_BINS; bin++)
        timeline.mpi_s[bin] = mpi_s / TIMELINE_BINS * (bin % 16 < 8 ? 0.5 : 1.5);
    table_append(&profile->timeline, &timeline);
    table_append(&profile->threads,
                 &(struct thread_row){rank, 1000 + rank, 1000 + rank, NOT_KNOWN, NOT_KNOWN,
                                      NOT_KNOWN, NOT_KNOWN, 0, mpi_s});
    table_append(&profile->communicators,
                 &(struct communicator_row){rank, 0, "MPI_COMM_WORLD", ranks, rank, ITERATIONS});
    table_append(&profile->communicators,
                 &(struct communicator_row){rank, 1, rank % 2 ? "MPI_Cart_create" : "MPI_Comm_dup",
                                            ranks, rank});
}

/* Outside MPI a rank is on its CPU, but for the share `blocked` of that time. */
static struct time_split make_split(double compute_s, double mpi_s)
{
    double blocked_s = compute_s * strtod(option("blocked", "0"), NULL);
    return (struct time_split){{[SPLIT_PROGRAM] = compute_s - blocked_s,
                                [SPLIT_COMMUNICATION] = mpi_s,
                                [SPLIT_GPU_WAIT] = NAN,
                                [SPLIT_BLOCKED] = blocked_s}};
}

/* Communication comes and goes as in the MPI timeline, and the other parts take the rest. */
static void add_split_timeline(struct profile *profile)
{
    const struct rank_row *rank = profile->ranks.rows;
    double mpi_s = rank->split.s[SPLIT_COMMUNICATION];
    for (int part = 0; part < SPLIT_PARTS; part++) {
        struct split_timeline_row row = {rank->rank, part, rank->elapsed_s};
        for (int bin = 0; bin < SPLIT_BINS; bin++) {
            double now_s = mpi_s * (bin % 8 < 4 ? 0.5 : 1.5);
            row.s[bin] = part == SPLIT_COMMUNICATION
                             ? now_s
                             : rank->split.s[part] * (row.span_s - now_s) / (row.span_s - mpi_s);
            row.s[bin] /= SPLIT_BINS;
        }
        if (rank->split.s[part] > 0)
            table_append(split_timeline_table(profile), &row);
    }
}

static void add_region_splits(struct profile *profile)
{
    const struct tree_row *tree = profile->tree.rows;
    for (size_t i = 0; i < profile->tree.count; i++) {
        bool is_call = tree[i].key.kind == KIND_MPI;
        if (!is_call && tree[i].mpi_s > 0)
            continue;
        struct time_split split = make_split(tree[i].time_s - tree[i].mpi_s, tree[i].mpi_s);
        struct region_split_row row = {is_call ? tree[i].key.parent : (int64_t)i};
        for (int part = 0; part < SPLIT_PARTS; part++)
            row.us[part] = whole_ns(split.s[part]) / 1000;
        table_append(region_split_table(profile), &row);
    }
    table_add_counts(region_split_table(profile));
}

static void add_file(struct profile *profile, int64_t node, char *path, struct io_figures io)
{
    bool is_scratch = text_starts_with(path, "/scratch");
    const char *mount = is_scratch ? "/scratch" : "/", *type = is_scratch ? "lustre" : "ext4";
    table_append(io_table(profile, FILES_TABLE),
                 &(struct file_row){path, mount, type, false, 1, io_time_ns(&io), "", io});
    table_append(io_table(profile, RANK_IO_TABLE),
                 &(struct rank_io_row){row_rank(profile->ranks.rows), node, mount, type, io});
    free(path);
}

static struct transfer_figures transfers(int64_t calls, int64_t bytes_each, double seconds)
{
    struct transfer_figures figures = {calls, calls * bytes_each, whole_ns(seconds)};
    figures.sizes[io_size_bin((uint64_t)bytes_each)] = (double)calls;
    return figures;
}

static void add_files(struct profile *profile, int64_t rank, int small_files)
{
    add_file(
        profile, NOT_KNOWN, xstrdup("/scratch/ada/run-7/mesh.h5"),
        (struct io_figures){.read = transfers(8, 1 << 20, 0.1 + noise(rank, 1) / 10), .opens = 1});
    add_file(
        profile, 0, xformat("/scratch/ada/run-7/out/field-%d.dat", (int)rank),
        (struct io_figures){.write = transfers(ITERATIONS, 512, 1 + noise(rank, 2)), .opens = 1});
    for (int i = 0; i < small_files; i++)
        add_file(profile, NOT_KNOWN, xformat("/usr/share/model/table-%c%d.txt", 'a' + i % 26, i),
                 (struct io_figures){.read = transfers(1, 100, 1e-5), .opens = 1});
    rank_io_fold(io_table(profile, RANK_IO_TABLE));
}

/* Each MPI call of each phase is made on a line of its own. A rank keeps only a few of its paths.
 */
static void add_call_sites(struct profile *profile, int64_t rank)
{
    const struct tree_row *tree = profile->tree.rows;
    struct site_index sites = {sites_table(profile)};
    struct tree_index symbols = {&call_paths_in(profile)->symbols};
    struct path_index paths = {&call_paths_in(profile)->paths};
    int64_t file = tree_index_row(&symbols, (struct tree_key){NOT_KNOWN, SYMBOL_FILE, SOURCE});
    int64_t module = tree_index_row(&symbols, (struct tree_key){NOT_KNOWN, SYMBOL_MODULE, "model"});
    int64_t caller = tree_index_row(&symbols, (struct tree_key){module, SYMBOL_NATIVE, "exchange"});
    int64_t top =
        path_index_row(&paths, (struct path_key){NOT_KNOWN, caller, NOT_KNOWN, NOT_KNOWN});
    for (int64_t line = 0; line < (int64_t)profile->tree.count; line++) {
        const struct tree_row *call = &tree[line];
        if (call->key.kind != KIND_MPI)
            continue;
        struct site_key key = {SITE_OF_MPI, call->key.name, "exchange", "model",
                               SOURCE,      line,           NOT_KNOWN};
        table_append(site_uses_table(profile),
                     &(struct site_use_row){rank, call->key.parent, site_index_row(&sites, &key),
                                            call->totals.calls, call->totals.bytes_sent, false,
                                            call->time_s});
        if (samples_table(profile)->count == KEPT_PATHS)
            continue;
        int64_t leaf = tree_index_row(&symbols, (struct tree_key){NOT_KNOWN, SYMBOL_MPI, key.call});
        table_append(
            samples_table(profile),
            &(struct sample_row){rank, call->key.parent,
                                 path_index_row(&paths, (struct path_key){top, leaf, file, line}),
                                 NOT_KNOWN, NOT_KNOWN, 0, call->time_s});
    }
    site_index_destroy(&sites);
    tree_index_destroy(&symbols);
    path_index_destroy(&paths);
}

/* A phase in one iteration. Each of its exchanges weighs as much as it is long. */
struct occasion {
    int64_t number, weight_ns, priority_ns;
};

/* All ranks draw the same ones. The last is the first that none keeps. */
static struct occasion drawn[MOST_SAMPLED_PHASES + 1];

static void draw_occasions(void)
{
    for (int64_t number = 0; number < ITERATIONS * phases; number++) {
        struct sampled_exchange row = {.draw = exchange_draw_of(0, (uint32_t)number, 0)};
        int64_t weight_ns =
            whole_ns(window_s_of_all() * share_of_phase(number % phases) / ITERATIONS);
        struct occasion next = {number, weight_ns,
                                (int64_t)ceil((double)weight_ns / exchange_draw(&row))};
        for (size_t i = 0; i < LENGTH_OF(drawn); i++) {
            struct occasion other = drawn[i];
            if (next.priority_ns > other.priority_ns) {
                drawn[i] = next;
                next = other;
            }
        }
    }
}

/* `done_s` has what halo_done_s gives, and then the end. */
static void add_occasion(struct profile *profile, const struct wait_sample *sample,
                         const struct occasion *occasion, const double *done_s)
{
    int64_t rank = row_rank(profile->ranks.rows), phase = occasion->number % phases;
    int64_t iteration = occasion->number / phases;
    double scale = share_of_phase(phase) / ITERATIONS, before = (double)iteration;
    for (int64_t earlier = 0; earlier < phase; earlier++)
        before += share_of_phase(earlier);
    int64_t start_ns = sample->init_exit_ns + whole_ns(window_s_of_all() * before / ITERATIONS);
    int64_t first_kernel = phase ? phase * ROWS_OF_A_PHASE + 1 : 2;
    int64_t halo = (phase + 1) * ROWS_OF_A_PHASE - 2;
    struct made_stay stays[ROWS_OF_A_PHASE + DIRECTIONS];
    size_t count = 0;
    for (int64_t node = first_kernel; node < halo; node++)
        stays[count++] = (struct made_stay){node, SPLIT_PROGRAM,
                                            whole_ns(done_s[0] * scale) / (halo - first_kernel)};
    for (int call = 0; call <= DIRECTIONS; call++) {
        bool is_halo = call < DIRECTIONS;
        int64_t entry_ns = start_ns + whole_ns(done_s[call] * scale);
        int64_t exit_ns = start_ns + whole_ns(done_s[call + 1] * scale);
        struct sampled_exchange row = {.kind = SAMPLED_ALL,
                                       .peer = NOT_KNOWN,
                                       .members = ranks,
                                       .number = occasion->number,
                                       .bytes = is_halo ? HALO_BYTES >> phase % 4 : 8,
                                       .posted_ns = entry_ns,
                                       .entry_ns = entry_ns,
                                       .exit_ns = exit_ns,
                                       .call_ns = exit_ns - entry_ns,
                                       .requests = is_halo ? 2 : 1,
                                       .node = halo + !is_halo,
                                       .site = 2 * phase + !is_halo,
                                       .weight_ns = occasion->weight_ns,
                                       .draw = exchange_draw_of(0, (uint32_t)occasion->number, 0)};
        if (occasion->priority_ns >
            sample->threshold_ns[is_halo ? SAMPLE_OF_MESSAGES : SAMPLE_OF_COLLECTIVES]) {
            made_account(profile, stays, count, &row);
            for (int receives = 0; is_halo && receives < 2; receives++) {
                row.peer = neighbour(rank, call ^ receives);
                row.kind = row.peer == NOT_KNOWN ? SAMPLED_ALONE
                           : receives            ? SAMPLED_RECEIVE
                                                 : SAMPLED_SEND;
                row.members = 0;
                row.tag = call;
                table_append(sampled_exchanges_table(profile), &row);
            }
            if (!is_halo)
                table_append(sampled_exchanges_table(profile), &row);
        }
        stays[count++] = (struct made_stay){row.node, SPLIT_COMMUNICATION, row.call_ns};
    }
}

static void add_wait_sample(struct profile *profile, int64_t rank)
{
    int64_t start_ns = whole_ns(START_UNIX_S) + whole_ns(noise(node_of(rank), 3));
    struct wait_sample sample = {.clock = node_of(rank),
                                 .init_entry_ns = start_ns,
                                 .init_exit_ns = start_ns + whole_ns(INIT_S),
                                 .end_ns = start_ns + whole_ns(INIT_S + window_s_of_all()),
                                 .is_whole = true};
    for (enum sample_class class = 0; class < SAMPLE_CLASSES; class ++) {
        size_t most =
            sample_most_rows(class, ranks) / (class == SAMPLE_OF_MESSAGES ? 2 * DIRECTIONS : 1);
        sample.threshold_ns[class] =
            drawn[most < MOST_SAMPLED_PHASES ? most : MOST_SAMPLED_PHASES].priority_ns;
    }
    double done_s[DIRECTIONS + 2] = {[DIRECTIONS + 1] = window_s_of_all()};
    for (int directions = 0; directions <= DIRECTIONS; directions++)
        done_s[directions] = halo_done_s(rank, directions);
    for (size_t i = 0; i < MOST_SAMPLED_PHASES; i++)
        add_occasion(profile, &sample, &drawn[i], done_s);
    sample_thin(&sample, sampled_exchanges_table(profile), ranks);
    table_append(wait_sample_table(profile), &sample);
    sampled_uses_fill(profile, sampled_uses_table(profile));
    made_activities_finish(profile);
}

/* As from code that is generated anew in each rank. Each takes a millisecond more than the last. */
static void add_own_names(struct profile *profile, int64_t rank, int64_t count)
{
    if (!count)
        return;
    struct site_index sites = {sites_table(profile)};
    struct tree_index symbols = {&call_paths_in(profile)->symbols};
    struct path_index paths = {&call_paths_in(profile)->paths};
    char *name = xformat("made-%d", (int)rank);
    int64_t file = tree_index_row(&symbols, (struct tree_key){NOT_KNOWN, SYMBOL_FILE, name});
    int64_t call = tree_index_row(&symbols, (struct tree_key){NOT_KNOWN, SYMBOL_FILE_CALL, "read"});
    for (int64_t line = 1; line <= count; line++) {
        double time_s = (double)line / 1e3;
        struct site_key key = {SITE_OF_FILE, "read", "load", name, name, line, NOT_KNOWN};
        table_append(site_uses_table(profile),
                     &(struct site_use_row){rank, 0, site_index_row(&sites, &key), NOT_KNOWN,
                                            NOT_KNOWN, false, time_s});
        int64_t path = NOT_KNOWN;
        for (int depth = 0; depth < OWN_PATH_DEPTH; depth++)
            path = path_index_row(&paths, (struct path_key){path, call, file, line});
        table_append(samples_table(profile),
                     &(struct sample_row){rank, 0, path, NOT_KNOWN, NOT_KNOWN, 0, time_s});
        table_append(imports_table(profile),
                     &(struct import_row){IMPORT_OF_MODULE, "numpy", name, line, "", 1, 1,
                                          whole_ns(time_s)});
        add_file(profile, 0, xformat("/scratch/%s/%c/in-%d", name, 'a' + (int)line % 26, (int)line),
                 (struct io_figures){.read = transfers(1, 100, time_s), .opens = 1});
    }
    rank_io_fold(io_table(profile, RANK_IO_TABLE));
    free(name);
    site_index_destroy(&sites);
    tree_index_destroy(&symbols);
    path_index_destroy(&paths);
}

static struct profile make_rank(const struct launch_row *launch, int64_t rank, const char *node)
{
    double compute_s = compute_s_of(rank), window_s = window_s_of_all();
    double work = compute_s / (BASE_COMPUTE_S * slower);
    char *cpus = xformat("%d", (int)(is_cyclic ? rank / nodes : rank % per_node));
    struct profile profile;
    profile_init(&profile, LEVEL_RANK);
    table_append(&profile.launch, launch);
    for (const struct key *key = keys; key < keys + KEY_METADATA; key++)
        table_append(&profile.settings, &(struct setting_row){key->name,
                                                              key == &keys[KEY_KEEP_RANK_FILES]
                                                                  ? option("keep", "true")
                                                                  : key->built_in,
                                                              "built in"});
    table_append(&profile.metadata, &(struct metadata_row){rank, "mesh", "fine"});
    table_append(&profile.ranks,
                 &(struct rank_row){.rank = rank,
                                    .node = node,
                                    .host = node,
                                    .cpus = cpus,
                                    .command = launch->command,
                                    .mpi_library = "Open MPI v4.1.4",
                                    .pmix_namespace = "slurm.pmix.1.0",
                                    .ended = "exited with 0",
                                    .pid = 1000 + rank,
                                    .instrumented = 1,
                                    .complete = 1,
                                    .uses_mpi = 1,
                                    .start_unix_s = START_UNIX_S,
                                    .end_unix_s = START_UNIX_S + INIT_S + window_s,
                                    .elapsed_s = INIT_S + window_s,
                                    .window_s = window_s,
                                    .mpi_s = window_s - compute_s,
                                    .init_s = INIT_S,
                                    .init_pmix_s = INIT_S / 2,
                                    .gpu_call_s = NAN,
                                    .gpu_wait_s = NAN,
                                    .user_cpu_s = window_s,
                                    .peak_memory_bytes = (int64_t)(work * (1 << 30)),
                                    .split = make_split(compute_s, INIT_S + window_s - compute_s)});
    add_tree(&profile, rank, compute_s, window_s - compute_s);
    add_traffic(&profile, rank, window_s, window_s - compute_s);
    add_split_timeline(&profile);
    add_region_splits(&profile);
    int small_files = (int)strtol(option("io", "0"), NULL, 10);
    if (small_files)
        add_files(&profile, rank, small_files);
    if (strcmp(option("sites", "true"), "true") == 0)
        add_call_sites(&profile, rank);
    if (sites_table(&profile)->count && strcmp(option("waits", "true"), "true") == 0)
        add_wait_sample(&profile, rank);
    add_own_names(&profile, rank, strtol(option("own", "0"), NULL, 10));
    free(cpus);
    return profile;
}

static struct store_writer *create(const char *step_folder, int64_t rank, const char *node)
{
    char *name = rank_file_name(rank, node), *path = xformat("%s/%s", step_folder, name);
    struct store_writer *writer = store_create(path, node ? FILE_NODE : FILE_RANK);
    free(path);
    free(name);
    return writer;
}

static int write_node(const char *step_folder, const struct launch_row *launch, int64_t number,
                      const char *files, struct error *error)
{
    char *node = xformat("n%04d", (int)number);
    bool is_bundled = strcmp(files, "bundled") == 0,
         by_rank = is_bundled || strcmp(files, "rank") == 0;
    struct store_writer *shared = by_rank ? NULL : create(step_folder, 0, node);
    struct bundle *bundle = bundle_create(step_folder, node);
    int result = 0;
    for (int64_t rank = is_cyclic ? number : number * per_node;
         result == 0 && rank < ranks && node_of(rank) == number; rank += is_cyclic ? nodes : 1) {
        struct profile profile = make_rank(launch, rank, node);
        struct store_writer *writer = by_rank ? create(step_folder, rank, NULL) : shared;
        struct stat written;
        store_add(writer, &profile);
        if (by_rank && (result = store_commit_displacing(writer, NULL, &written, error)) == 0 &&
            is_bundled)
            bundle_add(bundle, &profile, &written);
        profile_destroy(&profile);
    }
    bundle_finish(bundle);
    free(node);
    return by_rank ? result : store_commit(shared, error);
}

int main(int argc, char **argv)
{
    arguments = argv;
    if (argc < 3 || !text_to_integer(argv[2], &ranks) ||
        !text_to_integer(option("rows", "200"), &rows) ||
        !text_to_integer(option("per_node", "64"), &per_node) || per_node < 1) {
        tell_user("usage: generate_ranks DIR RANKS [NAME=VALUE...]; its source lists the names");
        return 2;
    }
    is_cyclic = strcmp(option("files", "rank"), "cyclic") == 0;
    nodes = (ranks + per_node - 1) / per_node;
    slower = strtod(option("slower", "1"), NULL);
    phases = rows / ROWS_OF_A_PHASE ? rows / ROWS_OF_A_PHASE : 1;
    late = strtol(option("late", "-1"), NULL, 10);
    draw_occasions();
    char *slash;
    int64_t part = strtol(option("part", "0/1"), &slash, 10), parts = strtol(slash + 1, NULL, 10);

    const char *job = option("job", "1"), *step = option("step", "0");
    char *launch_id = xformat("%s.%s-generated", job, step);
    char *executable = program_of_line(option("command", "./model"), NULL);
    struct launch_row launch = {launch_id,
                                job,
                                "model",
                                option("user", "ada"),
                                step,
                                option("command", "./model"),
                                strcmp(option("io", "0"), "0") ? "mpi,regions,io" : "mpi,regions",
                                ranks,
                                option("account", "physics"),
                                executable};
    struct error error;
    char *step_id = step_folder_claim(argv[1], step, launch_id, &error);
    char *step_folder = step_id ? step_folder_path(argv[1], step_id) : NULL;
    int result = step_id ? 0 : -1;
    for (int64_t node = part; result == 0 && node < nodes; node += parts)
        result = write_node(step_folder, &launch, node, option("files", "rank"), &error);
    if (result < 0)
        tell_user("%s", error.text);
    free(step_folder);
    free(step_id);
    free(executable);
    free(launch_id);
    return result < 0;
}
