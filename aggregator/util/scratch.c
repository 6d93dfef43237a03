#include "util/scratch.h"

#include "util/alloc.h"
#include "util/child.h"
#include "util/files.h"
#include "util/text.h"

#include <fcntl.h>
#include <spawn.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#define SCRATCH_NAME "jobprof-scratch"

/* The command's other processes may add a file before they notice its end, so it tries twice. */
#define SWEEP \
    "trap '' HUP INT QUIT TERM; read -r line; rm -rf -- \"$1\" || { sleep 1; rm -rf -- \"$1\"; }"

/* It is spawned, as a process of MPI's must not fork. Its own session spares it a group's kill. */
static void start_sweeper(struct scratch *scratch)
{
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) < 0)
        return;
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, ends[0], STDIN_FILENO);
    posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, "/dev/null", O_WRONLY, 0);
    posix_spawn_file_actions_adddup2(&actions, STDOUT_FILENO, STDERR_FILENO);
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSID);
    char *words[] = {"sh", "-c", SWEEP, "jobprof-sweeper", scratch->path, NULL};
    char *environment[] = {"PATH=/usr/bin:/bin", NULL};
    if (posix_spawn(&scratch->sweeper, "/bin/sh", &actions, &attributes, words, environment) == 0) {
        scratch->link = ends[1];
    } else {
        scratch->sweeper = 0;
        close(ends[1]);
    }
    close(ends[0]);
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&actions);
}

bool scratch_create(struct scratch *scratch, const char *parent)
{
    char *name = xformat("%s/" SCRATCH_NAME, parent), *absolute = path_absolute(name);
    *scratch = (struct scratch){path_temporary(absolute)};
    temporaries_sweep(absolute);
    free(absolute);
    free(name);
    if (mkdir(scratch->path, 0700) == 0) {
        start_sweeper(scratch);
        return true;
    }
    free(scratch->path);
    scratch->path = NULL;
    return false;
}

void scratch_destroy(struct scratch *scratch)
{
    if (scratch->path)
        folder_remove(scratch->path);
    if (scratch->sweeper) {
        child_kill(scratch->sweeper);
        close(scratch->link);
    }
    free(scratch->path);
    *scratch = (struct scratch){0};
}
