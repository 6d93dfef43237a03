/* The Kokkos tool: kernels, regions, sections and deep copies become regions. It asks for no
 * fences, so a kernel that runs on a device has the time of its launch here. */
#include "annotations/range_host.h"
#include "journal/layout.h"

#include <ctype.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#pragma weak jobprof_connect_ranges

#define EXPORTED __attribute__((visibility("default")))

static struct range_host host;

/* They add nothing to names, but keep two stacks apart. */
static const char regions[] = "", kernels[] = "";

static pthread_mutex_t sections_lock = PTHREAD_MUTEX_INITIALIZER;
static struct section {
    char *name;     /* NULL if the place is free */
    uint64_t range; /* 0 while it is stopped */
} * sections;
static uint32_t section_count;

__attribute__((constructor)) static void connect(void)
{
    if (jobprof_connect_ranges)
        jobprof_connect_ranges(RANGE_HOST_VERSION, &host);
}

/* Its first member. */
EXPORTED void kokkosp_request_tool_settings(uint32_t count, bool *requires_global_fencing)
{
    if (count)
        *requires_global_fencing = false;
}

/* In older releases, a kernel with no label has its functor's mangled type, and then perhaps a
 * slash and its tag's. In doubt it is a label: "5point" could be either. */
static bool is_type(const char *label)
{
    size_t length = strcspn(label, "/");
    for (const char *at = label; *at; at++)
        if (!isalnum((unsigned char)*at) && !strchr("_$./", *at))
            return false;
    if (*label == 'N' || *label == 'Z') /* in a namespace, a class or a function */
        return label[1] && strchr("123456789NLZS", label[1]) && memchr(label, 'E', length) &&
               strcspn(label, "123456789") < 4;
    char *name;
    size_t stated = isdigit((unsigned char)*label) ? strtoul(label, &name, 10) : 0;
    size_t left = stated ? length - (size_t)(name - label) : 0;
    if (stated < 3 || stated > left)
        return false;
    return stated < left ? name[stated] == 'I' : isupper((unsigned char)*name);
}

static void begin_kernel(const char *label, uint64_t *id)
{
    *id = 0;
    if (host.push && label && is_type(label)) {
        char name[JOURNAL_NAME_MAX + 1];
        const char *tag = strchr(label, '/');
        if (tag)
            snprintf(name, sizeof name, "_ZTS%.*s/_ZTS%s", (int)(tag - label), label, tag + 1);
        else
            snprintf(name, sizeof name, "_ZTS%s", label);
        host.push_symbol(kernels, name);
    } else if (host.push) {
        host.push(kernels, label);
    }
}

static void end_kernel(void)
{
    if (host.pop)
        host.pop(kernels);
}

#define KERNELS(kind)                                                                             \
    EXPORTED void kokkosp_begin_parallel_##kind(const char *label, uint32_t device, uint64_t *id) \
    {                                                                                             \
        (void)device;                                                                             \
        begin_kernel(label, id);                                                                  \
    }                                                                                             \
    EXPORTED void kokkosp_end_parallel_##kind(uint64_t id)                                        \
    {                                                                                             \
        (void)id;                                                                                 \
        end_kernel();                                                                             \
    }
KERNELS(for)
KERNELS(reduce)
KERNELS(scan)

/* Its arguments describe the two views. */
EXPORTED void kokkosp_begin_deep_copy(void)
{
    if (host.push)
        host.push(kernels, "Kokkos::deep_copy");
}

EXPORTED void kokkosp_end_deep_copy(void)
{
    end_kernel();
}

EXPORTED void kokkosp_push_profile_region(const char *name)
{
    if (host.push)
        host.push(regions, name);
}

EXPORTED void kokkosp_pop_profile_region(void)
{
    if (host.pop)
        host.pop(regions);
}

EXPORTED void kokkosp_profile_event(const char *name)
{
    if (host.mark)
        host.mark(regions, name);
}

EXPORTED void kokkosp_create_profile_section(const char *name, uint32_t *id)
{
    pthread_mutex_lock(&sections_lock);
    for (*id = 0; *id < section_count && sections[*id].name;)
        ++*id;
    struct section *more = *id < section_count ? NULL : realloc(sections, (*id + 1) * sizeof *more);
    if (more) {
        sections = more;
        section_count++;
    }
    if (*id < section_count)
        sections[*id] = (struct section){strdup(name ? name : ""), 0};
    else
        *id = UINT32_MAX;
    pthread_mutex_unlock(&sections_lock);
}

static void set_section(uint32_t id, bool is_started, bool is_kept)
{
    pthread_mutex_lock(&sections_lock);
    struct section *section = id < section_count ? &sections[id] : NULL;
    if (section && host.start && is_started && !section->range) {
        section->range = host.start(regions, section->name);
    } else if (section && !is_started && section->range) {
        host.end(section->range);
        section->range = 0;
    }
    if (section && !is_kept) {
        free(section->name);
        section->name = NULL;
    }
    pthread_mutex_unlock(&sections_lock);
}

EXPORTED void kokkosp_start_profile_section(uint32_t id)
{
    set_section(id, true, true);
}

EXPORTED void kokkosp_stop_profile_section(uint32_t id)
{
    set_section(id, false, true);
}

EXPORTED void kokkosp_destroy_profile_section(uint32_t id)
{
    set_section(id, false, false);
}
