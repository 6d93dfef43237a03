/* cali.h's annotations. The values of a nested attribute are regions, and those of a loop's
 * attribute its iterations. Any other is a fact about the run when it is set. */
#include "caliper/api/attributes.h"
#include "caliper/api/stack.h"
#include "caliper/common.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct number {
    char text[32];
};

static struct number integer(int64_t value)
{
    struct number number;
    snprintf(number.text, sizeof number.text, "%" PRId64, value);
    return number;
}

static struct number natural(uint64_t value)
{
    struct number number;
    snprintf(number.text, sizeof number.text, "%" PRIu64, value);
    return number;
}

static struct number real(double value)
{
    struct number number;
    snprintf(number.text, sizeof number.text, "%.15g", value);
    return number;
}

#define REGIONS(kind, id)                    \
    void cali_begin_##kind(const char *name) \
    {                                        \
        stack_begin(id, name);               \
    }                                        \
    void cali_end_##kind(const char *name)   \
    {                                        \
        stack_end(id, name);                 \
    }
REGIONS(region, REGION_ID)
REGIONS(phase, PHASE_ID)
REGIONS(comm_region, COMM_REGION_ID)

const char *cali_get_current_region_or(const char *otherwise)
{
    return stack_top() ? stack_top() : otherwise;
}

static bool is_nested(cali_id_t id)
{
    return cali_attribute_properties(id) & CALI_ATTR_NESTED;
}

static const char *loop_of(cali_id_t id)
{
    const struct attribute *attribute = attribute_of(id);
    return attribute ? attribute->loop : NULL;
}

static void iterate(const char *loop, long long index)
{
    if (recorder->iteration_begin) {
        stack_catch_up();
        recorder->iteration_begin(loop, index);
    }
}

void cali_begin_string(cali_id_t attribute, const char *value)
{
    if (loop_of(attribute))
        iterate(loop_of(attribute), value ? strtoll(value, NULL, 10) : 0);
    else if (is_nested(attribute))
        stack_begin(attribute, value);
    else if (cali_attribute_properties(attribute) & CALI_ATTR_GLOBAL)
        cali_set_string(attribute, value);
}

void cali_begin(cali_id_t attribute)
{
    cali_begin_string(attribute, is_nested(attribute) ? cali_attribute_name(attribute) : "true");
}

/* So that a value which goes nowhere is not even spelt out. */
static bool is_recorded_when_begun(cali_id_t id)
{
    return cali_attribute_properties(id) & (CALI_ATTR_NESTED | CALI_ATTR_GLOBAL);
}

void cali_begin_int(cali_id_t attribute, int value)
{
    if (loop_of(attribute))
        iterate(loop_of(attribute), value);
    else if (is_recorded_when_begun(attribute))
        cali_begin_string(attribute, integer(value).text);
}

void cali_begin_double(cali_id_t attribute, double value)
{
    if (is_recorded_when_begun(attribute))
        cali_begin_string(attribute, real(value).text);
}

void cali_end(cali_id_t attribute)
{
    if (loop_of(attribute))
        jobprof_iteration_end(loop_of(attribute));
    else if (is_nested(attribute))
        stack_end(attribute, NULL);
}

void cali_set_string(cali_id_t attribute, const char *value)
{
    cali_init();
    if (is_nested(attribute) && stack_has_on_top(attribute))
        stack_end(attribute, NULL);
    if (is_nested(attribute) || loop_of(attribute))
        cali_begin_string(attribute, value);
    else if (attribute_of(attribute) && value)
        attribute_set_fact(attribute, value);
}

void cali_set_int(cali_id_t attribute, int value)
{
    cali_set_string(attribute, integer(value).text);
}

void cali_set_double(cali_id_t attribute, double value)
{
    cali_set_string(attribute, real(value).text);
}

/* The data need not be aligned. */
static struct number number_in(cali_attr_type type, const void *value, size_t size)
{
    union {
        int32_t narrow;
        int64_t wide;
        uint64_t bits;
        double real;
    } number = {.bits = 0};
    memcpy(&number, value, size < sizeof number ? size : sizeof number);
    if (type == CALI_TYPE_BOOL)
        return number.bits ? (struct number){"true"} : (struct number){"false"};
    if (type == CALI_TYPE_INT)
        return integer(size < sizeof number ? number.narrow : number.wide);
    return type == CALI_TYPE_DOUBLE ? real(number.real) : natural(number.bits);
}

static void give_data(void (*take)(cali_id_t, const char *), cali_id_t attribute, const void *value,
                      size_t size)
{
    cali_attr_type type = value ? cali_attribute_type(attribute) : CALI_TYPE_INV;
    char text[1025] = "";
    if (type == CALI_TYPE_STRING) {
        memcpy(text, value, size < sizeof text ? size : sizeof text - 1);
        take(attribute, text);
    } else if (type == CALI_TYPE_USR) {
        for (size_t i = 0; i < size && 2 * i + 2 < sizeof text; i++)
            snprintf(text + 2 * i, 3, "%02x", ((const unsigned char *)value)[i]);
        take(attribute, text);
    } else if (type != CALI_TYPE_INV) {
        take(attribute, number_in(type, value, size).text);
    }
}

void cali_set(cali_id_t attribute, const void *value, size_t size)
{
    give_data(cali_set_string, attribute, value, size);
}

void jobprof_private_begin_data(cali_id_t attribute, const void *value, size_t size)
{
    give_data(cali_begin_string, attribute, value, size);
}

void jobprof_private_end_loop(const char *name)
{
    stack_end(LOOP_ID, name);
}

void cali_begin_byname(const char *attribute)
{
    cali_begin(cali_create_attribute(attribute, CALI_TYPE_BOOL, CALI_ATTR_DEFAULT));
}

void cali_end_byname(const char *attribute)
{
    cali_end(cali_find_attribute(attribute));
}

static void set_global(const char *attribute, cali_attr_type type, const char *value)
{
    cali_id_t id = cali_create_attribute(attribute, type, CALI_ATTR_GLOBAL | CALI_ATTR_SKIP_EVENTS);
    cali_init();
    if (id != CALI_INV_ID && value)
        attribute_set_fact(id, value);
}

#define BY_NAME(kind, parameter, type, text)                                                 \
    void cali_begin_##kind##_byname(const char *attribute, parameter)                        \
    {                                                                                        \
        cali_begin_##kind(cali_create_attribute(attribute, type, CALI_ATTR_DEFAULT), value); \
    }                                                                                        \
    void cali_set_##kind##_byname(const char *attribute, parameter)                          \
    {                                                                                        \
        cali_set_##kind(cali_create_attribute(attribute, type, CALI_ATTR_DEFAULT), value);   \
    }                                                                                        \
    void cali_set_global_##kind##_byname(const char *attribute, parameter)                   \
    {                                                                                        \
        set_global(attribute, type, text);                                                   \
    }
BY_NAME(int, int value, CALI_TYPE_INT, integer(value).text)
BY_NAME(double, double value, CALI_TYPE_DOUBLE, real(value).text)
BY_NAME(string, const char *value, CALI_TYPE_STRING, value)

void cali_set_global_uint_byname(const char *attribute, uint64_t value)
{
    set_global(attribute, CALI_TYPE_UINT, natural(value).text);
}
