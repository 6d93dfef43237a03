/* Next steps for users of well-known programs, who change an input and not the source. */
#include "findings/rules.h"

#include <fnmatch.h>

static const struct hint {
    const char *executable; /* a pattern */
    enum trouble trouble;
    const char *advice;
} hints[] = {
    {"lmp", TROUBLE_IMBALANCE, "In LAMMPS, try the commands balance and fix balance."},
    {"lmp_*", TROUBLE_IMBALANCE, "In LAMMPS, try the commands balance and fix balance."},
    {"gmx_mpi*", TROUBLE_IMBALANCE,
     "In GROMACS, try another number of PME ranks (mdrun -npme), and -dlb yes."},
    {"gmx_mpi*", TROUBLE_ALL_TO_ALL,
     "In GROMACS, mdrun -npme leaves these calls to a few PME ranks."},
    {"pw.x", TROUBLE_ALL_TO_ALL,
     "In Quantum ESPRESSO, pw.x -nk N divides the k-points among N pools, which exchange little."},
};

const char *program_advice(const struct survey *s, enum trouble trouble)
{
    for (const struct hint *hint = hints; hint < hints + LENGTH_OF(hints); hint++)
        if (hint->trouble == trouble && fnmatch(hint->executable, s->digest->executable, 0) == 0)
            return hint->advice;
    return NULL;
}
