/* Caliper's types and constants, with its values. */
#ifndef JOBPROF_CALI_TYPES_H
#define JOBPROF_CALI_TYPES_H

#include <stddef.h>
#include <stdint.h>

typedef uint64_t cali_id_t;

#define CALI_INV_ID (~(cali_id_t)0)

typedef enum {
    CALI_TYPE_INV,
    CALI_TYPE_USR,
    CALI_TYPE_INT,
    CALI_TYPE_UINT,
    CALI_TYPE_STRING,
    CALI_TYPE_ADDR,
    CALI_TYPE_DOUBLE,
    CALI_TYPE_BOOL,
    CALI_TYPE_TYPE,
    CALI_TYPE_PTR
} cali_attr_type;

/* jobprof goes by NESTED and the level. docs/annotations.md says what becomes of an attribute. */
typedef enum {
    CALI_ATTR_DEFAULT = 0,
    CALI_ATTR_ASVALUE = 1,
    CALI_ATTR_NOMERGE = 2,
    CALI_ATTR_SCOPE_PROCESS = 12,
    CALI_ATTR_SCOPE_THREAD = 20,
    CALI_ATTR_SCOPE_TASK = 24,
    CALI_ATTR_SKIP_EVENTS = 64,
    CALI_ATTR_HIDDEN = 128,
    CALI_ATTR_NESTED = 256,
    CALI_ATTR_GLOBAL = 512,
    CALI_ATTR_UNALIGNED = 1024,
    CALI_ATTR_AGGREGATABLE = 2048,
    CALI_ATTR_LEVEL_1 = 1 << 16,
    CALI_ATTR_LEVEL_2 = 2 << 16,
    CALI_ATTR_LEVEL_3 = 3 << 16,
    CALI_ATTR_LEVEL_4 = 4 << 16,
    CALI_ATTR_LEVEL_5 = 5 << 16,
    CALI_ATTR_LEVEL_6 = 6 << 16,
    CALI_ATTR_LEVEL_7 = 7 << 16
} cali_attr_properties;

#define CALI_ATTR_SCOPE_MASK 60

enum {
    CALI_FLUSH_CLEAR_BUFFERS = 1
};

#endif
