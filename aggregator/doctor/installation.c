/* Checks of an installation, as this host sees it. They change nothing and ask no daemon. */
#include "doctor/checkup.h"

#include "config/file.h"
#include "config/policy.h"
#include "config/presets.h"
#include "journal/environment.h"
#include "launch/prepare.h"
#include "protocol.h"
#include "spool/liveness.h"
#include "spool/spool.h"
#include "store/private.h"
#include "util/text.h"

#include <errno.h>
#include <linux/magic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

#define PLUGIN "lib/jobprof/spank_jobprof.so"

enum {
    LARGEST_PLUGIN = 16 << 20
};

/* Every user's jobs read these files, and root or every user runs what they say. */
static void check_access(struct checkup *checkup, const char *path, mode_t needed)
{
    char *at = realpath(path, NULL);
    if (!at) {
        checkup_say(checkup, GRADE_PROBLEM, "%s: %s", path, strerror(errno));
        return;
    }
    struct stat status;
    size_t before = checkup->counts[GRADE_WARNING] + checkup->counts[GRADE_PROBLEM];
    for (; *at && stat(at, &status) == 0; *strrchr(at, '/') = '\0', needed = S_IXOTH) {
        bool is_sticky = S_ISDIR(status.st_mode) && (status.st_mode & S_ISVTX);
        if ((status.st_mode & S_IWOTH) && !is_sticky)
            checkup_say(checkup, GRADE_PROBLEM, "any user can replace %s: %s is writable by all",
                        path, at);
        else if ((status.st_mode & needed) != needed)
            checkup_say(checkup, GRADE_WARNING, "other users cannot use %s: %s has mode %o", path,
                        at, status.st_mode & 07777);
        else if (status.st_uid != 0)
            checkup_say(checkup, GRADE_WARNING,
                        "a user other than root can replace %s: %s is uid %u's", path, at,
                        status.st_uid);
        else
            continue;
        break;
    }
    if (checkup->counts[GRADE_WARNING] + checkup->counts[GRADE_PROBLEM] == before)
        checkup_say(checkup, GRADE_OK, "%s", path);
    free(at);
}

static void check_optional_parts(struct checkup *checkup)
{
    static const struct {
        const char *file, *lack;
    } parts[] = {{CUDA_MODULE, "CUDA work is not recorded"},
                 {"lib/jobprof/rocm.so", "work on AMD GPUs is not recorded"},
                 {OPENCL_MODULE, "OpenCL work is not recorded"},
                 {NVTX_MODULE, "NVTX is not recorded"},
                 {"lib/jobprof/counter.so", "FLOPs are not counted"},
                 {"lib/jobprof/painter.so", "rooflines are drawn only in report.html"},
                 {"lib/jobprof/otf2.so", "traces cannot be exported as OTF2"},
                 {"lib/jobprof/jobprof-merge-mpi", "a merge uses only one node"},
                 {"lib/jobprof/python", "Python's packages must come from pip"},
                 {"include/jobprof.mod", "Fortran programs must compile jobprof.f90"}};
    for (size_t i = 0; i < LENGTH_OF(parts); i++) {
        char *path = path_installed(parts[i].file);
        if (access(path, F_OK) == 0)
            check_access(checkup, path, S_IROTH);
        else
            checkup_say(checkup, GRADE_NOTE, "%s, as %s is not installed", parts[i].lack,
                        parts[i].file);
        free(path);
    }
}

static void check_own_files(struct checkup *checkup)
{
    char *command = path_installed("bin/jobprof"), *library = path_installed(PRELOAD_LIBRARY);
    struct error error;
    check_access(checkup, command, S_IXOTH);
    if (check_library(library, &error) < 0)
        checkup_say(checkup, GRADE_PROBLEM, "%s", error.text);
    else
        check_access(checkup, library, S_IROTH);
    free(library);
    free(command);
    check_optional_parts(checkup);

    struct names presets;
    presets_list(&presets);
    for (size_t i = 0; i < presets.count; i++) {
        char *path = preset_path(presets.items[i]);
        struct table settings = NO_SETTINGS;
        if (path && settings_load(path, PRESET_SETTINGS, &settings, &error) < 0)
            checkup_say(checkup, GRADE_PROBLEM, "%s", error.text);
        table_clear(&settings);
        free(path);
    }
    names_destroy(&presets);
}

/* Both give a release as 2205 for 22.05, or 0 if they cannot tell. */

static long release_of_plugin(const char *path)
{
    char *real_path = realpath(path, NULL);
    size_t size = 0;
    char *bytes = real_path ? file_read("", real_path, LARGEST_PLUGIN, &size) : NULL;
    const char *mark = bytes ? memmem(bytes, size, BUILT_FOR_MARK, strlen(BUILT_FOR_MARK)) : NULL;
    long number = mark ? strtol(mark + strlen(BUILT_FOR_MARK), NULL, 0) : 0;
    free(bytes);
    free(real_path);
    return (number >> 16) * 100 + (number >> 8 & 0xff);
}

