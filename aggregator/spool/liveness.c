#include "spool/liveness.h"

#include "journal/environment.h"
#include "util/files.h"
#include "util/text.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define LEFT_MARK "left"

void liveness_describe_place(struct manifest *manifest)
{
    static char host[256], boot_id[40], pid_namespace[40];
    if (!*host) {
        gethostname(host, sizeof host - 1);
        read_small_file(boot_id, sizeof boot_id, "/proc/sys/kernel/random/boot_id");
        (void)!readlink("/proc/self/ns/pid", pid_namespace, sizeof pid_namespace - 1);
    }
    manifest->host = host;
    manifest->boot_id = text_trim(boot_id);
    manifest->pid_namespace = pid_namespace;
}

void spool_mark_left(const char *spool)
{
    char *path = xformat("%s/" LEFT_MARK, spool);
    file_leave_mark(AT_FDCWD, path);
    free(path);
}

/* /proc may hide the processes of others, such as slurmstepd, so it serves only to tell a zombie.
 */
bool process_is_running(int64_t pid)
{
    if (pid <= 0 || pid > INT32_MAX || (kill((pid_t)pid, 0) < 0 && errno == ESRCH))
        return false;
    char line[128];
    read_small_file(line, sizeof line, "/proc/%" PRId64 "/stat", pid);
    const char *after_name = strrchr(line, ')');
    return !after_name || !text_starts_with(after_name, ") Z");
}

static bool a_rank_is_running(const char *spool)
{
    struct names journals;
    folder_list(spool, "", JOURNAL_SUFFIX, &journals);
    bool running = false;
    for (size_t i = 0; !running && i < journals.count; i++)
        running = process_is_running(strtoll(journals.items[i], NULL, 10));
    names_destroy(&journals);
    return running;
}

enum spool_state spool_state_by(const char *spool, const struct manifest *manifest)
{
    struct manifest here;
    liveness_describe_place(&here);
    bool has_ended = exits_are_written(spool), same_host = strcmp(manifest->host, here.host) == 0;
    if (file_exists(spool, LEFT_MARK) ||
        (same_host && strcmp(manifest->boot_id, here.boot_id) != 0))
        return SPOOL_LEFT;
    if (!same_host || strcmp(manifest->pid_namespace, here.pid_namespace) != 0 ||
        process_is_running(manifest->supervisor))
        return has_ended ? SPOOL_ENDING : SPOOL_IN_USE;
    return has_ended || !a_rank_is_running(spool) ? SPOOL_LEFT : SPOOL_IN_USE;
}

enum spool_state spool_state_of(const char *spool)
{
    struct manifest manifest;
    enum spool_state state = manifest_read(spool, &manifest, &(struct error){{0}}) < 0
                                 ? SPOOL_REMNANT
                                 : spool_state_by(spool, &manifest);
    manifest_destroy(&manifest);
    return state;
}
