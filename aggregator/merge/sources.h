/* Reads a step's rank and node files into a partial merge. */
#ifndef MERGE_SOURCES_H
#define MERGE_SOURCES_H

#include "merge/partial.h"
#include "util/files.h"

struct sources {
    char *step_folder;
    char *launch_id; /* files of any other launch are foreign */
    struct names files;
};

/* Lists a step's files. Destroy `sources` even on failure. */
int sources_find(struct sources *sources, const char *step_folder, struct error *error);
void sources_destroy(struct sources *sources);

/* Adds one of `parts` equal shares of the files. A file that is damaged or foreign becomes a
 * warning of the step, and the rest are still read. */
void sources_read(const struct sources *sources, size_t part, size_t parts,
                  struct partial *partial);

/* Reads all the files, in this process or with the help of others. */
typedef void source_reader(const struct sources *sources, struct partial *partial);

source_reader sources_read_alone;

#endif
