#include "gpu/cuda/locate.h"

#include <dlfcn.h>
#include <glob.h>
#include <limits.h>
#include <link.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>

#define LENGTH_OF(array) (sizeof(array) / sizeof *(array))

enum {
    OLDEST_MAJOR = 12,
    NEWEST_MAJOR = 13,
    FIRST_DRIVER_OF_13 = 580,
};

/* Paths that the loader owns, or NULL. */
struct loaded {
    const char *cupti, *runtime, *driver;
};

/* Wheels rename what they bundle, as in libcudart-9335f6a2.so.12. */
static bool is_library(const char *path, const char *stem)
{
    const char *name = basename(path);
    size_t length = strlen(stem);
    return strncmp(name, stem, length) == 0 && (name[length] == '.' || name[length] == '-') &&
           strstr(name, ".so");
}

static int note_object(struct dl_phdr_info *object, size_t size, void *data)
{
    (void)size;
    struct loaded *loaded = data;
    const char *path = object->dlpi_name;
    if (!loaded->cupti && is_library(path, "libcupti"))
        loaded->cupti = path;
    if (!loaded->runtime && is_library(path, "libcudart"))
        loaded->runtime = path;
    if (!loaded->driver && is_library(path, "libcuda"))
        loaded->driver = path;
    return 0;
}

/* The number after ".so." in the name of the file behind any links, or 0. */
static long file_version(const char *path)
{
    char *real = path ? realpath(path, NULL) : NULL;
    const char *suffix = real ? strstr(basename(real), ".so.") : NULL;
    long version = suffix ? strtol(suffix + strlen(".so."), NULL, 10) : 0;
    free(real);
    return version;
}

/* A CUPTI works with later drivers, but not with those of an earlier major release. The driver
 * cannot be asked during cuInit, but its file is named like libcuda.so.580.65.06. */
static long newest_major_for(const char *driver)
{
    long release = file_version(driver);
    return release > 1 && release < FIRST_DRIVER_OF_13 ? OLDEST_MAJOR : NEWEST_MAJOR;
}

struct search {
    long newest, oldest; /* the major releases that will do */
    void *found;
};

static void try_folder(struct search *search, const char *root, const char *pattern)
{
    for (long major = search->newest; major >= search->oldest && !search->found; major--) {
        char wanted[PATH_MAX];
        glob_t paths = {0};
        snprintf(wanted, sizeof wanted, "%s/%s/libcupti.so.%ld", root, pattern, major);
        if (glob(wanted, 0, NULL, &paths) == 0)
            for (size_t i = 0; i < paths.gl_pathc && !search->found; i++)
                search->found = dlopen(paths.gl_pathv[i], RTLD_NOW | RTLD_LOCAL);
        globfree(&paths);
    }
}

/* A toolkit, or an environment of Python's or conda's. */
static void try_prefix(struct search *search, const char *prefix)
{
    static const char *const folders[] = {"lib/python3*/site-packages/nvidia/*/lib", "lib64", "lib",
                                          "extras/CUPTI/lib64"};
    for (size_t i = 0; prefix && *prefix && i < LENGTH_OF(folders); i++)
        try_folder(search, prefix, folders[i]);
}

/* Returns false for no path, and for one that depends on a folder which may have changed. */
static bool folder_of(const char *path, char folder[PATH_MAX])
{
    if (!path || *path != '/')
        return false;
    snprintf(folder, PATH_MAX, "%.*s", (int)(strrchr(path, '/') - path), path);
    return true;
}

static void try_beside_runtime(struct search *search, const char *runtime)
{
    /* The last two are for a toolkit's targets/ARCH/lib, and for pip's nvidia/cuda_runtime/lib. */
    static const char *const folders[] = {".", "../extras/CUPTI/lib64",
                                          "../../../extras/CUPTI/lib64", "../../cuda_cupti/lib"};
    char folder[PATH_MAX];
    if (folder_of(runtime, folder))
        for (size_t i = 0; i < LENGTH_OF(folders); i++)
            try_folder(search, folder, folders[i]);
}

/* A process has one library of each soname. If it imports PyTorch later, that gets the CUPTI which
 * is loaded now, so its Python's own must come before the system's. */
static void try_python(struct search *search)
{
    char folder[PATH_MAX];
    /* NOLINTNEXTLINE(performance-no-int-to-ptr) */
    if (folder_of((const char *)getauxval(AT_EXECFN), folder))
        try_folder(search, folder, "../lib/python3*/site-packages/nvidia/*/lib");
    try_prefix(search, getenv("VIRTUAL_ENV"));
    try_prefix(search, getenv("CONDA_PREFIX"));
}

static void try_loader(struct search *search)
{
    for (long major = search->newest; major >= search->oldest && !search->found; major--) {
        char name[32];
        snprintf(name, sizeof name, "libcupti.so.%ld", major);
        search->found = dlopen(name, RTLD_NOW | RTLD_LOCAL);
    }
}

static void *find_release(const char *runtime, long newest, long oldest)
{
    struct search search = {newest, oldest, NULL};
    try_beside_runtime(&search, runtime);
    try_python(&search);
    try_prefix(&search, getenv("CUDA_HOME"));
    try_prefix(&search, getenv("CUDA_PATH"));
    try_loader(&search);
    try_prefix(&search, BUILT_WITH_TOOLKIT);
    try_prefix(&search, "/usr/local/cuda");
    return search.found;
}

void *locate_cupti(void)
{
    struct loaded loaded = {0};
    dl_iterate_phdr(note_object, &loaded);
    /* Two would contend for the driver. */
    if (loaded.cupti)
        return dlopen(loaded.cupti, RTLD_LAZY | RTLD_NOLOAD);

    /* The program's own release is sure to know the GPU: CUDA 13 has dropped Volta. */
    long newest = newest_major_for(loaded.driver), own = file_version(loaded.runtime);
    void *found =
        own >= OLDEST_MAJOR && own <= newest ? find_release(loaded.runtime, own, own) : NULL;
    return found ? found : find_release(loaded.runtime, newest, OLDEST_MAJOR);
}
