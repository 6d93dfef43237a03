#include "caliper/config/manager.h"

#include "caliper/config/channel.h"
#include "caliper/config/parse.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define NO_MEMORY "Out of memory"

struct jobprof_manager {
    struct jobprof_channel **channels;
    size_t count;
    struct texts defaults;
    struct texts config_defaults; /* each is a config's name, a space, and an option */
    struct texts extras;
    char error[ERROR_BYTES];
};

struct jobprof_manager *jobprof_private_manager_create(void)
{
    caliper_lock();
    struct jobprof_manager *manager = calloc(1, sizeof *manager);
    caliper_unlock();
    return manager;
}

void jobprof_private_manager_destroy(struct jobprof_manager *manager)
{
    if (!manager)
        return;
    for (size_t i = 0; i < manager->count; i++)
        jobprof_private_channel_release(manager->channels[i]);
    texts_destroy(&manager->defaults);
    texts_destroy(&manager->config_defaults);
    texts_destroy(&manager->extras);
    free(manager->channels);
    free(manager);
}

static void copy_texts(struct texts *to, const struct texts *from)
{
    for (size_t i = 0; i < from->count; i++)
        texts_add(to, strdup(from->items[i]));
}

/* Adds a default to the options of a config that takes it. */
static void apply_default(const struct config *config, const char *entry, struct texts *options,
                          struct reader *reader)
{
    size_t length = strcspn(entry, "=");
    char *key = strndup(entry, length);
    if (!key || strncmp(key, METADATA_PREFIX, strlen(METADATA_PREFIX)) == 0)
        texts_add(options, key ? strdup(entry) : NULL);
    else if (config_takes(config, option_named(key)) || strcmp(key, "metadata") == 0)
        parse_option(reader, key, entry + length + 1, options);
    free(key);
}

/* From the weakest to the strongest. */
static struct texts options_for(const struct jobprof_manager *manager, const struct parsed *parsed,
                                const struct parsed_config *own, struct reader *reader)
{
    struct texts options = {0};
    const char *name = own->config->name;
    for (size_t i = 0; i < manager->defaults.count; i++)
        apply_default(own->config, manager->defaults.items[i], &options, reader);
    for (size_t i = 0; i < parsed->defaults.count; i++)
        apply_default(own->config, parsed->defaults.items[i], &options, reader);
    for (size_t i = 0, length = strlen(name); i < manager->config_defaults.count; i++) {
        const char *entry = manager->config_defaults.items[i];
        if (strncmp(entry, name, length) == 0 && entry[length] == ' ')
            apply_default(own->config, entry + length + 1, &options, reader);
    }
    copy_texts(&options, &own->options);
    if (options_find(&options, "output"))
        config_check_output(own->config, options_find(&options, "output"), reader);
    if (options.is_short)
        reader_fail(reader, NO_MEMORY);
    return options;
}

/* Leaves each config with all of its options. */
static bool resolve(const struct jobprof_manager *manager, struct reader *reader,
                    struct parsed *parsed, bool allows_extras)
{
    if (parse_configs(reader, parsed) && parsed->extras.count && !allows_extras)
        reader_fail(reader, "Unknown config or parameter: %s", parsed->extras.items[0]);
    for (size_t i = 0; !*reader->error && i < parsed->count; i++) {
        struct texts options = options_for(manager, parsed, &parsed->configs[i], reader);
        texts_destroy(&parsed->configs[i].options);
        parsed->configs[i].options = options;
    }
    return !*reader->error;
}

static void take_parsed(struct jobprof_manager *manager, struct parsed *parsed)
{
    copy_texts(&manager->defaults, &parsed->defaults);
    copy_texts(&manager->extras, &parsed->extras);
    for (size_t i = 0; i < parsed->count; i++) {
        struct jobprof_channel **more =
            realloc(manager->channels, (manager->count + 1) * sizeof(struct jobprof_channel *));
        manager->channels = more ? more : manager->channels;
        if (more && (more[manager->count] =
                         channel_create(parsed->configs[i].config, &parsed->configs[i].options)))
            manager->count++;
        else
            strcpy(manager->error, NO_MEMORY);
    }
}

bool jobprof_private_manager_add(struct jobprof_manager *manager, const char *configs,
                                 bool allows_extras)
{
    if (!manager)
        return false;
    caliper_lock();
    struct reader reader = {configs ? configs : ""};
    struct parsed parsed = {0};
    if (!resolve(manager, &reader, &parsed, allows_extras))
        memcpy(manager->error, reader.error, sizeof manager->error);
    else if (!*manager->error)
        take_parsed(manager, &parsed);
    parsed_destroy(&parsed);
    caliper_unlock();
    return !*manager->error;
}

