/* Caliper's annotations on jobprof. Link with -ljobprof-caliper.
 *
 * Every function is safe from any thread. docs/annotations.md says what each records. */
#ifndef JOBPROF_CALI_H
#define JOBPROF_CALI_H

#include "caliper-config.h"
#include "common/cali_types.h"

#ifdef __cplusplus
extern "C" {
#endif

/* Starts what CALI_CONFIG names. Any first annotation does so too. */
void cali_init(void);
int cali_is_initialized(void);
const char *cali_caliper_version(void);

/* These three count only before that. The environment overrides a preset, but not a set. */
void cali_config_preset(const char *key, const char *value);
void cali_config_set(const char *key, const char *value);
void cali_config_allow_read_env(int is_allowed);

/* Writes the output of CALI_CONFIG's configs now, and not only at exit. */
void cali_flush(int options);

void cali_begin_region(const char *name);
void cali_end_region(const char *name);
void cali_begin_phase(const char *name);
void cali_end_phase(const char *name);
void cali_begin_comm_region(const char *name);
void cali_end_comm_region(const char *name);

/* The result lasts until the thread's next annotation. */
const char *cali_get_current_region_or(const char *otherwise);

/* A name that exists already keeps its type and properties. Failure is CALI_INV_ID, which the
 * functions below ignore. */
cali_id_t cali_create_attribute(const char *name, cali_attr_type type, int properties);
cali_id_t cali_find_attribute(const char *name);
cali_id_t cali_make_loop_iteration_attribute(const char *loop);
const char *cali_attribute_name(cali_id_t attribute);
cali_attr_type cali_attribute_type(cali_id_t attribute);
int cali_attribute_properties(cali_id_t attribute);

extern cali_id_t cali_region_attr_id, cali_loop_attr_id, cali_phase_attr_id,
    cali_comm_region_attr_id;

void cali_begin(cali_id_t attribute);
void cali_begin_int(cali_id_t attribute, int value);
void cali_begin_double(cali_id_t attribute, double value);
void cali_begin_string(cali_id_t attribute, const char *value);
void cali_end(cali_id_t attribute);

void cali_set(cali_id_t attribute, const void *value, size_t size);
void cali_set_int(cali_id_t attribute, int value);
void cali_set_double(cali_id_t attribute, double value);
void cali_set_string(cali_id_t attribute, const char *value);

/* Each makes the attribute if there is none, with no properties: its values are no regions. */
void cali_begin_byname(const char *attribute);
void cali_begin_int_byname(const char *attribute, int value);
void cali_begin_double_byname(const char *attribute, double value);
void cali_begin_string_byname(const char *attribute, const char *value);
void cali_end_byname(const char *attribute);
void cali_set_int_byname(const char *attribute, int value);
void cali_set_double_byname(const char *attribute, double value);
void cali_set_string_byname(const char *attribute, const char *value);

void cali_set_global_int_byname(const char *attribute, int value);
void cali_set_global_uint_byname(const char *attribute, uint64_t value);
void cali_set_global_double_byname(const char *attribute, double value);
void cali_set_global_string_byname(const char *attribute, const char *value);

/* For jobprof's own bindings: as cali_set, but begins; and ends a loop by its name. */
void jobprof_private_begin_data(cali_id_t attribute, const void *value, size_t size);
void jobprof_private_end_loop(const char *name);

#ifdef __cplusplus
}

#include "Annotation.h"
#endif

#include "cali_macros.h"

#endif
