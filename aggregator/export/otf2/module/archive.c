#include "export/otf2/module/meanings.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    MOST_BYTES_OF_A_MEMBER = 9, /* a group's definition must fit one chunk */
    MACHINE_NODE = 0,
};

static char first_failure[512];

static OTF2_ErrorCode note_error(void *context, const char *file, uint64_t line,
                                 const char *function, OTF2_ErrorCode code, const char *format,
                                 va_list arguments)
{
    (void)context, (void)file, (void)line, (void)function, (void)format, (void)arguments;
    if (!*first_failure && code != OTF2_WARNING && code != OTF2_DEPRECATED)
        snprintf(first_failure, sizeof first_failure, "%s",
                 errno == ENOSPC || errno == EDQUOT || errno == EFBIG
                     ? strerror(errno)
                     : OTF2_Error_GetDescription(code));
    return code;
}

static void check(OTF2_ErrorCode code)
{
    if (code != OTF2_SUCCESS && !*first_failure)
        snprintf(first_failure, sizeof first_failure, "%s", OTF2_Error_GetDescription(code));
}

static void *need(void *handle)
{
    check(handle ? OTF2_SUCCESS : OTF2_ERROR_INVALID);
    return handle;
}

static const char *failure(void)
{
    return *first_failure ? first_failure : NULL;
}

static OTF2_FlushType before_flush(void *context, OTF2_FileType type, OTF2_LocationRef location,
                                   void *caller, bool is_final)
{
    (void)context, (void)type, (void)location, (void)caller, (void)is_final;
    return OTF2_FLUSH;
}

/* A buffer that is refused a second chunk is written out. By itself it would grow to 128 MiB. */
static void *give_chunk(void *context, OTF2_FileType type, OTF2_LocationRef location, void **chunk,
                        uint64_t size)
{
    (void)context, (void)type, (void)location;
    return *chunk ? NULL : (*chunk = malloc(size));
}

static void free_chunk(void *context, OTF2_FileType type, OTF2_LocationRef location, void **chunk,
                       bool is_final)
{
    (void)context, (void)type, (void)location, (void)is_final;
    free(*chunk);
    *chunk = NULL;
}

static struct archive *open_archive(const char *folder, size_t ranks)
{
    static const OTF2_FlushCallbacks flushes = {before_flush, NULL};
    static const OTF2_MemoryCallbacks memory = {give_chunk, free_chunk};
    *first_failure = '\0';
    OTF2_Error_RegisterCallback(note_error, NULL);
    uint64_t chunk =
        OTF2_CHUNK_SIZE_MIN * (1 + (ranks + 64) * MOST_BYTES_OF_A_MEMBER / OTF2_CHUNK_SIZE_MIN);
    OTF2_Archive *archive =
        need(OTF2_Archive_Open(folder, ARCHIVE_NAME, OTF2_FILEMODE_WRITE, OTF2_CHUNK_SIZE_MIN,
                               chunk < OTF2_CHUNK_SIZE_MAX ? chunk : OTF2_CHUNK_SIZE_MAX,
                               OTF2_SUBSTRATE_POSIX, OTF2_COMPRESSION_NONE));
    if (archive) {
        check(OTF2_Archive_SetFlushCallbacks(archive, &flushes, NULL));
        check(OTF2_Archive_SetMemoryCallbacks(archive, &memory, NULL));
        check(OTF2_Archive_SetSerialCollectiveCallbacks(archive));
        check(OTF2_Archive_OpenEvtFiles(archive));
    }
    return (struct archive *)archive;
}

static struct archive_stream *open_stream(struct archive *archive, uint64_t location)
{
    return failure() ? NULL : need(OTF2_Archive_GetEvtWriter((OTF2_Archive *)archive, location));
}

static uint32_t root_of(const struct archive_event *event)
{
    return event->peer == ARCHIVE_ROOT_IS_SELF       ? OTF2_COLLECTIVE_ROOT_SELF
           : event->peer == ARCHIVE_ROOT_IS_IN_GROUP ? OTF2_COLLECTIVE_ROOT_THIS_GROUP
           : event->peer < 0                         ? OTF2_COLLECTIVE_ROOT_NONE
                                                     : (uint32_t)event->peer;
}

