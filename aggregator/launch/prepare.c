#include "launch/prepare.h"

#include "journal/environment.h"
#include "journal/ticks.h"
#include "launch/spool.h"
#include "util/text.h"

#include <errno.h>
#include <inttypes.h>
#include <pwd.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define PRELOAD_LIBRARY "lib/jobprof/preload.so"
#define ASAN_OPTION "verify_asan_link_order=0"

void prepare_unprofiled_step(struct names *environment)
{
    /* An enclosing step may have added it, from any installation. */
    names_add(environment, xstrdup("LD_PRELOAD-=/" PRELOAD_LIBRARY));
}

static void add_variables(struct names *environment, const char *spool, const char *library,
                          int64_t features)
{
    prepare_unprofiled_step(environment);
    /* Last, so that a sanitizer or an allocator that must come first still does. */
    names_add(environment, xformat("LD_PRELOAD+=%s", library));
    names_add(environment, xstrdup("ASAN_OPTIONS-=" ASAN_OPTION));
    names_add(environment, xstrdup("ASAN_OPTIONS+=" ASAN_OPTION));
    names_add(environment, xformat(ENV_SPOOL "=%s", spool));
    names_add(environment, xformat(ENV_NODE_SPOOL "=%s", spool));
    names_add(environment, xformat(ENV_FEATURES "=%" PRId64, features));
}

/* A path that the loader cannot use would put an error on the stderr of every program. */
static int check_library(const char *library, struct error *error)
{
    if (access(library, R_OK) < 0)
        return fail(error, "%s: %s", library, strerror(errno));
    if (strpbrk(library, ": "))
        return fail(error, "%s cannot be preloaded from a path with a space or a colon", library);
    return 0;
}

char *prepare_step(const struct request *request, struct manifest manifest,
                   struct names *environment, struct error *error)
{
    char *library = path_installed(PRELOAD_LIBRARY),
         *folder = request_folder(request, manifest.job_id);
    char *uid = xformat("%u", getuid()), host[256] = "";
    const struct passwd *account = getpwuid(getuid());
    gethostname(host, sizeof host - 1);
    manifest.folder = folder;
    manifest.user = account ? account->pw_name : uid;
    manifest.node = manifest.node ? manifest.node : host;
    manifest.features = request->features;
    manifest.start_unix_ns = clock_ns(CLOCK_REALTIME);
    manifest.start_monotonic_ns = clock_ns(CLOCK_MONOTONIC);

    char *spool = check_library(library, error) < 0 ? NULL : spool_create(&manifest, error);
    if (spool)
        add_variables(environment, spool, library, request->features);
    free(uid);
    free(folder);
    free(library);
    return spool;
}

char *launch_id_of(const struct request *request, const char *job_id, const char *step_id,
                   const char *restart)
{
    /* What varies least comes last: FNV's high bits, which folders are named by, lag behind. */
    char *key = xformat("%s/%s/%s/%s", restart ? restart : "0", step_id, job_id, request->nonce);
    char *id = xformat("%016" PRIx64, text_hash(key));
    free(key);
    return id;
}

void warn_if_unwritable(const struct request *request)
{
    struct error error;
    const char *folder = *request->folder ? request->folder : request->submit_folder;
    if (request->enabled && folder_check_writable(folder, &error) < 0)
        tell_user("warning: %s, so the profile may not be saved", error.text);
}
