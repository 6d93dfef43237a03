#include "sources/split/outside.h"

#include "util/files.h"
#include "util/text.h"

#include <stdlib.h>

#define OUTSIDE_FILE "outside"

enum {
    MOST_BYTES = 4 << 20
};

const struct schema outside_schema = {.row_size = sizeof(struct outside_view)};

void outside_add_stop(struct outside_view *view, int64_t from_ns, int64_t to_ns)
{
    struct stop *last = view->stop_count ? &view->stops[view->stop_count - 1] : NULL;
    if (last && from_ns < last->to_ns)
        from_ns = last->to_ns;
    if (to_ns <= from_ns)
        return;
    if (!last || (from_ns > last->to_ns && view->stop_count < MOST_STOPS))
        *(last = &view->stops[view->stop_count++]) = (struct stop){from_ns};
    last->to_ns = to_ns;
    last->ns += to_ns - from_ns;
}

/* In place, as the spool's keeper holds each file open. */
void outside_write(const char *spool, const struct table *views)
{
    char *path = xformat("%s/" OUTSIDE_FILE, spool);
    int fd = open(path, O_WRONLY | O_CREAT | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK, 0600);
    free(path);
    if (fd >= 0) {
        file_write_at(fd, views->rows, views->count * sizeof(struct outside_view), 0);
        close(fd);
    }
}

struct table outside_read(const char *spool)
{
    struct table views = {&outside_schema};
    size_t size = 0;
    char *bytes = spool ? file_read(spool, OUTSIDE_FILE, MOST_BYTES, &size) : NULL;
    size_t count = size / sizeof(struct outside_view);
    if (bytes && count)
        memcpy(table_grow(&views, count), bytes, count * sizeof(struct outside_view));
    free(bytes);
    FOR_EACH_ROW (struct outside_view, view, &views)
        if (view->stop_count < 0 || view->stop_count > MOST_STOPS)
            view->stop_count = 0;
    return views;
}

bool outside_can_see(const struct journal_header *header)
{
    struct stat own;
    return !header->pid_namespace || stat("/proc/self/ns/pid", &own) < 0 ||
           own.st_ino == header->pid_namespace;
}
