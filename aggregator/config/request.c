#include "config/request.h"

#include "config/file.h"
#include "config/output.h"
#include "config/presets.h"
#include "config/spec.h"
#include "config/values.h"
#include "util/text.h"
#include "util/user.h"

#include <stdlib.h>
#include <string.h>

#define PRESET "preset."
#define JOB_FILE "file."
#define COMMAND "command."
#define SUBMIT_FOLDER "submit_folder"
#define COMMAND_SOURCE "command line"

static const char *const layers[] = {PRESET, JOB_FILE, COMMAND};

static void remove_rows(struct request *request, const char *prefix)
{
    struct table kept = NO_SETTINGS;
    FOR_EACH_ROW (const struct setting_row, row, &request->rows)
        if (!text_starts_with(row->key, prefix))
            table_append(&kept, row);
    table_clear(&request->rows);
    request->rows = kept;
}

static int add_preset(struct request *request, const char *name, struct error *error)
{
    char *path = preset_path(name), *source = xformat("preset %s", name);
    struct table preset = NO_SETTINGS;
    int result = path ? settings_load(path, PRESET_SETTINGS, &preset, error) : 0;
    FOR_EACH_ROW (const struct setting_row, row, &preset)
        settings_override(&request->rows, PRESET,
                          &(struct setting_row){row->key, row->value, source});
    table_clear(&preset);
    free(source);
    free(path);
    return result;
}

static int add_file(struct request *request, const char *path, struct error *error)
{
    struct table file;
    char *expanded = user_expand_home(path);
    int result = settings_load(expanded, JOB_SETTINGS, &file, error);
    free(expanded);
    if (result == 0)
        result = add_preset(request, settings_text(&file, KEY_PRESET), error);
    /* Naming a file asks for a profile, whatever the job's own file said. */
    settings_override(&request->rows, JOB_FILE,
                      &(struct setting_row){keys[KEY_PROFILE].name, "", path});
    if (!*settings_find(&request->rows, JOB_FILE "profile")->value)
        remove_rows(request, JOB_FILE "profile");
    settings_overlay(&request->rows, JOB_FILE, &file, "");
    table_clear(&file);
    return result;
}

static void add_from_command(struct request *request, enum key_id key, char *value)
{
    settings_put(&request->rows, COMMAND,
                 &(struct setting_row){keys[key].name, value, COMMAND_SOURCE});
    free(value);
}

static int add_spec(struct request *request, const char *text, struct error *error)
{
    struct spec spec;
    int result = spec_parse(text, &spec, error);
    if (result == 0 && spec.file)
        result = add_file(request, spec.file, error);
    for (size_t i = 0; result == 0 && i < spec.presets.count; i++)
        result = add_preset(request, spec.presets.items[i], error);
    if (spec.presets.count)
        add_from_command(request, KEY_PRESET, names_join(&spec.presets, ","));
    /* A file that is named alone may say `none`; any word beside it asks for a profile. */
    remove_rows(request, COMMAND "profile");
    if (!spec.file || strcmp(spec.file, text) != 0)
        add_from_command(request, KEY_PROFILE, feature_change_text(spec.features));
    spec_destroy(&spec);
    return result;
}

void request_fix_folder(struct request *request, const char *folder)
{
    add_from_command(request, KEY_OUTPUT, *folder ? output_quote(folder) : xstrdup(""));
}

int request_set(struct request *request, enum key_id key, const char *text, struct error *error)
{
    char *value = value_normalise(&keys[key], text, error);
    if (!value)
        return -1;
    add_from_command(request, key, value);
    return 0;
}

static int add_folder(struct request *request, const char *folder, struct error *error)
{
    char *path = user_expand_home(folder);
    request_fix_folder(request, path);
    free(path);
    return output_check(settings_find(&request->rows, COMMAND "output")->value, error);
}

int request_freeze(struct request *request, const char *spec, const char *folder,
                   const char *inherited, bool inside_job, struct error *error)
{
    if (request_decode(request, inherited, error) < 0)
        return -1;
    if (spec && !inside_job) /* a new job that speaks for itself */
        table_clear(&request->rows);
    if ((spec && add_spec(request, spec, error) < 0) ||
        (folder && add_folder(request, folder, error) < 0))
        return -1;
    if (!inherited || !inside_job) {
        const char *jobs = inside_job ? getenv("SLURM_SUBMIT_DIR") : NULL;
        char *here = path_absolute(jobs ? jobs : ".");
        settings_put(&request->rows, "", &(struct setting_row){SUBMIT_FOLDER, here, ""});
        free(here);
    }
    char *line = request_encode(request);
    size_t size = strlen(line);
    free(line);
    if (size > MOST_REQUEST_BYTES)
        return fail(error,
                    "%s: the settings take %zu KiB of the job's environment, and the limit is %d",
                    spec ? spec : "the request", (size >> 10) + 1, MOST_REQUEST_BYTES >> 10);
    return 0;
}

char *request_encode(const struct request *request)
{
    return settings_encode(&request->rows);
}

/* Returns the job's key that a row of a request sets, or NULL. */
static const struct key *key_of(const struct setting_row *row)
{
    for (size_t i = 0; i < LENGTH_OF(layers); i++) {
        const struct key *key =
            text_starts_with(row->key, layers[i]) ? key_named(row->key + strlen(layers[i])) : NULL;
        if (key && key < keys + FIRST_SITE_KEY)
            return key;
    }
    return NULL;
}

int request_decode(struct request *request, const char *line, struct error *error)
{
    struct table rows = NO_SETTINGS;
    request->rows = NO_SETTINGS;
    if (!line)
        return 0;
    bool valid = strlen(line) <= MOST_REQUEST_BYTES && settings_decode(line, &rows) == 0;
    FOR_EACH_ROW (const struct setting_row, row, &rows) {
        const struct key *key = key_of(row);
        char *value = key ? value_normalise(key, row->value, error) : NULL;
        valid &= !key || value;
        if (value || strcmp(row->key, SUBMIT_FOLDER) == 0)
            table_append(&request->rows,
                         &(struct setting_row){row->key, value ? value : row->value, row->source});
        free(value);
    }
    table_clear(&rows);
    if (!valid || !request_submit_folder(request))
        return fail(error, "the job's request for a profile is garbled: \"%s\"", line);
    return 0;
}

void request_apply(const struct request *request, struct table *settings)
{
    for (size_t i = 0; i < LENGTH_OF(layers); i++)
        settings_overlay(settings, "", &request->rows, layers[i]);
}

const char *request_submit_folder(const struct request *request)
{
    const struct setting_row *row = settings_find(&request->rows, SUBMIT_FOLDER);
    return row ? row->value : NULL;
}

void request_destroy(struct request *request)
{
    table_clear(&request->rows);
}
