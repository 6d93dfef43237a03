/* CSV rows that short runs do not give. */
#include "journal/layout.h"
#include "report/report.h"
#include "unit.h"

static struct profile step_with_nothing(void)
{
    struct profile step;
    profile_init(&step, LEVEL_STEP);
    table_append(&step.launch, &(struct launch_row){.step_id = "7", .ranks = 1});
    table_append(&step.digest.overview, &(struct digest_row){.measured_mpi = 1});
    return step;
}

static char *table_of(struct profile *step, const char *name, size_t top)
{
    struct buffer buffer;
    struct report_options options = {.top = top, .table = name};
    assert_int_equal(
        report_table(buffer_open(&buffer), &(struct job){step, 1}, &options, &(struct error){{0}}),
        0);
    return buffer_close(&buffer);
}

UNIT_TEST(findings_keep_their_order)
{
    struct profile step = step_with_nothing();
    table_append(&step.digest.findings,
                 &(struct finding_row){"b", "Slow, very", "=3 s", "Mend", 3, 0.5});
    table_append(&step.digest.findings, &(struct finding_row){"a", "Less", "1 s", "Wait", 1});
    char *all = table_of(&step, "findings", 0), *top = table_of(&step, "findings", 1);
    assert_non_null(strstr(top, "\n7,b,3,0.5,\"Slow, very\",'=3 s,Mend"));
    assert_memory_equal(all, top, strlen(top));
    assert_ptr_equal(strstr(all, "7,a,1,0,Less,1 s,Wait"), all + strlen(top));
    free(all);
    free(top);
    profile_destroy(&step);
}

UNIT_TEST(special_peers_and_tags_are_words)
{
    struct profile step = step_with_nothing();
    table_append(&step.peers, &(struct peer_row){0, JOURNAL_OUTSIDE, 2, 16});
    table_append(&step.threads,
                 &(struct thread_row){0, 5, 6, NOT_KNOWN, JOURNAL_ANY, JOURNAL_ANY, NOT_KNOWN});
    assert_text(table_of(&step, "peers", 0), "step,rank,peer,messages,bytes\n7,0,outside,2,16\n");
    assert_text(table_of(&step, "threads", 0),
                "step,rank,pid,tid,mpi_s,inside,inside_s,peer,tag,communicator\n"
                "7,0,5,6,0,,,any,any,\n");
    profile_destroy(&step);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(findings_keep_their_order),
        cmocka_unit_test(special_peers_and_tags_are_words),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
