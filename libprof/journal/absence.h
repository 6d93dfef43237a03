/* Where a rank has no journal at all, an empty file in the spool says why. That needs no room, and
 * no limit on the size of files forbids it. */
#ifndef JOURNAL_ABSENCE_H
#define JOURNAL_ABSENCE_H

#include "journal/environment.h"
#include "journal/layout.h"
#include "journal/system.h"

#include <string.h>

#define ABSENCE_PREFIX "absent-" /* and the digit of an `enum journal_absence` */

/* Safe after vfork and in a signal handler. */
static inline void absence_mark(const char *spool, enum journal_absence why)
{
    char path[SPOOL_PATH_MAX + sizeof ABSENCE_PREFIX + 2];
    if (strlen(spool) >= SPOOL_PATH_MAX)
        return;
    char *end = stpcpy(stpcpy(path, spool), "/" ABSENCE_PREFIX);
    end[0] = (char)('0' + why);
    end[1] = '\0';
    int fd = system_open(path, O_WRONLY | O_CREAT | O_NOFOLLOW);
    if (fd >= 0)
        system_close(fd);
}

#endif