static OTF2_ErrorCode spell_event(OTF2_EvtWriter *out, OTF2_TimeStamp at,
                                  const struct archive_event *e)
{
    uint32_t peer = (uint32_t)e->peer, tag = (uint32_t)e->tag;
    uint64_t bytes = (uint64_t)e->bytes, request = (uint64_t)e->request;
    switch (e->type) {
    case ARCHIVE_ENTER:
        return OTF2_EvtWriter_Enter(out, NULL, at, e->subject);
    case ARCHIVE_LEAVE:
        return OTF2_EvtWriter_Leave(out, NULL, at, e->subject);
    case ARCHIVE_SEND:
        return OTF2_EvtWriter_MpiSend(out, NULL, at, peer, e->subject, tag, bytes);
    case ARCHIVE_ISEND:
        return OTF2_EvtWriter_MpiIsend(out, NULL, at, peer, e->subject, tag, bytes, request);
    case ARCHIVE_ISEND_COMPLETE:
        return OTF2_EvtWriter_MpiIsendComplete(out, NULL, at, request);
    case ARCHIVE_RECEIVE:
        return OTF2_EvtWriter_MpiRecv(out, NULL, at, peer, e->subject, tag, bytes);
    case ARCHIVE_IRECV_REQUEST:
        return OTF2_EvtWriter_MpiIrecvRequest(out, NULL, at, request);
    case ARCHIVE_IRECV:
        return OTF2_EvtWriter_MpiIrecv(out, NULL, at, peer, e->subject, tag, bytes, request);
    case ARCHIVE_CANCELLED:
        return OTF2_EvtWriter_MpiRequestCancelled(out, NULL, at, request);
    case ARCHIVE_COLLECTIVE_BEGIN:
        return OTF2_EvtWriter_MpiCollectiveBegin(out, NULL, at);
    case ARCHIVE_COLLECTIVE_END:
        return OTF2_EvtWriter_MpiCollectiveEnd(out, NULL, at, e->operation, e->subject, root_of(e),
                                               bytes, (uint64_t)e->received);
    case ARCHIVE_COLLECTIVE_REQUEST:
        return OTF2_EvtWriter_NonBlockingCollectiveRequest(out, NULL, at, request);
    default:
        return OTF2_EvtWriter_NonBlockingCollectiveComplete(out, NULL, at, e->operation, e->subject,
                                                            root_of(e), bytes,
                                                            (uint64_t)e->received, request);
    }
}

static void write_event(struct archive_stream *stream, int64_t time_ns,
                        const struct archive_event *event)
{
    if (!failure())
        check(spell_event((OTF2_EvtWriter *)stream, (OTF2_TimeStamp)time_ns, event));
}

static void close_stream(struct archive *archive, struct archive_stream *stream)
{
    if (stream && !failure())
        check(OTF2_Archive_CloseEvtWriter((OTF2_Archive *)archive, (OTF2_EvtWriter *)stream));
}

struct defining {
    OTF2_GlobalDefWriter *out;
    const struct archive_definitions *all;
    OTF2_StringRef strings, empty;
    OTF2_GroupRef groups;
};

/* Readers want each string before its first use. */
static OTF2_StringRef string(struct defining *d, const char *text)
{
    if (!failure())
        check(OTF2_GlobalDefWriter_WriteString(d->out, d->strings, text));
    return d->strings++;
}

static void define_system(struct defining *d)
{
    const struct archive_definitions *all = d->all;
    OTF2_StringRef machine = string(d, "machine"), node = string(d, "node");
    check(OTF2_GlobalDefWriter_WriteSystemTreeNode(d->out, MACHINE_NODE, string(d, all->machine),
                                                   machine, OTF2_UNDEFINED_SYSTEM_TREE_NODE));
    check(OTF2_GlobalDefWriter_WriteSystemTreeNodeDomain(d->out, MACHINE_NODE,
                                                         OTF2_SYSTEM_TREE_DOMAIN_MACHINE));
    for (uint32_t i = 0; i < all->host_count && !failure(); i++) {
        check(OTF2_GlobalDefWriter_WriteSystemTreeNode(d->out, i + 1, string(d, all->hosts[i]),
                                                       node, MACHINE_NODE));
        check(OTF2_GlobalDefWriter_WriteSystemTreeNodeDomain(
            d->out, i + 1, OTF2_SYSTEM_TREE_DOMAIN_SHARED_MEMORY));
    }
    for (uint32_t i = 0; i < all->process_count && !failure(); i++) {
        const struct archive_process *process = &all->processes[i];
        bool is_rank = i < all->rank_count;
        check(OTF2_GlobalDefWriter_WriteLocationGroup(
            d->out, i, string(d, process->name),
            is_rank ? OTF2_LOCATION_GROUP_TYPE_PROCESS : OTF2_LOCATION_GROUP_TYPE_ACCELERATOR,
            process->host + 1, is_rank ? OTF2_UNDEFINED_LOCATION_GROUP : process->rank));
    }
    for (size_t i = 0; i < all->location_count && !failure(); i++) {
        const struct archive_location *location = &all->locations[i];
        check(OTF2_GlobalDefWriter_WriteLocation(d->out, location->id, string(d, location->name),
                                                 location->process < all->rank_count
                                                     ? OTF2_LOCATION_TYPE_CPU_THREAD
                                                     : OTF2_LOCATION_TYPE_ACCELERATOR_STREAM,
                                                 location->events, location->process));
    }
}

