/* The time before the real work, in loading Python's modules and libraries. */
#include "core/looks.h"
#include "core/rules.h"
#include "imports/loads.h"
#include "imports/python.h"
#include "journal/environment.h"

static void looked(struct thread *thread, const struct look *look)
{
    (void)thread;
    if (look->call && look->call->kind == PLAIN_FILE)
        loads_add_file_time(look->weight);
}

static void forked(struct thread *thread)
{
    (void)thread;
    loads_forget();
}

static const struct record_rules records[] = {
    {RECORD_IMPORT,
     {{RULE_SAME, FIELD(journal_import, key)},
      {RULE_ADD, FIELD(journal_import, figures)},
      {RULE_LEAST, FIELD(journal_import, first_ns)},
      {RULE_MOST, FIELD(journal_import, last_ns)}}},
    {0},
};

const struct source_hooks imports_hooks = {
    .features = FEATURE_IO,
    .objects_loaded = python_imports_notice_load,
    .forked = forked,
    .looked = looked,
    .records = records,
};
