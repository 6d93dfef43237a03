/* Caliper's initialisation, and CALI_CONFIG: the manager that needs no code in the program. */
#include "caliper/common.h"
#include "caliper/config/manager.h"

#include <caliper/cali-mpi.h>
#include <caliper/cali.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define CONFIG_VARIABLE "CALI_CONFIG"

static bool is_initialised, ignores_environment;
static char *preset, *forced;
static struct jobprof_manager *manager;
static pid_t owner;

/* jobprof has no log, and threads always work under the region that started them. */
static bool needs_no_action(const char *key, size_t length)
{
    static const char *const keys[] = {"CALI_LOG_VERBOSITY",
                                       "CALI_CALIPER_ATTRIBUTE_DEFAULT_SCOPE"};
    for (size_t i = 0; i < sizeof keys / sizeof *keys; i++)
        if (strlen(keys[i]) == length && strncmp(keys[i], key, length) == 0)
            return true;
    return false;
}

static void refuse(const char *key, size_t length)
{
    if (!needs_no_action(key, length))
        complain("%.*s is not supported: of Caliper's variables, only " CONFIG_VARIABLE " is",
                 (int)length, key);
}

static void set_variable(char **kept, const char *key, const char *value)
{
    caliper_lock();
    if (key && strcmp(key, CONFIG_VARIABLE) != 0) {
        refuse(key, strlen(key));
    } else if (key && is_initialised) {
        if (kept == &forced || !getenv(CONFIG_VARIABLE))
            complain(CONFIG_VARIABLE " comes too late: Caliper has been initialised");
    } else if (key) {
        free(*kept);
        *kept = strdup(value ? value : "");
    }
    caliper_unlock();
}

void cali_config_preset(const char *key, const char *value)
{
    set_variable(&preset, key, value);
}

void cali_config_set(const char *key, const char *value)
{
    set_variable(&forced, key, value);
}

void cali_config_allow_read_env(int is_allowed)
{
    ignores_environment = !is_allowed;
}

void cali_flush(int options)
{
    cali_init();
    if (manager)
        jobprof_private_manager_flush(manager);
    if (manager && (options & CALI_FLUSH_CLEAR_BUFFERS))
        manager_clear(manager);
}

/* A forked child has its parent's handlers, and no report of its own. */
static void flush_at_exit(void)
{
    if (getpid() == owner)
        cali_flush(0);
}

static void start_configs(const char *configs)
{
    struct jobprof_manager *own = jobprof_private_manager_create();
    if (!jobprof_private_manager_add(own, configs, false)) {
        complain(CONFIG_VARIABLE ": %s", jobprof_private_manager_error(own));
        jobprof_private_manager_destroy(own);
        return;
    }
    jobprof_private_manager_start(own);
    manager = own;
    owner = getpid();
    atexit(flush_at_exit);
}

static void initialise(void)
{
    for (char **entry = environ; !ignores_environment && entry && *entry; entry++)
        if (strncmp(*entry, "CALI_", 5) == 0 &&
            strncmp(*entry, CONFIG_VARIABLE "=", sizeof CONFIG_VARIABLE) != 0)
            refuse(*entry, strcspn(*entry, "="));
    const char *configs = forced || ignores_environment ? forced : getenv(CONFIG_VARIABLE);
    configs = configs ? configs : preset;
    if (configs && *configs)
        start_configs(configs);
}

void cali_init(void)
{
    static bool is_done;
    if (__atomic_load_n(&is_done, __ATOMIC_ACQUIRE))
        return;
    caliper_lock();
    if (!is_initialised) { /* starting the configs comes back here */
        is_initialised = true;
        initialise();
        __atomic_store_n(&is_done, true, __ATOMIC_RELEASE);
    }
    caliper_unlock();
}

/* A rank that never annotates, such as a master, must still hand in its part. */
__attribute__((constructor(CONSTRUCT_LAST))) static void start_in_a_rank(void)
{
    if (getenv(CONFIG_VARIABLE) && (getenv("PMIX_RANK") || getenv("PMI_RANK")))
        cali_init();
}

void cali_mpi_init(void)
{
    cali_init();
}

int cali_is_initialized(void)
{
    return is_initialised;
}

const char *cali_caliper_version(void)
{
    return CALIPER_VERSION;
}
