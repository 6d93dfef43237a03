/* This runs under any C library, so it calls only what all of them have. */
#include "containers/inside.h"

#include "containers/carried.h"
#include "core/lifecycle/unseen.h"
#include "core/lifecycle/variables.h"
#include "core/memory.h"
#include "journal/loadable.h"
#include "libc/version.h"

#include <stdio.h>

static int digit_value(char digit)
{
    return digit <= '9' ? digit - '0' : digit - 'a' + 10;
}

/* Returns the changes, which end with an empty one, or NULL. */
static char *decode(const char *digits)
{
    char *changes = memory_get(strlen(digits) / 2 + 2);
    for (char *end = changes; changes && digits[0] && digits[1]; digits += 2)
        *end++ = (char)(digit_value(digits[0]) << 4 | digit_value(digits[1]));
    return changes;
}

/* Apptainer's shell misreads a backslash before a quote. */
static char *write_quoted(char *end, const char *text)
{
    *end++ = '\'';
    for (; *text; text++)
        end = *text == '\'' ? stpcpy(end, "'\"'\"'") : mempcpy(end, text, 1);
    return stpcpy(end, "'");
}

static char *write_command(char *end, const char *change)
{
    const char *entry = change + 1;
    size_t length = strcspn(entry, "=");
    char name[32];
    snprintf(name, sizeof name, "%.*s", (int)length, entry);
    const char *old = variable_in(environ, strcmp(name, "LD_PRELOAD") ? name : ENV_OWN_PRELOAD);
    old = old ? old : "";
    /* As in the plugin, "none" names no tool. */
    if (!entry[length] || (*change == '?' && *old && strcmp(old, "none") != 0))
        return end;
    end = mempcpy(stpcpy(end, "export "), entry, length + 1);
    if (*change == '+' && *old) {
        end = mempcpy(stpcpy(end, "\"$"), entry, length);
        end = stpcpy(end, ":\"");
    }
    return stpcpy(write_quoted(end, entry + length + 1), "\n");
}

static bool print_commands(const char *changes, size_t size)
{
    enum {
        MOST_GROWTH = 16 /* from a change to its command */
    };
    char *text = memory_get(sizeof TRIAL_PASSED + size * MOST_GROWTH);
    if (!text)
        return false;
    char *end = stpcpy(text, TRIAL_PASSED);
    for (const char *change = changes; *change; change += strlen(change) + 1)
        end = write_command(end, change);
    return syscall(SYS_write, STDOUT_FILENO, text, end - text) == end - text;
}

/* They are enough to find the rank's journal. */
static bool take_plain_variables(char *changes, size_t size)
{
    char **entries = memory_get((size + 1) * sizeof *entries);
    if (!entries)
        return false;
    environ = entries;
    for (char *change = changes; *change; change += strlen(change) + 1)
        if (*change == '=')
            *entries++ = change + 1;
    return true;
}

/* The container has been counted as not instrumented, in case this never runs. */
static void answer(const char *program, const char *digits)
{
    char *changes = decode(digits), cause[64] = "";
    size_t size = strlen(digits) / 2;
    if (!changes || syscall(SYS_faccessat, AT_FDCWD, CONTAINER_SPOOL, W_OK) < 0)
        return;

    enum loadable verdict = loadable_program(program, variable_in(environ, "PATH"));
    if (!libc_version())
        snprintf(cause, sizeof cause, "its C library is musl");
    else if (!libc_is_supported())
        snprintf(cause, sizeof cause, "its glibc %s is older than 2.28", libc_version());
    else if (verdict == LOADABLE_HARMFUL)
        snprintf(cause, sizeof cause, "its first program is 32-bit or linked to musl");
    else if (!print_commands(changes, size))
        return;
    else if (verdict == LOADABLE_IGNORED) /* what it starts may still be profiled */
        snprintf(cause, sizeof cause, "its first program is static or setuid");

    if (!take_plain_variables(changes, size))
        return;
    unseen_step_aside(ABSENCE_CONTAINER, NULL, -1);
    if (*cause)
        unseen_step_aside(ABSENCE_CONTAINER, cause, 1);
}

void container_answer_trial(void)
{
    const char *program = variable_in(environ, ENV_TRIAL);
    const char *digits = program ? variable_in(environ, ENV_CARRIED) : NULL;
    if (!digits)
        return;
    answer(program, digits);
    syscall(SYS_exit_group, 0);
}
