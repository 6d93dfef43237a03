/* What annotations keep for each thread, beside its tree. */
#ifndef ANNOTATIONS_STATE_H
#define ANNOTATIONS_STATE_H

#include "core/thread.h"

struct annotated_thread {
    struct map loops, declared; /* region -> record */
};
SOURCE_THREAD_STATE(annotations, struct annotated_thread)

#endif
