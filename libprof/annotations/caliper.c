#include "annotations/caliper.h"

#include "annotations/loops.h"
#include "annotations/metadata.h"
#include "annotations/ranges.h"
#include "core/options.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

#define ITERATION_PREFIX "iteration#"

enum {
    ATTRIBUTE_IS_NESTED = 256,
    CHECKED_DEPTH = 48,
};

/* Each line is a function, its parameters, its arguments, and what to record. The names are those
 * of Caliper's built-in attributes. */
#define CALLS(CALL)                                                                            \
    CALL(cali_begin_region, (const char *name), (name), begin("region", name))                 \
    CALL(cali_end_region, (const char *name), (name), end("region"))                           \
    CALL(cali_begin_phase, (const char *name), (name), begin("phase", name))                   \
    CALL(cali_end_phase, (const char *name), (name), end("phase"))                             \
    CALL(cali_begin_comm_region, (const char *name), (name), begin("comm.region", name))       \
    CALL(cali_end_comm_region, (const char *name), (name), end("comm.region"))                 \
    CALL(cali_begin_string, (uint64_t id, const char *text), (id, text), begin_text(id, text)) \
    CALL(cali_set_string, (uint64_t id, const char *text), (id, text), set_text(id, text))     \
    CALL(cali_begin_int, (uint64_t id, int value), (id, value), begin_number(id, value))       \
    CALL(cali_set_int, (uint64_t id, int value), (id, value), set_number(id, value))           \
    CALL(cali_set_int_byname, (const char *key, int value), (key, value),                      \
         set_number(find_attribute(key), value))                                               \
    CALL(cali_end, (uint64_t id), (id), end_attribute(id))                                     \
    CALL(cali_begin_string_byname, (const char *key, const char *text), (key, text),           \
         begin_text(find_attribute(key), text))                                                \
    CALL(cali_set_string_byname, (const char *key, const char *text), (key, text),             \
         set_text(find_attribute(key), text))                                                  \
    CALL(cali_begin_int_byname, (const char *key, int value), (key, value),                    \
         begin_number(find_attribute(key), value))                                             \
    CALL(cali_end_byname, (const char *key), (key), end_attribute(find_attribute(key)))        \
    CALL(cali_set_global_string_byname, (const char *key, const char *text), (key, text),      \
         metadata_set(key, text))                                                              \
    CALL(cali_set_global_int_byname, (const char *key, int value), (key, value),               \
         SET_NUMBER(key, "%d", value))                                                         \
    CALL(cali_set_global_uint_byname, (const char *key, unsigned long value), (key, value),    \
         SET_NUMBER(key, "%lu", value))                                                        \
    CALL(cali_set_global_double_byname, (const char *key, double value), (key, value),         \
         SET_NUMBER(key, "%.15g", value))                                                      \
    /* cali::Function, cali::ScopeAnnotation and cali::Loop, which the C++ macros stand for */ \
    CALL(_ZN4cali8FunctionC1EPKc, (void *object, const char *name), (object, name),            \
         begin("region", name))                                                                \
    CALL(_ZN4cali8FunctionD1Ev, (void *object), (object), end("region"))                       \
    CALL(_ZN4cali15ScopeAnnotationC1EPKc, (void *object, const char *name), (object, name),    \
         begin("region", name))                                                                \
    CALL(_ZN4cali15ScopeAnnotationD1Ev, (void *object), (object), end("region"))               \
    CALL(_ZN4cali4LoopC1EPKc, (void *object, const char *name), (object, name),                \
         begin_keyed(key_of_object(object), name))                                             \
    CALL(_ZN4cali4Loop3endEv, (void *object), (object), end_keyed(key_of_object(object)))      \
    CALL(_ZN4cali4LoopD1Ev, (void *object), (object), end_keyed(key_of_object(object)))

static uint64_t (*find_attribute)(const char *name);
static const char *(*attribute_name)(uint64_t id);
static int (*attribute_properties)(uint64_t id);

/* Adds nothing to names, but gives Caliper a stack of its own. */
static const char domain[] = "";

static __thread struct {
    unsigned calls_in_progress; /* Caliper calls its own functions */
    unsigned depth;
    uint16_t keys[CHECKED_DEPTH]; /* of what began each open region, since ends name only that */
} self;

