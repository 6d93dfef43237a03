/* What other rules need to know of files. */
#ifndef FINDINGS_FILES_H
#define FINDINGS_FILES_H

#include "analysis/survey.h"

/* A sentence, after a space, on the file that has most of MPI-IO's time; "" if none is known. */
const char *say_mpi_file(struct survey *s);

struct file_row;

/* As "the file system /home (nfs4)". */
const char *say_file_system(struct survey *s, const struct file_row *row);

/* Whether it is one that nodes reach over a network. */
bool file_system_is_shared(const struct file_row *row);

#endif
