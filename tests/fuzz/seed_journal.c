/* Prints a journal that the library's own code has written: `seed_journal RANK`, in an empty
 * folder. Rank 0 ends well, rank 1 is cut off in MPI, and rank 2 is paused and was started by an
 * mpirun. */
#include "annotations/metadata.h"
#include "annotations/regions.h"
#include "core/timeline.h"
#include "core/tree.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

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
    struct journal_node *node = enter("MPI_Send", NODE_MPI);
    *(struct journal_traffic *)(node + 1) = (struct journal_traffic){.sent = 8, .sizes[4] = 1};
    struct journal_peer *peer = thread_peer(thread, *(int *)peer_rank);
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
    header->identity = (struct journal_identity){rank, rank, 3, true, "", "slurm.pmix.7.0"};
    copy_text(header->mpi_library, sizeof header->mpi_library, "Some MPI 1.0");

    struct journal_communicator *world = process_append(sizeof *world);
    *world = (struct journal_communicator){world->record, 1, 2, 3, rank, false, "MPI_COMM_WORLD"};
    journal_publish(&world->record, RECORD_COMMUNICATOR);
    thread_self()->shared->envelope = (struct journal_envelope){0, 5, process_offset_of(world)};
}

int main(int argc, char **argv)
{
    int rank = argc > 1 ? (int)strtol(argv[1], NULL, 10) : 0;
    unsetenv(ENV_NODE_SPOOL);
    setenv(ENV_SPOOL, ".", 1);
    setenv(ENV_FEATURES, "3", 1);
    process_start();
    struct journal_header *header = process_journal();
    if (!header)
        return EXIT_FAILURE;

    start_mpi(header, rank);
    regions_begin("main");
    send_in_region(&rank);
    pthread_t other;
    if (rank == 0) {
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
    } else {
        copy_text(header->identity.launch, sizeof header->identity.launch, "mpirun");
        process_set_paused(true);
        regions_begin("unseen");
    }
    return fwrite(header, header->used, 1, stdout) == 1 ? EXIT_SUCCESS : EXIT_FAILURE;
}
