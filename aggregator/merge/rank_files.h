/* Finds and reads a step's rank and node files. */
#ifndef MERGE_RANK_FILES_H
#define MERGE_RANK_FILES_H

#include "crew/crew.h"
#include "util/files.h"

struct rank_files {
    char *step_folder;
    char *launch_id; /* files of any other launch are foreign */
    struct names names;
    bool has_owner; /* the folder names that launch */
};

/* Lists a step's files. Destroy `files` even on failure. */
int rank_files_find(struct rank_files *files, const char *step_folder, struct error *error);
void rank_files_destroy(struct rank_files *files);

/* Their job has ended since, and put the step into profile.h5. A later one may have the folder. */
bool rank_files_are_gone(const struct rank_files *files);

/* Goes through one process's share of the files. A rank file's node may have a bundle
 * (store/bundle.h), which then takes the place of the node's other files among them. */
struct rank_reader {
    const struct rank_files *files;
    const char *const *tables; /* as for store_read_ranks */
    size_t next, first, end;
    size_t done;        /* how many files it has been through */
    bool *is_done;      /* for each, from `first` on */
    struct names nodes; /* whose bundles it has tried */
    size_t from_bundle; /* of the latest ranks, so many at the end; the others are of file `next` */
};

void rank_reader_init(struct rank_reader *reader, const struct rank_files *files,
                      const struct crew *crew, const char *const *tables);
void rank_reader_destroy(struct rank_reader *reader);

static inline bool rank_reader_is_done(const struct rank_reader *reader)
{
    return reader->done == reader->end - reader->first;
}

/* Reads the ranks of one more file, or of several. It gives none for a file that is damaged or
 * foreign, and the error then names the file without its folder. Destroy `ranks` either way. */
int rank_reader_next(struct rank_reader *reader, struct job *ranks, struct error *error);

#endif
