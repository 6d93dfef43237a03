#include "io/mounts.h"

#include "core/memory.h"
#include "core/process.h"

#include <linux/magic.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <sys/vfs.h>

enum {
    BUFFER_BYTES = 16 << 10
};

static uint64_t device_of(uint64_t major_number, uint64_t minor_number)
{
    return (major_number & 0xfff) << 8 | (major_number & ~UINT64_C(0xfff)) << 32 |
           (minor_number & 0xff) | (minor_number & ~UINT64_C(0xff)) << 12;
}

/* For size and times, as fstat asks, NFS writes the file back and Lustre calls its servers. */
bool inode_read(struct inode *inode, int fd, const char *path)
{
    static bool lacks_statx;
    union {
        struct statx new;
        struct stat old;
    } status;
    long flags = AT_EMPTY_PATH | AT_NO_AUTOMOUNT;
    if (!lacks_statx) {
        if (syscall(SYS_statx, (long)fd, path, flags | AT_STATX_DONT_SYNC,
                    (long)(STATX_TYPE | STATX_INO), &status.new) == 0) {
            *inode = (struct inode){device_of(status.new.stx_dev_major, status.new.stx_dev_minor),
                                    (uint32_t)status.new.stx_ino, status.new.stx_mode &S_IFMT,
                                    status.new.stx_rdev_major};
            return true;
        }
        if (errno != ENOSYS && errno != EPERM)
            return false;
        lacks_statx = true;
    }
    if (syscall(SYS_newfstatat, (long)fd, path, &status.old, flags) < 0)
        return false;
    *inode = (struct inode){status.old.st_dev, (uint32_t)status.old.st_ino,
                            status.old.st_mode & S_IFMT, status.old.st_rdev >> 8 & 0xfff};
    return true;
}

bool mount_is_storage(int fd, const char *path)
{
    static const uint32_t others[] = {PROC_SUPER_MAGIC,   SYSFS_MAGIC,
                                      CGROUP_SUPER_MAGIC, CGROUP2_SUPER_MAGIC,
                                      DEBUGFS_MAGIC,      TRACEFS_MAGIC,
                                      SECURITYFS_MAGIC,   SELINUX_MAGIC,
                                      DEVPTS_SUPER_MAGIC, ANON_INODE_FS_MAGIC,
                                      NSFS_MAGIC,         BPF_FS_MAGIC,
                                      HUGETLBFS_MAGIC,    0x19800202 /* mqueue */,
                                      0x50494446 /* pidfs */};
    struct statfs space = {0};
    if (*path)
        syscall(SYS_statfs, path, &space);
    else
        syscall(SYS_fstatfs, (long)fd, &space);
    for (size_t i = 0; i < sizeof others / sizeof *others; i++)
        if ((uint32_t)space.f_type == others[i])
            return false;
    return true;
}

/* Cuts off the next word of a line, and undoes escapes such as \040. */
static char *take_word(char **line)
{
    char *word = *line, *to = word, *from = word;
    for (; *from && *from != ' '; from++) {
        if (*from == '\\' && strnlen(from, 4) == 4) {
            *to++ = (char)((from[1] - '0') << 6 | (from[2] - '0') << 3 | (from[3] - '0'));
            from += 3;
        } else {
            *to++ = *from;
        }
    }
    *line = from + (*from == ' ');
    *to = '\0';
    return word;
}

static uint64_t take_number(const char **text)
{
    uint64_t number = 0;
    for (; **text >= '0' && **text <= '9'; ++*text)
        number = number * 10 + (uint64_t)(**text - '0');
    *text += **text == ':';
    return number;
}

/* A device may be mounted in many places, and files on btrfs or an overlay have devices that are
 * mounted in none. So the best is the device's mount that holds the name, then any of the device's,
 * and then the innermost that holds the name. */
static void consider(struct journal_io_system *system, const char *name, char *line, size_t *best)
{
    char *words[5];
    for (size_t i = 0; i < 5; i++)
        words[i] = take_word(&line);
    char *rest = strstr(line, " - ");
    if (!rest)
        return;
    rest += strlen(" - ");
    const char *numbers = words[2], *mount = words[4];
    uint64_t major_number = take_number(&numbers);
    bool is_device = device_of(major_number, take_number(&numbers)) == system->device;
    size_t length = strlen(mount);
    bool holds =
        strncmp(name, mount, length) == 0 && (length == 1 || name[length] == '/' || !name[length]);
    size_t score = (is_device ? BUFFER_BYTES : 0) + (holds ? length : 0);
    if (score > *best || (holds && score == *best)) {
        *best = score;
        copy_text(system->mount, sizeof system->mount, mount);
        copy_text(system->type, sizeof system->type, take_word(&rest));
    }
}

uint64_t mount_describe(struct journal_io_system *system, const char *name)
{
    char *text = memory_try(BUFFER_BYTES);
    int fd = text ? system_open("/proc/self/mountinfo", O_RDONLY) : -1;
    uint64_t total = 0;
    size_t held = 0, best = 0;
    for (long got;
         fd >= 0 && (got = syscall(SYS_read, fd, text + held, BUFFER_BYTES - 1 - held)) > 0;) {
        total += (uint64_t)got;
        text[held + (size_t)got] = '\0';
        char *line = text;
        for (char *end; (end = strchr(line, '\n')); line = end + 1) {
            *end = '\0';
            consider(system, name, line, &best);
        }
        held = strlen(line) % (BUFFER_BYTES - 1); /* a line that fills the buffer is dropped */
        memmove(text, line, held);
    }
    if (fd >= 0)
        system_close(fd);
    memory_release(text, BUFFER_BYTES);
    return total;
}
