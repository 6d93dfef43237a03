/* Prints a journal and its trace, which the library's own code has written: `seed_journal RANK`, in
 * an empty folder. Rank 0 ends well, rank 1 is cut off in MPI, rank 2 is paused and was started by
 * an mpirun, and rank 3 is cut off in a file. */
#include "../unit/waits/made_entries.h"
#include "annotations/declared.h"
#include "annotations/loops.h"
#include "annotations/metadata.h"
#include "annotations/regions.h"
#include "core/looks.h"
#include "core/stacks/frames.h"
#include "core/tree/timeline.h"
#include "core/tree/tree.h"
#include "gpu/host.h"
#include "gpu/records.h"
#include "imports/loads.h"
#include "mpi/routes.h"
#include "openmp/team.h"
#include "sampling/flops/tallies.h"
#include "sampling/records.h"
#include "seed_files.h"
#include "sites/records.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static struct journal_node *enter(const char *name, enum journal_node_kind kind)
{
    struct thread *thread = thread_self();
    tree_enter(thread, tree_find(thread, name, kind));
    return thread_node(thread, thread->current);
}

static void *send_in_region(void *peer_rank)
{
    struct thread *thread = thread_self();
    regions_begin("solve");
    declared_add(1e9, 4e9);
    for (int i = 0; i < 70; i++) /* enough to widen the bins */
        loops_begin_iteration("solve", i);
    loops_begin_iteration("stray", 0);
    struct team *team = team_begin(NULL, __builtin_return_address(0));
    team_join(team, 0, 2);
    team_leave();
    team_end(team);
    struct journal_node *node = enter("MPI_Send", NODE_MPI);
    *(struct journal_traffic *)(node + 1) = (struct journal_traffic){.sent = 8, .sizes[4] = 1};
    struct journal_peer *peer = route_peer(thread, *(int *)peer_rank);
    peer->messages++;
    peer->bytes += 8;
    timeline_add(thread, node->entered, process_now());
    tree_leave(thread);
    regions_end("solve");
    return NULL;
}

static void start_mpi(struct journal_header *header, int rank)
{
    enter("MPI_Init", NODE_MPI_INIT);
    enter("PMIx_Get", NODE_PMIX);
    tree_leave(thread_self());
    tree_leave(thread_self());
    header->mpi_begin = process_now();
    header->mpi_takes_turns = rank == 1;
    header->identity = (struct journal_identity){rank, rank, 4, true, "", "slurm.pmix.7.0"};
    copy_text(header->mpi_library, sizeof header->mpi_library, "Some MPI 1.0");

    struct journal_communicator *world = process_append(sizeof *world);
    *world = (struct journal_communicator){world->record, 1, 2, 3, rank, false, "MPI_COMM_WORLD"};
    journal_publish(&world->record, RECORD_COMMUNICATOR);
    thread_self()->shared->envelope = (struct journal_envelope){0, 5, process_offset_of(world)};
}

static void use_gpu(void)
{
    const struct gpu_host *host = jobprof_connect_gpu(GPU_HOST_VERSION);
    gpu_device device = host->device(&(struct gpu_device_facts){"cuda", 0, "GPU-1", "Some GPU"});
    uint32_t call = host->call_begin("cudaGraphLaunch", false);
    gpu_origin origins[] = {host->launch(), host->launch(), 0};
    host->call_end(call);
    int64_t now = clock_ns(CLOCK_MONOTONIC);
    for (int kind = 0; kind < GPU_KIND_COUNT; kind++) /* the last is too long for one slot */
        host->record(&(struct gpu_operation){origins[kind], host->name(kind, "_Z4axpyv"), device,
                                             kind % 2, now, now + (INT64_C(1) << 20 * kind), 8});
    host->settle();
}

static void pause_within_callback(void)
{
    struct thread *thread = thread_self();
    struct journal_node *node = thread_node(thread, tree_find(thread, "PMIx_Get_nb", NODE_PMIX));
    int64_t began = process_now();
    node->calls++;
    process_set_paused(true);
    process_set_paused(false);
    tree_add_detached(node, began);
}

/* Frames are made up, since a real binary would be read for each input. */
static struct frame_key python_frame(void)
{
    struct journal_code *code = frames_append(sizeof *code + sizeof "step\0heat.py");
    code->file_at = sizeof "step";
    memcpy(code + 1, "step\0heat.py", sizeof "step\0heat.py");
    journal_publish(&code->record, RECORD_CODE);
    return (struct frame_key){FRAME_PYTHON, process_offset_of(code), 12};
}

static struct frame_key native_frame(void)
{
    return (struct frame_key){FRAME_NATIVE, module_record(&(struct module){.path = "gone.so"}), 80,
                              64};
}

static void add_call_path(struct journal_call_path made)
{
    const struct frame_key keys[] = {native_frame(), python_frame()};
    made.frame = frames_find(0, keys, 2, &(bool){false});
    struct journal_call_path *path = frames_append(sizeof *path);
    made.record = path->record;
    *path = made;
    journal_publish(&path->record, RECORD_CALL_PATH);
}

/* Of the MPI call that the thread is in. */
static void add_call_sites(void)
{
    uint32_t node = thread_self()->current;
    const struct frame_key keys[] = {native_frame(), python_frame()};
    const int64_t ticks[] = {1000, -process_now()};
    for (size_t i = 0; i < 2; i++) {
        struct journal_call_site *site = frames_append(sizeof *site);
        *site = (struct journal_call_site){site->record, node, 0, keys[i], 1, ticks[i], 8};
        journal_publish(&site->record, RECORD_CALL_SITE);
        add_call_path((struct journal_call_path){
            .node = node, .site = process_offset_of(site), .kind = PATH_OF_MPI, .ticks = ticks[i]});
    }
}

