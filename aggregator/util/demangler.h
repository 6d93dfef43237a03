/* libstdc++'s demangler, in a process of its own.
 *
 * A name of a hundred bytes can stand for one of terabytes, and the demangler has crashed on
 * others. Names come from files, so it runs where it can be stopped. */
#ifndef UTIL_DEMANGLER_H
#define UTIL_DEMANGLER_H

/* Returns a new string, or NULL if the demangler refuses the name, dies of it, takes too long, or
 * is not installed. After a few deaths it is not asked again. */
char *demangler_ask(const char *name);

#endif
