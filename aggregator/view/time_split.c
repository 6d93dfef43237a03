#include "view/time_split.h"

#include "analysis/time_split.h"
#include "util/alloc.h"
#include "view/json_values.h"

#include <stdlib.h>

#define LEAST_SHARE_TOLD 0.01

struct part_words part_words(enum split_part part)
{
#define KEYS(part, key) [part] = {key, key "_s"},
    static const char *const keys[SPLIT_PARTS][2] = {SPLIT_PART_LIST(KEYS)};
    static const char *const words[SPLIT_PARTS][2] = {
        [SPLIT_PROGRAM] = {"compute", "on a CPU, in the program\u2019s own code"},
        [SPLIT_KERNEL] = {"OS kernel", "on a CPU, in system calls and page faults"},
        [SPLIT_HELPERS] = {"compute by workers", "the rank\u2019s other threads or processes work"},
        [SPLIT_FILE_IO] = {"file I/O", "in calls on files, MPI-IO included"},
        [SPLIT_COMMUNICATION] = {"communication", "in MPI, with waits for other ranks"},
        [SPLIT_GPU_WAIT] = {"waiting for the GPU", "while the device works"},
        [SPLIT_CPU_WAIT] = {"waiting for a CPU", "ready to run, with no CPU free"},
        [SPLIT_BLOCKED] = {"blocked or asleep", "on a timer, lock, pipe, socket or child"},
        [SPLIT_SUSPENDED] = {"suspended", "stopped, as by scontrol suspend"},
        [SPLIT_UNEXPLAINED] = {"not measured", "paused, or out of jobprof\u2019s sight"},
    };
    return (struct part_words){keys[part][0], keys[part][1], words[part][0], words[part][1]};
}

size_t parts_by_time(const struct time_split *split, enum split_part parts[SPLIT_PARTS])
{
    size_t *order = falling_order(split->s, SPLIT_PARTS), count = 0;
    for (size_t i = 0; i < SPLIT_PARTS; i++) {
        parts[i] = (enum split_part)order[i];
        count += split->s[i] > 0;
    }
    free(order);
    return count;
}

char *split_phrase(const struct time_split *split, size_t most, int decimals)
{
    enum split_part parts[SPLIT_PARTS];
    size_t count = parts_by_time(split, parts);
    double total_s = split_total_s(split);
    if (!isfinite(total_s) || !count || split->s[SPLIT_UNEXPLAINED] == total_s)
        return xstrdup(part_words(SPLIT_UNEXPLAINED).name);
    struct buffer text;
    FILE *out = buffer_open(&text);
    for (size_t i = 0; i < count && i < most; i++) {
        double share = split->s[parts[i]] / total_s;
        if (share >= LEAST_SHARE_TOLD)
            fprintf(out, "%s%.*f%% %s", i ? ", " : "", decimals, 100 * share,
                    part_words(parts[i]).name);
    }
    return buffer_close(&text);
}

json_t *json_of_split(const struct time_split *split)
{
    json_t *object = json_object();
    for (enum split_part part = 0; part < SPLIT_PARTS; part++)
        json_put(object, part_words(part).seconds_key, json_of_real(split->s[part]));
    return object;
}

json_t *page_parts(void)
{
    json_t *parts = json_array();
    for (enum split_part part = 0; part < SPLIT_PARTS; part++) {
        struct part_words words = part_words(part);
        json_array_append_new(parts, json_pack("[s, s, s]", words.key, words.name, words.meaning));
    }
    return parts;
}

json_t *page_split(const struct time_split *split)
{
    json_t *seconds = json_array();
    for (enum split_part part = 0; part < SPLIT_PARTS; part++)
        json_array_append_new(seconds, json_of_real(split->s[part]));
    return seconds;
}

void split_columns(struct listing *out, const void *item)
{
    const struct time_split *split = item;
#define SHOW_PART(part, key) \
    SHOW_SECONDS(out, "split_" key "_s", split->s[part], .title = part_words(part).name);
    SPLIT_PART_LIST(SHOW_PART)
}
