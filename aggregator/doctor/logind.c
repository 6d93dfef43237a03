/* What systemd-logind does to a user's /dev/shm when their last login on this machine ends. */
#include "doctor/checkup.h"

#include "util/alloc.h"
#include "util/files.h"
#include "util/text.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

#define KEY "RemoveIPC"

/* Of files with one name, only the first of these counts. */
static const char *const folders[] = {"/etc/systemd", "/run/systemd", "/usr/local/lib/systemd",
                                      "/usr/lib/systemd"};

struct setting {
    bool is_on;
    char *path;
};

static bool is_false(const char *value)
{
    static const char *const words[] = {"0", "no", "n", "false", "f", "off"};
    for (size_t i = 0; i < LENGTH_OF(words); i++)
        if (strcasecmp(value, words[i]) == 0)
            return true;
    return false;
}

/* The main file shows the distribution's default as a comment, and Red Hat's is no. */
static void read_line(char *line, const char *path, bool is_main, struct setting *setting)
{
    char *key = text_trim(strsep(&line, "="));
    bool is_default = is_main && !setting->path && strcmp(key, "#" KEY) == 0;
    if (!line || (!is_default && strcmp(key, KEY) != 0))
        return;
    setting->is_on = !is_false(text_trim(line));
    if (!is_default) {
        free(setting->path);
        setting->path = xstrdup(path);
    }
}

static void read_first_of(const char *name, bool is_main, struct setting *setting)
{
    FILE *file = NULL;
    for (size_t i = 0; !file && i < LENGTH_OF(folders); i++) {
        char *path = xformat("%s/%s", folders[i], name), line[256];
        file = fopen(path, "re");
        while (file && fgets(line, sizeof line, file))
            read_line(line, path, is_main, setting);
        free(path);
    }
    if (file)
        fclose(file);
}

char *logind_removes_ipc(void)
{
    if (!is_folder("/run/systemd/seats")) /* which logind makes */
        return NULL;
    struct names additions = {0}, found;
    for (size_t i = 0; i < LENGTH_OF(folders); i++) {
        char *folder = xformat("%s/logind.conf.d", folders[i]);
        folder_list(folder, "", ".conf", &found);
        for (size_t n = 0; n < found.count; n++)
            names_add(&additions, xformat("logind.conf.d/%s", found.items[n]));
        names_destroy(&found);
        free(folder);
    }
    names_sort(&additions);
    struct setting setting = {.is_on = true};
    read_first_of("logind.conf", true, &setting);
    for (size_t i = 0; i < additions.count; i++)
        read_first_of(additions.items[i], false, &setting);
    names_destroy(&additions);
    if (setting.is_on)
        return setting.path ? setting.path : xstrdup("");
    free(setting.path);
    return NULL;
}
