/* A SPEC: parsed, spelt again, and frozen into a request. */
#include "config/presets.h"
#include "config/request.h"
#include "config/spec.h"
#include "fuzz.h"

int LLVMFuzzerInitialize(int *argc, char ***argv)
{
    (void)argc, (void)argv;
    fuzz_enter_scratch();
    fuzz_write(".", "job.yaml", "preset: light\nprofile: sample\n");
    fuzz_write(".", "a,mpi,b.yaml", "profile: none\n");
    fuzz_write(".", "plain", "metadata: {mesh: fine}\n");
    fuzz_write("runs", "bad.yaml", "profile: [\n");
    return 0;
}

/* A file's name begins where an item does. */
static bool may_leave_scratch(const char *text)
{
    return *text == '/' || strstr(text, ",/") || strstr(text, "..");
}

static void check_spec(const char *text, const struct spec *spec)
{
    require(!spec->file || (*spec->file && strstr(text, spec->file)));
    require(!(spec->features.added & spec->features.removed));
    for (size_t i = 0; i < spec->presets.count; i++)
        require(preset_check(spec->presets.items[i], &(struct error){{0}}) == 0);

    char *plain = feature_change_text(spec->features);
    struct spec again;
    require(spec_parse(plain, &again, &(struct error){{0}}) == 0);
    require(!again.file && !again.presets.count && again.features.off == spec->features.off);
    require(again.features.added == spec->features.added);
    require(again.features.removed == spec->features.removed);
    spec_destroy(&again);
    free(plain);
}

/* What srun accepts, the nodes must accept too. Returns the request's line, or NULL. */
static char *freeze(const char *text, const char *inherited)
{
    struct request request, decoded;
    struct error error = {""};
    char *line = NULL;
    if (request_freeze(&request, text, NULL, inherited, inherited != NULL, &error) == 0) {
        line = request_encode(&request);
        require(request_decode(&decoded, line, &error) == 0);
        require_same_values(&request.rows, &decoded.rows);
        request_destroy(&decoded);
    }
    require(line || *error.text);
    request_destroy(&request);
    return line;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char *text = fuzz_text(data, size);
    if (!may_leave_scratch(text)) {
        struct spec spec;
        struct error error = {""};
        bool valid = spec_parse(text, &spec, &error) == 0;
        require(valid || *error.text);
        if (valid)
            check_spec(text, &spec);
        char *job = valid ? freeze(text, NULL) : NULL;
        if (job)
            free(freeze(text, job));
        free(job);
        spec_destroy(&spec);
    }
    free(text);
    return 0;
}
