#include "containers/obstacles.h"

#include "core/lifecycle/variables.h"
#include "core/memory.h"

#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

enum {
    MOST_CONFIGURATION_BYTES = 1 << 20,
    SIF_MAGIC_AT = 32,
    SIF_DESCRIPTORS_AT = 4096,
    SIF_DESCRIPTOR_BYTES = 585,
    SIF_DESCRIPTORS = 48,
    SIF_PARTITION = 0x4004,
};

static bool exists(const char *folder, const char *name)
{
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s%s", folder, name);
    return syscall(SYS_faccessat, AT_FDCWD, path, F_OK) == 0;
}

/* PREFIX/bin/NAME has PREFIX/etc/NAME/NAME.conf, except that /usr's is in /etc. */
void runtime_find(struct runtime *runtime)
{
    *runtime = (struct runtime){0};
    syscall(SYS_readlinkat, AT_FDCWD, "/proc/self/exe", runtime->program, PATH_MAX - 1);
    const char *name = strrchr(runtime->program, '/'), *bin = name;
    if (!name)
        return;
    while (bin > runtime->program && *--bin != '/')
        ;
    int prefix = (int)(bin - runtime->program);
    if (strncmp(runtime->program, "/usr/bin/", strlen("/usr/bin/")) == 0)
        prefix = 0;
    runtime->is_apptainer = strstr(name, "apptainer") != NULL;
    name = runtime->is_apptainer ? "apptainer" : "singularity";
    snprintf(runtime->configuration, PATH_MAX, "%.*s/etc/%s/%s.conf", prefix, runtime->program,
             name, name);
    if (!exists(runtime->configuration, ""))
        *runtime->configuration = '\0';
}

/* Returns the value of an option that is given as a variable, under either prefix, or NULL. */
static const char *option_variable(const char *prefix, const char *option)
{
    char name[48];
    snprintf(name, sizeof name, "%s_%s", prefix, option);
    const char *value = variable_in(environ, name);
    return value && *value ? value : NULL;
}

static const char *const prefixes[] = {"APPTAINER", "SINGULARITY"};

static bool find_in_variables(char *text)
{
    static const char unsafe[][16] = {"WRITABLE", "SHARENS",      "BOOT",
                                      "OCI",      "DMTCP_LAUNCH", "DMTCP_RESTART"};
    static const char binds[][16] = {"BIND", "BINDPATH", "MOUNT"};
    for (size_t p = 0; p < 2; p++) {
        const char *found = NULL;
        for (size_t i = 0; i < sizeof unsafe / sizeof *unsafe; i++)
            found = option_variable(prefixes[p], unsafe[i]) ? unsafe[i] : found;
        for (size_t i = 0; i < sizeof binds / sizeof *binds; i++) {
            const char *value = option_variable(prefixes[p], binds[i]);
            found = value && binds_over_scripts(value) ? binds[i] : found;
        }
        if (found)
            return snprintf(text, OBSTACLE_BYTES, "it was started with %s_%s", prefixes[p], found);
    }
    return false;
}

/* Whether some line is "key = value". */
static bool has_setting(const char *settings, const char *key, const char *value)
{
    for (const char *at = settings; *at; at += strcspn(at, "\n")) {
        at += strspn(at, " \t\r\n");
        if (strncmp(at, key, strlen(key)) != 0)
            continue;
        const char *rest = at + strlen(key);
        if (strncmp(rest + strspn(rest, " \t="), value, strlen(value)) == 0)
            return true;
    }
    return false;
}

static const char *obstacle_in_configuration(const char *path)
{
    char *settings = memory_get(MOST_CONFIGURATION_BYTES + 1);
    int fd = system_open(path, O_RDONLY | O_NONBLOCK);
    /* Not read(), which would take from a pipe what Apptainer is to read. */
    long size = settings ? syscall(SYS_pread64, fd, settings, MOST_CONFIGURATION_BYTES, 0L) : -1;
    if (fd >= 0)
        system_close(fd);

    const char *obstacle = NULL;
    if (size < 0)
        obstacle = "the runtime's configuration file was not found";
    else if (has_setting(settings, "user bind control", "no"))
        obstacle = "the site has set user bind control = no";
    else if (has_setting(settings, "enable underlay", "no") &&
             (has_setting(settings, "enable overlay", "no") ||
              has_setting(settings, "enable overlay", "try")))
        obstacle = "the site allows neither overlay nor underlay";
    else if (has_setting(settings, "oci mode", "yes"))
        obstacle = "the site has set oci mode = yes";
    memory_release(settings, MOST_CONFIGURATION_BYTES + 1);
    return obstacle;
}

static const char *configuration_of(const struct runtime *runtime, const struct command_line *line)
{
    const char *path = line->configuration;
    for (size_t p = !runtime->is_apptainer; !path && p < 2; p++)
        path = option_variable(prefixes[p], "CONFIG_FILE");
    return path ? path : runtime->configuration;
}

/* Such a file was built by Apptainer, and so has its scripts. One that holds OCI's layers has not.
 */
static bool is_native_sif(const char *image)
{
    int fd = system_open(image, O_RDONLY);
    if (fd < 0)
        return false;
    char magic[sizeof "SIF_MAGIC"] = "";
    syscall(SYS_pread64, fd, magic, sizeof magic - 1, (long)SIF_MAGIC_AT);
    int32_t type = 0;
    if (strcmp(magic, "SIF_MAGIC") == 0)
        for (long i = 0; i < SIF_DESCRIPTORS && type != SIF_PARTITION; i++)
            syscall(SYS_pread64, fd, &type, sizeof type,
                    SIF_DESCRIPTORS_AT + i * SIF_DESCRIPTOR_BYTES);
    system_close(fd);
    return type == SIF_PARTITION;
}

static mode_t type_of(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 ? status.st_mode & S_IFMT : 0;
}

bool image_lacks_scripts(const char *image)
{
    return type_of(image) == S_IFDIR && !exists(image, "/.singularity.d/env");
}

static const char *obstacle_in_image(const char *image)
{
    if (strncmp(image, "instance://", strlen("instance://")) == 0)
        return "it is an instance that was already running";
    mode_t type = type_of(image);
    if (!type) /* From an address such as docker://, the runtime builds a SIF file. */
        return strchr(image, ':') ? NULL : "its image was not found";
    if (type != S_IFDIR)
        return type == S_IFREG && is_native_sif(image) ? NULL
                                                       : "its image is no folder or SIF file";
    /* Apptainer reads that file only where there are no scripts. */
    if (image_lacks_scripts(image) && exists(image, "/environment"))
        return "its image is from before Singularity 2.3";
    return NULL;
}

bool obstacle_find(const struct runtime *runtime, const struct command_line *line,
                   char text[OBSTACLE_BYTES])
{
    /* Not an option's value, which may be a secret. */
    if (line->doubt && *line->doubt == '-')
        return snprintf(text, OBSTACLE_BYTES, "it was started with %.*s",
                        line->doubt[1] == '-' ? (int)strcspn(line->doubt, "=") : 4, line->doubt);
    if (find_in_variables(text))
        return true;
    const char *obstacle = line->doubt    ? "it has a bind of its own under /.singularity.d"
                           : !line->image ? "no image was named"
                                          : obstacle_in_image(line->image);
    if (!obstacle)
        obstacle = obstacle_in_configuration(configuration_of(runtime, line));
    return obstacle && snprintf(text, OBSTACLE_BYTES, "%s", obstacle);
}
