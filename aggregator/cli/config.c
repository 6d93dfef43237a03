/* `jobprof config` */
#include "cli/commands.h"
#include "config/file.h"
#include "config/policy.h"
#include "config/presets.h"
#include "config/print.h"
#include "protocol.h"
#include "util/text.h"

#include <stdlib.h>
#include <string.h>

struct call {
    const char *spec, *site;
    bool automatic, markdown;
    char **operands;
};

/* A job file goes the whole way of a submission, which also reads its preset. */
static int check_file(const char *path, enum settings_kind *kind, struct error *error)
{
    struct document document;
    struct table settings = NO_SETTINGS;
    struct request request = {0};
    int result = document_load(&document, path, error);
    if (result == 0)
        result = settings_from_document(&document, *kind = settings_guess_kind(&document),
                                        &settings, error);
    char *spec = xformat("%s%s", strpbrk(path, "./") ? "" : "./", path);
    if (result == 0 && *kind == JOB_SETTINGS)
        result = request_freeze(&request, spec, NULL, NULL, false, error);
    free(spec);
    request_destroy(&request);
    table_clear(&settings);
    document_destroy(&document);
    return result;
}

static int check(const struct call *call)
{
    if (!*call->operands)
        return wrong_call(&config_command, "name the file to check");
    int status = EXIT_SUCCESS;
    for (char **path = call->operands; *path; path++) {
        struct error error;
        enum settings_kind kind = JOB_SETTINGS;
        char *printable = text_printable(*path);
        if (check_file(*path, &kind, &error) < 0) {
            tell_user("%s", error.text);
            status = EXIT_FAILURE;
        } else {
            printf("%s: a valid %s file\n", printable, kind == SITE_SETTINGS ? "site" : "job");
        }
        free(printable);
    }
    return status;
}

static void print_effective(const struct site *site, const struct request *request, bool automatic)
{
    struct decision decision;
    struct table shown = NO_SETTINGS;
    policy_decide(site, request, &(struct step_facts){0}, &decision);
    for (size_t i = 0; i < decision.notes.count; i++)
        tell_user("%s", decision.notes.items[i]);
    settings_overlay(&shown, "", &decision.settings, "");
    for (const struct key *key = keys + FIRST_SITE_KEY; automatic && key < keys + KEY_COUNT;
         key++) {
        const struct setting_row *row = settings_find(&site->settings, key->name);
        settings_put(&shown, "",
                     row ? row : &(struct setting_row){key->name, key->built_in, BUILT_IN});
    }
    settings_print(stdout, &shown);
    table_clear(&shown);
    decision_destroy(&decision);
}

static int show(const struct call *call)
{
    const char *spec = call->spec ? call->spec : call->operands[0];
    if (call->operands[0] && (call->spec || call->operands[1]))
        return wrong_call(&config_command, "show takes one SPEC; join its items with commas");
    if (spec && call->automatic)
        return wrong_call(&config_command, "--automatic is for steps that ask for nothing");
    struct site site;
    struct request request = {NO_SETTINGS};
    struct error error;
    site_find(&site, call->site);
    int result = site.is_broken ? fail(&error, "%s", site.fault.text) : 0;
    if (result == 0 && !call->automatic)
        result = request_freeze(&request, spec || getenv(ENV_REQUEST) ? spec : "default", NULL,
                                getenv(ENV_REQUEST), getenv("SLURM_JOB_ID") != NULL, &error);
    if (result < 0)
        tell_user("%s", error.text);
    else
        print_effective(&site, &request, call->automatic);
    request_destroy(&request);
    site_destroy(&site);
    return result < 0 ? EXIT_FAILURE : EXIT_SUCCESS;
}

static int list_keys(const struct call *call)
{
    if (*call->operands)
        return wrong_call(&config_command, "keys takes no argument");
    if (call->markdown) {
        keys_print_markdown(stdout);
        return EXIT_SUCCESS;
    }
    keys_print_text(stdout);
    struct names presets;
    presets_list(&presets);
    char *list = names_join(&presets, ", "), *printable = text_printable(list);
    printf("\nPresets: %s\n", printable);
    free(printable);
    free(list);
    names_destroy(&presets);
    return EXIT_SUCCESS;
}

static int run(int argc, char **argv)
{
    static const struct option options[] = {
        {"profile", required_argument, NULL, 'p'}, {"site", required_argument, NULL, 's'},
        {"automatic", no_argument, NULL, 'a'},     {"markdown", no_argument, NULL, 'm'},
        {"help", no_argument, NULL, 'h'},          {0}};
    struct call call = {0};
    for (int option; (option = next_option(&config_command, argc, argv, ":h", options)) != -1;) {
        call.spec = option == 'p' ? optarg : call.spec;
        call.site = option == 's' ? optarg : call.site;
        call.automatic |= option == 'a';
        call.markdown |= option == 'm';
    }
    const char *action = optind < argc ? argv[optind++] : "";
    call.operands = argv + optind;
    bool has_options_of_show = call.spec || call.site || call.automatic;
    if (strcmp(action, "check") == 0 && !has_options_of_show && !call.markdown)
        return check(&call);
    if (strcmp(action, "show") == 0 && !call.markdown)
        return show(&call);
    if (strcmp(action, "keys") == 0 && !has_options_of_show)
        return list_keys(&call);
    return wrong_call(&config_command, "say check FILE, show or keys, each with its own options");
}

const struct command config_command = {
    .name = "config",
    .arguments = "check FILE... | show [OPTION...] [SPEC] | keys [--markdown]",
    .purpose = "check a YAML file, or show the settings in effect",
    .details =
        "check  validates job files and site files.\n"
        "show   prints each value that `srun --profile=SPEC` would get here, and its source.\n"
        "keys   lists every key with its default.\n\n"
        "Options of show:\n"
        "  --profile SPEC  the same as SPEC, which may then begin with a minus\n"
        "  --automatic  for a step that asks for nothing, with the site's own "
        "keys\n" SITE_OPTION_HELP,
    .run = run,
};
