#include "caliper/api/attributes.h"

#include "caliper/common.h"

#include <stdlib.h>
#include <string.h>

#define ITERATION_PREFIX "iteration#"
#define OF_REGIONS (CALI_ATTR_NESTED | CALI_ATTR_SCOPE_THREAD)

enum {
    BUILT_IN = COMM_REGION_ID + 1,
    MOST_ATTRIBUTES = 1 << 13,
    SLOTS = 2 * MOST_ATTRIBUTES,
};

cali_id_t cali_region_attr_id = REGION_ID, cali_loop_attr_id = LOOP_ID,
          cali_phase_attr_id = PHASE_ID, cali_comm_region_attr_id = COMM_REGION_ID;

static struct attribute built_in[BUILT_IN] = {
    [REGION_ID] = {"region", CALI_TYPE_STRING, OF_REGIONS},
    [LOOP_ID] = {"loop", CALI_TYPE_STRING, OF_REGIONS},
    [PHASE_ID] = {"phase", CALI_TYPE_STRING, OF_REGIONS | CALI_ATTR_LEVEL_4},
    [COMM_REGION_ID] = {"comm.region", CALI_TYPE_STRING, OF_REGIONS | CALI_ATTR_LEVEL_1},
};

/* Nothing moves or goes, so they are read without the lock. */
static struct attribute made[MOST_ATTRIBUTES];
static uint16_t slots[SLOTS]; /* ids by the hash of their names; 0 is free */
static cali_id_t count = BUILT_IN;

static struct attribute *at(cali_id_t id)
{
    return id < BUILT_IN ? &built_in[id] : &made[id];
}

const struct attribute *attribute_of(cali_id_t id)
{
    return id < __atomic_load_n(&count, __ATOMIC_ACQUIRE) ? at(id) : NULL;
}

/* Returns the name's slot, or the free one where it belongs. */
static uint16_t *slot_of(const char *name)
{
    uint32_t hash = 0;
    for (const char *c = name; *c; c++)
        hash = hash * 31 + (unsigned char)*c;
    for (uint32_t place = hash * UINT32_C(0x9e3779b1) >> 16;; place++) {
        uint16_t id = __atomic_load_n(&slots[place % SLOTS], __ATOMIC_ACQUIRE);
        if (!id || strcmp(made[id].name, name) == 0)
            return &slots[place % SLOTS];
    }
}

cali_id_t cali_find_attribute(const char *name)
{
    if (!name)
        return CALI_INV_ID;
    for (cali_id_t id = 0; id < BUILT_IN; id++)
        if (*name == *built_in[id].name && strcmp(name, built_in[id].name) == 0)
            return id;
    /* Another thread may have just given a free slot to another name. */
    uint16_t id = __atomic_load_n(slot_of(name), __ATOMIC_ACQUIRE);
    return id && strcmp(made[id].name, name) == 0 ? id : CALI_INV_ID;
}

static cali_id_t add(const char *name, cali_attr_type type, int properties)
{
    static bool has_complained;
    char *copy = count < MOST_ATTRIBUTES ? strdup(name) : NULL;
    if (!copy && !has_complained && recorder->set) {
        complain("Caliper's attribute \"%s\" is not recorded: there are too many", name);
        has_complained = true;
    }
    if (!copy)
        return CALI_INV_ID;
    cali_id_t id = count;
    size_t length = strlen(ITERATION_PREFIX);
    if (!(properties & CALI_ATTR_SCOPE_MASK))
        properties |=
            properties & CALI_ATTR_GLOBAL ? CALI_ATTR_SCOPE_PROCESS : CALI_ATTR_SCOPE_THREAD;
    made[id] = (struct attribute){copy, type, properties,
                                  strncmp(copy, ITERATION_PREFIX, length) ? NULL : copy + length};
    __atomic_store_n(&count, id + 1, __ATOMIC_RELEASE);
    __atomic_store_n(slot_of(name), (uint16_t)id, __ATOMIC_RELEASE);
    return id;
}

cali_id_t cali_create_attribute(const char *name, cali_attr_type type, int properties)
{
    cali_id_t id = cali_find_attribute(name);
    if (id != CALI_INV_ID || !name || type == CALI_TYPE_INV || (unsigned)type > CALI_TYPE_PTR)
        return id;
    caliper_lock();
    if ((id = cali_find_attribute(name)) == CALI_INV_ID)
        id = add(name, type, properties);
    caliper_unlock();
    return id;
}

cali_id_t cali_make_loop_iteration_attribute(const char *loop)
{
    char name[1024 + sizeof ITERATION_PREFIX] = ITERATION_PREFIX;
    strncat(name, loop ? loop : "", sizeof name - sizeof ITERATION_PREFIX);
    return cali_create_attribute(name, CALI_TYPE_INT, CALI_ATTR_ASVALUE);
}

const char *cali_attribute_name(cali_id_t attribute)
{
    return attribute_of(attribute) ? at(attribute)->name : NULL;
}

cali_attr_type cali_attribute_type(cali_id_t attribute)
{
    return attribute_of(attribute) ? at(attribute)->type : CALI_TYPE_INV;
}

int cali_attribute_properties(cali_id_t attribute)
{
    return attribute_of(attribute) ? at(attribute)->properties : CALI_ATTR_DEFAULT;
}

void attribute_set_fact(cali_id_t id, const char *value)
{
    caliper_lock();
    free(at(id)->value);
    at(id)->value = strdup(value);
    jobprof_set(at(id)->name, value);
    caliper_unlock();
}

void attributes_record_facts(void)
{
    caliper_lock();
    for (cali_id_t id = 0; id < count; id++)
        if (at(id)->value)
            jobprof_set(at(id)->name, at(id)->value);
    caliper_unlock();
}
