#include "containers/command_line.h"

#include <stdbool.h>
#include <string.h>

/* The options with which more can be bound into a container, unnoticed. Missing on purpose are
 * --writable, where Apptainer cannot make a mount point; --sharens and --boot, whose container
 * outlives the command; --oci, which reads no scripts; and DMTCP's, which would save our state. */
static const struct options {
    const char *switches, *with_value; /* each between spaces */
    const char *short_switches, *short_with_value;
} global_options = {" debug nocolor quiet silent verbose ", " config ", "dqsv", "c"},
  action_options = {
      " allow-setuid cleanenv compat compat32 contain containall disable-cache docker-login"
      " fakeroot ignore-fakeroot-command ignore-subuid ignore-userns intel-hpu ipc keep-privs net"
      " no-eval no-home no-https no-init no-nv no-oci no-pid no-privs no-rocm no-umask nohttps nv"
      " nvccli oom-kill-disable passphrase pid rocm underlay unsquash userns uts writable-tmpfs ",
      " add-caps app apply-cgroups authfile bind blkio-weight blkio-weight-device cdi-dirs"
      " containlibs cpu-shares cpus cpuset-cpus cpuset-mems cwd device dns docker-host"
      " docker-password docker-username drop-caps env env-file fusemount home hostname memory"
      " memory-reservation memory-swap mount netns-path network network-args no-env no-mount"
      " overlay pem-path pids-limit pwd runscript-timeout scratch security shell tmpdir workdir ",
      "cCefinpu", "BHoSsW"};

static bool is_listed(const char *list, const char *name, size_t length)
{
    for (const char *at = list; at[1]; at = strchr(at + 1, ' '))
        if (strncmp(at + 1, name, length) == 0 && at[1 + length] == ' ')
            return true;
    return false;
}

/* Returns how many words the option at `words` takes up, or 0 if it is not one of `known`. Sets
 * `value` to its value, or NULL. */
static int read_option(char *const *words, const struct options *known, const char **value)
{
    const char *name = words[0] + 1;
    *value = NULL;
    if (*name == '-') {
        size_t length = strcspn(++name, "=");
        if (!is_listed(known->with_value, name, length))
            return is_listed(known->switches, name, length);
        name += length;
    } else {
        name += strspn(name, known->short_switches);
        if (!*name || *name == '=')
            return name > words[0] + 1;
        if (!strchr(known->short_with_value, *name++))
            return 0;
    }
    *value = *name ? name + (*name == '=') : words[1];
    return *name ? 1 : words[1] ? 2 : 0;
}

static bool is_option(const char *word)
{
    return word && *word == '-' && strcmp(word, "--") != 0;
}

struct command_line command_line_read(char *const *words)
{
    struct command_line line = {0};
    const char *value;
    int at = 1;
    for (int count; is_option(words[at]); at += count ? count : 1) {
        count = read_option(words + at, &global_options, &value);
        line.configuration = value ? value : line.configuration;
        line.doubt = count || line.doubt ? line.doubt : words[at];
    }
    if (!words[at] || !is_listed(" exec run shell test ", words[at], strlen(words[at])))
        return line;

    line.action = at++;
    for (int count; !line.doubt && is_option(words[at]); at += count) {
        count = read_option(words + at, &action_options, &value);
        if (!count || (value && binds_over_scripts(value)))
            line.doubt = count ? value : words[at];
    }
    if (!line.doubt && words[at])
        line.image = words[at + is_listed(" -- ", words[at], strlen(words[at]))];
    return line;
}

bool binds_over_scripts(const char *binds)
{
    static const char folder[] = "/.singularity.d";
    for (const char *at = binds; (at = strstr(at, folder));) {
        at += strlen(folder);
        if (strncmp(at, "/libs", strlen("/libs")) != 0)
            return true;
    }
    return false;
}
