/* Another site's plugin, which gives tasks a preloaded library of its own. */
#include <slurm/spank.h>

SPANK_PLUGIN(preloading, 1)

int slurm_spank_user_init(spank_t spank, int argc, char **argv)
{
    (void)argc;
    (void)argv;
    return spank_setenv(spank, "LD_PRELOAD", "libm.so.6", 1);
}