static uint16_t key_of(const char *attribute)
{
    return (uint16_t)hash_text(attribute, strlen(attribute), 0);
}

static uint16_t key_of_object(const void *object)
{
    return (uint16_t)hash_word((uintptr_t)object);
}

static void begin_keyed(uint16_t key, const char *name)
{
    if (self.depth++ < CHECKED_DEPTH)
        self.keys[self.depth - 1] = key;
    ranges_push(domain, name);
}

static void end_keyed(uint16_t key)
{
    if (self.depth > CHECKED_DEPTH || (self.depth && self.keys[self.depth - 1] == key)) {
        self.depth--;
        ranges_pop(domain);
    }
}

static void begin(const char *attribute, const char *name)
{
    begin_keyed(key_of(attribute), name);
}

static void end(const char *attribute)
{
    end_keyed(key_of(attribute));
}

/* Returns NULL unless its values are regions. */
static const char *name_if_nested(uint64_t id)
{
    return attribute_properties(id) & ATTRIBUTE_IS_NESTED ? attribute_name(id) : NULL;
}

/* Returns NULL unless it counts the iterations of a loop that is recorded. */
static const char *loop_of(uint64_t id)
{
    const char *name = attribute_name(id);
    size_t length = strlen(ITERATION_PREFIX);
    bool is_one = name && strncmp(name, ITERATION_PREFIX, length) == 0;
    return is_one && filter_admits(&options.regions, name + length) ? name + length : NULL;
}

static void begin_text(uint64_t id, const char *text)
{
    const char *attribute = name_if_nested(id);
    if (attribute)
        begin(attribute, text);
}

static void set_text(uint64_t id, const char *text)
{
    const char *attribute = name_if_nested(id);
    if (attribute) {
        end(attribute);
        begin(attribute, text);
    }
}

static void begin_number(uint64_t id, int value)
{
    const char *loop = loop_of(id);
    if (loop) {
        loops_begin_iteration(loop, value);
    } else {
        char text[16];
        snprintf(text, sizeof text, "%d", value);
        begin_text(id, text);
    }
}

static void end_attribute(uint64_t id)
{
    const char *loop = loop_of(id), *attribute = loop ? NULL : name_if_nested(id);
    if (loop)
        loops_end_iteration(loop);
    else if (attribute)
        end(attribute);
}

static void set_number(uint64_t id, int value)
{
    end_attribute(id);
    begin_number(id, value);
}

#define SET_NUMBER(key, format, value)            \
    char text[32];                                \
    snprintf(text, sizeof text, format, (value)); \
    metadata_set(key, text)

/* Caliper goes first, since its first call starts it and a call by name may make the attribute. */
/* NOLINTBEGIN(bugprone-macro-parentheses): the arguments bring their own */
#define WRAPPER(function, parameters, arguments, record) \
    static void(*original_##function) parameters;        \
    static void wrap_##function parameters               \
    {                                                    \
        self.calls_in_progress++;                        \
        original_##function arguments;                   \
        if (self.calls_in_progress == 1) {               \
            int saved_errno = errno;                     \
            record;                                      \
            errno = saved_errno;                         \
        }                                                \
        self.calls_in_progress--;                        \
    }
/* NOLINTEND(bugprone-macro-parentheses) */
CALLS(WRAPPER)

static void attach(const struct elf_object *library, const struct elf_object *program)
{
    (void)program;
    find_attribute = elf_address(library, "cali_find_attribute");
    attribute_name = elf_address(library, "cali_attribute_name");
    attribute_properties = elf_address(library, "cali_attribute_properties");
    if (!find_attribute || !attribute_name || !attribute_properties) {
        process_note_gap(GAP_CALIPER_UNBOUND, library->soname);
        return;
    }
#define REDIRECT(function, ...) \
    original_##function = NULL; \
    binding_redirect(library, #function, (void *)wrap_##function, (void **)&original_##function);
    CALLS(REDIRECT)
}

/* jobprof's own libjobprof-caliper has no snapshots. */
struct binding caliper_binding = {.markers = {"cali_begin_string", "cali_push_snapshot"},
                                  .prefixes = {"cali", "_ZN4"},
                                  .attach = attach,
                                  .gap = GAP_CALIPER_UNBOUND};
