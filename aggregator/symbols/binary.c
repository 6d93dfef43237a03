#include "symbols/binary.h"

#include "util/alloc.h"
#include "util/files.h"

#include <elfutils/libdwelf.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

/* Takes over `path`. */
static Elf *open_elf(char *path, struct stat *status)
{
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    free(path);
    if (fd < 0)
        return NULL;
    Elf *elf = fstat(fd, status) == 0 && S_ISREG(status->st_mode)
                   ? elf_begin(fd, ELF_C_READ_MMAP, NULL)
                   : NULL;
    if (!elf)
        close(fd);
    return elf;
}

static bool has_build_id(Elf *elf, const struct file_identity *identity)
{
    const void *id;
    return elf && identity->build_id_size &&
           dwelf_elf_gnu_build_id(elf, &id) == identity->build_id_size &&
           memcmp(id, identity->build_id, identity->build_id_size) == 0;
}

bool binary_section(Elf *elf, const char *name, GElf_Shdr *header)
{
    size_t names;
    if (!elf || elf_getshdrstrndx(elf, &names) < 0)
        return false;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
        const char *own =
            gelf_getshdr(section, header) ? elf_strptr(elf, names, header->sh_name) : NULL;
        if (own && strcmp(own, name) == 0)
            return header->sh_type != SHT_NOBITS;
    }
    return false;
}

static bool has_lines(Elf *elf)
{
    GElf_Shdr header;
    return binary_section(elf, ".debug_info", &header) ||
           binary_section(elf, ".zdebug_info", &header);
}

static Elf *find_by_build_id(const char *folder, const struct file_identity *identity)
{
    struct buffer path;
    FILE *out = buffer_open(&path);
    fprintf(out, "%s/.build-id/", folder);
    for (size_t i = 0; i < identity->build_id_size; i++)
        fprintf(out, "%02x%s", identity->build_id[i], i ? "" : "/");
    fputs(".debug", out);
    Elf *elf = open_elf(buffer_close(&path), &(struct stat){0});
    return has_build_id(elf, identity) ? elf : NULL;
}

static bool has_checksum(Elf *elf, GElf_Word checksum)
{
    size_t size = 0;
    const char *bytes = elf ? elf_rawfile(elf, &size) : NULL;
    return bytes && crc32_z(0, (const Bytef *)bytes, size) == checksum;
}

/* Where gdb looks for the file that .gnu_debuglink names. */
static Elf *find_by_link(Elf *code, const char *path, const char *debug_folder,
                         const struct file_identity *identity)
{
    GElf_Word checksum;
    const char *name = code ? dwelf_elf_gnu_debuglink(code, &checksum) : NULL;
    if (!name)
        return NULL;
    char *folder = realpath(path, NULL);
    folder = folder ? folder : xstrdup(path);
    *(char *)basename(folder) = '\0';
    const char *const places[][2] = {{folder, ""},
                                     {folder, ".debug"},
                                     {debug_folder, folder},
                                     {debug_folder, ""},
                                     {SYSTEM_DEBUG_FOLDER, folder}};
    Elf *found = NULL;
    for (size_t i = 0; !found && i < LENGTH_OF(places); i++) {
        Elf *elf =
            open_elf(xformat("%s/%s/%s", places[i][0], places[i][1], name), &(struct stat){0});
        if (identity->build_id_size ? has_build_id(elf, identity) && has_lines(elf)
                                    : has_checksum(elf, checksum))
            found = elf;
    }
    free(folder);
    return found;
}

static Elf *open_kept_copy(const char *spool, const struct file_identity *identity)
{
    struct stat status;
    Elf *elf = open_elf(xformat("%s/" KEPT_MODULE_FORMAT, spool, identity->inode, identity->size,
                                (uint64_t)identity->changed_ns),
                        &status);
    return elf && (uint64_t)status.st_size == identity->size &&
                   (!identity->build_id_size || has_build_id(elf, identity))
               ? elf
               : NULL;
}

static bool is_unchanged(Elf *elf, const struct stat *status, const struct file_identity *identity)
{
    if (identity->build_id_size)
        return has_build_id(elf, identity);
    return status->st_ino == identity->inode && (uint64_t)status->st_size == identity->size &&
           status->st_mtim.tv_sec * 1000000000 + status->st_mtim.tv_nsec == identity->changed_ns;
}

enum binary_state binary_open(const char *path, const struct file_identity *identity,
                              const struct binary_search *search, struct binary_files *files)
{
    elf_version(EV_CURRENT);
    struct stat status;
    Elf *code = open_kept_copy(search->spool, identity);
    Elf *at_path = code ? NULL : open_elf(xstrdup(path), &status);
    if (at_path && is_unchanged(at_path, &status, identity))
        code = at_path;
    Elf *debug = has_lines(code) ? code : find_by_build_id(search->debug_folder, identity);
    debug = debug ? debug : find_by_build_id(SYSTEM_DEBUG_FOLDER, identity);
    debug = debug ? debug : find_by_link(code, path, search->debug_folder, identity);
    *files = (struct binary_files){code, debug};
    if (!code && !debug)
        return at_path ? BINARY_CHANGED : BINARY_GONE;
    return has_lines(debug) ? BINARY_LINES_UNREAD : BINARY_WITHOUT_LINES;
}