static void define_regions(struct defining *d)
{
    for (uint32_t i = 0; i < d->all->region_count && !failure(); i++) {
        const struct archive_region *region = &d->all->regions[i];
        OTF2_StringRef name = string(d, region->name);
        check(OTF2_GlobalDefWriter_WriteRegion(d->out, i, name, name, d->empty, role_of(region),
                                               paradigm_of(region), OTF2_REGION_FLAG_NONE, d->empty,
                                               0, 0));
    }
}

static OTF2_GroupRef define_group(struct defining *d, OTF2_GroupType type, const uint64_t *members,
                                  uint32_t size)
{
    check(OTF2_GlobalDefWriter_WriteGroup(d->out, d->groups, d->empty, type, OTF2_PARADIGM_MPI,
                                          OTF2_GROUP_FLAG_NONE, size, members));
    return d->groups++;
}

static void define_communicators(struct defining *d)
{
    const struct archive_definitions *all = d->all;
    uint64_t *main_threads = need(calloc(all->rank_count + 1, sizeof *main_threads));
    for (size_t i = 0; main_threads && i < all->rank_count; i++)
        main_threads[i] = i;
    if (main_threads)
        define_group(d, OTF2_GROUP_TYPE_COMM_LOCATIONS, main_threads, (uint32_t)all->rank_count);
    free(main_threads);
    for (uint32_t i = 0; i < all->communicator_count && !failure(); i++) {
        const struct archive_communicator *comm = &all->communicators[i];
        OTF2_StringRef name = string(d, comm->name);
        OTF2_GroupRef group =
            define_group(d, OTF2_GROUP_TYPE_COMM_GROUP, comm->members, comm->size);
        if (!comm->other_size) {
            check(OTF2_GlobalDefWriter_WriteComm(d->out, i, name, group, OTF2_UNDEFINED_COMM,
                                                 OTF2_COMM_FLAG_NONE));
            continue;
        }
        OTF2_GroupRef other = define_group(d, OTF2_GROUP_TYPE_COMM_GROUP,
                                           comm->members + comm->size, comm->other_size);
        check(OTF2_GlobalDefWriter_WriteInterComm(d->out, i, name, group, other,
                                                  OTF2_UNDEFINED_COMM, OTF2_COMM_FLAG_NONE));
    }
}

/* Readers expect a file of local definitions for each location, even an empty one. */
static void define_locally(OTF2_Archive *archive, const struct archive_definitions *all)
{
    check(OTF2_Archive_OpenDefFiles(archive));
    for (size_t i = 0; i < all->location_count && !failure(); i++) {
        OTF2_DefWriter *out = need(OTF2_Archive_GetDefWriter(archive, all->locations[i].id));
        if (out)
            check(OTF2_Archive_CloseDefWriter(archive, out));
    }
    check(OTF2_Archive_CloseDefFiles(archive));
}

static void define(OTF2_Archive *archive, const struct archive_definitions *all)
{
    check(OTF2_Archive_CloseEvtFiles(archive));
    check(OTF2_Archive_SetCreator(archive, "jobprof " JOBPROF_VERSION));
    check(OTF2_Archive_SetMachineName(archive, all->machine));
    check(OTF2_Archive_SetDescription(archive, all->description));
    check(OTF2_Archive_SetBoolProperty(archive, "OTF2::MPI_COMMUNICATION_COMPLETE",
                                       all->has_all_messages, false));
    define_locally(archive, all);
    struct defining d = {failure() ? NULL : need(OTF2_Archive_GetGlobalDefWriter(archive)), all};
    if (!d.out)
        return;
    check(OTF2_GlobalDefWriter_WriteClockProperties(d.out, 1000000000, (uint64_t)all->begin_ns,
                                                    (uint64_t)(all->end_ns - all->begin_ns),
                                                    (uint64_t)all->begin_ns));
    d.empty = string(&d, "");
    if (all->communicator_count)
        check(OTF2_GlobalDefWriter_WriteParadigm(d.out, OTF2_PARADIGM_MPI, string(&d, "MPI"),
                                                 OTF2_PARADIGM_CLASS_PROCESS));
    define_system(&d);
    define_regions(&d);
    if (all->communicator_count)
        define_communicators(&d);
}

/* libotf2 3.0 frees memory twice if an archive is closed after a failed write. So that one is kept
 * until the command ends. */
static struct archive *volatile abandoned;

static void close_archive(struct archive *archive, const struct archive_definitions *definitions)
{
    if (definitions && !failure())
        define((OTF2_Archive *)archive, definitions);
    if (!failure())
        check(OTF2_Archive_Close((OTF2_Archive *)archive));
    else
        abandoned = archive;
}

__attribute__((visibility("default"))) const struct archive_library jobprof_otf2 = {
    open_archive, failure, open_stream, write_event, close_stream, close_archive, operation_of};
