/* A gap is something that a profile can lack. Each is declared once: in gaps.def, or in its
 * source's folder. */
#ifndef MODEL_GAPS_H
#define MODEL_GAPS_H

#include "journal/environment.h"
#include "journal/layout.h"

#include <stdbool.h>

#define EVERY_FEATURE (~0U)

struct gap {
    const char *code; /* stored in files and shown to scripts, so it never changes */
    uint64_t spoils;  /* the features of which some records are missing */
    /* A warning's detail takes the place of its one %s. Without one, the detail is an example, and
     * follows the sentence. */
    const char *sentence;
    unsigned counter; /* COUNTED_AS(its number) if ranks count it in their journals, or 0 */
};

#define COUNTED_AS(journal_gap) ((journal_gap) + 1)

#define GAP(code, ...) extern const struct gap gap_##code;
#include "model/gaps.def"
#undef GAP

/* Returns each declared gap in turn, and NULL from the last on. */
const struct gap *gap_at(size_t index);

/* These return NULL if there is none. A file of a later release may have any code. */
const struct gap *gap_with_code(const char *code);
const struct gap *gap_counted_as(uint32_t journal_gap);

/* 0 for a code that is not known. */
unsigned gap_spoils(const char *code);

/* What lies around an example. */
#define BEFORE_EXAMPLE " (first: \""
#define AFTER_EXAMPLE "\")"

bool gap_takes_example(const struct gap *gap);

/* Returns the sentence with a detail, which may be NULL. Free it. */
char *gap_text(const struct gap *gap, const char *detail);

#endif
