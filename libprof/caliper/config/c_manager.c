/* cali-manager.h's functions for C. */
#include "caliper/config/manager.h"

#include <caliper/cali-manager.h>
#include <stdlib.h>
#include <string.h>

cali_ConfigManager *cali_ConfigManager_new(cali_ConfigManager *manager)
{
    *manager = (cali_ConfigManager){jobprof_private_manager_create()};
    return manager;
}

void cali_ConfigManager_delete(cali_ConfigManager *manager)
{
    jobprof_private_manager_destroy(manager->addr);
    manager->addr = NULL;
}

void cali_ConfigManager_set_default_parameter(cali_ConfigManager *manager, const char *option,
                                              const char *value)
{
    jobprof_private_manager_set_default(manager->addr, NULL, option, value);
}

void cali_ConfigManager_set_default_parameter_for_config(cali_ConfigManager *manager,
                                                         const char *config, const char *option,
                                                         const char *value)
{
    jobprof_private_manager_set_default(manager->addr, config ? config : "", option, value);
}

void cali_ConfigManager_add_config_spec(cali_ConfigManager *manager, const char *spec)
{
    jobprof_private_manager_add_config_spec(manager->addr, spec);
}

void cali_ConfigManager_add_option_spec(cali_ConfigManager *manager, const char *spec)
{
    jobprof_private_manager_add_option_spec(manager->addr, spec);
}

void cali_ConfigManager_add(cali_ConfigManager *manager, const char *configs)
{
    jobprof_private_manager_add(manager->addr, configs, false);
}

bool cali_ConfigManager_error(cali_ConfigManager *manager)
{
    return jobprof_private_manager_error(manager->addr) != NULL;
}

void cali_ConfigManager_error_msg_bufferify(cali_ConfigManager *manager, cali_SHROUD_array *message)
{
    const char *error = jobprof_private_manager_error(manager->addr);
    char *copy = strdup(error ? error : "");
    *message = (cali_SHROUD_array){.cxx.addr = copy,
                                   .addr.ccharp = copy ? copy : "",
                                   .elem_len = copy ? strlen(copy) : 0,
                                   .size = 1};
}

void cali_SHROUD_memory_destructor(cali_SHROUD_capsule_data *capsule)
{
    free(capsule->addr);
    capsule->addr = NULL;
}

void cali_ConfigManager_start(cali_ConfigManager *manager)
{
    jobprof_private_manager_start(manager->addr);
}

void cali_ConfigManager_stop(cali_ConfigManager *manager)
{
    jobprof_private_manager_stop(manager->addr);
}

void cali_ConfigManager_flush(cali_ConfigManager *manager)
{
    jobprof_private_manager_flush(manager->addr);
}
