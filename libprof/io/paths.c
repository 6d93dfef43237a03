#include "io/paths.h"

#include "core/map.h"
#include "core/stacks/peek.h"
#include "journal/system.h"

#include <errno.h>
#include <limits.h>
#include <string.h>

#define UNKNOWN "..."
#define VARYING "0123456789*"

enum {
    LEAST_PAGE_BYTES = 4096,
    LONGEST_ASKED_FOR = 1024, /* the stack may be a signal handler's */
    NEAR_FRAMES_BYTES = 64 << 10,
    KEPT_HEAD = 80,
    BRANCH_DEPTH = 3,
    LONGEST_EXTENSION = 8,
};

/* The kernel is asked, which reads the mask before it finds fault with the first argument. Its
 * answer holds for the next call where nothing gets unmapped: in the program's own data, in its
 * heap and in the callers' frames. */
static bool is_readable(uintptr_t address)
{
    static __thread uintptr_t known_page;
    uintptr_t page = address / LEAST_PAGE_BYTES, frame = (uintptr_t)__builtin_frame_address(0);
    if (!page)
        return false;
    if (page == known_page && (address - frame < NEAR_FRAMES_BYTES || address < (uintptr_t)sbrk(0)))
        return true;
    static int can_ask = -1;
    if (can_ask < 0)
        can_ask = peek_works();
    if (can_ask && syscall(SYS_rt_sigprocmask, -1L, address & -(uintptr_t)8, NULL, 8L) < 0 &&
        errno == EFAULT)
        return false;
    known_page = page;
    return true;
}

long path_length(const char *path)
{
    for (size_t length = 0; length < PATH_MAX;) {
        uintptr_t at = (uintptr_t)path + length;
        if (!is_readable(at))
            return -1;
        size_t room = LEAST_PAGE_BYTES - at % LEAST_PAGE_BYTES;
        size_t more = strnlen((const char *)at, room);
        length += more;
        if (more < room)
            return length < PATH_MAX ? (long)length : -1;
    }
    return -1;
}

static bool lies_in(const char *path, const char *folder)
{
    size_t length = strlen(folder);
    return strncmp(path, folder, length) == 0 && (path[length] == '/' || !path[length]);
}

bool path_is_special(const char *path)
{
    return lies_in(path, "/proc") || lies_in(path, "/sys") ||
           (lies_in(path, "/dev") && !lies_in(path, "/dev/shm"));
}

/* Appends to a name of that length, and returns the new one. Past the room, the middle goes. */
static size_t append(char *name, size_t length, const char *text, size_t count)
{
    const size_t most = IO_PATH_BYTES - 1, tail = KEPT_HEAD + strlen(UNKNOWN);
    for (size_t part; count; text += part, count -= part) {
        part = count < KEPT_HEAD / 2 ? count : KEPT_HEAD / 2;
        if (length + part > most) {
            size_t excess = length + part - most;
            memmove(name + tail, name + tail + excess, length - tail - excess);
            memset(name + KEPT_HEAD, '.', tail - KEPT_HEAD);
            length -= excess;
        }
        memcpy(name + length, text, part);
        length += part;
    }
    name[length] = '\0';
    return length;
}

void path_join(char name[IO_PATH_BYTES], const char *folder, const char *path)
{
    bool is_at_top = *path == '/' || strcmp(folder, "/") == 0;
    size_t length = append(name, 0, folder, is_at_top ? 0 : strlen(folder));
    /* The folder's name has no links in it, but any later part may be one. */
    bool may_go_up = true;
    for (size_t count; *path; path += count + (path[count] == '/')) {
        count = strcspn(path, "/");
        if (count == 2 && memcmp(path, "..", 2) == 0 && may_go_up) {
            while (length && name[--length] != '/') {
            }
        } else if (count > 1 || (count && *path != '.')) {
            length = append(name, append(name, length, "/", 1), path, count);
            may_go_up = false;
        }
    }
    append(name, length, "/", length ? 0 : 1);
}

