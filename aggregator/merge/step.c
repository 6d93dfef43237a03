#include "merge/step.h"

#include "journal/ticks.h"
#include "merge/choice.h"
#include "merge/copy.h"
#include "model/lighter_names.h"
#include "model/warnings.h"
#include "store/backing.h"
#include "store/file.h"
#include "util/text.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* Starting a process and taking in its share costs about as much as reading a few files. */
enum {
    LEAST_RANKS_OF_A_PROCESS = 64,
    GUESSED_RANKS_OF_A_NODE = 32,
    LEAST_BYTES_OF_A_PROCESS = 2 << 20, /* of traces, whose matching outweighs all else */
    FILES_MEASURED = 8,
};

#define LOST_PROCESS "one of the merging processes was killed or crashed"

/* From a few of them, as a parallel file system is slow to tell a size. */
static size_t guess_bytes(const struct rank_files *files)
{
    size_t count = files->names.count, bytes = 0;
    size_t measured = count < FILES_MEASURED ? count : FILES_MEASURED;
    for (size_t i = 0; i < measured; i++) {
        char *path = xformat("%s/%s", files->step_folder, files->names.items[i * count / measured]);
        struct stat status;
        bytes += stat(path, &status) == 0 ? (size_t)status.st_size : 0;
        free(path);
    }
    return measured ? bytes / measured * count : 0;
}

static int processes_for(const struct rank_files *files, const struct merge_means *means)
{
    size_t ranks = 0;
    for (size_t i = 0; i < files->names.count; i++)
        ranks += text_starts_with(files->names.items[i], "rank-") ? 1 : GUESSED_RANKS_OF_A_NODE;
    size_t by_ranks = ranks / LEAST_RANKS_OF_A_PROCESS;
    size_t by_bytes = means->as_needed ? guess_bytes(files) / LEAST_BYTES_OF_A_PROCESS : 0;
    return merge_processes(means, files->names.count, by_ranks > by_bytes ? by_ranks : by_bytes);
}

/* One process's reading of its files. */
struct reading {
    struct share *share;
    const struct rank_files *files;
    const struct merge_means *means;
    struct held_conference *conference;
    struct heaviest heaviest;
    bool gave_up;
};

static void add_rank(struct reading *reading, struct profile *rank)
{
    share_add_rank(reading->share, rank);
}

static void weigh_rank(struct reading *reading, struct profile *rank)
{
    rank_weigh(rank, &reading->heaviest);
}

static void list_rank(struct reading *reading, struct profile *rank)
{
    rank_list(rank, &reading->heaviest);
}

typedef void rank_visitor(struct reading *reading, struct profile *rank);

/* A file that is damaged or foreign becomes a warning of the step. */
static void read_file(struct reading *reading, struct rank_reader *reader, rank_visitor *visit)
{
    struct job ranks;
    struct error error;
    if (rank_reader_next(reader, &ranks, &error) < 0 && visit == add_rank)
        profile_warn(&reading->share->partial.step, NOT_KNOWN, &gap_file_left_out, error.text, 1);
    for (size_t i = 0; i < ranks.step_count && !reading->share->is_crowded; i++) {
        conference_amend(reading->conference, &ranks.steps[i]);
        rank_fold_if_large(&ranks.steps[i]); /* one with a trace has all its names */
        visit(reading, &ranks.steps[i]);
        profile_destroy(&ranks.steps[i]); /* while it is in the cache */
    }
    job_destroy(&ranks);
}

static void list_merged_tables(const char *names[MOST_PROFILE_TABLES + 1])
{
    struct profile rank;
    profile_init(&rank, LEVEL_RANK);
    FOR_EACH_TABLE (at, &rank)
        if (!at.declared->is_only_compared)
            *names++ = at.declared->name;
    *names = NULL;
    profile_destroy(&rank);
}

/* Returns false if the watcher gave up. */
static bool read_files(struct reading *reading, rank_visitor *visit)
{
    const struct merge_means *means = reading->means;
    int64_t start_ns = clock_ns(CLOCK_MONOTONIC);
    struct rank_reader reader;
    const char *tables[MOST_PROFILE_TABLES + 1];
    list_merged_tables(tables);
    rank_reader_init(&reader, reading->files, reading->share->crew, tables);
    while (!rank_reader_is_done(&reader) && !reading->share->is_crowded && !reading->gave_up) {
        size_t before = reader.done;
        read_file(reading, &reader, visit);
        struct merge_progress progress = merge_progress_of(&reader, before, start_ns);
        reading->gave_up = means->watch && !means->watch(&progress, means->context) && !means->crew;
    }
    rank_reader_destroy(&reader);
    return !reading->gave_up;
}

/* Starts again, finds the names with the most time, and merges with the others folded. */
static bool merge_heaviest(struct reading *reading)
{
    struct share *share = reading->share;
    const struct crew *crew = share->crew;
    const char *scratch_folder = share->spill.folder;
    share_destroy(share);
    share_init(share, crew, scratch_folder);
    heaviest_init(&reading->heaviest);
    share->kept = &reading->heaviest;
    bool is_merged =
        read_files(reading, weigh_rank) && choice_share_sums(crew, &reading->heaviest) &&
        read_files(reading, list_rank) && choice_share_lists(crew, &reading->heaviest) &&
        read_files(reading, add_rank) && share_reduce(share);
    share->kept = NULL;
    heaviest_destroy(&reading->heaviest);
    return is_merged;
}

