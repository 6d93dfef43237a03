/* The time split in words, the same in every report. */
#ifndef VIEW_TIME_SPLIT_H
#define VIEW_TIME_SPLIT_H

#include "view/view.h"

struct part_words {
    const char *key;         /* "file_io" */
    const char *seconds_key; /* "file_io_s" */
    const char *name;        /* reads after a share, as in "20% file I/O" */
    const char *meaning;
};

struct part_words part_words(enum split_part part);

/* Lists the parts from the one with most time down. Returns how many have any. */
size_t parts_by_time(const struct time_split *split, enum split_part parts[SPLIT_PARTS]);

/* As in "62.0% compute, 30.1% file I/O": at most `most` parts, and none under 1%. Free it. */
char *split_phrase(const struct time_split *split, size_t most, int decimals);

/* Each part's seconds under its key. */
json_t *json_of_split(const struct time_split *split);

/* For the page: each part's key, name and meaning; and a split's seconds in the same order. */
json_t *page_parts(void);
json_t *page_split(const struct time_split *split);

/* Of a time_split: "split_program_s" and so on. */
view_columns split_columns;

#endif
