/* What the fuzzers share. tests/fuzz/run starts each in an empty folder of its own. */
#ifndef FUZZ_H
#define FUZZ_H

#include "config/settings.h"
#include "util/files.h"
#include "util/text.h"

#include <stdlib.h>
#include <string.h>

int LLVMFuzzerInitialize(int *argc, char ***argv);
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* libFuzzer saves the input that aborts. */
#define require(condition) ((condition) ? (void)0 : fuzz_fail(__FILE__, __LINE__, #condition))
_Noreturn void fuzz_fail(const char *file, int line, const char *what);

/* Makes a new folder in the current one, enters it, and puts two presets there. It then stands for
 * the installation too. */
void fuzz_enter_scratch(void);

void fuzz_write(const char *folder, const char *name, const char *text);

/* Returns the input up to its first NUL, in a block with no room to spare. */
char *fuzz_text(const uint8_t *data, size_t size);

/* Requires the same names and values, in any order. */
void require_same_values(const struct table *a, const struct table *b);

#endif
