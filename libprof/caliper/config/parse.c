#include "caliper/config/parse.h"

#include <stdlib.h>
#include <string.h>

#define SEPARATORS ",=()"

static bool read_metadata(struct reader *reader, const char *text, struct texts *options)
{
    struct reader own = {text};
    do {
        char *key = reader_word(&own, SEPARATORS), *value = key ? reader_value(&own, key) : NULL;
        if (value && *key && *value)
            texts_add(options, format_text(METADATA_PREFIX "%s=%s", key, value));
        else if (value && (*key || *value))
            reader_fail(&own, "Expected a name and a value, as in %s=1", *key ? key : "size");
        free(key);
        free(value);
    } while (reader_take(&own, ','));
    return reader_take(&own, '\0') || reader_fail_here(&own, "Expected ','") ||
           reader_fail(reader, "metadata: %s", own.error);
}

bool parse_option(struct reader *reader, const char *key, const char *value, struct texts *options)
{
    if (strcmp(key, "metadata") == 0)
        return read_metadata(reader, value, options);
    const struct option *option = option_named(key);
    if (!option)
        return reader_fail(reader, "Unknown option: %s", key);
    if (!*value && option->type != OPTION_FLAG && option->type != OPTION_REFUSED)
        return reader_fail(reader, "Expected value after \"%s=\"", key);
    char *checked = option_check(option, *value ? value : "true", reader);
    if (checked)
        texts_add(options, format_text("%s=%s", key, checked));
    free(checked);
    return !*reader->error && (!options->is_short || reader_fail(reader, "Out of memory"));
}

static void read_option(struct reader *reader, const char *key, struct texts *options)
{
    char *value = reader_value(reader, key);
    if (value)
        parse_option(reader, key, value, options);
    free(value);
}

static void read_own_options(struct reader *reader, struct parsed_config *parsed)
{
    do {
        char *key = reader_word(reader, SEPARATORS);
        if (key &&
            (strcmp(key, "metadata") == 0 || config_takes(parsed->config, option_named(key))))
            read_option(reader, key, &parsed->options);
        else if (key && *key)
            reader_fail(reader, "Unknown option: %s", key);
        free(key);
    } while (reader_take(reader, ','));
    if (!reader_take(reader, ')'))
        reader_fail_here(reader, "Expected ')'");
}

static void read_config(struct reader *reader, const struct config *config, struct parsed *parsed)
{
    struct parsed_config *more = realloc(parsed->configs, (parsed->count + 1) * sizeof *more);
    if (!more) {
        reader_fail(reader, "Out of memory");
        return;
    }
    parsed->configs = more;
    more[parsed->count++] = (struct parsed_config){config};
    if (config->is_refused)
        reader_fail(reader, "%s is not supported: %s", config->name, config->description);
    else if (reader_take(reader, '('))
        read_own_options(reader, &more[parsed->count - 1]);
}

static void read_item(struct reader *reader, const char *name, struct parsed *parsed)
{
    if (config_named(name)) {
        read_config(reader, config_named(name), parsed);
    } else if (strcmp(name, "load") == 0) {
        reader_fail(reader, "load " NO_JSON_SPECS);
    } else if (option_named(name) || strcmp(name, "metadata") == 0) {
        read_option(reader, name, &parsed->defaults);
    } else if (*name) {
        texts_add(&parsed->extras, strdup(name));
        texts_add(&parsed->extras, reader_value(reader, name));
        if (parsed->extras.is_short)
            reader_fail(reader, "Out of memory");
    }
}

bool parse_configs(struct reader *reader, struct parsed *parsed)
{
    do {
        char *name = reader_word(reader, SEPARATORS);
        if (name)
            read_item(reader, name, parsed);
        free(name);
    } while (reader_take(reader, ','));
    if (reader_take(reader, '\0'))
        return true;
    char complaint[] = "Unexpected '?'";
    *strchr(complaint, '?') = *reader->at;
    return reader_fail_here(reader, complaint);
}

void parsed_destroy(struct parsed *parsed)
{
    for (size_t i = 0; i < parsed->count; i++)
        texts_destroy(&parsed->configs[i].options);
    free(parsed->configs);
    texts_destroy(&parsed->defaults);
    texts_destroy(&parsed->extras);
}

const char *options_find(const struct texts *options, const char *key)
{
    size_t length = strlen(key);
    for (size_t i = options->count; i--;)
        if (strncmp(options->items[i], key, length) == 0 && options->items[i][length] == '=')
            return options->items[i] + length + 1;
    return NULL;
}
