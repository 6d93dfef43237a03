#include "caliper/config/channel.h"

#include "caliper/api/stack.h"
#include "caliper/config/command.h"
#include "caliper/config/filter.h"
#include "caliper/config/parse.h"
#include "caliper/config/recording.h"
#include "journal/environment.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum filter {
    INCLUDE,
    EXCLUDE,
    BRANCHES,
    MPI_INCLUDE,
    MPI_EXCLUDE,
    FILTER_COUNT
};

struct jobprof_channel {
    const struct config *config;
    struct texts options;
    unsigned features; /* what its output shows */
    unsigned references;
    bool is_active, has_started;
    struct jobprof_excerpt *excerpt;

    struct name_filter filters[FILTER_COUNT];
    unsigned level;
    bool is_for_main_thread;
};

static bool is(const struct jobprof_channel *channel, const char *key, const char *wanted)
{
    const char *value = options_find(&channel->options, key);
    return value && strcmp(value, wanted) == 0;
}

static void read_options(struct jobprof_channel *channel)
{
    static const char *const keys[FILTER_COUNT] = {
        "include_regions", "exclude_regions", "include_branches", "mpi.include", "mpi.exclude"};
    for (size_t i = 0; i < FILTER_COUNT; i++)
        if (options_find(&channel->options, keys[i]))
            filter_read(&channel->filters[i],
                        &(struct reader){options_find(&channel->options, keys[i])});
    const char *level = options_find(&channel->options, "level");
    channel->level = level ? (unsigned)(*level - '0') : 0;
    channel->is_for_main_thread = is(channel, "main_thread_only", "true");
    channel->features = FEATURE_REGIONS | channel->config->features;
    for (size_t i = 0; i < channel->options.count; i++) {
        char key[64] = "";
        sscanf(channel->options.items[i], "%63[^=]", key);
        if (option_named(key) && is(channel, key, "true"))
            channel->features |= option_named(key)->features;
    }
}

struct jobprof_channel *channel_create(const struct config *config, struct texts *options)
{
    struct jobprof_channel *channel = malloc(sizeof *channel);
    if (!channel)
        return NULL;
    *channel = (struct jobprof_channel){config, *options, .references = 1};
    *options = (struct texts){0};
    read_options(channel);
    recording_expect(channel->features);
    if (options_find(&channel->options, "sample.frequency"))
        recording_expect_rate(options_find(&channel->options, "sample.frequency"));
    return channel;
}

struct jobprof_channel *channel_retain(struct jobprof_channel *channel)
{
    channel->references++;
    return channel;
}

void jobprof_private_channel_release(struct jobprof_channel *channel)
{
    caliper_lock();
    if (--channel->references == 0) {
        if (channel->excerpt && channel->is_active)
            recording_leave();
        if (channel->excerpt)
            recorder->excerpt_destroy(channel->excerpt);
        for (size_t i = 0; i < FILTER_COUNT; i++)
            filter_destroy(&channel->filters[i]);
        texts_destroy(&channel->options);
        free(channel);
    }
    caliper_unlock();
}

const char *jobprof_private_channel_name(const struct jobprof_channel *channel)
{
    return channel->config->name;
}

bool jobprof_private_channel_is_active(const struct jobprof_channel *channel)
{
    return channel->is_active;
}

void jobprof_private_channel_start(struct jobprof_channel *channel)
{
    caliper_lock();
    cali_init();
    if (!channel->has_started)
        channel->excerpt = recording_new_excerpt(channel->config->name, channel->features);
    if (channel->excerpt && !channel->is_active) {
        recorder->excerpt_set_open(channel->excerpt, true);
        recording_enter();
        if (channel->level)
            stack_watch_levels();
        stack_catch_up();
    }
    channel->has_started = channel->is_active = true;
    caliper_unlock();
}

void jobprof_private_channel_stop(struct jobprof_channel *channel)
{
    caliper_lock();
    if (channel->excerpt && channel->is_active) {
        recording_leave();
        recorder->excerpt_set_open(channel->excerpt, false);
    }
    channel->is_active = false;
    caliper_unlock();
}

