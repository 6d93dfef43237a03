/* Caliper's annotation macros. */
#ifndef JOBPROF_CALI_MACROS_H
#define JOBPROF_CALI_MACROS_H

#include "cali.h"

#define CALI_MARK_BEGIN(name) cali_begin_region(name)
#define CALI_MARK_END(name) cali_end_region(name)
#define CALI_MARK_FUNCTION_BEGIN cali_begin_region(__func__)
#define CALI_MARK_FUNCTION_END cali_end_region(__func__)
#define CALI_MARK_PHASE_BEGIN(name) cali_begin_phase(name)
#define CALI_MARK_PHASE_END(name) cali_end_phase(name)
#define CALI_MARK_COMM_REGION_BEGIN(name) cali_begin_comm_region(name)
#define CALI_MARK_COMM_REGION_END(name) cali_end_comm_region(name)

/* It declares a variable, which the other three use. */
#define CALI_MARK_LOOP_BEGIN(id, name)                                    \
    cali_begin_string(cali_loop_attr_id, name);                           \
    const cali_id_t jobprof_cali_iteration_##id __attribute__((unused)) = \
        cali_make_loop_iteration_attribute(name)
#define CALI_MARK_ITERATION_BEGIN(id, index) \
    cali_begin_int(jobprof_cali_iteration_##id, (int)(index))
#define CALI_MARK_ITERATION_END(id) cali_end(jobprof_cali_iteration_##id)
#define CALI_MARK_LOOP_END(id) cali_end(cali_loop_attr_id)

/* The statement may be a declaration, so this is no block. */
#define CALI_WRAP_STATEMENT(name, statement) \
    cali_begin_region(name);                 \
    statement;                               \
    cali_end_region(name)

#ifdef __cplusplus
#define JOBPROF_CALI_PASTE(first, second) first##second
#define JOBPROF_CALI_SCOPE(line) JOBPROF_CALI_PASTE(jobprof_cali_scope_, line)
#define JOBPROF_CALI_FUNCTION(line) JOBPROF_CALI_PASTE(jobprof_cali_function_, line)

#define CALI_CXX_MARK_FUNCTION cali::Function JOBPROF_CALI_FUNCTION(__LINE__)(__func__)
#define CALI_CXX_MARK_SCOPE(name) cali::ScopeAnnotation JOBPROF_CALI_SCOPE(__LINE__)((name))
#define CALI_CXX_MARK_LOOP_BEGIN(id, name) cali::Loop jobprof_cali_loop_##id((name))
#define CALI_CXX_MARK_LOOP_ITERATION(id, index)        \
    cali::Loop::Iteration jobprof_cali_iteration_##id( \
        jobprof_cali_loop_##id.iteration(static_cast<int>(index)))
#define CALI_CXX_MARK_LOOP_END(id) jobprof_cali_loop_##id.end()
#endif

#endif
