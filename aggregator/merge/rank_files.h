/* Finds and reads a step's rank and node files. */
#ifndef MERGE_RANK_FILES_H
#define MERGE_RANK_FILES_H

#include "model/profile.h"
#include "util/files.h"

struct sources {
    char *step_folder;
    char *launch_id; /* files of any other launch are foreign */
    struct names files;
    bool has_owner; /* the folder names that launch */
};

/* Lists a step's files. Destroy `sources` even on failure. */
int sources_find(struct sources *sources, const char *step_folder, struct error *error);
void sources_destroy(struct sources *sources);

/* Their job has ended since, and put the step into profile.h5. A later one may have the folder. */
bool sources_are_gone(const struct sources *sources);

/* Reads the ranks of the file at that index. It gives none for a file that is damaged or foreign,
 * and the error then names the file without its folder. Destroy `ranks` either way. */
int sources_read(const struct sources *sources, size_t file, struct job *ranks,
                 struct error *error);

#endif
