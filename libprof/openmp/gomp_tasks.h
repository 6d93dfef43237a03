/* libgomp runs tasks on threads that wait. This makes such a thread busy for as long. */
#ifndef OPENMP_GOMP_TASKS_H
#define OPENMP_GOMP_TASKS_H

typedef void gomp_task(void *data);

/* Returns a function that runs `body` so. libgomp copies a task's data, so that has no room for the
 * body's address, and each body gets one of a fixed set of functions. When those run out, it
 * returns `body` and counts the gap. */
gomp_task *gomp_timed_task(gomp_task *body);

#endif
