/* The iterations of loops. A loop is a region; jobprof.h has the contracts. */
#ifndef ANNOTATIONS_LOOPS_H
#define ANNOTATIONS_LOOPS_H

void loops_begin_iteration(const char *loop, long long index);
void loops_end_iteration(const char *loop);
void loops_end(const char *loop);

#endif
