#include "store/page.h"

#include "util/files.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    LABEL_WITHIN_BYTES = 1024
};

bool page_remove(const char *folder)
{
    char *path = xformat("%s/" PAGE_FILE, folder);
    char *start = file_read(folder, PAGE_FILE, LABEL_WITHIN_BYTES, NULL);
    bool is_ours = start && strstr(start, PAGE_LABEL);
    /* A page that appears just now is another job's, and may be replaced. */
    struct stat status;
    bool is_foreign = start ? !is_ours : lstat(path, &status) == 0 && !S_ISREG(status.st_mode);
    if (is_ours)
        unlink(path);
    free(start);
    free(path);
    return !is_foreign;
}
