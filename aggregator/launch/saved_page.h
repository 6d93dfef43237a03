/* Keeps the report.html in a profile's folder true to its profile.h5. */
#ifndef LAUNCH_SAVED_PAGE_H
#define LAUNCH_SAVED_PAGE_H

#include "merge/gather.h"

/* Writes it beside a new profile.h5, if the job's settings ask for that. Trouble is told, and goes
 * no further. An older page of ours is removed in any case, and a file that is not ours stays. */
void saved_page_update(const char *folder, struct gather *gather);

#endif
