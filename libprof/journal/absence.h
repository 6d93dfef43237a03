/* Where a rank has no journal at all, an empty file in the spool says why. That needs no room, and
 * no limit on the size of files forbids it. */
#ifndef JOURNAL_ABSENCE_H
#define JOURNAL_ABSENCE_H

#include "journal/environment.h"
#include "journal/layout.h"
#include "journal/system.h"

#include <string.h>

#define ABSENCE_PREFIX "absent-" /* and the digit of an `enum journal_absence` */

/* Leaves an empty file of that name. Both functions are safe after vfork and in a signal handler.
 */
static inline void spool_leave_mark(const char *spool, const char *name)
{
    char path[SPOOL_PATH_MAX + 32];
    if (strlen(spool) + 1 + strlen(name) >= sizeof path)
        return;
    stpcpy(stpcpy(stpcpy(path, spool), "/"), name);
    int fd = system_open(path, O_WRONLY | O_CREAT | O_NOFOLLOW);
    if (fd >= 0)
        system_close(fd);
}

static inline void absence_mark(const char *spool, enum journal_absence why)
{
    char name[] = ABSENCE_PREFIX "0";
    name[sizeof name - 2] = (char)('0' + why);
    spool_leave_mark(spool, name);
}

#endif
