/* What core/ promises any source, shown with sources of the test's own in place of the product's.
 */
#include "annotations/prune.h"
#include "core/rules.h"
#include "core/sums/sum.h"
#include "core/tree/tree.h"
#include "unit.h"

#include <pthread.h>
#include <sys/wait.h>

static char heard[64];
static const char *spool;

#define HOOK(name, letter, ...)          \
    static void name(__VA_ARGS__)        \
    {                                    \
        heard[strlen(heard)] = (letter); \
    }
#define UNUSED __attribute__((unused))
HOOK(process_starts, 'P', void)
HOOK(journal_created, 'J', struct journal_header *header UNUSED)
HOOK(flush, 'L', void)
HOOK(forked, 'F', struct thread *thread UNUSED)
HOOK(thread_starts, 'S', void)
HOOK(thread_ends, 'E', struct thread *thread UNUSED)
HOOK(first_moved, '1', struct thread *thread UNUSED)
HOOK(second_moved, '2', struct thread *thread UNUSED)
HOOK(never, '!', void)

static bool follow(struct thread *thread UNUSED)
{
    return true;
}

enum {
    RECORD_WAIT = 100
};

struct journal_wait {
    struct journal_record record;
    uint32_t region;
    uint64_t calls;
    int64_t ticks;
};

static const struct record_rules records[] = {
    {RECORD_WAIT,
     {{RULE_REFERS, FIELD(journal_wait, region)},
      {RULE_ADD, FIELD(journal_wait, calls)},
      {RULE_CLOCK, FIELD(journal_wait, ticks)}}},
    {0},
};

static const struct source_hooks first = {.features = FEATURE_REGIONS,
                                          .process_starts = process_starts,
                                          .journal_created = journal_created,
                                          .flush = flush,
                                          .forked = forked,
                                          .thread_starts = thread_starts,
                                          .thread_attached = follow,
                                          .thread_moved = first_moved,
                                          .thread_ends = thread_ends};
static const struct source_hooks second = {
    .features = FEATURE_REGIONS, .thread_attached = follow, .thread_moved = second_moved};
static const struct source_hooks off = {
    .features = FEATURE_GPU, .process_starts = never, .flush = never, .records = records};
const struct source_hooks *const source_list[] = {&first, &off, &second, NULL};

static void assert_heard(const char *expected)
{
    assert_string_equal(heard, expected);
    memset(heard, 0, sizeof heard);
}

static uint32_t visit(const char *name)
{
    struct thread *thread = thread_self();
    uint32_t region = tree_find(thread, name, NODE_REGION);
    tree_enter(thread, region);
    tree_leave(thread);
    return region;
}

static void *visit_once(void *unused)
{
    visit("work");
    return unused;
}

UNIT_TEST(sources_that_are_on_hear_of_a_process_and_its_threads)
{
    spool = scratch_folder();
    unsetenv(ENV_NODE_SPOOL);
    setenv(ENV_SPOOL, spool, 1);
    setenv(ENV_FEATURES, "2", 1);
    process_start();
    visit("main");
    assert_heard("PJ1212");

    pthread_t thread;
    assert_int_equal(pthread_create(&thread, NULL, visit_once, NULL), 0);
    pthread_join(thread, NULL);
    assert_heard("S1212E");

    process_set_paused(true);
    process_set_paused(false);
    assert_heard("LL");

    int status = -1;
    if (fork() == 0) {
        visit("child");
        _exit(strcmp(heard, "FJ1212") != 0);
    }
    wait(&status);
    assert_int_equal(status, 0);
    assert_heard("");
}

static uint32_t add_wait(uint32_t region, int64_t ticks)
{
    struct journal_wait *wait = process_append(sizeof *wait);
    *wait = (struct journal_wait){{wait->record.size, RECORD_WAIT}, region, 3, ticks};
    return process_offset_of(wait);
}

static struct journal_header *copy_journal(void)
{
    uint32_t used = process.journal.header->used;
    size_t size = sum_scratch_bytes(used) / JOURNAL_ALIGN * JOURNAL_ALIGN + JOURNAL_ALIGN;
    return memcpy(aligned_alloc(JOURNAL_ALIGN, size), process.journal.header, used);
}

static enum jobprof_choice drop_lost(void *context UNUSED, const struct jobprof_candidate *asked)
{
    return strcmp(asked->name, "lost") == 0 ? JOBPROF_DROP : JOBPROF_KEEP;
}

UNIT_TEST(rules_alone_prune_records_and_add_them_up)
{
    uint32_t ended = add_wait(visit("kept"), 7), running = add_wait(visit("lost"), -1000);
    struct journal_header *copy = copy_journal();
    prune_journal(copy, drop_lost, NULL);
    assert_int_equal(((struct journal_record *)((char *)copy + ended))->type, RECORD_WAIT);
    assert_int_equal(((struct journal_record *)((char *)copy + running))->type, RECORD_UNFINISHED);
    free(copy);

    static _Alignas(JOURNAL_ALIGN) char room[1 << 16];
    struct sum sum;
    sum_start((void *)room, process.journal.header);
    assert_true(sum_open(&sum, (void *)room, sizeof room));
    for (int child = 0; child < 2; child++) {
        copy = copy_journal();
        copy->pause = -1500; /* its clock stands there */
        assert_true(sum_add(&sum, copy, 1));
        free(copy);
    }
    const int64_t ticks[] = {14, 1000};
    size_t found = 0;
    FOR_EACH_RECORD (record, sum.header) {
        const struct journal_wait *wait = (const void *)record;
        if (record->type == RECORD_WAIT && found++ < 2) {
            assert_int_equal(wait->calls, 6);
            assert_int_equal(wait->ticks, ticks[found - 1]);
        }
    }
    assert_int_equal(found, 2);

    journal_publish(process_append(JOURNAL_ALIGN), RECORD_WAIT + 1);
    copy = copy_journal();
    assert_false(sum_add(&sum, copy, 1));
    free(copy);
    sum_close(&sum);
}

static int remove_spool(void **state UNUSED)
{
    folder_remove(spool);
    return 0;
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(sources_that_are_on_hear_of_a_process_and_its_threads),
        cmocka_unit_test(rules_alone_prune_records_and_add_them_up),
    };
    return cmocka_run_group_tests(tests, NULL, remove_spool);
}
