#include "export/format.h"

#include "util/text.h"
#include "util/units.h"

#include <inttypes.h>
#include <stdlib.h>

static const struct export_format *const formats[] = {
    &perfetto_format, &chrome_format, &hatchet_format, &folded_format, &pprof_format, &otf2_format};

const struct export_format *export_format_find(const char *name, struct error *error)
{
    struct names names = {0};
    for (size_t i = 0; name && i < LENGTH_OF(formats); i++)
        if (strcmp(name, formats[i]->name) == 0)
            return formats[i];
    for (size_t i = 0; i < LENGTH_OF(formats); i++)
        names_add(&names, xstrdup(formats[i]->name));
    int nearest = name ? text_nearest(name, (const char *const *)names.items, names.count) : -1;
    char *others = names_join(&(struct names){names.items, names.count - 1}, ", ");
    char *choice = xformat("%s or %s", others, names.items[names.count - 1]);
    if (!name)
        error_set(error, "name a format with --format: %s", choice);
    else if (nearest >= 0)
        error_set(error, "unknown format \"%s\" (did you mean \"%s\"?)", name,
                  names.items[nearest]);
    else
        error_set(error, "unknown format \"%s\": use %s", name, choice);
    free(choice);
    free(others);
    names_destroy(&names);
    return NULL;
}

static int write_file(const struct export_format *format, const struct export_request *request,
                      const char *path, char **contents, int64_t *bytes, struct error *error)
{
    struct output output;
    if (output_open(&output, path, format->is_binary, error) < 0)
        return -1;
    int result = format->write(request, &output, contents, error);
    *bytes = output_size(&output);
    if (result == 0)
        return output_commit(&output, error);
    output_abandon(&output);
    return -1;
}

int export_write(const struct export_format *format, const struct export_request *request,
                 const char *path, bool tells, struct error *error)
{
    char *contents = NULL;
    int64_t bytes = 0;
    int result = format->write_folder
                     ? format->write_folder(request, path, &contents, &bytes, error)
                     : write_file(format, request, path, &contents, &bytes, error);
    if (result == 0 && tells) {
        tell_user("wrote %s to %s (%s)", contents,
                  strcmp(path, "-") == 0 ? "the standard output" : path, figure_bytes(bytes).text);
        if (format->advice_if_large && bytes > format->large_bytes)
            tell_user("%s", format->advice_if_large);
        tell_user("%s", format->advice);
    }
    free(contents);
    return result;
}

int export_explain_no_rank(const struct export_request *request, int64_t launched,
                           struct error *error)
{
    const char *path = request->input->path;
    if (request->input->is_rank_file)
        return fail(error, "%s holds none of the ranks %s; name the job's folder", path,
                    request->ranks);
    return fail(error, "%s: no rank matches --ranks %s; the highest that was launched is %" PRId64,
                path, request->ranks, launched - 1);
}
