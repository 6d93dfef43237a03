#include "config/key_names.h"

#include "util/files.h"
#include "util/text.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

static const struct column columns[] = {TEXT_COLUMN(struct key_name, name)};
static const struct schema schema = SCHEMA_OF(struct key_name, columns);

static void add(struct key_names *names, const char *prefix, const struct key *key)
{
    char *name = xformat("%s%s", prefix, key->name);
    table_append(&names->all, &(struct key_name){name, key});
    free(name);
}

void key_names_init(struct key_names *names, enum settings_kind kind)
{
    *names = (struct key_names){.all.schema = &schema, .kind = kind};
    for (int id = FIRST_SITE_KEY; kind == SITE_SETTINGS && id < KEY_COUNT; id++)
        add(names, "", &keys[id]);
    for (int id = KEY_PROFILE; id < FIRST_SITE_KEY; id++) {
        if (kind != SITE_SETTINGS) {
            add(names, "", &keys[id]);
            continue;
        }
        add(names, SITE_DEFAULTS, &keys[id]);
        add(names, SITE_AUTOMATIC, &keys[id]);
        add(names, SITE_LOCKED, &keys[id]);
        if (key_can_be_capped(&keys[id]))
            add(names, SITE_CAPS, &keys[id]);
    }
    if (kind == JOB_SETTINGS)
        add(names, "", &keys[KEY_PRESET]);
}

void key_names_destroy(struct key_names *names)
{
    table_clear(&names->all);
}

char *key_name_in(const char *section, const char *written)
{
    char *name = xformat("%s%s%s", section, *section ? "." : "", written);
    for (char *at = name; *at; at++)
        *at = (char)(*at == '-' || *at == ' ' ? '_' : tolower((unsigned char)*at));
    return name;
}

/* Returns what follows the section in a name that lies within it, or NULL. */
static const char *within(const char *name, const char *section)
{
    size_t length = strlen(section);
    if (!length)
        return name;
    return text_starts_with(name, section) && name[length] == '.' ? name + length + 1 : NULL;
}

const struct key_name *key_names_find(const struct key_names *names, const char *name)
{
    FOR_EACH_ROW (const struct key_name, entry, &names->all)
        if (strcmp(entry->name, name) == 0 ||
            (entry->key->type == VALUE_METADATA && within(name, entry->name)))
            return entry;
    return NULL;
}

const char *key_names_example(const struct key_names *names, const char *section)
{
    FOR_EACH_ROW (const struct key_name, entry, &names->all)
        if (within(entry->name, section))
            return within(entry->name, section);
    return NULL;
}

/* Lists what may be written in a section: single words, or with `dotted` the whole of each name. */
static struct names list_section(const struct key_names *names, const char *section, bool dotted)
{
    struct names words = {0};
    FOR_EACH_ROW (const struct key_name, entry, &names->all) {
        const char *rest = within(entry->name, section);
        char *word = rest ? xstrndup(rest, dotted ? strlen(rest) : strcspn(rest, ".")) : NULL;
        if (word && !names_contain(&words, word))
            names_add(&words, word);
        else
            free(word);
    }
    return words;
}

static int nearest_of(const struct names *words, const char *word)
{
    return text_nearest(word, (const char *const *)words->items, words->count);
}

bool key_names_resemble(const struct key_names *names, const char *written)
{
    struct names words = list_section(names, "", false);
    char *word = key_name_in("", written);
    word[strcspn(word, ".")] = '\0';
    bool resembles = nearest_of(&words, word) >= 0;
    free(word);
    names_destroy(&words);
    return resembles;
}

/* For a key that exists, in another section. */
static char *advise_section(const struct key_names *names, const char *word)
{
    char *ending = xformat(".%s", word), *middle = xformat(".%s.", word), *advice = NULL;
    FOR_EACH_ROW (const struct key_name, entry, &names->all) {
        const char *at = text_ends_with(entry->name, ending)
                             ? entry->name + strlen(entry->name) - strlen(ending)
                             : strstr(entry->name, middle);
        if (!advice && at)
            advice = xformat("it belongs under \"%.*s\"", (int)(at - entry->name), entry->name);
        else if (!advice && *word && (strcmp(entry->name, word) == 0 || within(entry->name, word)))
            advice = xstrdup("it belongs at the top, not indented");
    }
    free(ending);
    free(middle);
    return advice;
}

static bool belongs_to_site(const struct key_names *names, const char *section, const char *word)
{
    struct key_names site;
    key_names_init(&site, SITE_SETTINGS);
    bool belongs = names->kind != SITE_SETTINGS && !*section && key_names_resemble(&site, word);
    key_names_destroy(&site);
    return belongs;
}

char *key_names_advise(const struct key_names *names, const char *section, const char *written)
{
    char *word = key_name_in("", written), *advice = NULL;
    struct names words = list_section(names, section, strchr(word, '.') != NULL);
    int nearest = nearest_of(&words, word);
    if (nearest >= 0 && words.items)
        advice = xformat("did you mean \"%s\"?", words.items[nearest]);
    else if (belongs_to_site(names, section, word))
        advice = xstrdup("only the site's file can set that");
    else if (!within(section, "caps") && strcmp(section, "caps") != 0)
        advice = advise_section(names, word);
    if (!advice) {
        char *list = names_join(&words, ", ");
        advice = xformat("the keys here are %s", list);
        free(list);
    }
    names_destroy(&words);
    free(word);
    return advice;
}
