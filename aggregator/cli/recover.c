/* `jobprof recover` */
#include "cli/commands.h"
#include "launch/recovery.h"
#include "spool/spool.h"
#include "util/child.h"
#include "util/text.h"

#include <grp.h>
#include <pwd.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    SECONDS_FOR_EACH_USER = 60
};

/* Root reads nothing of theirs: a child becomes the user for good first. */
static bool recover_for(const struct site *site, const struct passwd *user)
{
    signal(SIGCHLD, SIG_DFL); /* or its wait status would be lost */
    pid_t child = fork();
    if (child == 0) {
        child_die_after(SECONDS_FOR_EACH_USER);
        if (setsid() < 0 || initgroups(user->pw_name, user->pw_gid) < 0 ||
            setgid(user->pw_gid) < 0 || setuid(user->pw_uid) < 0 || chdir("/") < 0)
            _exit(EXIT_FAILURE);
        _exit(recover_spools(site).failed ? EXIT_FAILURE : EXIT_SUCCESS);
    }
    bool recovered = child > 0 && child_wait(child) == 0;
    if (!recovered)
        tell_user("not all the journals of %s could be written out", user->pw_name);
    return recovered;
}

static void find_users(const char *parent, struct names *uids)
{
    struct names homes;
    folder_list(parent, SPOOL_HOME_PREFIX, "", &homes);
    for (size_t i = 0; i < homes.count; i++) {
        char *path = xformat("%s/%s", parent, homes.items[i]);
        const char *uid = homes.items[i] + strlen(SPOOL_HOME_PREFIX);
        struct stat status;
        int64_t owner;
        if (text_to_integer(uid, &owner) && lstat(path, &status) == 0 && status.st_uid == owner &&
            !names_contain(uids, uid))
            names_add(uids, xstrdup(uid));
        free(path);
    }
    names_destroy(&homes);
}

static bool recover_for_all(const struct site *site)
{
    struct names parents, uids = {0};
    spool_list_parents(settings_text(&site->settings, KEY_SPOOL), &parents);
    for (size_t i = 0; i < parents.count; i++)
        find_users(parents.items[i], &uids);
    bool recovered = true;
    for (size_t i = 0; i < uids.count; i++) {
        const struct passwd *user = getpwuid((uid_t)strtoul(uids.items[i], NULL, 10));
        if (!user)
            tell_user("no user has the id %s, so their journals are left as they are",
                      uids.items[i]);
        recovered &= user && recover_for(site, user);
    }
    names_destroy(&uids);
    names_destroy(&parents);
    return recovered;
}

static bool recover_own(const struct site *site)
{
    struct recovery recovery = recover_spools(site);
    if (!recovery.found)
        tell_user("nothing to recover on this node");
    return !recovery.failed;
}

static int run(int argc, char **argv)
{
    static const struct option options[] = {{"all-users", no_argument, NULL, 'a'},
                                            {"site", required_argument, NULL, 's'},
                                            {"help", no_argument, NULL, 'h'},
                                            {0}};
    const char *site_path = NULL;
    bool all_users = false;
    for (int option; (option = next_option(&recover_command, argc, argv, ":h", options)) != -1;) {
        all_users |= option == 'a';
        site_path = option == 's' ? optarg : site_path;
    }
    if (optind != argc)
        return wrong_call(&recover_command, "it takes no argument");
    if (all_users && geteuid() != 0)
        return wrong_call(&recover_command, "--all-users is for root");
    ignore_write_signals();

    struct site site;
    site_find(&site, site_path);
    if (site.is_broken)
        tell_user("ignoring the site's settings: %s", site.fault.text);
    bool recovered = all_users ? recover_for_all(&site) : recover_own(&site);
    site_destroy(&site);
    return recovered ? EXIT_SUCCESS : EXIT_FAILURE;
}

const struct command recover_command = {
    .name = "recover",
    .arguments = "[--all-users] [--site FILE]",
    .purpose = "save the journals that a failed write left on this node",
    .details = "Writes out your journals on this node whose steps ended without saving them. Use\n"
               "`srun -w NODES jobprof recover` for compute nodes. Journals that still cannot be\n"
               "written are removed once they are older than the site's spool_max_age.\n\n"
               "  --all-users  as root: do so for each user, as that user\n" SITE_OPTION_HELP,
    .run = run,
};
