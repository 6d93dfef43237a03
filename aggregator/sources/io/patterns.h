/* Patterns that stand for several files. In one, * is a part of a name, and ** at the end is all
 * that lies below a folder. */
#ifndef SOURCES_IO_PATTERNS_H
#define SOURCES_IO_PATTERNS_H

#include "sources/io/tables.h"

/* What the files of a group have in common, from the most to the least. */
enum likeness {
    SAME_FILE,
    SAME_BUT_NUMBERS,
    SAME_FOLDER, /* but for numbers */
    SAME_MOUNT,
    SAME_TYPE,
    ANY_FILE,
    LIKENESSES
};

/* Gives the hash that all files which are alike in each way share. */
void file_keys(const struct file_row *file, uint64_t keys[LIKENESSES]);

/* Returns the narrowest pattern that covers both, or NULL if that is `a`. Free it. The pattern of
 * several paths is the same in whatever order they are joined. */
char *pattern_join(const char *a, const char *b);

/* Adds all that a rank stores of a file. `sum` owns its text. */
void file_row_add(struct file_row *sum, const struct file_row *more);

/* Adds up a rank's rows of the same file. If there are then more than `most`, which is at least 8,
 * the costliest stay and the others become patterns. No total changes. */
void files_fold(struct table *files, size_t most);

#endif