static long release_of_slurm(const struct slurm_files *slurm)
{
    /* Without its configuration, a command of Slurm's would look for a controller in the DNS. */
    setenv("SLURM_CONF", slurm->slurm_conf, 1);
    FILE *output = popen("sinfo --version 2>/dev/null", "re"); /* NOLINT(cert-env33-c): constant */
    char line[64] = "", *end;
    if (output) {
        (void)!fgets(line, sizeof line, output);
        pclose(output);
    }
    long major = strtol(line + strcspn(line, "0123456789"), &end, 10);
    return *end == '.' ? major * 100 + strtol(end + 1, NULL, 10) : 0;
}

static void check_versions(struct checkup *checkup, const char *plugin,
                           const struct slurm_files *slurm)
{
    long built = release_of_plugin(plugin), running = release_of_slurm(slurm);
    if (!built)
        checkup_say(checkup, GRADE_PROBLEM, "%s is not jobprof's plugin, or cannot be read",
                    plugin);
    else if (!running)
        checkup_say(checkup, GRADE_WARNING,
                    "cannot tell Slurm's version: `sinfo --version` failed");
    else if (built != running)
        checkup_say(
            checkup, GRADE_PROBLEM,
            "the plugin was built for Slurm %ld.%02ld, and this is %ld.%02ld; build it again",
            built / 100, built % 100, running / 100, running % 100);
    else
        checkup_say(checkup, GRADE_OK, "the plugin was built for this Slurm, %ld.%02ld",
                    built / 100, built % 100);
}

static void check_plugin(struct checkup *checkup, const struct slurm_files *slurm, const char *own)
{
    /* Slurm looks for a bare name in its PluginDir. */
    const char *plugin = *slurm->plugin == '/' ? slurm->plugin : own;
    if (slurm->is_required)
        checkup_say(
            checkup, GRADE_PROBLEM,
            "%s must list the plugin as optional: a required one that fails drains the node",
            slurm->plugstack_conf);
    else
        checkup_say(checkup, GRADE_OK, "%s lists the plugin", slurm->plugstack_conf);
    for (size_t i = 0; i < slurm->ignored_arguments.count; i++)
        checkup_say(
            checkup, GRADE_PROBLEM,
            "the plugin ignores \"%s\"; it takes site=/FILE, rewrite=no and deadline=1 to %d",
            slurm->ignored_arguments.items[i], DEADLINE_SECONDS);
    check_access(checkup, plugin, S_IROTH);
    if (access(plugin, F_OK) < 0)
        return;
    if (!paths_are_same(plugin, own))
        checkup_say(checkup, GRADE_WARNING,
                    "that plugin is another installation's; run the `jobprof doctor` beside it");
    check_versions(checkup, plugin, slurm);
}

void check_installation(struct checkup *checkup, const struct slurm_files *slurm)
{
    char *own = path_installed(PLUGIN);
    check_own_files(checkup);
    if (!slurm->plugin && access(own, F_OK) < 0)
        checkup_say(checkup, slurm->slurm_conf ? GRADE_PROBLEM : GRADE_NOTE,
                    "there is no `srun --profile`, as " PLUGIN " is not installed");
    else if (!slurm->slurm_conf)
        checkup_say(
            checkup, GRADE_NOTE,
            "no slurm.conf was found, so only `jobprof run` is checked; SLURM_CONF can name it");
    else if (!slurm->plugin)
        checkup_say(checkup, GRADE_PROBLEM, "%s lacks the line: optional %s", slurm->plugstack_conf,
                    own);
    else
        check_plugin(checkup, slurm, own);
    free(own);
}

static void check_logind(struct checkup *checkup, const char *parent)
{
    char *path = strcmp(parent, "/dev/shm") == 0 || text_starts_with(parent, "/dev/shm/")
                     ? logind_removes_ipc()
                     : NULL;
    if (path)
        checkup_say(
            checkup, GRADE_WARNING,
            "systemd-logind empties a user's /dev/shm when their last login here ends, as "
            "RemoveIPC is on %s%s. A running step's journals are put back, but those that wait "
            "are lost; on compute nodes, set RemoveIPC=no or name another tmpfs as the spool",
            *path ? "in " : "by default", path);
    free(path);
}

