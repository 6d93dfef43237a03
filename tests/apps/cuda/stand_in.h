/* How the test's three parts meet: the program (play.c), the driver (driver.c), and CUPTI
 * (stand_in.c), which attaches itself to the driver as the real one does. */
#ifndef STAND_IN_H
#define STAND_IN_H

#include <cupti.h>
#include <stdbool.h>

/* Durations that are none. */
enum {
    UNTIMED = 0,
    RUNNING = -1,
};

struct work {
    CUpti_ActivityKind kind;
    const char *name;
    int copy_kind;
    long bytes, ns, device, stream;
    uint32_t id;
};

struct stand_in {
    /* The id of a call, by CUPTI's own name for it, in any version of that. 0 if it has none. */
    uint32_t (*find_call)(CUpti_CallbackDomain domain, const char *name, const char **full_name);
    void (*notify)(CUpti_CallbackDomain domain, uint32_t id, const void *data);
    void (*run)(const struct work *work);
    /* Ends the operations that are RUNNING, after `ns`. */
    void (*complete)(long ns);
    /* Returns once the module has drained all that was there before. */
    void (*await_drain)(void);
    /* Holds CUPTI's lock for good, as a thread that a signal interrupted does. */
    void (*jam)(void);
    void (*print_state)(void);
};

extern const struct stand_in *driver_cupti;

#endif
