#include "config/request.h"

#include "config/features.h"
#include "model/encoding.h"
#include "util/files.h"

#include <stdlib.h>

static const struct column columns[] = {
    INTEGER_COLUMN(struct request, enabled, NULL),
    INTEGER_COLUMN(struct request, features, NULL),
    TEXT_COLUMN(struct request, folder),
    TEXT_COLUMN(struct request, submit_folder),
    TEXT_COLUMN(struct request, nonce),
};
static const struct schema schema = SCHEMA_OF(struct request, columns);

static void replace(char **field, char *value)
{
    free(*field);
    *field = value;
}

int request_freeze(struct request *request, const char *spec, const char *folder,
                   const char *inherited, bool inside_job, struct error *error)
{
    *request = (struct request){.enabled = true, .features = DEFAULT_FEATURES};
    if (!inherited)
        row_copy_text(&schema, request);
    else if (request_decode(request, inherited, error) < 0)
        return -1;

    if (spec) {
        bool enabled;
        unsigned features;
        if (features_parse(spec, &enabled, &features, error) < 0)
            return -1;
        request->enabled = enabled;
        request->features = features;
    }
    if (folder && !*folder)
        return fail(error, "the profile's folder has an empty name");
    if (folder)
        replace(&request->folder, path_absolute(folder));
    if (!inherited || !inside_job) {
        const char *submit_folder = inside_job ? getenv("SLURM_SUBMIT_DIR") : NULL;
        replace(&request->submit_folder, path_absolute(submit_folder ? submit_folder : "."));
        replace(&request->nonce, random_token());
    }
    return 0;
}

char *request_encode(const struct request *request)
{
    return row_encode(&schema, request);
}

int request_decode(struct request *request, const char *line, struct error *error)
{
    if (row_decode(&schema, line, request) < 0 || request->submit_folder[0] != '/')
        return fail(error, "the job's request for a profile is garbled: \"%s\"", line);
    return 0;
}

char *request_folder(const struct request *request, const char *job_id)
{
    if (*request->folder)
        return xstrdup(request->folder);
    const char *parent = request->submit_folder[1] ? request->submit_folder : "";
    return xformat("%s/jobprof-%s", parent, job_id);
}

void request_destroy(struct request *request)
{
    row_free_text(&schema, request);
}
