/* Caliper's ConfigManager on jobprof: a config string chooses what is recorded and reported.
 *
 *     cali_ConfigManager manager;
 *     cali_ConfigManager_new(&manager);
 *     cali_ConfigManager_add(&manager, "runtime-report(output=stdout),profile.mpi");
 *     cali_ConfigManager_start(&manager);
 *     ...
 *     cali_ConfigManager_flush(&manager);
 *     cali_ConfigManager_delete(&manager);
 *
 * Link with -ljobprof-caliper. docs/annotations.md lists the configs and their options. */
#ifndef JOBPROF_CALI_MANAGER_H
#define JOBPROF_CALI_MANAGER_H

#include <stdbool.h>
#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

/* The caller provides these three. They are laid out as Caliper's. */
typedef struct s_cali_ConfigManager {
    void *addr;
    int idtor;
} cali_ConfigManager;

typedef struct s_cali_SHROUD_capsule_data {
    void *addr;
    int idtor;
} cali_SHROUD_capsule_data;

typedef struct s_cali_SHROUD_array {
    cali_SHROUD_capsule_data cxx;
    union {
        const void *base;
        const char *ccharp;
    } addr;
    int type;
    size_t elem_len, size;
    int rank;
    long shape[7];
} cali_SHROUD_array;

/* Returns its argument. */
cali_ConfigManager *cali_ConfigManager_new(cali_ConfigManager *manager);

/* Writes no output: flush first. */
void cali_ConfigManager_delete(cali_ConfigManager *manager);

/* Set an option for the configs that are added later. */
void cali_ConfigManager_set_default_parameter(cali_ConfigManager *manager, const char *option,
                                              const char *value);
void cali_ConfigManager_set_default_parameter_for_config(cali_ConfigManager *manager,
                                                         const char *config, const char *option,
                                                         const char *value);

/* JSON specs are refused: each sets the manager's error. */
void cali_ConfigManager_add_config_spec(cali_ConfigManager *manager, const char *spec);
void cali_ConfigManager_add_option_spec(cali_ConfigManager *manager, const char *spec);

/* An error stays, and after one no more configs are added. */
void cali_ConfigManager_add(cali_ConfigManager *manager, const char *configs);
bool cali_ConfigManager_error(cali_ConfigManager *manager);

/* Gives the error in `message->addr.ccharp`, and its length in `message->elem_len`. Free it with
 * cali_SHROUD_memory_destructor(&message->cxx). */
void cali_ConfigManager_error_msg_bufferify(cali_ConfigManager *manager,
                                            cali_SHROUD_array *message);
void cali_SHROUD_memory_destructor(cali_SHROUD_capsule_data *capsule);

/* The configs record from each start to the next stop. */
void cali_ConfigManager_start(cali_ConfigManager *manager);
void cali_ConfigManager_stop(cali_ConfigManager *manager);

/* Writes the output for all that has been recorded so far. In an MPI job every rank calls it, none
 * waits for another, and the last one writes for all. */
void cali_ConfigManager_flush(cali_ConfigManager *manager);

#ifdef __cplusplus
}

#include "ConfigManager.h"
#endif

#endif
