#include "caliper/config/recording.h"

#include "caliper/api/attributes.h"
#include "caliper/config/command.h"
#include "journal/environment.h"

#include <dirent.h>
#include <dlfcn.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define ENV_SHARED_FOLDER "JOBPROF_SHARED_DIR"

/* MPI is how a rank learns that it is one. */
static unsigned expected = FEATURE_MPI | FEATURE_REGIONS;
static unsigned active_channels;
static char *own_spool;             /* NULL under a profile */
static unsigned long expected_rate; /* 0 for the usual one */
static pid_t owner;
static char first_folder[PATH_MAX];

/* Ranks may each move to a folder of their own later on. */
__attribute__((constructor(CONSTRUCT_FIRST))) static void note_folder(void)
{
    if (!getcwd(first_folder, sizeof first_folder))
        strcpy(first_folder, ".");
}

const char *recording_shared_folder(void)
{
    const char *chosen = getenv(ENV_SHARED_FOLDER);
    return chosen && *chosen ? chosen : first_folder;
}

void recording_expect(unsigned features)
{
    expected |= features;
}

void recording_expect_rate(const char *rate)
{
    expected_rate = strtoul(rate, NULL, 10);
}

/* A process that is killed leaves its spool, and so is recovered as any other. */
static void remove_spool(void)
{
    DIR *listing = getpid() == owner ? opendir(own_spool) : NULL;
    if (!listing)
        return;
    for (const struct dirent *entry; (entry = readdir(listing));)
        unlinkat(dirfd(listing), entry->d_name, 0);
    closedir(listing);
    rmdir(own_spool);
}

static bool is_jobprofs(const char *variable)
{
    return strncmp(variable, "JOBPROF_", 8) == 0 ||
           strncmp(variable, ENV_NODE_SPOOL "=", sizeof ENV_NODE_SPOOL) == 0;
}

static bool is_among(const struct texts *variables, const char *variable)
{
    size_t length = strcspn(variable, "=") + 1;
    for (size_t i = 0; i < variables->count; i++)
        if (strncmp(variables->items[i], variable, length) == 0)
            return true;
    return false;
}

/* jobprof's variables are for the loading alone, or children would record too. Those that name
 * modules stay. Returns NULL for a lack of memory. */
static char **environment_with(const struct texts *variables, bool is_for_loading)
{
    size_t old = 0, count = 0;
    while (environ && environ[old])
        old++;
    char **all = calloc(old + variables->count + 1, sizeof *all);
    for (size_t i = 0; all && i < old; i++)
        if (is_jobprofs(environ[i]) ? !is_for_loading : !is_among(variables, environ[i]))
            all[count++] = environ[i];
    for (size_t i = 0; all && i < variables->count; i++)
        if (is_for_loading || !is_jobprofs(variables->items[i]))
            all[count++] = variables->items[i];
    return all;
}

/* The driver reads its variable only as it starts. */
static void join_running_cuda(void)
{
    const char *path = getenv(ENV_CUDA_INJECTION);
    bool is_ours = path && strstr(path, CUDA_MODULE);
    void *module =
        is_ours && dlopen("libcuda.so.1", RTLD_LAZY | RTLD_NOLOAD) ? dlopen(path, RTLD_NOW) : NULL;
    void (*join)(void) = module ? (void (*)(void))dlsym(module, "jobprof_cuda_join") : NULL;
    if (join)
        join();
    dlerror();
}

/* Unlike setenv, a new array is safe while other threads read the old one. So none is ever freed.
 */
static void load_with(const struct texts *variables)
{
    static char **loading, **lasting;
    loading = environment_with(variables, true);
    lasting = environment_with(variables, false);
    if (!loading || !lasting)
        return;
    environ = loading;
    own_spool = getenv(ENV_SPOOL);
    const char *cause = jobprof_private_load();
    environ = lasting;
    owner = getpid();
    if (own_spool)
        atexit(remove_spool);
    if (cause)
        complain("Caliper's configs cannot record: %s", cause);
    else if (recorder->features & FEATURE_GPU)
        join_running_cuda();
}

static void start_own_recording(void)
{
    static struct texts variables;
    struct texts words = {0};
    texts_add(&words, strdup("start"));
    texts_add(&words, format_text("features=%u", expected));
    if (expected_rate)
        texts_add(&words, format_text("rate=%lu", expected_rate));
    command_run(&words, &variables);
    texts_destroy(&words);
    if (variables.count && !variables.is_short)
        load_with(&variables);
    attributes_record_facts();
}

static void tell_of_missing(const char *config, unsigned missing)
{
    static const char *const names[] = {"mpi",   "regions",  "gpu", "sample",
                                        "trace", "roofline", "io"};
    for (size_t bit = 0; bit < sizeof names / sizeof *names; bit++)
        if (missing >> bit & 1)
            complain("%s lacks the feature %s: %s%s", config, names[bit],
                     own_spool ? "add every config before the first one starts"
                               : "the job's profile has it off; use --profile=",
                     own_spool ? "" : names[bit]);
}

struct jobprof_excerpt *recording_new_excerpt(const char *config, unsigned features)
{
    static bool has_tried;
    if (!recorder->set && !has_tried) {
        has_tried = true;
        start_own_recording();
    }
    if (!recorder->set)
        return NULL;
    unsigned missing = features & ~recorder->features;
    tell_of_missing(config, missing);
    if (missing & (FEATURE_REGIONS | FEATURE_TRACE))
        return NULL;
    struct jobprof_excerpt *excerpt = recorder->excerpt_create ? recorder->excerpt_create() : NULL;
    if (!excerpt)
        complain("%s cannot record: there is no room for a journal, or the job's profile is of an "
                 "earlier release",
                 config);
    return excerpt;
}

void recording_enter(void)
{
    if (active_channels++ == 0 && own_spool)
        jobprof_resume();
}

void recording_leave(void)
{
    if (--active_channels == 0 && own_spool)
        jobprof_pause();
}
