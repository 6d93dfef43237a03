/* The parts of the time split that a thread can tell apart while it runs. */
#ifndef JOURNAL_DOING_H
#define JOURNAL_DOING_H

enum doing {
    DOING_PROGRAM,
    DOING_KERNEL,
    DOING_HELPERS,
    DOING_FILES,
    DOING_MPI,
    DOING_GPU_WAIT,
    DOING_CPU_WAIT,
    DOING_BLOCKED,
    DOING_KINDS
};

#endif
