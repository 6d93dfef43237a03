#include "util/user.h"

#include "util/alloc.h"
#include "util/text.h"

#include <pwd.h>
#include <stdlib.h>
#include <unistd.h>

static struct {
    uid_t uid;
    char *name, *home;
} known;

static void look_up(void)
{
    if (known.name && known.uid == geteuid())
        return;
    const struct passwd *account = getpwuid(known.uid = geteuid());
    known.name = account ? xstrdup(account->pw_name) : xformat("%u", known.uid);
    known.home = account ? xstrdup(account->pw_dir) : NULL;
}

const char *user_name(void)
{
    look_up();
    return known.name;
}

const char *user_home(void)
{
    look_up();
    return known.home;
}

char *user_expand_home(const char *path)
{
    const char *home = !text_starts_with(path, "~/") ? NULL
                       : getenv("HOME")              ? getenv("HOME")
                                                     : user_home();
    return home ? xformat("%s%s", home, path + 1) : xstrdup(path);
}
