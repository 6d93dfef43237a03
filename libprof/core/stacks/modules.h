/* The loaded objects, in a table that a signal handler can search while another thread changes it.
 * What it says of addresses may be out of date, so they are read only through a peeker.
 *
 * The sampler keeps the table whole, by scans. Without them it costs nothing until it is asked for
 * an address, and then takes in just that object. */
#ifndef CORE_STACKS_MODULES_H
#define CORE_STACKS_MODULES_H

#include "core/loader/elf_object.h"
#include "core/stacks/address_range.h"
#include "core/stacks/peek.h"
#include "core/stacks/records.h"

#include <string.h>

enum {
    MOST_FIXED_PARTS = 6
};

struct module {
    uintptr_t base, frame_index; /* the latter is its .eh_frame_hdr, or 0 */
    /* An unloading is noticed only at the next load. Until then, this word tells. */
    uintptr_t mark_address, mark;
    uint32_t record; /* in the journal, or 0 */
    uint8_t role;
    bool must_run_in_place;
    /* What cannot be written. Segments that lie side by side are one. */
    struct address_range fixed[MOST_FIXED_PARTS];
    unsigned seen_in_scan;
    const char *path;
    const Elf64_Phdr *segments;
    uint16_t segment_count;
    bool is_program;
    struct file_identity file;
};

/* Changes whenever the table does. */
extern unsigned modules_generation __attribute__((visibility("hidden")));

/* Changes when an address may have come to mean another object. */
extern unsigned modules_unloadings __attribute__((visibility("hidden")));

typedef void module_visitor(const struct elf_object *object, struct module *module);

/* Returns false if there is no memory for the table. */
bool modules_start(void);

/* Brings the table up to date, and visits each object that is new to it. The loader's lock is held,
 * or the process has one thread. Returns whether some had been unloaded. May change errno. */
bool modules_scan(module_visitor *visit);

/* No more scans will come. */
void modules_end_scans(void);
bool modules_are_scanned(void);

/* Stands in for a scan, where there are none. The loader's lock is held. */
void modules_notice_load(void);

/* Returns the module whose code holds `pc`, or NULL. */
struct module *modules_find(struct peeker *peeker, uintptr_t pc);

/* Returns one of its fixed parts that overlaps `range`, or NULL. */
const struct address_range *module_fixed_part_in(const struct module *module,
                                                 struct address_range range);
bool modules_have_fixed_part_in(struct address_range range);

bool module_is_loaded(struct peeker *peeker, const struct module *module);

/* Opens a module that the caller knows to be loaded. Returns false if it has no symbols. */
bool module_open(const struct module *module, struct elf_object *object);

/* Returns the offset of its record, which is added on first use; or 0 if there is no room. */
uint32_t module_record(struct module *module);

static inline const char *module_file_name(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

/* For the child of a fork. */
void modules_forget_records(void);

#endif
