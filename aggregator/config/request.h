/* A request for a profile, frozen at submission and handed down through the environment. */
#ifndef CONFIG_REQUEST_H
#define CONFIG_REQUEST_H

#include "util/error.h"

#include <stdbool.h>
#include <stdint.h>

/* It owns its text. */
struct request {
    int64_t enabled, features;
    char *folder;        /* absolute; "" for the default */
    char *submit_folder; /* where the default goes */
    char *nonce;         /* tells this submission from another with the same job id */
};

/* Makes a request from what a command was given and what it inherited; any of the three may be
 * NULL. Within a job, the default folder stays the job's. Destroy the request even on failure. */
int request_freeze(struct request *request, const char *spec, const char *folder,
                   const char *inherited, bool inside_job, struct error *error);

char *request_encode(const struct request *request);

/* Destroy the request even on failure. */
int request_decode(struct request *request, const char *line, struct error *error);

/* Returns the profile's folder. */
char *request_folder(const struct request *request, const char *job_id);

void request_destroy(struct request *request);

#endif
