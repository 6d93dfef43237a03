#include "config/output.h"

#include "util/files.h"
#include "util/text.h"

#include <ctype.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define FIELDS "jxuAa%"

enum {
    LONGEST_FIELD = 100 /* so that two fit in one name */
};

int output_check(const char *pattern, struct error *error)
{
    if (!*pattern)
        return fail(error, "the profile's folder has an empty name");
    if (strlen(pattern) >= PATH_MAX)
        return fail(error, "the name of the profile's folder is too long");
    if (pattern[0] == '~' && pattern[1] != '/')
        return fail(error, "\"%s\": only ~/ stands for a home folder", pattern);
    for (const char *at = pattern; (at = strchr(at, '%')); at += 2)
        if (!at[1] || !strchr(FIELDS, at[1]))
            return fail(error,
                        "unknown field \"%.2s\" in \"%s\"; use %%j, %%x, %%u, %%A, %%a or %%%%", at,
                        pattern);
    return 0;
}

char *output_quote(const char *folder)
{
    struct buffer buffer;
    FILE *out = buffer_open(&buffer);
    char *absolute = path_absolute(folder);
    for (const char *at = absolute; *at; at++)
        fprintf(out, *at == '%' ? "%%%c" : "%c", *at);
    free(absolute);
    return buffer_close(&buffer);
}

static const char *field_value(char letter, const struct step_facts *facts)
{
    switch (letter) {
    case 'j':
        return facts->job_id;
    case 'x':
        return facts->job_name;
    case 'u':
        return facts->user;
    case 'A':
        return facts->array_id ? facts->array_id : facts->job_id;
    case 'a':
        return facts->array_index || !facts->job_id ? facts->array_index : "0";
    default:
        return "%";
    }
}

static void write_field(FILE *out, const char *value)
{
    size_t length = text_whole_bytes(value, LONGEST_FIELD);
    for (size_t i = 0; i < length; i++) {
        bool unfit = value[i] == '/' || (unsigned char)value[i] < ' ' || (!i && value[i] == '.');
        fputc(unfit ? '_' : value[i], out);
    }
    if (!length)
        fputc('_', out);
}

char *output_private(const struct step_facts *facts)
{
    const char *index = facts->index_parent;
    bool has_index = index && *index == '/';
    char *start = has_index || facts->job_home ? output_quote(has_index ? index : facts->job_home)
                                               : xstrdup("~");
    struct buffer pattern;
    FILE *out = buffer_open(&pattern);
    if (has_index)
        fprintf(out, "%s/profiles-%u/", start, geteuid());
    else
        fprintf(out, "%s/.local/state/jobprof/profiles/", start);
    /* Clusters often share homes. */
    for (const char *at = facts->cluster; at && *at && at < facts->cluster + LONGEST_FIELD; at++)
        fputc(isalnum((unsigned char)*at) || *at == '-' ? *at : '_', out);
    fputs(facts->cluster ? "-%j" : "%j", out);
    free(start);
    return buffer_close(&pattern);
}

char *output_expand(const char *pattern, const struct step_facts *facts)
{
    struct buffer buffer;
    FILE *out = buffer_open(&buffer);
    bool from_home = text_starts_with(pattern, "~/") && facts->home;
    const char *start = from_home ? facts->home : facts->submit_folder;
    if (*pattern != '/' && start)
        fprintf(out, "%s%s", start, text_ends_with(start, "/") ? "" : "/");
    while (from_home || text_starts_with(pattern, "./")) {
        pattern += 1 + strspn(pattern + 1, "/");
        from_home = false;
    }
    for (const char *at = pattern; *at; at++) {
        const char *value = at[0] == '%' && at[1] ? field_value(at[1], facts) : NULL;
        if (value)
            write_field(out, value);
        else
            fputc(*at, out);
        at += value != NULL;
    }
    char *folder = path_absolute(buffer_close(&buffer));
    free(buffer.text);
    return folder;
}