static void sleep_briefly(void)
{
    static const struct plain_call call = {"usleep", PLAIN_SLEEP};
    struct thread *thread = thread_self();
    struct plain_visit visit = plain_call_begins(thread, &call);
    usleep(60000);
    int64_t ticks = plain_call_ends(thread, &call, visit) - visit.began;
    add_call_path((struct journal_call_path){
        .node = thread->current, .kind = PATH_OF_BLOCKING, .name = "usleep", .ticks = ticks});
}

static void import_slowly(void)
{
    struct load load;
    load_begins(&load);
    sleep_briefly();
    struct import_figures own = load_ends(&load);
    load_book(&load, &(struct import_key){IMPORT_OF_MODULE, 3, "heat.py", "scipy.fft", "numpy"},
              &own);
}

static void take_samples(struct journal_header *header)
{
    header->sampler = SAMPLER_ON_TIMER;
    header->counters = COUNTERS_ON;
    uint32_t call = thread_self()->current, region = thread_node(thread_self(), call)->parent;
    const struct frame_key keys[] = {
        {FRAME_CALL, call}, native_frame(), {FRAME_NOTE, 0, NOTE_PARTIAL}, python_frame()};
    struct trace_writer writer = {0};
    for (size_t skipped = 0; skipped < 4; skipped++) {
        uint32_t frame = frames_find(region, keys + skipped, 4 - skipped, &(bool){false});
        frames_add_periods(frame, skipped == 3, 2);
        trace_sample(&writer, 7, frame, 2);
    }
    struct journal_counters *counters = frames_append(sizeof *counters);
    *counters = (struct journal_counters){counters->record, region, 300, 600};
    journal_publish(&counters->record, RECORD_COUNTERS);
}

static void count_work(struct journal_header *header)
{
    header->flops = FLOPS_IN_WINDOWS;
    *tallies_totals() =
        (struct journal_flop_windows){tallies_totals()->record, 2, false, 5000, 1000};
    struct module module = {.path = "gone.so"};
    struct tallier tallier = {.region = thread_node(thread_self(), thread_self()->current)->parent};
    const struct tally_shape shapes[] = {{64, 72, 24, 6, 1, TALLY_BRANCHES, {0, 8, 8, 72}},
                                         {72, 72, 16, 4, 0, TALLY_BRANCHES, {0, 8, 8, 64}},
                                         {88, 0, 4, 2, 20, TALLY_SWITCHES},
                                         {92, 64, 2, 1, 5, TALLY_JUMPS},
                                         {76, 0, 6, 0, 0, TALLY_ELEMENTS, {2, 0, 2, 4}},
                                         {80, .kind = TALLY_TIME},
                                         {80, .kind = TALLY_MISSED_TIME}};
    for (size_t i = 0; i < sizeof shapes / sizeof *shapes; i++)
        tallies_add(&tallier, &module, &shapes[i], 100, &(uint32_t){0});
}

/* Without the blocks at its end that nothing uses. */
static bool print_trace(void)
{
    const char *bytes = (const char *)trace_header;
    size_t size = 0;
    for (int kind = 0; kind < BUFFER_KIND_COUNT; kind++) {
        size_t first = *trace_latest_buffer(trace_header, kind) * (size_t)TRACE_BLOCK_BYTES;
        size_t end = first + 2 * (size_t)TRACE_BLOCK_BYTES; /* each has one block of slots */
        size = first && end > size ? end : size;
    }
    return fwrite(bytes, size, 1, stdout) == 1;
}

int main(int argc, char **argv)
{
    int rank = argc > 1 ? (int)strtol(argv[1], NULL, 10) : 0;
    unsetenv(ENV_NODE_SPOOL);
    setenv(ENV_SPOOL, ".", 1);
    setenv(ENV_FEATURES, "127", 1);
    process_start();
    struct journal_header *header = process_journal();
    if (!header)
        return EXIT_FAILURE;

    start_mpi(header, rank);
    regions_begin("main");
    send_in_region(&rank);
    pthread_t other;
    if (rank == 0) {
        sleep_briefly();
        use_gpu();
        pause_within_callback();
        metadata_set("mesh", "fine");
        regions_end("stray");
        regions_end("main");
        header->mpi_end = process_now();
        enter("MPI_Finalize", NODE_MPI_FINALIZE);
        tree_leave(thread_self());
        header->end = (struct journal_end){clock_ns(CLOCK_MONOTONIC), 0, ENDING_EXIT};
    } else if (rank == 1 && pthread_create(&other, NULL, send_in_region, &rank) == 0) {
        pthread_join(other, NULL);
        enter("MPI_Recv", NODE_MPI);
        add_call_sites();
        take_samples(header);
        count_work(header);
    } else if (rank == 3) {
        make_entries(process_offset_of(enter("MPI_Test", NODE_MPI)), 3);
        tree_leave(thread_self());
        import_slowly();
        add_call_path((struct journal_call_path){
            .node = thread_self()->current, .kind = PATH_OF_FILE, .name = "fsync", .ticks = 90000});
        seed_files();
    } else {
        copy_text(header->identity.launch, sizeof header->identity.launch, "mpirun");
        process_set_paused(true);
        regions_begin("unseen");
    }
    return fwrite(header, header->used, 1, stdout) == 1 && print_trace() ? EXIT_SUCCESS
                                                                         : EXIT_FAILURE;
}
