/* Times Python's imports, module by module, as `python -X importtime` does.
 *
 * Every import of a module that is not yet loaded goes through importlib's _find_and_load, which
 * the interpreter looks up by name. A built-in function takes its place and calls it. That adds no
 * frame to tracebacks, and works under any CPython 3, as it uses only the public interface. */
#ifndef IMPORTS_PYTHON_H
#define IMPORTS_PYTHON_H

/* Looks for an interpreter that has been loaded and has yet to start. */
void python_imports_notice_load(void);

#endif
