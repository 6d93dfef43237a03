/* Checks the sampler's offsets against the headers of the Python that it is built with. */
#define Py_BUILD_CORE 1
#include <Python.h>
#include <internal/pycore_frame.h>
#include <internal/pycore_runtime.h>
#if PY_MINOR_VERSION >= 14
#include <internal/pycore_interpframe_structs.h>
#endif

#include "core/stacks/python_layouts.h"

#define CHECK(ours, theirs) ((size_t)(ours) == (size_t)(theirs) ? 0 : printf("%s\n", #ours))
#define FRAME(field) offsetof(_PyInterpreterFrame, field)
#define CODE(field) offsetof(PyCodeObject, field)

static void check_frames(const struct python_layout *layout)
{
#if PY_MINOR_VERSION < 13
    CHECK(layout->thread_activation, offsetof(PyThreadState, cframe));
    CHECK(layout->current_frame, offsetof(_PyCFrame, current_frame));
    CHECK(layout->frame_code, FRAME(f_code));
    CHECK(layout->frame_instruction, FRAME(prev_instr));
#else
    CHECK(layout->current_frame, offsetof(PyThreadState, current_frame));
    CHECK(layout->frame_code, FRAME(f_executable));
    CHECK(layout->frame_instruction, FRAME(instr_ptr));
    CHECK(RUNTIME_FREE_THREADED, offsetof(_PyRuntimeState, debug_offsets.free_threaded));
#endif
#if PY_MINOR_VERSION == 11
    CHECK(layout->frame_entry, FRAME(is_entry));
    CHECK(ACTIVATION_PREVIOUS, offsetof(_PyCFrame, previous));
#else
    CHECK(layout->frame_entry, FRAME(owner));
    CHECK(FIRST_OWNER_ON_STACK, FRAME_OWNED_BY_FRAME_OBJECT + 1);
#endif
    CHECK(layout->frame_previous, FRAME(previous));
}

int main(void)
{
    const struct python_layout *layout = &python_layouts[PY_MINOR_VERSION - python_layouts->minor];
    PyASCIIObject text = {.state = {.kind = 1, .compact = 1, .ascii = 1}};
    check_frames(layout);
    CHECK(layout->code_first_line, CODE(co_firstlineno));
    CHECK(layout->code_instructions, CODE(co_code_adaptive));
    CHECK(CODE_FILE, CODE(co_filename));
    CHECK(CODE_NAME, CODE(co_qualname));
    CHECK(CODE_LINES, CODE(co_linetable));
    CHECK(layout->ascii_text, sizeof(PyASCIIObject));
    CHECK(layout->wide_text, sizeof(PyCompactUnicodeObject));
    CHECK(OBJECT_TYPE, offsetof(PyObject, ob_type));
    CHECK(OBJECT_LENGTH, offsetof(PyASCIIObject, length));
    CHECK(BYTES_DATA, offsetof(PyBytesObject, ob_sval));
    CHECK(1 << TEXT_WIDTH_SHIFT | TEXT_IS_COMPACT | TEXT_IS_ASCII,
          ((unsigned char *)&text)[TEXT_STATE]);
    return printf("3.%d\n", layout->minor) < 0;
}
