/* Caliper's attributes, and the values of those that are facts about the run. */
#ifndef CALIPER_API_ATTRIBUTES_H
#define CALIPER_API_ATTRIBUTES_H

#include <caliper/cali.h>

enum {
    REGION_ID,
    LOOP_ID,
    PHASE_ID,
    COMM_REGION_ID,
};

struct attribute {
    const char *name;
    cali_attr_type type;
    int properties;
    const char *loop; /* whose iterations it counts, or NULL */
    char *value;      /* the last that was set as a fact, or NULL */
};

/* Returns NULL for an id that no attribute has. */
const struct attribute *attribute_of(cali_id_t id);

static inline unsigned attribute_level(const struct attribute *attribute)
{
    return (unsigned)attribute->properties >> 16 & 7;
}

/* Records the value as metadata, now and whenever attributes_record_facts is called. */
void attribute_set_fact(cali_id_t id, const char *value);
void attributes_record_facts(void);

#endif
