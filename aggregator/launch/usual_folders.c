#include "launch/usual_folders.h"

#include "config/output.h"
#include "config/site.h"
#include "config/slurm_files.h"
#include "store/folder.h"

#include <glob.h>
#include <stdlib.h>
#include <string.h>

/* Stands for a field that is not known, until the rest of the path has been quoted. */
#define ANYTHING "\x7f"

bool folder_holds_profile(const char *folder)
{
    if (file_exists(folder, JOB_FILE) || file_exists(folder, STEP_FILE))
        return true;
    struct names names;
    folder_list(folder, STEP_PREFIX, "", &names);
    if (!names.count)
        folder_list(folder, DISPLACED_PREFIX, "", &names);
    bool holds = names.count > 0;
    names_destroy(&names);
    return holds;
}

static bool has_field(const char *pattern, char letter)
{
    for (const char *at = pattern; (at = strchr(at, '%')) && at[1]; at += 2)
        if (at[1] == letter)
            return true;
    return false;
}

static void add_matches(const char *pattern, const struct step_facts *facts, struct names *folders)
{
    char *path = output_expand(pattern, facts);
    struct buffer quoted;
    FILE *out = buffer_open(&quoted);
    for (const char *at = path; *at; at++)
        fprintf(out, strchr("*?[\\", *at) ? "\\%c" : "%c", *at == *ANYTHING ? '*' : *at);
    glob_t found = {0};
    if (glob(buffer_close(&quoted), 0, NULL, &found) == 0)
        for (size_t i = 0; i < found.gl_pathc; i++)
            if (folder_holds_profile(found.gl_pathv[i]) &&
                !names_contain(folders, found.gl_pathv[i]))
                names_add(folders, xstrdup(found.gl_pathv[i]));
    globfree(&found);
    free(quoted.text);
    free(path);
}

static void add_by_pattern(const char *pattern, struct step_facts facts, struct names *folders)
{
    bool names_task = has_field(pattern, 'A') && has_field(pattern, 'a');
    if (facts.array_index) {
        facts.array_id = facts.job_id;
        facts.job_id = ANYTHING;
    } else if (has_field(pattern, 'j')) {
        facts.array_id = facts.array_index = ANYTHING;
        names_task = true;
    }
    if (names_task || (!facts.array_index && has_field(pattern, 'A')))
        add_matches(pattern, &facts, folders);
}

static void add_by_site(const struct site *site, struct step_facts facts, struct names *folders)
{
    static const char *const names[] = {SITE_LOCKED "output", SITE_DEFAULTS "output",
                                        SITE_AUTOMATIC "output"};
    for (size_t i = 0; i < LENGTH_OF(names); i++) {
        const struct setting_row *row = settings_find(&site->settings, names[i]);
        if (row)
            add_by_pattern(row->value, facts, folders);
    }
}

static void add_private(struct step_facts facts, struct names *folders)
{
    char *cluster = slurm_own_cluster();
    facts.cluster = cluster;
    char *pattern = output_private(&facts);
    add_by_pattern(pattern, facts, folders);
    free(pattern);
    free(cluster);
}

void usual_folders_find(const char *job_id, const char *array_index, struct names *folders)
{
    struct step_facts facts = {.job_id = job_id, .array_index = array_index, .job_name = ANYTHING};
    facts_add_user(&facts);
    size_t before = folders->count;
    add_by_pattern(keys[KEY_OUTPUT].built_in, facts, folders);
    if (folders->count == before)
        add_private(facts, folders);
    if (folders->count > before)
        return;
    struct site site;
    site_find(&site, NULL);
    add_by_site(&site, facts, folders);
    facts.user = ANYTHING;
    if (folders->count == before)
        add_by_site(&site, facts, folders);
    site_destroy(&site);
}
