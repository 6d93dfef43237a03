#include "merge/rank_files.h"

#include "store/bundle.h"
#include "store/folder.h"
#include "util/text.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* Errors name the file alone, since they are stored in a profile that may be moved. */
static int read_file(const struct rank_files *files, const char *name, const char *const *tables,
                     struct job *ranks, struct error *error)
{
    char *path = xformat("%s/%s", files->step_folder, name);
    struct error cause;
    enum store_status status = store_read_ranks(path, tables, ranks, &cause);
    int result = 0;
    if (status != STORE_OK)
        result =
            fail(error, "%s%s", name,
                 text_starts_with(cause.text, path) ? cause.text + strlen(path) : ": unreadable");
    free(path);
    return result;
}

/* For rank files that were copied without the record of their folder's owner: of the first few,
 * the launch that most belong to. */
static char *commonest_launch(const struct rank_files *files)
{
    enum {
        POLLED = 5
    };
    struct names seen = {0};
    for (size_t i = 0; i < files->names.count && seen.count < POLLED; i++) {
        struct job ranks;
        struct error ignored;
        if (read_file(files, files->names.items[i], NULL, &ranks, &ignored) == 0)
            names_add(&seen, xstrdup(profile_launch(&ranks.steps[0])->launch_id));
        job_destroy(&ranks);
    }
    const char *best = "";
    for (size_t i = 0, most = 0; i < seen.count; i++) {
        size_t votes = 0;
        for (size_t j = 0; j < seen.count; j++)
            votes += strcmp(seen.items[i], seen.items[j]) == 0;
        if (votes > most) {
            most = votes;
            best = seen.items[i];
        }
    }
    char *launch_id = xstrdup(best);
    names_destroy(&seen);
    return launch_id;
}

int rank_files_find(struct rank_files *files, const char *step_folder, struct error *error)
{
    *files = (struct rank_files){.step_folder = xstrdup(step_folder)};
    if (step_folder_rank_files(step_folder, &files->names) < 0)
        return fail(error, "%s: %s", step_folder, strerror(errno));
    files->launch_id = step_folder_owner(step_folder);
    files->has_owner = files->launch_id != NULL;
    if (files->has_owner)
        step_folder_add_twins_files(step_folder, files->launch_id, &files->names);
    else
        files->launch_id = commonest_launch(files);
    return 0;
}

bool rank_files_are_gone(const struct rank_files *files)
{
    return !is_folder(files->step_folder) ||
           (files->has_owner && !step_folder_is_owned_by(files->step_folder, files->launch_id));
}

void rank_files_destroy(struct rank_files *files)
{
    free(files->step_folder);
    free(files->launch_id);
    names_destroy(&files->names);
    *files = (struct rank_files){0};
}

/* A file's name must be the one that sealing gave it, or a copy would count its ranks twice. */
static int check_belonging(const struct rank_files *files, const char *name,
                           const struct profile *profile, struct error *error)
{
    const struct launch_row *launch = profile_launch(profile);
    const struct rank_row *rank = profile->ranks.rows;
    if (strcmp(launch->launch_id, files->launch_id) != 0)
        return fail(error, "%s: belongs to another run (job %s, step %s)", name, launch->job_id,
                    launch->step_id);
    char *proper =
        text_starts_with(name, CHECKPOINT_PREFIX)
            ? checkpoint_file_name(rank->node)
            : rank_file_name(rank->rank, text_starts_with(name, "node-") ? rank->node : NULL);
    int result = strcmp(name, proper) == 0 ? 0 : fail(error, "%s: is a copy of %s", name, proper);
    free(proper);
    return result;
}

static bool is_listed(const struct rank_files *files, char *name)
{
    size_t at = 0;
    while (at < files->names.count && strcmp(basename(files->names.items[at]), name) != 0)
        at++;
    free(name);
    return at < files->names.count;
}

