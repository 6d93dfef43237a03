#include "launch/reading.h"

#include "merge/progress.h"
#include "report/html.h"

#include <sys/stat.h>
#include <unistd.h>

char *profile_locate(const char *argument, struct error *error)
{
    (void)error;
    return xstrdup(argument);
}

struct gather gather_to_read(const char *path)
{
    /* An administrator who looks at a user's profile must leave no file of root's in it. */
    struct stat status;
    return (struct gather){
        .means = merge_means_of_user(false),
        .may_not_write = true,
        .must_not_write = geteuid() == 0 && stat(path, &status) == 0 && status.st_uid != 0,
    };
}

int profile_gather(struct gather *gather, const char *path, struct error *error)
{
    int result = gather_path(gather, path, error);
    if (result == 0 && gather->wrote_job)
        report_html_save(path, &gather->job);
    return result;
}
