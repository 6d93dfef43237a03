/* Looks for a job's profile where the built-in and the site's `output` settings would put it. */
#ifndef LAUNCH_USUAL_FOLDERS_H
#define LAUNCH_USUAL_FOLDERS_H

#include "util/files.h"

bool folder_holds_profile(const char *folder);

/* Adds the folders of a job, or with `array_index`, of that task of the array `job_id`. Other
 * users' are looked for only if there is none of this one's. */
void usual_folders_find(const char *job_id, const char *array_index, struct names *folders);

#endif