void channel_clear(struct jobprof_channel *channel)
{
    struct jobprof_excerpt *fresh = channel->excerpt ? recorder->excerpt_create() : NULL;
    if (fresh) {
        recorder->excerpt_destroy(channel->excerpt);
        recorder->excerpt_set_open(fresh, channel->is_active);
        channel->excerpt = fresh;
    }
}

static bool admits(const struct name_filter *include, const struct name_filter *exclude,
                   const char *name)
{
    return (!include->patterns || filter_matches(include, name)) && !filter_matches(exclude, name);
}

static enum jobprof_choice choose(void *context, const struct jobprof_candidate *candidate)
{
    const struct jobprof_channel *channel = context;
    const struct name_filter *filters = channel->filters;
    const char *name = candidate->name;
    bool is_region = candidate->subject == JOBPROF_REGION;
    if (channel->is_for_main_thread && !candidate->is_on_main_thread)
        return JOBPROF_DROP;
    if (is_region && filter_matches(&filters[BRANCHES], name))
        return JOBPROF_KEEP_BRANCH;

    bool is_kept = !filters[BRANCHES].patterns || candidate->is_in_branch;
    if (is_region)
        is_kept &= admits(&filters[INCLUDE], &filters[EXCLUDE], name) &&
                   (!channel->level || stack_level_of(name) >= channel->level);
    else if (candidate->subject == JOBPROF_MPI_CALL)
        is_kept &= (channel->features & FEATURE_MPI) &&
                   admits(&filters[MPI_INCLUDE], &filters[MPI_EXCLUDE], name);
    else
        is_kept &= (channel->features & FEATURE_GPU) != 0;
    return is_kept ? JOBPROF_KEEP : JOBPROF_DROP;
}

/* Ranks pair their flushes by config and by this number, which a flush for one rank leaves alone.
 */
static unsigned next_meeting(const struct jobprof_channel *channel)
{
    static unsigned meetings[MOST_CONFIGS];
    bool is_alone =
        is(channel, "aggregate_across_ranks", "false") || is(channel, "use.mpi", "false");
    return is_alone ? 0 : meetings[config_number(channel->config)]++;
}

/* aggregator/cli/caliper.c reads these words. */
static void write_output(struct jobprof_channel *channel)
{
    const char *path = recorder->excerpt_save(channel->excerpt, choose, channel);
    if (!path) {
        complain("%s: cannot save what was recorded: %s", channel->config->name, strerror(errno));
        return;
    }
    struct texts words = {0};
    texts_add(&words, strdup("flush"));
    for (size_t i = 0; i < channel->options.count; i++)
        texts_add(&words, strdup(channel->options.items[i]));
    texts_add(&words, format_text("config=%s", channel->config->name));
    texts_add(&words, format_text("excerpt=%s", path));
    texts_add(&words, format_text("features=%u", channel->features));
    texts_add(&words, format_text("flush=%u", next_meeting(channel)));
    texts_add(&words, format_text("folder=%s", recording_shared_folder()));
    command_run(&words, NULL);
    unlink(path);
    texts_destroy(&words);
}

static void set_all_open(struct jobprof_channel *const *channels, size_t count, bool is_open)
{
    for (size_t i = 0; i < count; i++)
        if (channels[i]->excerpt && channels[i]->is_active)
            recorder->excerpt_set_open(channels[i]->excerpt, is_open);
}

void channels_flush(struct jobprof_channel *const *channels, size_t count)
{
    set_all_open(channels, count, false);
    for (size_t i = 0; i < count; i++)
        if (channels[i]->excerpt)
            write_output(channels[i]);
    set_all_open(channels, count, true);
}

void jobprof_private_channel_flush(struct jobprof_channel *channel)
{
    caliper_lock();
    channels_flush(&channel, 1);
    caliper_unlock();
}
