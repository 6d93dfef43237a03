/* Next steps for users of well-known programs, who change an input and not the source. */
#include "findings/rules.h"

#include <fnmatch.h>

#define LAMMPS_OUTPUT "In LAMMPS, raise the intervals of the commands dump, restart and thermo."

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
    {"lmp", TROUBLE_OUTPUT, LAMMPS_OUTPUT},
    {"lmp_*", TROUBLE_OUTPUT, LAMMPS_OUTPUT},
    {"gmx*", TROUBLE_OUTPUT,
     "In GROMACS, raise nstxout, nstvout, nstfout, nstenergy and nstlog in the .mdp file, or set "
     "the first three to 0 and use nstxout-compressed."},
    {"*Foam", TROUBLE_OUTPUT,
     "In OpenFOAM's controlDict, raise writeInterval and set writeFormat binary. In parallel, "
     "-fileHandler collated writes fewer files."},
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
