#include "imports/python.h"

#include "core/loader/elf_object.h"
#include "core/process.h"
#include "imports/loads.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

typedef struct python_object object;

enum {
    TAKES_ARGUMENTS_AND_KEYWORDS = 3,
    MOST_OWN_FRAMES = 32, /* of importlib's, between an import and the line that asked for it */
    LEAST_COMPILING_NS = 500000,
};

/* clang-format off */
#define FUNCTIONS(X) \
    X(void, Py_DecRef, object *) \
    X(void, PyErr_Clear, void) \
    X(object *, PyCFunction_NewEx, const void *, object *, object *) \
    X(object *, PyDict_GetItem, object *, object *) \
    X(object *, PyDict_GetItemString, object *, const char *) \
    X(object *, PyEval_GetFrame, void) \
    X(int, PyFrame_GetLineNumber, object *) \
    X(object *, PyImport_GetModuleDict, void) \
    X(object *, PyModule_GetDict, object *) \
    X(object *, PyObject_Call, object *, object *, object *) \
    X(object *, PyObject_GetAttrString, object *, const char *) \
    X(int, PyObject_SetAttrString, object *, const char *, object *) \
    X(object *, PyTuple_GetItem, object *, long) \
    X(const char *, PyUnicode_AsUTF8AndSize, object *, long *)

static struct {
#define DECLARE(result, name, ...) result (*name)(__VA_ARGS__);
    FUNCTIONS(DECLARE)
    /* NULL before Python 3.9. */
    int (*Py_EnterRecursiveCall)(const char *);
    void (*Py_LeaveRecursiveCall)(void);
    object *(*start_marshal)(void);
} python;
/* clang-format on */

/* Of the outermost import under way; `package` is empty. */
static struct import_key statement;

/* No failure of ours may stay behind as the program's exception. */
static void *checked(const void *result)
{
    if (!result)
        python.PyErr_Clear();
    return (void *)result;
}

/* These two accept NULL. */
static object *attribute(object *of, const char *name)
{
    return of ? checked(python.PyObject_GetAttrString(of, name)) : NULL;
}

static const char *text_of(object *text)
{
    return text ? checked(python.PyUnicode_AsUTF8AndSize(text, NULL)) : NULL;
}

/* Returns false, for the search to go on, if the frame is importlib's. */
static bool name_line(object *frame)
{
    object *code = attribute(frame, "f_code"), *file = attribute(code, "co_filename");
    const char *path = text_of(file), *slash = path ? strrchr(path, '/') : NULL;
    bool is_own = path && (strstr(path, "<frozen importlib.") || strstr(path, "/importlib/"));
    if (path && !is_own) {
        int line = python.PyFrame_GetLineNumber(frame);
        statement.line = line > 0 ? (uint32_t)line : 0;
        copy_text(statement.file, sizeof statement.file, slash ? slash + 1 : path);
    }
    python.Py_DecRef(file);
    python.Py_DecRef(code);
    return !is_own;
}

static void note_statement(const char *module)
{
    statement = (struct import_key){IMPORT_OF_MODULE};
    copy_text(statement.statement, sizeof statement.statement, module);
    object *frame = python.PyEval_GetFrame(), *owned = NULL;
    for (int i = 0; frame && i < MOST_OWN_FRAMES && !name_line(frame); i++) {
        frame = attribute(frame, "f_back");
        python.Py_DecRef(owned);
        owned = frame;
    }
    python.Py_DecRef(owned);
}

/* A module that has no .pyc even now was compiled, and will be at every start. Its dictionary is
 * read directly, as a lazy module would wake for an attribute. */
static void note_if_uncached(object *module, struct import_figures *own)
{
    object *names = checked(python.PyModule_GetDict(module));
    const char *cached = names ? text_of(python.PyDict_GetItemString(names, "__cached__")) : NULL;
    const char *source = cached ? text_of(python.PyDict_GetItemString(names, "__file__")) : NULL;
    struct stat status;
    if (source && syscall(SYS_faccessat, AT_FDCWD, cached, F_OK) != 0 && errno == ENOENT &&
        syscall(SYS_newfstatat, AT_FDCWD, source, &status, 0) == 0) {
        own->uncached = 1;
        own->uncached_bytes = status.st_size;
    }
}

