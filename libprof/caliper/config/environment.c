#include "caliper/config/environment.h"

void config_start_from_environment(void)
{
}

void config_set_variable(const char *key, const char *value, int is_forced)
{
    (void)key, (void)value, (void)is_forced;
}

void config_allow_environment(int is_allowed)
{
    (void)is_allowed;
}

void config_flush_from_environment(void)
{
}
