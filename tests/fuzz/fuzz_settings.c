/* Settings, from a file to a decision and back to a file. The input is tried as a site's file and a
 * job's (before and after a form feed, if it has one), as a request, and as "key=value". */
#include "config/file.h"
#include "config/policy.h"
#include "config/print.h"
#include "config/values.h"
#include "fuzz.h"

#define FILE_NAME "f.yaml"

int LLVMFuzzerInitialize(int *argc, char ***argv)
{
    (void)argc, (void)argv;
    fuzz_enter_scratch();
    return 0;
}

static void require_normal(const struct key *key, const char *value)
{
    char *again = value_normalise(key, value, &(struct error){{0}});
    require(again && strcmp(again, value) == 0);
    free(again);
}

static void try_value(const char *text)
{
    char *name = xstrndup(text, strcspn(text, "="));
    const struct key *key = text[strlen(name)] ? key_named(name) : NULL;
    struct error error = {""};
    char *value = key ? value_normalise(key, text + strlen(name) + 1, &error) : NULL;
    require(!key || value || *error.text);
    if (value)
        require_normal(key, value);
    free(value);
    free(name);
}

static void check_encoding(const struct table *settings)
{
    struct table decoded;
    char *line = settings_encode(settings);
    require(settings_decode(line, &decoded) == 0);
    require_same_values(settings, &decoded);
    FOR_EACH_ROW (const struct setting_row, row, settings)
        require(strcmp(settings_find(&decoded, row->key)->source, row->source) == 0);
    table_clear(&decoded);
    free(line);
}

/* Returns whether the bytes are a file of that kind. Clear `settings` either way. */
static bool load(const void *bytes, size_t size, enum settings_kind kind, struct table *settings,
                 struct error *error)
{
    struct document document;
    *settings = NO_SETTINGS;
    *error->text = '\0';
    bool valid = document_parse(&document, FILE_NAME, bytes, size, error) == 0;
    if (valid && kind == SITE_SETTINGS)
        settings_guess_kind(&document);
    valid = valid && settings_from_document(&document, kind, settings, error) == 0;
    require(valid || (text_starts_with(error->text, FILE_NAME ":") && !settings->count));
    document_destroy(&document);
    return valid;
}

static void check_printing(const struct table *settings, enum settings_kind kind)
{
    struct buffer printed;
    settings_print(buffer_open(&printed), settings);
    buffer_close(&printed);
    struct table again;
    struct error error;
    /* Printing puts every key in one mapping. */
    if (settings->count <= MOST_KEYS_IN_MAPPING) {
        if (!load(printed.text, printed.size, kind, &again, &error))
            fuzz_fail(__FILE__, __LINE__, error.text);
        require_same_values(settings, &again);
        table_clear(&again);
    }
    free(printed.text);
}

static void decide(const struct site *site, const struct request *request, bool is_from_files)
{
    static const struct step_facts facts[] = {
        {.user = "ada"},
        {.cluster = "c",
         .job_id = "42",
         .job_name = "../x y",
         .array_id = "40",
         .array_index = "2",
         .user = "ada",
         .home = "/home/ada",
         .account = "physics",
         .partition = "debug",
         .submit_folder = "/work",
         .program = "app",
         .tasks = 4},
    };
    for (size_t i = 0; i < LENGTH_OF(facts); i++) {
        struct decision decision;
        policy_decide(site, request, &facts[i], &decision);
        require(*decision.reason && *decision.folder == '/');
        policy_admits_tasks(&decision.settings, 4);
        policy_is_too_short(&decision.settings, NULL, 1);
        if (i) {
            FOR_EACH_ROW (const struct setting_row, row, &decision.settings)
                require_normal(key_named(row->key), row->value);
            if (is_from_files && !decision.automatic)
                check_printing(&decision.settings, JOB_SETTINGS);
        }
        decision_destroy(&decision);
    }
}

/* What submission accepts, the nodes must accept too. */
static void submit(const struct site *site, const struct table *job)
{
    struct request request = {NO_SETTINGS}, decoded;
    settings_overlay(&request.rows, "file.", job, "");
    settings_put(&request.rows, "", &(struct setting_row){"submit_folder", "/work", ""});
    char *line = request_encode(&request);
    if (request_decode(&decoded, line, &(struct error){{0}}) == 0) {
        require_same_values(&request.rows, &decoded.rows);
        decide(site, &decoded, true);
    } else {
        require(strlen(line) > MOST_REQUEST_BYTES);
    }
    request_destroy(&decoded);
    request_destroy(&request);
    free(line);
}

static void try_request(const struct site *site, const char *line)
{
    struct request request;
    struct error error = {""};
    if (request_decode(&request, line, &error) == 0) {
        check_encoding(&request.rows);
        decide(site, &request, false);
    } else {
        require(*error.text);
    }
    request_destroy(&request);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const uint8_t *feed = memchr(data, '\f', size), *second = feed ? feed + 1 : data;
    size_t second_size = size - (size_t)(second - data);
    struct site site = {0};
    site.is_broken = !load(data, feed ? (size_t)(feed - data) : size, SITE_SETTINGS, &site.settings,
                           &site.fault);
    if (site.settings.count) {
        check_encoding(&site.settings);
        check_printing(&site.settings, SITE_SETTINGS);
        try_request(&site, NULL);
    }

    struct table job;
    if (load(second, second_size, JOB_SETTINGS, &job, &(struct error){{0}}) && job.count) {
        check_encoding(&job);
        submit(&site, &job);
    }
    table_clear(&job);

    char *text = fuzz_text(second, second_size);
    try_request(&site, text);
    try_value(text);
    free(text);
    site_destroy(&site);
    return 0;
}
