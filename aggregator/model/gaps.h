/* A gap is something that a profile lacks. Each is declared once: in gaps.def, or in its source's
 * folder. A warning says that a rank has a gap. Its text is for people and may hold users' names,
 * so its meaning lies in its code alone. */
#ifndef MODEL_GAPS_H
#define MODEL_GAPS_H

#include "journal/environment.h"
#include "journal/layout.h"
#include "model/table.h"

struct profile;

#define EVERY_FEATURE (~0U)

struct gap {
    const char *code; /* stored in files and shown to scripts, so it never changes */
    unsigned spoils;  /* the features of which some records are missing */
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

struct warning_row {
    int64_t rank; /* NOT_KNOWN for the step as a whole */
    const char *text;
    int64_t count;
    const char *code;
};

extern const struct schema warning_schema;

/* Adds nothing unless `count` is above 0. */
void profile_warn(struct profile *profile, int64_t rank, const struct gap *gap, const char *detail,
                  int64_t count);

/* For what each process of a rank may have to say: adds nothing if the rank has said it. */
void profile_warn_once(struct profile *profile, int64_t rank, const struct gap *gap,
                       const char *detail);

/* Counts the rows of `warnings` that tell of a gap. */
size_t warnings_count(const struct table *warnings, const struct gap *gap);

/* In format_5_gaps.c. Gives its code to each warning from a file of format 5, which had none. */
void warnings_upgrade(struct table *warnings);

#endif
