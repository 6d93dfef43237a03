/* The start and end of MPI, by MPI_Init or by Sessions, and MPI_Pcontrol. */
#include "core/facts.h"
#include "core/memory.h"
#include "mpi/communicators.h"
#include "mpi/sends.h"
#include "mpi/visit.h"
#include "mpi/waits/exchanges.h"

#include <string.h>

enum {
    LIBRARY_VERSION_BYTES = 1 << 16
}; /* far more than any MPI's limit */

/* MPI_Init and the sessions that are open. */
static int users;

static void read_library_version(struct journal_header *header)
{
    char *text = query.Get_library_version ? memory_try(LIBRARY_VERSION_BYTES) : NULL;
    int length = 0;
    if (text && query.Get_library_version(text, &length) == 0) {
        text[strcspn(text, ",\n")] = '\0';
        for (char *tab = text; (tab = strchr(tab, '\t'));) /* MPICH's has one */
            *tab = ' ';
        copy_text(header->mpi_library, sizeof header->mpi_library, text);
    }
    memory_release(text, LIBRARY_VERSION_BYTES);
}

static void join_world(struct journal_header *header, word world_group)
{
    communicators_set_world(world_group);
    query.Group_rank(world_group, &header->identity.rank);
    query.Group_size(world_group, &header->identity.size);
}

static void start_world_model(struct journal_header *header)
{
    int level = 0;
    word group = 0;
    if (query.Query_thread(&level) != 0 || level == abi.thread_multiple)
        mpi_concurrent = true;
    if (query.Comm_group(abi.comm_world, &group) == 0)
        join_world(header, group);
    communicators_add(abi.comm_world, "MPI_COMM_WORLD", 1);
    communicators_add(abi.comm_self, "MPI_COMM_SELF", 2);
}

static void start_session(struct journal_header *header, word session, bool is_first)
{
    word group = 0;
    mpi_concurrent = true;
    communicators_change();
    if (is_first && query.Group_from_session_pset &&
        query.Group_from_session_pset(session, "mpi://WORLD", &group) == 0)
        join_world(header, group);
}

static void open_window(struct journal_header *header)
{
    header->mpi_takes_turns = abi.family && !mpi_concurrent;
    abi_examine_requests();
    sends_start();
    read_library_version(header);
    facts_read_cpus(header); /* some MPIs bind the process only now */
    if (!header->mpi_begin)
        header->mpi_begin = process_now();
    header->mpi_end = 0;
}

void mpi_join_late(void)
{
    int has_started = 0, has_ended = 0;
    struct journal_header *header = process_journal();
    if (!header || users || !abi.family || !query.Initialized || !query.Finalized ||
        query.Initialized(&has_started) != 0 || !has_started || query.Finalized(&has_ended) != 0 ||
        has_ended)
        return;
    users = 1;
    thread_call_frame = (uintptr_t)__builtin_frame_address(0);
    start_world_model(header);
    communicators_doubt(abi.comm_world); /* other ranks may have joined at other counts */
    thread_call_frame = 0;
    open_window(header);
}

int mpi_init(const struct mpi_call *call, word *arg)
{
    struct thread *thread = visit_thread(arg);
    if (!thread)
        return visit_invoke(call, arg);
    visit_without_envelope(thread);
    /* A session opened later on lies within the span that efficiencies cover. */
    bool is_first = __atomic_fetch_add(&users, 1, __ATOMIC_RELAXED) == 0;
    struct visit visit =
        is_first ? visit_run_as(thread, call, arg, NODE_MPI_INIT) : visit_run(thread, call, arg);
    int result = visit.result;
    struct journal_header *header = process.journal.header;
    if (result != 0 || !header) {
        __atomic_fetch_sub(&users, 1, __ATOMIC_RELAXED);
        return result;
    }

    int saved_errno = errno;
    thread_call_frame = (uintptr_t)arg;
    if (!abi.family)
        process_note_gap(GAP_MPI_UNKNOWN, NULL);
    else if (call->created)
        start_session(header, abi_handle_at(arg[call->created], 0), is_first);
    else
        start_world_model(header);
    thread_call_frame = 0;
    if (is_first && abi.family)
        exchanges_start(thread, visit.node);
    open_window(header);
    errno = saved_errno;
    return result;
}

int mpi_finalize(const struct mpi_call *call, word *arg)
{
    struct thread *thread = visit_thread(arg);
    if (!thread)
        return visit_invoke(call, arg);
    visit_without_envelope(thread);
    if (__atomic_sub_fetch(&users, 1, __ATOMIC_RELAXED) != 0)
        return visit_run(thread, call, arg).result;

    process.journal.header->mpi_end = process_now();
    exchanges_end();
    communicators_remove_all();
    return visit_run_as(thread, call, arg, NODE_MPI_FINALIZE).result;
}

/* Levels 0 and 1 are the standard's; tools give their own meanings to the others. */
int mpi_pcontrol(const struct mpi_call *call, word *arg)
{
    int level = (int)arg[1];
    if (level == 0 || level == 1)
        process_set_paused(level == 0);
    return visit_invoke(call, arg);
}