static void check_spool(struct checkup *checkup, const struct site *site,
                        const struct slurm_files *slurm)
{
    const char *parent = settings_text(&site->settings, KEY_SPOOL);
    struct stat status;
    struct statfs system;
    if (stat(parent, &status) < 0 || statfs(parent, &system) < 0)
        checkup_say(checkup, GRADE_WARNING, "the spool %s, which compute nodes need: %s", parent,
                    strerror(errno));
    else if (!S_ISDIR(status.st_mode) || (status.st_mode & 01003) != 01003)
        checkup_say(checkup, GRADE_PROBLEM, "the spool %s must be a folder of mode 1777", parent);
    else if (slurm->has_private_tmp && (!strcmp(parent, "/dev/shm") || !strcmp(parent, "/tmp")))
        checkup_say(checkup, GRADE_PROBLEM,
                    "Slurm gives each job a private %s; name another tmpfs as the site's spool",
                    parent);
    else if (system.f_type != TMPFS_MAGIC)
        checkup_say(checkup, GRADE_WARNING, "the spool %s is no tmpfs; write-back can stall a rank",
                    parent);
    else
        checkup_say(checkup, GRADE_OK, "the spool %s", parent);
    check_logind(checkup, parent);

    if (spool_stalled_lately(parent))
        checkup_say(
            checkup, GRADE_WARNING,
            "saving a profile of yours has just timed out on this node, so for some minutes "
            "none is made automatically");
    struct names spools;
    size_t left = 0;
    spool_list(parent, SPOOL_PREFIX, &spools);
    for (size_t i = 0; i < spools.count; i++)
        left += spool_state_of(spools.items[i]) == SPOOL_LEFT;
    if (left)
        checkup_say(checkup, GRADE_WARNING,
                    "the journals of %zu step%s of yours wait on this node; run `jobprof recover`",
                    left, plural((int64_t)left));
    names_destroy(&spools);
}

/* The part of the site's `output` that is the same for every job. */
static void check_central_folder(struct checkup *checkup, const char *output)
{
    char *folder = xstrndup(output, strcspn(output, "%"));
    if (strchr(output, '%'))
        *strrchr(folder, '/') = '\0';
    struct stat status;
    if (stat(*folder ? folder : "/", &status) < 0)
        checkup_say(checkup, GRADE_PROBLEM, "the folder for profiles, %s: %s", folder,
                    strerror(errno));
    else if ((status.st_mode & 03003) == 03003)
        checkup_say(checkup, GRADE_OK, "%s is a central folder; gid %u can read its profiles",
                    folder, status.st_gid);
    else if (status.st_mode & S_IWOTH)
        checkup_say(checkup, GRADE_PROBLEM,
                    "profiles in %s are not kept private; give it mode 3773, sticky and setgid",
                    folder);
    else
        checkup_say(checkup, GRADE_NOTE,
                    "users cannot make folders in %s, so theirs must be there already", folder);
    free(folder);
}

static void check_outputs(struct checkup *checkup, const struct site *site)
{
    FOR_EACH_ROW (const struct setting_row, row, &site->settings)
        if (text_ends_with(row->key, ".output") && !strstr(row->key, METADATA_PREFIX) &&
            *row->value == '/')
            check_central_folder(checkup, row->value);
}

static void check_private_folder(struct checkup *checkup, const struct site *site)
{
    struct step_facts facts = {0};
    struct request request = {NO_SETTINGS};
    struct decision decision;
    struct error error;
    facts_add_user(&facts);
    policy_decide(site, &request, &facts, &decision);
    if (policy_output_is_private(&decision.settings) && private_check(decision.folder, &error) < 0)
        checkup_say(
            checkup, GRADE_WARNING,
            "your private folder for automatic profiles cannot be made on this host: %s. On a "
            "compute node, their journals would wait in its memory; set an `output` in the "
            "site's file, or SLURM_JOBPROF_INDEX",
            error.text);
    decision_destroy(&decision);
    request_destroy(&request);
}

void check_site(struct checkup *checkup, const struct site *site, const struct slurm_files *slurm)
{
    if (site->is_off)
        checkup_say(checkup, GRADE_WARNING,
                    "nothing is profiled while %s" KILL_SWITCH_SUFFIX " exists", site->path);
    if (!site->path) {
        checkup_say(checkup, GRADE_NOTE,
                    "there is no site file, so only jobs that ask are profiled");
    } else if (site->is_broken) {
        checkup_say(checkup, GRADE_PROBLEM, "%s", site->fault.text);
    } else {
        check_access(checkup, site->path, S_IROTH);
        checkup_say(checkup, GRADE_OK, "the site file is valid, and automatic profiling is %s",
                    settings_flag(&site->settings, KEY_AUTOMATIC) ? "on" : "off");
    }
    check_spool(checkup, site, slurm);
    check_outputs(checkup, site);
    if (settings_flag(&site->settings, KEY_AUTOMATIC))
        check_private_folder(checkup, site);
}
