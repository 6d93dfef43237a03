#include "launch/prepare.h"

#include "config/values.h"
#include "journal/environment.h"
#include "journal/time_namespace.h"
#include "launch/recovery.h"
#include "spool/liveness.h"
#include "spool/spool.h"
#include "store/central.h"
#include "util/child.h"
#include "util/secrets.h"
#include "util/text.h"
#include "util/user.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define ASAN_OPTION "verify_asan_link_order=0"

enum {
    /* Journals take the node's memory, so automatic ones must not pile up without end. */
    MOST_WAITING_SPOOLS = 100,
    OUTPUT_CHECK_SECONDS = 2,
};

static void add_settings(struct names *environment, const struct table *settings, bool is_script)
{
    static const struct {
        enum key_id key;
        const char *variable;
    } passed[] = {
        {KEY_COSTLY_RANKS, ENV_COSTLY_RANKS},
        {KEY_JOURNAL_LIMIT, ENV_JOURNAL_LIMIT},
        {KEY_TRACE_LIMIT, ENV_TRACE_LIMIT},
        {KEY_SAMPLE_RATE, ENV_SAMPLE_RATE},
        {KEY_SAMPLE_COUNTERS, ENV_SAMPLE_COUNTERS},
        {KEY_ROOFLINE_EXACT, ENV_ROOFLINE_EXACT},
        {KEY_DEPTH_LIMIT, ENV_DEPTH_LIMIT},
        {KEY_REGIONS_INCLUDE, ENV_REGIONS_INCLUDE},
        {KEY_REGIONS_EXCLUDE, ENV_REGIONS_EXCLUDE},
        {KEY_MPI_INCLUDE, ENV_MPI_INCLUDE},
        {KEY_MPI_EXCLUDE, ENV_MPI_EXCLUDE},
        {KEY_INCLUDE_EXECUTABLES, ENV_PROGRAMS_INCLUDE},
        {KEY_EXCLUDE_EXECUTABLES, ENV_PROGRAMS_EXCLUDE},
    };
    for (size_t i = 0; i < LENGTH_OF(passed); i++) {
        const struct key *key = &keys[passed[i].key];
        const char *value = settings_text(settings, passed[i].key), *variable = passed[i].variable;
        if (strcmp(value, key->built_in) == 0 ||
            (passed[i].key == KEY_INCLUDE_EXECUTABLES && !is_script))
            names_add(environment, xstrdup(variable)); /* an enclosing step may have set it */
        else if (key_holds_list(key))
            names_add(environment, xformat("%s=%s", variable, value));
        else
            names_add(environment, xformat("%s=%.0f", variable, value_number(key, value)));
    }
    names_add(environment, xformat(ENV_FEATURES "=%u", settings_features(settings)));
}

static void add_variables(struct names *environment, const char *spool, const char *library)
{
    /* Last, so that a sanitizer or an allocator that must come first still does. */
    names_add(environment, xformat("LD_PRELOAD+=%s", library));
    names_add(environment, xstrdup("ASAN_OPTIONS-=" ASAN_OPTION));
    names_add(environment, xstrdup("ASAN_OPTIONS+=" ASAN_OPTION));
    names_add(environment, xformat(ENV_INSTALLATION "=%.*s",
                                   (int)(strlen(library) - sizeof PRELOAD_LIBRARY), library));
    names_add(environment, xformat(ENV_SPOOL "=%s", spool));
    names_add(environment, xformat(ENV_NODE_SPOOL "=%s", spool));
}

/* From outside, since a library's constructor may start its runtime before ours has run. */
static void add_modules(struct names *environment, unsigned features)
{
    static const struct {
        enum feature feature;
        const char *module, *change;
    } modules[] = {
        {FEATURE_GPU, CUDA_MODULE, ENV_CUDA_INJECTION "?="},
        {FEATURE_GPU, OPENCL_MODULE, ENV_OPENCL_LAYERS "+="},
        {FEATURE_REGIONS, NVTX_MODULE, ENV_NVTX_INJECTION "?="},
    };
    for (size_t i = 0; i < LENGTH_OF(modules); i++) {
        char *path = path_installed(modules[i].module);
        if ((features & modules[i].feature) && access(path, R_OK) == 0)
            names_add(environment, xformat("%s%s", modules[i].change, path));
        free(path);
    }
}

