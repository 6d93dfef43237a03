#include "config/slurm_files.h"

#include "util/alloc.h"
#include "util/text.h"

#include <ctype.h>
#include <glob.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

#define SPACES " \t\r\n"

enum {
    MOST_NESTED_INCLUDES = 8
};

/* `words` is a line without its comment. */
typedef void line_reader(struct slurm_files *files, char *words);

static void replace(char **field, char *value)
{
    free(*field);
    *field = value;
}

static void read_lines(struct slurm_files *files, const char *path, line_reader *read, int depth);

static void include(struct slurm_files *files, char *pattern, line_reader *read, int depth)
{
    glob_t found = {0};
    if (depth < MOST_NESTED_INCLUDES && glob(pattern, 0, NULL, &found) == 0)
        for (size_t i = 0; i < found.gl_pathc; i++)
            read_lines(files, found.gl_pathv[i], read, depth + 1);
    globfree(&found);
    free(pattern);
}

static void read_lines(struct slurm_files *files, const char *path, line_reader *read, int depth)
{
    FILE *file = fopen(path, "re");
    char *line = NULL;
    for (size_t size = 0; file && getline(&line, &size, file) > 0;) {
        line[strcspn(line, "#")] = '\0';
        char *words = text_trim(line);
        size_t length = strcspn(words, SPACES);
        if (length == strlen("include") && strncasecmp(words, "include", length) == 0)
            include(files, path_beside(path, text_trim(words + length)), read, depth);
        else
            read(files, words);
    }
    free(line);
    if (file)
        fclose(file);
}

static void read_slurm_line(struct slurm_files *files, char *words)
{
    const char *key = text_trim(strsep(&words, "="));
    const char *value = words ? text_trim(words) : "";
    if (strcasecmp(key, "ClusterName") == 0) {
        replace(&files->cluster, xstrdup(value));
        for (char *at = files->cluster; *at; at++)
            *at = (char)tolower((unsigned char)*at);
    }
    if (strcasecmp(key, "PlugStackConfig") == 0)
        replace(&files->plugstack_conf, path_beside(files->slurm_conf, value));
    if (strcasecmp(key, "JobContainerType") == 0 || strcasecmp(key, "NamespaceType") == 0)
        files->has_private_tmp = !text_ends_with(value, "none");
}

static void read_plugstack_line(struct slurm_files *files, char *words)
{
    char *rest;
    const char *need = strtok_r(words, SPACES, &rest), *plugin = strtok_r(NULL, SPACES, &rest);
    if (!plugin || !text_ends_with(plugin, "spank_jobprof.so"))
        return;
    files->is_required = strcasecmp(need, "optional") != 0;
    replace(&files->plugin, xstrdup(plugin));
    for (const char *argument; (argument = strtok_r(NULL, SPACES, &rest));)
        if (!options_take(&files->options, argument))
            names_add(&files->ignored_arguments, xstrdup(argument));
}

void slurm_files_read(struct slurm_files *files)
{
    /* The last is where a cluster without configuration files keeps its copy. */
    const char *const places[] = {getenv("SLURM_CONF"), "/etc/slurm/slurm.conf",
                                  "/etc/slurm-llnl/slurm.conf", "/usr/local/etc/slurm.conf",
                                  "/run/slurm/conf/slurm.conf"};
    *files = (struct slurm_files){0};
    for (size_t i = 0; !files->slurm_conf && i < LENGTH_OF(places); i++)
        if (places[i] && access(places[i], R_OK) == 0)
            files->slurm_conf = xstrdup(places[i]);
    if (!files->slurm_conf)
        return;
    files->plugstack_conf = path_beside(files->slurm_conf, "plugstack.conf");
    read_lines(files, files->slurm_conf, read_slurm_line, 0);
    read_lines(files, files->plugstack_conf, read_plugstack_line, 0);
}

void slurm_files_destroy(struct slurm_files *files)
{
    free(files->slurm_conf);
    free(files->plugstack_conf);
    free(files->cluster);
    free(files->plugin);
    free(files->options.site);
    names_destroy(&files->ignored_arguments);
    *files = (struct slurm_files){0};
}

char *slurm_own_cluster(void)
{
    if (getenv("SLURM_CLUSTER_NAME"))
        return xstrdup(getenv("SLURM_CLUSTER_NAME"));
    struct slurm_files files;
    slurm_files_read(&files);
    char *cluster = files.cluster ? xstrdup(files.cluster) : NULL;
    slurm_files_destroy(&files);
    return cluster;
}