/* Sealing removes a checkpoint only after it has written the ranks' own files. */
static void drop_sealed_ranks(const struct rank_files *files, struct job *ranks)
{
    size_t count = ranks->step_count;
    ranks->step_count = 0;
    for (size_t i = 0; i < count; i++) {
        const struct rank_row *rank = ranks->steps[i].ranks.rows;
        if (is_listed(files, rank_file_name(rank->rank, NULL)) ||
            is_listed(files, rank_file_name(rank->rank, rank->node)))
            profile_destroy(&ranks->steps[i]);
        else
            ranks->steps[ranks->step_count++] = ranks->steps[i];
    }
}

static int read_own_ranks(const struct rank_reader *reader, const char *name, struct job *ranks,
                          struct error *error)
{
    const struct rank_files *files = reader->files;
    int result = read_file(files, name, reader->tables, ranks, error);
    for (size_t i = 0; result == 0 && i < ranks->step_count; i++)
        result = check_belonging(files, basename(name), &ranks->steps[i], error);
    if (result < 0)
        job_destroy(ranks);
    if (result < 0 && text_starts_with(basename(name), CHECKPOINT_PREFIX) && access(name, F_OK) < 0)
        return fail(error, "%s: its node has just ended; the next report has those ranks", name);
    if (result == 0 && text_starts_with(basename(name), CHECKPOINT_PREFIX))
        drop_sealed_ranks(files, ranks);
    return result;
}

void rank_reader_init(struct rank_reader *reader, const struct rank_files *files,
                      const struct crew *crew, const char *const *tables)
{
    size_t member = (size_t)crew->member, size = (size_t)crew->size;
    size_t first = files->names.count * member / size,
           end = files->names.count * (member + 1) / size;
    *reader = (struct rank_reader){files, tables, first,
                                   first, end,    .is_done = xcalloc(end - first, sizeof(bool))};
}

void rank_reader_destroy(struct rank_reader *reader)
{
    free(reader->is_done);
    names_destroy(&reader->nodes);
}

static bool mark_done(struct rank_reader *reader, size_t file)
{
    bool was_done = reader->is_done[file - reader->first];
    reader->is_done[file - reader->first] = true;
    reader->done += !was_done;
    return !was_done;
}

static int compare_names(const void *name, const void *item)
{
    return strverscmp(name, *(char *const *)item);
}

/* Returns whether the rank's file is one that is still to be read, and if so, counts it as read. A
 * twin folder's names are out of order, and may hide a file from this search: that is then read. */
static bool take_from_bundle(struct rank_reader *reader, const struct profile *rank)
{
    char *name = rank_file_name(row_rank(rank->ranks.rows), NULL),
         **names = reader->files->names.items;
    char **found = bsearch(name, names + reader->first, reader->end - reader->first, sizeof *names,
                           compare_names);
    bool is_taken = found &&
                    check_belonging(reader->files, name, rank, &(struct error){{0}}) == 0 &&
                    mark_done(reader, (size_t)(found - names));
    free(name);
    return is_taken;
}

/* Adds to the one rank of a rank file. */
static void add_bundle(struct rank_reader *reader, struct job *ranks)
{
    const char *folder = reader->files->step_folder;
    const char *node = ((const struct rank_row *)ranks->steps[0].ranks.rows)->node;
    char *name = bundle_file_name(node);
    struct job more = {0};
    if (file_exists(folder, name) && !names_contain(&reader->nodes, node)) {
        names_add(&reader->nodes, xstrdup(node));
        bundle_read(folder, node, reader->tables, &more);
    }
    ranks->steps =
        xreallocarray(ranks->steps, ranks->step_count + more.step_count, sizeof *ranks->steps);
    for (size_t i = 0; i < more.step_count; i++) {
        if (take_from_bundle(reader, &more.steps[i]))
            ranks->steps[ranks->step_count++] = more.steps[i];
        else
            profile_destroy(&more.steps[i]);
    }
    reader->from_bundle = ranks->step_count - 1;
    free(more.steps);
    free(name);
}

int rank_reader_next(struct rank_reader *reader, struct job *ranks, struct error *error)
{
    while (!mark_done(reader, reader->next))
        reader->next++;
    const char *name = reader->files->names.items[reader->next];
    reader->from_bundle = 0;
    int result = read_own_ranks(reader, name, ranks, error);
    if (result == 0 && text_starts_with(name, "rank-") && !rank_reader_is_done(reader))
        add_bundle(reader, ranks);
    return result;
}
