/* What a timeline's format has to spell. The caller has already filtered, clipped and numbered
 * everything, and made slices nest. All text is valid UTF-8, and times count from 0. */
#ifndef EXPORT_WRITER_H
#define EXPORT_WRITER_H

#include "export/output.h"

/* A rank. All that belongs to it is written before the next. Viewers order them by `id`. */
struct process {
    uint32_t id;
    const char *name;
};

/* A row on which slices nest. Its `id` is no other lane's, and no process's. */
struct lane {
    const struct process *process;
    uint32_t id;
    bool is_thread;
    const char *name;
};

/* What a process calls some of its slices. */
struct label {
    uint32_t id; /* from 1; no other label of the process has it */
    char *name;
    const char *category;
    char *spelling; /* the writer's own, NULL at first; freed with the label */
    size_t spelling_size;
};

struct argument {
    const char *name; /* a short word */
    int64_t value;    /* not negative */
};

struct slice {
    struct label *label;
    int64_t begin_ns, end_ns; /* alike for an instant */
    bool is_cut, is_clipped;
    uint64_t first_arrow, arrows; /* those that leave it have consecutive ids */
    uint64_t arriving_arrow;      /* or 0 */
    bool is_partial;              /* a wait that may have gone on for a rank that is not known */
    bool is_message;              /* and so are its arrows; others' are launches */
    const struct argument *arguments;
    size_t argument_count; /* at most 5 */
};

struct timeline_writer {
    void (*start)(struct output *output);
    void (*process)(struct output *output, const struct process *process);
    void (*lane)(struct output *output, const struct lane *lane);
    /* A lane's calls come in order of time. An instant has no end. */
    void (*begin)(struct output *output, const struct lane *lane, const struct slice *slice);
    void (*end)(struct output *output, const struct lane *lane, int64_t end_ns); /* or NULL */
    void (*finish)(struct output *output);                                       /* or NULL */
    /* For the lane of a series, which has values in place of slices, and is not announced. */
    void (*value)(struct output *output, const struct lane *lane, bool is_first, int64_t time_ns,
                  double value);
};

struct time_range {
    int64_t origin_unix_ns; /* not negative */
    int64_t from_ns, to_ns; /* from the origin; the range leaves `to_ns` out */
};

/* What the ranks of one export share. */
struct canvas {
    const struct timeline_writer *writer;
    struct output *output;
    struct time_range range;
    uint32_t last_lane_id;
    uint64_t last_arrow_id;
    bool has_begun;
};

#endif
