/* Each thread's open regions. Caliper's ends need not name theirs, and a config that starts inside
 * `main` must still show it, so they are kept whether or not anything is being recorded. */
#ifndef CALIPER_API_STACK_H
#define CALIPER_API_STACK_H

#include <caliper/cali.h>
#include <stdbool.h>

void stack_begin(cali_id_t attribute, const char *name);

/* Ends the attribute's innermost region; with a name, the innermost that has it. */
void stack_end(cali_id_t attribute, const char *name);

bool stack_has_on_top(cali_id_t attribute);

/* Returns the innermost region's name, or NULL. */
const char *stack_top(void);

/* Has the recorder begin the regions that were opened before it started. */
void stack_catch_up(void);

/* From now on, notes the level of each name that has one above 0; the second returns it. */
void stack_watch_levels(void);
unsigned stack_level_of(const char *name);

#endif
