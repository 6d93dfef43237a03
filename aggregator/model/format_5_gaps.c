#include "model/format_5_gaps.h"

#include "model/gaps.h"
#include "util/alloc.h"
#include "util/text.h"

#include <string.h>

/* What format 5 said, where the declaration now says otherwise. A test has all its sentences, and
 * so tells when a rewording needs a line here. */
static const struct gap reworded[] = {
    {"program_unseen", 0,
     "the task became a program that was not instrumented: a static, 32-bit or setuid one, or one "
     "started without jobprof's LD_PRELOAD"},
    {"sampler_signals_wrapped", 0,
     "a process was not sampled, as a sanitizer or another tool handles its signals"},
    {"thread_unsampled", 0,
     "a thread was not sampled to its end: it waited for SIGURG itself, or the system refused it a "
     "timer"},
    {"flops_no_code_memory", 0,
     "a thread's FLOPs were not counted, as the system refused it memory that can be written and "
     "executed"},
};

/* The whole sentence must be there, in its place; users' text can lie only in the detail. Returns 0
 * if it is not, and most if the sentence closes the text: a detail that opens a text is a path,
 * which could be made to begin with any sentence. */
static int fit_of(const char *text, const char *sentence)
{
    const char *slot = strstr(sentence, "%s");
    size_t opening = slot ? (size_t)(slot - sentence) : strlen(sentence);
    if (strncmp(text, sentence, opening) != 0)
        return 0;
    const char *rest = text + opening;
    if (!slot)
        return !*rest ||
               (text_starts_with(rest, BEFORE_EXAMPLE) && text_ends_with(rest, AFTER_EXAMPLE));
    return slot[2] ? 2 * text_ends_with(rest, slot + 2) : opening > 0;
}

static const struct gap *wording_at(size_t index)
{
    return index < LENGTH_OF(reworded) ? &reworded[index] : gap_at(index - LENGTH_OF(reworded));
}

const char *format_5_code(const char *text)
{
    const char *code = "";
    const struct gap *gap;
    int best = 0;
    for (size_t i = 0; (gap = wording_at(i)); i++) {
        int fit = fit_of(text, gap->sentence);
        code = fit > best ? gap->code : code;
        best = fit > best ? fit : best;
    }
    return code;
}