char *jobprof_private_manager_check(const struct jobprof_manager *manager, const char *configs,
                                    bool allows_extras)
{
    caliper_lock();
    struct reader reader = {configs ? configs : ""};
    struct parsed parsed = {0};
    char *error = !manager                                            ? strdup(NO_MEMORY)
                  : resolve(manager, &reader, &parsed, allows_extras) ? NULL
                                                                      : strdup(reader.error);
    parsed_destroy(&parsed);
    caliper_unlock();
    return error;
}

const char *jobprof_private_manager_error(const struct jobprof_manager *manager)
{
    return !manager ? NO_MEMORY : *manager->error ? manager->error : NULL;
}

static void set_error(struct jobprof_manager *manager, const char *first, const char *second)
{
    caliper_lock();
    if (manager)
        snprintf(manager->error, sizeof manager->error, "%s %s", first, second);
    caliper_unlock();
}

/* The value is checked only when a config takes it, so a default for one that is never used, such
 * as spot, does no harm. */
void jobprof_private_manager_set_default(struct jobprof_manager *manager, const char *config,
                                         const char *key, const char *value)
{
    key = key ? key : "";
    value = value ? value : "";
    caliper_lock();
    if (config && !config_named(config))
        set_error(manager, "Unknown config:", config);
    else if (!option_named(key) && strcmp(key, "metadata") != 0 &&
             !(config && config_named(config)->is_refused))
        set_error(manager, "Unknown option:", key);
    else if (manager && config)
        texts_add(&manager->config_defaults, format_text("%s %s=%s", config, key, value));
    else if (manager)
        texts_add(&manager->defaults, format_text("%s=%s", key, value));
    caliper_unlock();
}

void jobprof_private_manager_load(struct jobprof_manager *manager, const char *path)
{
    (void)path;
    set_error(manager, "load", NO_JSON_SPECS);
}

void jobprof_private_manager_add_config_spec(struct jobprof_manager *manager, const char *json)
{
    (void)json;
    set_error(manager, "add_config_spec", NO_JSON_SPECS);
}

void jobprof_private_manager_add_option_spec(struct jobprof_manager *manager, const char *json)
{
    (void)json;
    set_error(manager, "add_option_spec", NO_JSON_SPECS);
}

static void for_each_channel(struct jobprof_manager *manager,
                             void (*act)(struct jobprof_channel *channel))
{
    caliper_lock();
    for (size_t i = 0; manager && i < manager->count; i++)
        act(manager->channels[i]);
    caliper_unlock();
}

void jobprof_private_manager_start(struct jobprof_manager *manager)
{
    for_each_channel(manager, jobprof_private_channel_start);
}

void jobprof_private_manager_stop(struct jobprof_manager *manager)
{
    for_each_channel(manager, jobprof_private_channel_stop);
}

void jobprof_private_manager_flush(struct jobprof_manager *manager)
{
    caliper_lock();
    if (manager)
        channels_flush(manager->channels, manager->count);
    caliper_unlock();
}

void manager_clear(struct jobprof_manager *manager)
{
    for_each_channel(manager, channel_clear);
}

const char *jobprof_private_manager_extra(const struct jobprof_manager *manager, size_t index,
                                          const char **value)
{
    if (!manager || index >= manager->extras.count / 2)
        return NULL;
    *value = manager->extras.items[2 * index + 1];
    return manager->extras.items[2 * index];
}

struct jobprof_channel *jobprof_private_manager_channel(const struct jobprof_manager *manager,
                                                        size_t index)
{
    caliper_lock();
    struct jobprof_channel *channel =
        manager && index < manager->count ? channel_retain(manager->channels[index]) : NULL;
    caliper_unlock();
    return channel;
}

struct jobprof_channel *jobprof_private_manager_take_channel(struct jobprof_manager *manager,
                                                             size_t index)
{
    caliper_lock();
    struct jobprof_channel *channel =
        manager && index < manager->count ? manager->channels[index] : NULL;
    if (channel)
        memmove(manager->channels + index, manager->channels + index + 1,
                (--manager->count - index) * sizeof(struct jobprof_channel *));
    caliper_unlock();
    return channel;
}
