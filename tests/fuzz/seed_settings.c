/* Writes seeds for each key of the table into the current folder, and prints a dictionary of them.
 */
#include "config/keys.h"
#include "util/files.h"

#include <stdlib.h>

static const char *const examples[] = {
    [VALUE_BOOLEAN] = "Yes",       [VALUE_COUNT] = "12",
    [VALUE_SIZE] = "1.5 MiB",      [VALUE_DURATION] = "2.5min",
    [VALUE_FRACTION] = "12.5%",    [VALUE_NAME] = "light",
    [VALUE_OUTPUT] = "~/%x/%A-%a", [VALUE_FOLDER] = "/run/spool/",
    [VALUE_METADATA] = "{a: b}",   [VALUE_FEATURES] = "sample, trace",
    [VALUE_RANGES] = "0-7:2, 16-", [VALUE_PATTERNS] = "a*, b\\,c",
    [VALUE_PROGRAMS] = "app, a?b", [VALUE_CALLS] = "MPI_Send, *wait*",
};

/* Takes over `text`. */
static void write_seed(char *text)
{
    static int count;
    char *name = xformat("key-%d", count++);
    struct error error;
    if (file_write(".", name, text, &error) < 0) {
        tell_user("%s", error.text);
        exit(EXIT_FAILURE);
    }
    free(name);
    free(text);
}

int main(void)
{
    for (const struct key *key = keys; key < keys + KEY_COUNT; key++) {
        const char *name = key->name, *value = examples[key->type];
        printf("\"%s\"\n", name);
        write_seed(xformat("%s=%s", name, value));
        write_seed(xformat("%s: %s\n", name, value));
        if (key >= keys + FIRST_SITE_KEY)
            continue;
        write_seed(xformat("%s%s: %s\n\f%s: %s\n", key_can_be_capped(key) ? SITE_CAPS : SITE_LOCKED,
                           name, value, name, value));
        write_seed(xformat("key=submit_folder;value=/w+key=file.%s;value=%s;source=f%%3a1", name,
                           key->built_in));
    }
    return EXIT_SUCCESS;
}