static void take_answer(char *name, const char *text, long length)
{
    bool is_whole = length > 0 && length < LONGEST_ASKED_FOR && *text == '/';
    append(name, 0, is_whole ? text : UNKNOWN, is_whole ? (size_t)length : strlen(UNKNOWN));
}

void path_of_working_folder(char name[IO_PATH_BYTES])
{
    char text[LONGEST_ASKED_FOR];
    take_answer(name, text, syscall(SYS_getcwd, text, sizeof text) - 1);
}

void path_of_descriptor(char name[IO_PATH_BYTES], int fd)
{
    static const char deleted[] = " (deleted)";
    const long suffix = sizeof deleted - 1;
    char link[40], text[LONGEST_ASKED_FOR];
    *append_number(stpcpy(link, "/proc/self/fd/"), (uint64_t)fd) = '\0';
    long length = syscall(SYS_readlinkat, AT_FDCWD, link, text, sizeof text);
    if (length > suffix && memcmp(text + length - suffix, deleted, suffix) == 0)
        length -= suffix;
    take_answer(name, text, length);
}

static bool is_digit(char letter)
{
    return letter >= '0' && letter <= '9';
}

/* Where the extension of the last part begins, or else the end. That of "h5" stays as it is. */
static const char *extension_of(const char *base)
{
    const char *dot = strrchr(base, '.');
    bool is_one = dot && dot != base && dot[1] && !is_digit(dot[1]) && !strchr(dot, '*') &&
                  strlen(dot) <= LONGEST_EXTENSION && (!dot[2] || !is_digit(dot[2]) || !dot[3]);
    return is_one ? dot : base + strlen(base);
}

/* A star for each number, and for the whole last part if that has none. */
static void make_pattern(char *name)
{
    char *slash = strrchr(name, '/'), *base = slash ? slash + 1 : name;
    const char *extension = extension_of(base);
    char *to = name;
    bool is_numbered = base + strcspn(base, VARYING) < extension;
    for (const char *from = name; from < extension; from++) {
        bool varies = is_digit(*from) || *from == '*' || (from >= base && !is_numbered);
        if (!varies)
            *to++ = *from;
        else if (to == name || to[-1] != '*')
            *to++ = '*';
    }
    memmove(to, extension, strlen(extension) + 1);
}

void path_cover(char kept[IO_PATH_BYTES], const char *other)
{
    char both[IO_PATH_BYTES] = "";
    size_t length = 0;
    const char *own = kept, *slash = strrchr(other, '/'), *base = slash ? slash + 1 : other;
    const char *extension = extension_of(base);
    bool is_numbered = base + strcspn(base, VARYING) < extension;
    for (const char *end = is_numbered ? extension : base; other < end;) {
        size_t own_run = strspn(own, VARYING), run = strspn(other, VARYING);
        if (!run && *own != *other) /* it is of another pattern */
            return;
        bool differs = run && (run != own_run || memcmp(own, other, run) != 0);
        length = append(both, length, differs ? "*" : other, differs || !run ? 1 : run);
        own += run ? own_run : 1;
        other += run ? run : 1;
    }
    if (strcmp(own, other) != 0) {
        length = append(both, length, "*", other < extension);
        other = extension;
    }
    append(both, length, other, strlen(other));
    if (strcmp(kept, both) != 0)
        memcpy(kept, both, sizeof both);
}

void path_widen(char *name, enum io_naming naming)
{
    size_t length = naming == IO_REST && strcmp(name, "/") != 0 ? strlen(name) : 0;
    if (naming == IO_PATTERN) {
        make_pattern(name);
        return;
    }
    for (size_t at = 0, depth = 0; naming == IO_BRANCH && name[at] && depth <= BRANCH_DEPTH; at++) {
        depth += name[at] == '/';
        length = name[at] == '/' ? at : length;
    }
    append(name, length, "/**", 3);
}

uint64_t path_key(char name[IO_PATH_BYTES], enum io_naming naming, uint32_t system)
{
    char pattern[IO_PATH_BYTES];
    char *wide = naming == IO_PATTERN ? memcpy(pattern, name, strlen(name) + 1) : name;
    path_widen(wide, naming);
    return hash_text(wide, strlen(wide), (uint64_t)system << 8 | naming);
}
