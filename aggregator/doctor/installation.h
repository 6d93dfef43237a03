/* Checks of an installation, as this host sees it. They change nothing and ask no daemon. */
#ifndef DOCTOR_INSTALLATION_H
#define DOCTOR_INSTALLATION_H

#include "config/site.h"
#include "config/slurm_files.h"
#include "doctor/checkup.h"

/* jobprof's own files, and the plugin against Slurm's configuration and version. */
void check_installation(struct checkup *checkup, const struct slurm_files *slurm);

/* The site's file, its spool and its folder for profiles. */
void check_site(struct checkup *checkup, const struct site *site, const struct slurm_files *slurm);

#endif
