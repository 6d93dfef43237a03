/* spawn_elsewhere FOLDER NAME: has posix_spawn change to the folder, by path and by descriptor, and
 * start ./NAME there. */
#include <fcntl.h>
#include <spawn.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

int main(int argc, char **argv)
{
    if (argc != 3)
        return 2;
    char path[256];
    snprintf(path, sizeof path, "./%s", argv[2]);
    for (int by_descriptor = 0; by_descriptor < 2; by_descriptor++) {
        posix_spawn_file_actions_t actions;
        posix_spawn_file_actions_init(&actions);
        posix_spawn_file_actions_addopen(&actions, 0, "/dev/null", O_RDONLY, 0);
        if (by_descriptor)
            posix_spawn_file_actions_addfchdir_np(&actions, open(argv[1], O_PATH));
        else
            posix_spawn_file_actions_addchdir_np(&actions, argv[1]);
        pid_t child;
        if (posix_spawn(&child, path, &actions, NULL, argv + 2, environ) != 0)
            return 1;
        waitpid(child, NULL, 0);
    }
    return 0;
}
