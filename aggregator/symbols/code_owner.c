#include "symbols/code_owner.h"

#include "journal/filters.h"
#include "util/text.h"

#include <string.h>

#define PACKAGES "*/site-packages/*,*/dist-packages/*"

/* Wheels add a hash to a library's name, after a dash. */
static const char runtime_modules[] =
    "libc.*,libc-*,libm.*,libm-*,libpthread*,libdl*,librt.*,librt-*,ld-*,ld64.*,libgcc_s*,"
    "libstdc++*,libc++*,libgfortran*,libifcore*,libifport*,libflang*,libFortranRuntime*,libnvf.*,"
    "libhdf5*,libnetcdf*,libpnetcdf*,libadios2*,libz.*,libz-*,libbz2*,liblzma*,libzstd*,libaio.*,"
    "libboost_*,libpython*,libjobprof*";

static const char runtime_functions[] =
    "std::*,__gnu_cxx::*,__gthread*,boost::*,MPI::*,H5::*,_gfortran*,for__*,H5*_*,H5?open*,"
    "H5?create*,H5?close,H5?read,H5?write,H5?flush";

static const char runtime_headers[] = "/usr/include/*,*/include/c++/*,*/include/bits/*";

enum code_owner owner_of_module(const char *path)
{
    if (patterns_match(runtime_modules, basename(path), false) || strstr(path, "/lib-dynload/"))
        return CODE_OF_RUNTIME;
    /* The script that called a compiled extension says more than the extension. */
    return patterns_match(PACKAGES ",*.cpython-*", path, false) ? CODE_OF_PACKAGE : CODE_OF_PROGRAM;
}

enum code_owner owner_of_native_function(const char *function, const char *file)
{
    return patterns_match(runtime_functions, function, false) ||
                   patterns_match(runtime_headers, file, false)
               ? CODE_OF_RUNTIME
               : CODE_OF_PROGRAM;
}

enum code_owner owner_of_python_function(const char *function, const char *file)
{
    if (patterns_match(PACKAGES, file, false))
        return CODE_OF_PACKAGE;
    if (patterns_match("<frozen *,*/lib/python3*/*,*/lib64/python3*/*", file, false))
        return CODE_OF_RUNTIME;
    /* The stub that pip writes for a package's command. */
    bool is_stub =
        strcmp(function, "<module>") == 0 && strstr(file, "/bin/") && !text_ends_with(file, ".py");
    return is_stub ? CODE_OF_PACKAGE : CODE_OF_PROGRAM;
}

bool module_is_installed(const char *path)
{
    return patterns_match("/usr/bin/*,/usr/sbin/*,/usr/lib*,/bin/*,/sbin/*,/lib*," PACKAGES, path,
                          false);
}