/* A path that the loader cannot use would put an error on the stderr of every program. */
int check_library(const char *library, struct error *error)
{
    if (access(library, R_OK) < 0)
        return fail(error, "%s: %s", library, strerror(errno));
    if (strpbrk(library, ": "))
        return fail(error, "%s cannot be preloaded from a path with a space or a colon", library);
    return 0;
}

char *prepare_step(const struct site *site, const struct decision *decision,
                   struct manifest manifest, bool is_script, struct names *environment,
                   struct error *error)
{
    const char *parent = settings_text(&site->settings, KEY_SPOOL);
    if (decision->automatic && spool_stalled_lately(parent)) {
        error_set(error, "an earlier step's profile has just taken too long to save");
        return NULL;
    }
    size_t waiting = recover_in_passing(site);
    if (decision->automatic && waiting >= MOST_WAITING_SPOOLS) {
        error_set(error, "the journals of %zu earlier steps could not be written out", waiting);
        return NULL;
    }
    char *library = path_installed(PRELOAD_LIBRARY),
         *settings = settings_encode(&decision->settings);
    liveness_describe_place(&manifest);
    manifest.folder = decision->folder;
    manifest.user = user_name();
    manifest.node = manifest.node ? manifest.node : manifest.host;
    manifest.settings = settings;
    char *job_name = xstrdup(manifest.job_name ? manifest.job_name : "");
    secrets_mask_value("", &job_name);
    manifest.job_name = job_name;
    int64_t unix_offset_ns = clock_unix_offset_ns();
    manifest.start_monotonic_ns = clock_ns(CLOCK_MONOTONIC);
    manifest.start_unix_ns = manifest.start_monotonic_ns + unix_offset_ns;

    char *spool = check_library(library, error) < 0 ? NULL : spool_create(parent, &manifest, error);
    if (spool) {
        add_variables(environment, spool, library);
        names_add(environment, xformat(ENV_CLOCK "=%" PRId64 ":%" PRId64, unix_offset_ns,
                                       time_namespace_offset_ns()));
        add_modules(environment, settings_features(&decision->settings));
        add_settings(environment, &decision->settings, is_script);
    }
    free(job_name);
    free(settings);
    free(library);
    return spool;
}

char *launch_id_of(const char *token, const char *job_id, const char *step_id)
{
    /* What varies most comes first: FNV's high bits, which folders are named by, lag behind. */
    char *key = xformat("%s/%s/%s/launch", token ? token : "", step_id, job_id);
    char *id = xformat("%016" PRIx64, text_hash(key));
    free(key);
    return id;
}

char *job_id_of_own_run(void)
{
    char stamp[32];
    struct tm local;
    strftime(stamp, sizeof stamp, "%Y%m%d-%H%M%S", localtime_r(&(time_t){time(NULL)}, &local));
    return xformat("run-%s-%d", stamp, getpid());
}

int check_output(const char *folder, struct error *error)
{
    return central_check(folder, error) < 0 ? -1 : folder_check_writable(folder, error);
}

static void warn_if_unwritable(void *folder)
{
    struct error error;
    if (check_output(folder, &error) < 0)
        tell_user("warning: %s, so the profile may not be saved", error.text);
}

void tell_of_decision(const struct decision *decision)
{
    for (size_t i = 0; i < decision->notes.count; i++)
        tell_user("%s", decision->notes.items[i]);
    if (decision->automatic)
        return;
    if (!decision->profiled)
        tell_user("not profiling: %s", decision->reason);
    else if (!run_aside(warn_if_unwritable, decision->folder, OUTPUT_CHECK_SECONDS,
                        OUTPUT_CHECK_SECONDS + 1))
        tell_user("warning: the file system of %s does not answer, so the profile may not be saved",
                  decision->folder);
}
