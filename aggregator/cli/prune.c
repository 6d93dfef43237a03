/* `jobprof prune` */
#include "store/prune.h"

#include "cli/commands.h"
#include "config/quantity.h"
#include "model/rows.h"
#include "util/text.h"
#include "util/units.h"

#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <time.h>
#include <unistd.h>

struct limits {
    double age_s, bytes;
    bool dry_run;
};

enum outcome {
    NOT_REMOVED,
    PARTLY_REMOVED,
    REMOVED,
};

static enum outcome remove_profile(int top, const char *folder,
                                   const struct stored_profile *profile, bool dry_run)
{
    struct error error;
    char *path = xformat("%s/%s", folder, profile->path), *printable = text_printable(path);
    enum outcome outcome = !dry_run && prune_remove(top, profile->path, &error) < 0 ? NOT_REMOVED
                           : *profile->doubt                                        ? PARTLY_REMOVED
                                                                                    : REMOVED;
    if (outcome == REMOVED)
        printf("%s %s\n", dry_run ? "would remove" : "removed", printable);
    else if (outcome == PARTLY_REMOVED)
        tell_user("%s/%s stays: it is damaged, unreadable or another tool's; look at it, and "
                  "delete it by hand",
                  path, profile->doubt);
    else
        tell_user("cannot remove %s: %s", path, error.text);
    free(printable);
    free(path);
    return outcome;
}

static int prune(int top, const char *folder, struct limits limits)
{
    size_t unreadable;
    struct table profiles = prune_find(top, PRUNE_MOST_LEVELS, &unreadable);
    int64_t total = 0, doubtful = 0, freed = 0, removed = 0;
    bool failed = unreadable > 0;
    FOR_EACH_ROW (const struct stored_profile, profile, &profiles) {
        total = add_counts(total, profile->bytes);
        doubtful = add_counts(doubtful, profile->doubtful_bytes);
    }
    FOR_EACH_ROW (const struct stored_profile, profile, &profiles) {
        if (difftime(time(NULL), profile->changed_unix_s) <= limits.age_s &&
            (double)(total - freed) <= limits.bytes)
            break;
        enum outcome outcome = remove_profile(top, folder, profile, limits.dry_run);
        failed |= outcome != REMOVED;
        freed = add_counts(freed, outcome == NOT_REMOVED ? 0 : profile->bytes);
        removed += outcome == REMOVED;
    }
    if (unreadable)
        tell_user("%zu folder%s under %s could not be read", unreadable,
                  plural((int64_t)unreadable), folder);
    printf("%s %s of %zu profile%s, %s of %s\n", limits.dry_run ? "would remove" : "removed",
           figure_count(removed).text, profiles.count, plural((int64_t)profiles.count),
           figure_bytes(freed).text, figure_bytes(add_counts(total, doubtful)).text);
    table_clear(&profiles);
    return failed ? EXIT_FAILURE : EXIT_SUCCESS;
}

/* A bare 30 would be seconds or bytes, and 6M minutes, and either would take everything with it. */
static int read_limit(enum quantity kind, const char *text, double *limit, struct error *error)
{
    if (quantity_parse(kind, text, limit, error) < 0)
        return -1;
    const char *unit = text + strspn(text, "0123456789.eE+- ");
    if (!*unit)
        return fail(error, "\"%s\" needs a unit, as in 30d or 500GiB", text);
    if (kind == QUANTITY_DURATION && strcasecmp(unit, "m") == 0)
        return fail(error, "\"%s\" could be months or minutes; use d or min", text);
    return 0;
}

static int run(int argc, char **argv)
{
    static const struct option options[] = {{"older-than", required_argument, NULL, 'a'},
                                            {"max-size", required_argument, NULL, 's'},
                                            {"dry-run", no_argument, NULL, 'n'},
                                            {"help", no_argument, NULL, 'h'},
                                            {0}};
    struct limits limits = {INFINITY, INFINITY};
    struct error error;
    for (int option; (option = next_option(&prune_command, argc, argv, ":hn", options)) != -1;) {
        limits.dry_run |= option == 'n';
        if ((option == 'a' && read_limit(QUANTITY_DURATION, optarg, &limits.age_s, &error) < 0) ||
            (option == 's' && read_limit(QUANTITY_SIZE, optarg, &limits.bytes, &error) < 0))
            return wrong_call(&prune_command, "%s", error.text);
    }
    if (argc - optind != 1)
        return wrong_call(&prune_command, "name one folder");
    if (isinf(limits.age_s) && isinf(limits.bytes))
        return wrong_call(&prune_command, "give --older-than, --max-size or both");

    int top = open(argv[optind], O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (top < 0) {
        tell_user("%s: %s", argv[optind], strerror(errno));
        return EXIT_FAILURE;
    }
    int status = prune(top, argv[optind], limits);
    close(top);
    return status;
}

const struct command prune_command = {
    .name = "prune",
    .arguments = "[--older-than TIME] [--max-size SIZE] [--dry-run] DIR",
    .purpose = "remove old profiles",
    .details = "Removes whole profiles under DIR, oldest first. It follows no link, and removes\n"
               "only jobprof's own files.\n\n"
               "  --older-than TIME  those last written longer ago, as in 30d\n"
               "  --max-size SIZE    and more, until the rest fit, as in 500GiB\n"
               "  -n, --dry-run      only say which\n",
    .run = run,
};