/* Returns false if the watcher gave up, or a process is gone. */
static bool merge_share(struct reading *reading)
{
    return conference_compare(reading->conference) && read_files(reading, add_rank) &&
           share_reduce(reading->share) && (!reading->share->is_crowded || merge_heaviest(reading));
}

static void help(const struct crew *crew, const struct rank_files *files,
                 const char *scratch_folder)
{
    struct share share;
    share_init(&share, crew, scratch_folder);
    struct merge_means unwatched = {0};
    struct held_conference conference;
    conference_init(&conference, crew, files, &unwatched, scratch_folder);
    if (merge_share(&(struct reading){&share, files, &unwatched, &conference}))
        share_follow(&share);
    conference_destroy(&conference);
    share_destroy(&share);
}

/* Only the leader lists the folder, so all agree on the files even while more are arriving. */
static void announce(const struct crew *crew, const struct rank_files *files)
{
    struct bytes order = {0};
    char *folder = path_absolute(files->step_folder);
    bytes_add(&order, &(char){ORDER_MERGE}, 1);
    bytes_add(&order, folder, strlen(folder) + 1);
    bytes_add(&order, files->launch_id, strlen(files->launch_id) + 1);
    for (size_t i = 0; i < files->names.count; i++)
        bytes_add(&order, files->names.items[i], strlen(files->names.items[i]) + 1);
    crew_broadcast(crew, &order);
    bytes_clear(&order);
    free(folder);
}

static void serve_merge(const struct crew *crew, const char *folder, const char *end)
{
    const char *at = folder + strlen(folder) + 1;
    struct rank_files files = {.step_folder = xstrdup(folder), .launch_id = xstrdup(at)};
    while ((at += strlen(at) + 1) < end)
        names_add(&files.names, xstrdup(at));
    help(crew, &files, files.step_folder);
    rank_files_destroy(&files);
}

void step_merge_serve(const struct crew *crew)
{
    struct bytes order = {0};
    while (crew_broadcast(crew, &order) && order.size) {
        if (*order.data == ORDER_COPY)
            copy_serve(crew, order.data + 1);
        else
            serve_merge(crew, order.data + 1, order.data + order.size);
    }
    bytes_clear(&order);
}

void step_merge_release(const struct crew *crew)
{
    crew_broadcast(crew, &(struct bytes){0});
}

int step_merge_begin(struct step_merge *merge, const struct rank_files *files,
                     const struct merge_means *means, bool may_write, struct error *error)
{
    const char *scratch_folder = may_write ? files->step_folder : NULL;
    *merge = (struct step_merge){0};
    if (means->crew) {
        announce(means->crew, files);
    } else {
        crew_fork(&merge->forked, processes_for(files, means));
        if (merge->forked.member) {
            help(&merge->forked, files, scratch_folder);
            crew_disband(&merge->forked);
        }
    }
    share_init(&merge->share, means->crew ? means->crew : &merge->forked, scratch_folder);
    conference_init(&merge->conference, merge->share.crew, files, means, may_write);
    struct reading reading = {&merge->share, files, means, &merge->conference};
    bool is_merged = merge_share(&reading);
    if ((merge->gave_up = reading.gave_up || merge->conference.gave_up))
        return fail(error, "%s: was not merged in time", files->step_folder);
    if (!is_merged)
        return fail(error, "%s: " LOST_PROCESS, files->step_folder);
    table_append(&step_merge_result(merge)->merge,
                 &(struct merge_row){(int64_t)files->names.count});
    return 0;
}

bool step_merge_hold(struct step_merge *merge)
{
    return merge->share.crew->size == 1 && spill_size(&merge->share.spill) <= SMALL_STEP_BYTES &&
           share_keep_in_memory(&merge->share) == 0;
}

int step_merge_write(struct step_merge *merge, const char *path, bool keep, struct error *error)
{
    struct profile *step = step_merge_result(merge);
    struct shared_file file;
    temporaries_sweep(path);
    share_measure(&merge->share, &file);
    if (shares_create(&file, path, step, error) < 0)
        return -1;
    struct job written = {0};
    int cause = share_lead_writing(&merge->share, &file), result = 0;
    if (!cause &&
        store_read(file.path, LEVEL_STEP, &written.steps, &written.step_count, error) != STORE_OK)
        result = -1;
    else if (!cause && keep && rename(file.path, path) < 0)
        cause = errno;
    if (cause)
        result = fail(error, "cannot write %s: %s", path,
                      cause == ECHILD ? LOST_PROCESS : strerror(cause));
    /* A launcher's other processes find a file only by its name, and will copy from this one. */
    bool stays_hidden = !keep && !merge->forked.forked;
    if (result < 0 || (!keep && !stays_hidden))
        unlink(file.path);
    if (result == 0 && written.step_count) {
        profile_destroy(step);
        *step = written.steps[--written.step_count];
        backing_name_file(step, keep ? path : file.path, stays_hidden);
    }
    job_destroy(&written);
    return result;
}

void step_merge_end(struct step_merge *merge)
{
    if (merge->forked.forked)
        crew_disband(&merge->forked);
    else
        share_dismiss(&merge->share);
    conference_destroy(&merge->conference);
    share_destroy(&merge->share);
}
