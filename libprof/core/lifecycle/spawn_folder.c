#include "core/lifecycle/spawn_folder.h"

#include "journal/system.h"

#include <stdbool.h>

/* glibc has no function that reads an action. This has been their layout since it could change
 * folder, and only the kernel follows the pointer. */
struct action {
    enum {
        CHANGE_TO_PATH = 3,
        CHANGE_TO_DESCRIPTOR
    } kind;
    union {
        const char *path;
        int fd;
        char largest[24];
    };
};

int spawn_folder_open(const posix_spawn_file_actions_t *actions)
{
    const struct action *list = (const struct action *)actions->__actions;
    int folder = AT_FDCWD;
    for (int i = 0; i < actions->__used; i++) {
        bool is_path = list[i].kind == CHANGE_TO_PATH;
        if (!is_path && list[i].kind != CHANGE_TO_DESCRIPTOR)
            continue;
        int next = (int)syscall(SYS_openat, is_path ? folder : list[i].fd,
                                is_path ? list[i].path : ".", O_PATH | O_DIRECTORY | O_CLOEXEC);
        if (folder >= 0)
            system_close(folder);
        folder = next;
    }
    return folder;
}
