/* What the kernel says of a file and of its file system. Everything here is safe in a signal
 * handler, and may change errno. */
#ifndef IO_MOUNTS_H
#define IO_MOUNTS_H

#include "io/records.h"

struct inode {
    uint64_t device;
    uint32_t number;       /* its lowest bits */
    uint32_t type;         /* S_IFREG and so on */
    uint32_t device_major; /* of a device's own file */
};

/* Of `path` from the folder `fd`, or with "" of `fd` itself. */
bool inode_read(struct inode *inode, int fd, const char *path);

/* False for /proc, /sys and their kin. It asks of `fd` if `path` is "". */
bool mount_is_storage(int fd, const char *path);

/* Fills in the mount point and the type of the system's device, on which `name` lies. Returns the
 * bytes that it has read from /proc. */
uint64_t mount_describe(struct journal_io_system *system, const char *name);

#endif
