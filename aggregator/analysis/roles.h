/* Which of a step's ranks are meant to do alike: those that run one program, and are no servers. */
#ifndef ANALYSIS_ROLES_H
#define ANALYSIS_ROLES_H

#include "model/profile.h"
#include "model/rank_set.h"
#include "util/files.h"

enum {
    MOST_PROGRAMS = 16 /* with more, the names are taken to be those of one program's copies */
};

enum role {
    ROLE_NONE, /* it was not measured, or is outside the MPI that the others use */
    ROLE_WORKER,
    ROLE_SERVER, /* a master or an I/O server, which is meant to wait for the workers */
};

struct rank_role {
    enum role role;
    size_t program; /* of `programs` */
};

struct roles {
    const struct rank_row *ranks;
    struct rank_role *of_rank;
    struct rank_set servers;
    struct names programs; /* of the workers; at least one */
    double workers;
};

/* The step needs its digest_row and its ranks, which the result points into. */
void roles_create(const struct profile *step, struct roles *roles);
void roles_destroy(struct roles *roles);

static inline const struct rank_role *role_of(const struct roles *roles,
                                              const struct rank_row *rank)
{
    return &roles->of_rank[rank - roles->ranks];
}

static inline bool is_worker(const struct roles *roles, const struct rank_row *rank)
{
    return role_of(roles, rank)->role == ROLE_WORKER;
}

#endif
