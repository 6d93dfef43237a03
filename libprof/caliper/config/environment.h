/* CALI_CONFIG: the manager that needs no code in the program. */
#ifndef CALIPER_CONFIG_ENVIRONMENT_H
#define CALIPER_CONFIG_ENVIRONMENT_H

/* Starts the configs that the variable names, once, and sees that they are flushed at the end.
 * Caliper's initialisation calls it, which any first annotation sets off. */
void config_start_from_environment(void);

/* Takes a setting of cali_config_preset (`is_forced` 0) or cali_config_set (1), or refuses it by
 * name on stderr. */
void config_set_variable(const char *key, const char *value, int is_forced);

/* As cali_config_allow_read_env. */
void config_allow_environment(int is_allowed);

/* As cali_flush. */
void config_flush_from_environment(void);

#endif