/* Gives back the level of recursion that calling us took, so that imports nest as deep as ever. */
static object *call_original(object *original, object *arguments, object *keywords)
{
    if (python.Py_EnterRecursiveCall)
        python.Py_LeaveRecursiveCall();
    object *result = python.PyObject_Call(original, arguments, keywords);
    if (python.Py_EnterRecursiveCall)
        python.Py_EnterRecursiveCall("");
    return result;
}

static __attribute__((noinline)) void book(const struct load *load, const char *name,
                                           object *module)
{
    int saved_errno = errno;
    struct import_figures own = load_ends(load);
    if (module && own.cpu_ns >= LEAST_COMPILING_NS)
        note_if_uncached(module, &own);
    struct import_key key = statement;
    size_t length = strcspn(name, ".");
    memcpy(key.package, name, length < sizeof key.package ? length : sizeof key.package - 1);
    load_book(load, &key, &own);
    errno = saved_errno;
}

static object *find_and_load(object *original, object *arguments, object *keywords)
{
    object *name = loads_are_timed() ? checked(python.PyTuple_GetItem(arguments, 0)) : NULL;
    const char *text = text_of(name);
    /* importlib.import_module comes here for loaded modules too, and perhaps in a hot loop. */
    if (!text || python.PyDict_GetItem(python.PyImport_GetModuleDict(), name))
        return call_original(original, arguments, keywords);
    if (!loads_are_open())
        note_statement(text);
    struct load load;
    load_begins(&load);
    object *module = call_original(original, arguments, keywords);
    book(&load, text, module);
    return module;
}

/* Each interpreter imports marshal as soon as it has importlib, and before any file. */
static object *start_marshal(void)
{
    static struct {
        const char *name;
        object *(*function)(object *, object *, object *);
        int flags;
        const char *documentation;
    } method;
    method =
        (__typeof__(method)){"_find_and_load", find_and_load, TAKES_ARGUMENTS_AND_KEYWORDS, NULL};
    object *importlib =
        python.PyDict_GetItemString(python.PyImport_GetModuleDict(), "_frozen_importlib");
    object *original = attribute(importlib, method.name);
    object *code = attribute(original, "__code__"); /* which ours has not */
    object *ours = code ? checked(python.PyCFunction_NewEx(&method, original, NULL)) : NULL;
    if (ours && python.PyObject_SetAttrString(importlib, method.name, ours) != 0)
        python.PyErr_Clear();
    python.Py_DecRef(ours);
    python.Py_DecRef(code);
    python.Py_DecRef(original);
    return python.start_marshal();
}

static bool find_functions(const struct elf_object *library)
{
#define FIND(name) (python.name = (__typeof__(python.name))elf_address(library, #name))
#define FIND_NEEDED(result, name, ...) FIND(name) &&
    if (!FIND(Py_LeaveRecursiveCall) || !FIND(Py_EnterRecursiveCall))
        python.Py_EnterRecursiveCall = NULL;
    return FUNCTIONS(FIND_NEEDED) true;
}

struct built_in_module {
    const char *name;
    object *(*start)(void);
};

static void stand_before_marshal(const struct elf_object *library)
{
    int (*has_started)(void) = (int (*)(void))elf_address(library, "Py_IsInitialized");
    struct built_in_module **table = (void *)elf_bound_address(library, "PyImport_Inittab");
    if (!has_started || !table || has_started() || !find_functions(library))
        return;
    for (struct built_in_module *module = *table; module && module->name; module++) {
        uintptr_t slot = (uintptr_t)&module->start, end = slot + sizeof module->start;
        if (strcmp(module->name, "marshal") != 0 || !module->start || !elf_holds(library, module) ||
            !elf_set_writable(library, slot, end, true))
            continue;
        python.start_marshal = module->start;
        module->start = start_marshal;
        elf_set_writable(library, slot, end, false);
    }
}

static bool is_found;

static int look_at(struct dl_phdr_info *info, size_t size, void *is_first)
{
    (void)size;
    static unsigned long long loads_seen;
    if (*(bool *)is_first && info->dlpi_adds == loads_seen)
        return 1;
    *(bool *)is_first = false;
    loads_seen = info->dlpi_adds;
    struct elf_object library;
    if ((*info->dlpi_name && !strstr(info->dlpi_name, "libpython")) || !elf_open(&library, info) ||
        !elf_find(&library, "PyImport_GetModuleDict"))
        return 0;
    is_found = true;
    stand_before_marshal(&library);
    return 1;
}

void python_imports_notice_load(void)
{
    int saved_errno = errno;
    if (!is_found)
        dl_iterate_phdr(look_at, &(bool){true});
    errno = saved_errno;
}
