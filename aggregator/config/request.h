/* A request for a profile: all that the user said, frozen at submission and handed down through the
 * environment. No file of theirs is read after that. */
#ifndef CONFIG_REQUEST_H
#define CONFIG_REQUEST_H

#include "config/settings.h"

enum {
    MOST_REQUEST_BYTES = 64 << 10 /* encoded; Linux takes twice that in one variable */
};

struct request {
    struct table rows; /* settings, each under the name of its layer; empty if nobody asked */
};

/* Makes a request from what a command was given and what it inherited; any of the three may be
 * NULL. A step's files go on top of its job's, and its features replace those on the job's command
 * line. Destroy the request even on failure. */
int request_freeze(struct request *request, const char *spec, const char *folder,
                   const char *inherited, bool inside_job, struct error *error);

/* Makes the request name exactly this folder. */
void request_fix_folder(struct request *request, const char *folder);

/* Sets a key as the command line would, or fails for a value that it does not take. */
int request_set(struct request *request, enum key_id key, const char *text, struct error *error);

char *request_encode(const struct request *request);

/* A NULL line is the request of a job that did not ask. Keys of a later release are skipped, since
 * a job may be submitted under one and run under another. Destroy the request even on failure. */
int request_decode(struct request *request, const char *line, struct error *error);

/* Overrides `settings` with the preset, the job file and the command line, in that order. */
void request_apply(const struct request *request, struct table *settings);

/* Returns the folder that the job was submitted from, or NULL if nobody asked. */
const char *request_submit_folder(const struct request *request);

void request_destroy(struct request *request);

#endif
