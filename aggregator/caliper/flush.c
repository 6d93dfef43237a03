#include "caliper/flush.h"

#include "caliper/options.h"
#include "caliper/outputs.h"
#include "config/features.h"
#include "config/settings.h"
#include "journal/environment.h"
#include "launch/world.h"
#include "seal/journal/reader.h"
#include "seal/seal.h"
#include "store/folder.h"
#include "util/text.h"

#include <jansson.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define CLAIM ".claimed"
#define FIRST_FOLDER ".rank-0-folder"

static void put(struct table *settings, const char *prefix, const char *key, const char *value)
{
    settings_put(settings, prefix, &(struct setting_row){key, value, "Caliper config"});
}

static void add_metadata_of_file(struct table *settings, const char *path, const char *wanted)
{
    json_error_t fault;
    json_t *object = json_load_file(path, 0, &fault), *value;
    if (!json_is_object(object))
        tell_user("metadata: %s: %s", path, object ? "not a JSON object" : fault.text);
    const char *key;
    json_object_foreach(object, key, value)
    {
        char *text = json_is_string(value) ? xstrdup(json_string_value(value))
                                           : json_dumps(value, JSON_ENCODE_ANY | JSON_COMPACT);
        if (text && (!wanted || list_holds(wanted, key)))
            put(settings, METADATA_PREFIX, key, text);
        free(text);
    }
    json_decref(object);
}

static void add_metadata(struct table *settings, const struct flush *flush)
{
    const char *file = flush_text(flush, METADATA_PREFIX "file", NULL);
    if (file)
        add_metadata_of_file(settings, file, flush_text(flush, METADATA_PREFIX "keys", NULL));
    for (char *const *word = flush->words; *word; word++) {
        char *key = xstrndup(*word, strcspn(*word, "="));
        bool names_file = strcmp(key, METADATA_PREFIX "file") == 0 ||
                          (file && strcmp(key, METADATA_PREFIX "keys") == 0);
        if (text_starts_with(key, METADATA_PREFIX) && !names_file)
            put(settings, "", key, flush_text(flush, key, ""));
        free(key);
    }
}

/* What the config does not show counts as not measured. */
static struct table settings_of(const struct flush *flush)
{
    struct table settings = NO_SETTINGS;
    unsigned optional = FEATURE_MPI | FEATURE_GPU | FEATURE_SAMPLE | FEATURE_IO;
    unsigned wanted = (unsigned)flush_number(flush, "features", 0);
    char *unwanted = feature_change_text((struct feature_change){
        .added = FEATURE_REGIONS, .removed = FEATURE_ROOFLINE | (optional & ~wanted)});
    put(&settings, "", keys[KEY_PROFILE].name, unwanted);
    free(unwanted);
    put(&settings, "", keys[KEY_AUTOMATIC].name, "false");
    put(&settings, "", keys[KEY_RANK_FILE_LIMIT].name, "16777216");
    const char *filter = flush_text(flush, "mpi.exclude", flush_text(flush, "mpi.include", NULL));
    if (filter && (wanted & FEATURE_MPI))
        put(&settings, "", keys[KEY_MPI_EXCLUDE].name, filter);
    add_metadata(&settings, flush);
    return settings;
}

/* Looks from this rank on, so that all but the last few stop after a file or two. */
static bool is_last(const char *step_folder, int64_t rank, int64_t ranks)
{
    bool is_there = true;
    for (int64_t other = 1; is_there && other < ranks; other++) {
        char *name = rank_file_name((rank + other) % ranks, NULL);
        is_there = file_exists(step_folder, name);
        free(name);
    }
    /* Two may see the whole set. */
    char *claim = xformat("%s/" CLAIM, step_folder);
    bool is_claimed = is_there && symlink(".", claim) == 0;
    free(claim);
    return is_claimed;
}

/* Gives the excerpt its place among the ranks, and returns the folder where they meet. */
static char *place_excerpt(struct flush *flush, const struct journal_header *header,
                           struct excerpt *excerpt)
{
    const struct journal_identity *identity = &header->identity;
    bool is_one_of_many = header->mpi_begin && identity->size > 1 && identity->size <= MOST_RANKS &&
                          identity->rank >= 0 && identity->rank < identity->size;
    bool wants_one_output =
        flush_flag(flush, "aggregate_across_ranks", true) && flush_flag(flush, "use.mpi", true);
    char *world = is_one_of_many && wants_one_output ? world_id() : NULL;
    if (is_one_of_many && wants_one_output && !world && identity->rank == 0)
        tell_user("each rank has an output of its own, as their launcher is not known");
    flush->rank = is_one_of_many && !world ? identity->rank : NOT_KNOWN;
    excerpt->rank = world ? identity->rank : 0;
    excerpt->ranks = world ? identity->size : 1;
    excerpt->launch_id = world ? world : random_token();
    if (!world)
        return xformat("%s/jobprof-flush-%s", scratch_path(), excerpt->launch_id);
    return xformat("%s/jobprof-flush-%.8s-%s-%s", flush_text(flush, "folder", "."), world,
                   flush_text(flush, "config", ""), flush_text(flush, "flush", "0"));
}

/* As in Caliper, the output's path starts from rank 0's working folder, whichever rank writes it.
 */
static void leave_working_folder(const char *folder)
{
    char *own = getcwd(NULL, 0), *link = xformat("%s/" FIRST_FOLDER, folder);
    if (own && folder_create(folder, &(struct error){{0}}) == 0)
        (void)!symlink(own, link);
    free(link);
    free(own);
}

static void enter_working_folder(const char *folder)
{
    char *link = xformat("%s/" FIRST_FOLDER, folder);
    (void)!chdir(link); /* another node may not have it */
    free(link);
}

int flush_run(char *const *words, struct error *error)
{
    struct flush flush = {words};
    char *spool = xstrdup(flush_text(&flush, "excerpt", "")), *slash = strrchr(spool, '/');
    struct journal_header header;
    if (slash)
        *slash = '\0';
    if (!slash || !journal_read_header(spool, slash + 1, &header)) {
        free(spool);
        return fail(error, "what the program recorded cannot be read");
    }
    struct table settings = settings_of(&flush);
    struct excerpt excerpt = {spool, slash + 1, .settings = &settings};
    char *place = place_excerpt(&flush, &header, &excerpt), *folder = path_absolute(place);
    if (excerpt.ranks == 1)
        mkdir(folder, 0700);
    else if (excerpt.rank == 0)
        leave_working_folder(folder);
    excerpt.folder = folder;
    char *step_folder = seal_excerpt(&excerpt, error);
    int result = step_folder ? 0 : -1;
    if (step_folder && is_last(step_folder, excerpt.rank, excerpt.ranks)) {
        struct error cause;
        enter_working_folder(folder);
        if (outputs_write(&flush, step_folder, &cause) < 0) {
            result = fail(error, "%s; the profile stays in %s", cause.text, folder);
        } else {
            folder_remove(step_folder);
            folder_remove(folder);
        }
    }
    free(step_folder);
    free(folder);
    free(place);
    free((char *)excerpt.launch_id);
    table_clear(&settings);
    free(spool);
    return result;
}
