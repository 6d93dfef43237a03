/* The SPANK plugin's hooks. They only dispatch on where Slurm has loaded it. */
#include "node.h"
#include "options.h"
#include "protocol.h"
#include "submit.h"

#include <slurm/slurm_version.h>
#include <unistd.h>

SPANK_PLUGIN(jobprof, 1)

#define TEXT_OF(words) #words
#define EXPANDED_TEXT_OF(macro) TEXT_OF(macro)

/* `jobprof doctor` finds this in the file, and so need not load it. */
__attribute__((used)) static const char built_for[] =
    BUILT_FOR_MARK EXPANDED_TEXT_OF(SLURM_VERSION_NUMBER);

static int program_argc;
static char **program_argv;

/* glibc hands constructors the program's arguments, and the plugin is loaded before they are
 * parsed. No SPANK item gives access to them. */
__attribute__((constructor)) static void keep_arguments(int argc, char **argv)
{
    program_argc = argc;
    program_argv = argv;
}

static bool is_submitting(void)
{
    return spank_context() == S_CTX_LOCAL || spank_context() == S_CTX_ALLOCATOR;
}

/* NOLINTBEGIN(misc-unused-parameters): Slurm fixes the signatures */

int slurm_spank_init(spank_t spank, int argc, char **argv)
{
    for (int i = 0; i < argc; i++)
        if (!options_take(&plugin_options, argv[i]) && spank_context() == S_CTX_REMOTE)
            slurm_info("jobprof: ignoring \"%s\" in plugstack.conf", argv[i]);
    submit_register_options(spank);
    if (is_submitting())
        submit_read_command_line(program_argc, program_argv);
    return 0;
}

int slurm_spank_init_post_opt(spank_t spank, int argc, char **argv)
{
    /* Slurm goes on after an optional plugin's error, so a refusal has to end the command here. */
    if (is_submitting() && submit_freeze_request() < 0)
        _exit(1);
    if (is_submitting())
        submit_name_launch(spank);
    if (spank_context() == S_CTX_REMOTE)
        node_prepare(spank);
    return 0;
}

int slurm_spank_local_user_init(spank_t spank, int argc, char **argv)
{
    submit_note_step(spank);
    return 0;
}

int slurm_spank_user_init(spank_t spank, int argc, char **argv)
{
    node_begin_tasks();
    return 0;
}

int slurm_spank_task_init_privileged(spank_t spank, int argc, char **argv)
{
    node_enter_task(spank);
    return 0;
}

int slurm_spank_task_init(spank_t spank, int argc, char **argv)
{
    node_set_task_environment(spank);
    return 0;
}

int slurm_spank_task_exit(spank_t spank, int argc, char **argv)
{
    node_note_task_exit(spank);
    return 0;
}

int slurm_spank_exit(spank_t spank, int argc, char **argv)
{
    if (is_submitting())
        submit_finish();
    return 0;
}

/* NOLINTEND(misc-unused-parameters) */
