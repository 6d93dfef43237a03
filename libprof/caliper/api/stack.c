#include "caliper/api/stack.h"

#include "caliper/api/attributes.h"
#include "caliper/common.h"

#include <errno.h>
#include <link.h>
#include <pthread.h>
#include <search.h>
#include <stdlib.h>
#include <string.h>

enum {
    MOST_DEPTH = 256, /* more than a profile has */
    NAME_BYTES = 1024,
};

/* Only the pages that are touched take memory. */
struct stack {
    unsigned depth;
    unsigned recorded; /* how many the recorder knows, from the bottom */
    struct region {
        cali_id_t attribute;
        const char *name; /* one of the program's literals, or a copy at `room` */
        char *room;
    } regions[MOST_DEPTH + 1]; /* the one past the top has only its room */
    char names[MOST_DEPTH * NAME_BYTES];
};

static __thread struct stack *own_stack __attribute__((tls_model("initial-exec")));
static pthread_key_t exit_key;
static uintptr_t literals_start, literals_size;

static bool watches_levels;
static void *levelled_names; /* a tree of strings, each with its level in the byte before it */

static void at_thread_exit(void *stack)
{
    own_stack = NULL;
    free(stack);
}

/* Linkers put them in the last segment before the writable ones. A wrong guess only costs time. */
static int find_literals(struct dl_phdr_info *program, size_t size, void *unused)
{
    (void)size, (void)unused;
    for (const ElfW(Phdr) *segment = program->dlpi_phdr;
         segment < program->dlpi_phdr + program->dlpi_phnum; segment++) {
        if (segment->p_type == PT_LOAD && (segment->p_flags & PF_W))
            break;
        if (segment->p_type == PT_LOAD) {
            literals_start = program->dlpi_addr + segment->p_vaddr;
            literals_size = segment->p_memsz;
        }
    }
    return 1;
}

__attribute__((constructor(CONSTRUCT_FIRST))) static void start(void)
{
    pthread_key_create(&exit_key, at_thread_exit);
    dl_iterate_phdr(find_literals, NULL);
}

static __attribute__((noinline)) struct stack *create_stack(void)
{
    int saved_errno = errno;
    cali_init();
    struct stack *stack = malloc(sizeof *stack);
    if (stack) {
        stack->depth = stack->recorded = 0;
        stack->regions[0].room = stack->names;
        pthread_setspecific(exit_key, stack);
    }
    errno = saved_errno;
    return own_stack = stack;
}

static int compare_names(const void *first, const void *second)
{
    return strcmp(first, second);
}

static void note_level(const struct region *region)
{
    unsigned level = attribute_level(attribute_of(region->attribute));
    if (!level)
        return;
    caliper_lock();
    char *copy = tfind(region->name, &levelled_names, compare_names)
                     ? NULL
                     : format_text("%u%s", level, region->name);
    if (copy && !tsearch(copy + 1, &levelled_names, compare_names))
        free(copy);
    caliper_unlock();
}

void stack_watch_levels(void)
{
    watches_levels = true;
    for (unsigned i = 0; own_stack && i < own_stack->depth && i < MOST_DEPTH; i++)
        note_level(&own_stack->regions[i]);
}

unsigned stack_level_of(const char *name)
{
    caliper_lock();
    char **known = tfind(name, &levelled_names, compare_names);
    unsigned level = known ? (unsigned)((*known)[-1] - '0') : 0;
    caliper_unlock();
    return level;
}

static __attribute__((noinline)) void record_up_to(struct stack *stack, unsigned depth)
{
    for (; stack->recorded < depth && stack->recorded < MOST_DEPTH; stack->recorded++) {
        if (watches_levels)
            note_level(&stack->regions[stack->recorded]);
        recorder->begin(stack->regions[stack->recorded].name);
    }
}

void stack_catch_up(void)
{
    if (own_stack && recorder->begin)
        record_up_to(own_stack, own_stack->depth);
}

static __attribute__((noinline)) void begin_slowly(cali_id_t attribute, const char *name)
{
    struct stack *stack = own_stack ? own_stack : create_stack();
    if (!stack || stack->depth++ >= MOST_DEPTH)
        return;
    struct region *region = &stack->regions[stack->depth - 1];
    name = name ? name : "";
    size_t length = strnlen(name, NAME_BYTES - 1);
    region->attribute = attribute;
    region->room[length] = '\0';
    region->name = memcpy(region->room, name, length);
    region[1].room = region->room + length + 1;
    stack_catch_up();
}

void stack_begin(cali_id_t attribute, const char *name)
{
    struct stack *stack = own_stack;
    if (!stack || stack->depth >= MOST_DEPTH || (uintptr_t)name - literals_start >= literals_size) {
        begin_slowly(attribute, name);
        return;
    }
    struct region *region = &stack->regions[stack->depth++];
    region->attribute = attribute;
    region->name = name;
    region[1].room = region->room;
    if (recorder->begin)
        record_up_to(stack, stack->depth);
}

static bool matches(const struct region *region, cali_id_t attribute, const char *name)
{
    return region->attribute == attribute &&
           (!name || name == region->name || strncmp(region->name, name, NAME_BYTES - 1) == 0);
}

/* Takes off the region at `depth`, and those above it. */
static inline void pop_to(struct stack *stack, unsigned depth)
{
    const struct region *region = &stack->regions[depth];
    stack->depth = depth;
    if (stack->recorded > depth) {
        bool is_loop = region->attribute == LOOP_ID && recorder->loop_end;
        stack->recorded = depth;
        (is_loop ? recorder->loop_end : recorder->end)(region->name);
    }
}

static __attribute__((noinline)) void end_slowly(cali_id_t attribute, const char *name)
{
    struct stack *stack = own_stack ? own_stack : create_stack();
    if (!stack)
        return;
    if (stack->depth > MOST_DEPTH) {
        stack->depth--;
        return;
    }
    unsigned depth = stack->depth;
    while (depth && !matches(&stack->regions[depth - 1], attribute, name))
        depth--;
    if (depth)
        pop_to(stack, depth - 1);
    else /* another interface may have begun it; if not, the report says so */
        (attribute == LOOP_ID ? jobprof_loop_end
                              : jobprof_end)(name ? name : attribute_of(attribute)->name);
}

void stack_end(cali_id_t attribute, const char *name)
{
    struct stack *stack = own_stack;
    unsigned top = stack ? stack->depth - 1 : MOST_DEPTH;
    if (top < MOST_DEPTH && stack->regions[top].attribute == attribute &&
        (!name || name == stack->regions[top].name))
        pop_to(stack, top);
    else
        end_slowly(attribute, name);
}

static const struct region *top(void)
{
    const struct stack *stack = own_stack;
    if (!stack || !stack->depth)
        return NULL;
    return &stack->regions[(stack->depth < MOST_DEPTH ? stack->depth : MOST_DEPTH) - 1];
}

bool stack_has_on_top(cali_id_t attribute)
{
    return top() && top()->attribute == attribute;
}

const char *stack_top(void)
{
    return top() ? top()->name : NULL;
}
