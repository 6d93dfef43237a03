/* A view that declares only its columns and its table, in each format. */
#include "unit.h"
#include "view/as_table.h"
#include "view/source.h"

static void pair_columns(struct listing *out, const void *item)
{
    const struct peer_row *row = item;
    SHOW_NUMBER(out, "peer", row->peer);
    SHOW_TEXT(out, "name", row->peer ? "=far\x1b" : NULL);
    SHOW_BYTES(out, "bytes", row->bytes, .json = "moved.bytes");
    SHOW_STAT(out, "wait_s", row->peer ? (&(struct spread){3, 1, 1.5, 2, 1}) : NULL);
}

static struct table *peers_of(const struct profile *step)
{
    return (struct table *)&step->peers;
}

static const struct view pairs = {"near_pairs", pair_columns, peers_of};

struct fixture {
    struct profile step;
    struct analysis a;
    struct sheet sheet;
    struct buffer text;
};

static FILE *set_up(struct fixture *f, size_t top)
{
    profile_init(&f->step, LEVEL_STEP);
    table_append(&f->step.launch, &(struct launch_row){.step_id = "7", .ranks = 1});
    table_append(&f->step.digest.overview, &(struct digest_row){.complete = 1});
    table_append(&f->step.peers, &(struct peer_row){0, 1000, 1, 2048});
    table_append(&f->step.peers, &(struct peer_row){0, 0, 1, NOT_KNOWN});
    analysis_create(&f->step, &f->a);
    sheet_create(&f->a, top, &f->sheet);
    return buffer_open(&f->text);
}

/* Returns what was written. */
static char *tear_down(struct fixture *f)
{
    assert_int_equal(sheet_finish(&f->sheet, &(struct error){{0}}), 0);
    analysis_destroy(&f->a);
    profile_destroy(&f->step);
    return buffer_close(&f->text);
}

static void dump(json_t *value, FILE *out)
{
    json_dumpf(value, out, JSON_COMPACT | JSON_ENCODE_ANY);
    json_decref(value);
}

UNIT_TEST(text_names_rows_by_their_first_text_and_shows_what_fits)
{
    struct fixture f;
    FILE *out = set_up(&f, 1);
    view_print(out, &pairs, &f.sheet);
    assert_text(tear_down(&f),
                "\nNear pairs                              peer      bytes  total wait   min wait"
                "  mean wait   max wait\n"
                "  =far\\x1b                              1000   2.00 KiB      3.00 s     1.00 s"
                "     1.50 s     2.00 s\n"
                "  and 1 more; see --top all\n");
}

UNIT_TEST(a_table_splits_a_stat_and_guards_text)
{
    struct fixture f;
    struct flat_table table = {set_up(&f, 0), &pairs};
    flat_table_start(&table);
    flat_table_add_step(&table, &f.sheet);
    flat_table_end(&table);
    assert_text(tear_down(&f),
                "step,peer,name,bytes,wait_sum_s,wait_min_s,wait_mean_s,wait_max_s,wait_max_rank\n"
                "7,1000,'=far\\x1b,2048,3,1,1.5,2,1\n7,0,,,,,,,\n");
}

UNIT_TEST(json_nests_and_has_null_for_what_was_not_measured)
{
    struct fixture f;
    FILE *out = set_up(&f, 0);
    dump(view_list(&pairs, &f.sheet, NULL), out);
    assert_text(tear_down(&f),
                "[{\"peer\":1000,\"name\":\"=far\\u001B\",\"moved\":{\"bytes\":2048},\"wait_s\":"
                "{\"sum\":3.0,\"min\":1.0,\"mean\":1.5,\"max\":2.0,\"max_rank\":1}},"
                "{\"peer\":0,\"name\":null,\"moved\":{\"bytes\":null},\"wait_s\":null}]");
}

UNIT_TEST(the_page_keeps_to_its_limits)
{
    struct fixture f;
    FILE *out = set_up(&f, 0);
    f.sheet.limits = &(struct page_limits){.rows = 1, .name_bytes = 3};
    dump(view_page_table(&pairs, &f.sheet, NULL), out);
    assert_text(tear_down(&f),
                "{\"rows\":[[1000,\"=fa\u2026\",2048,3.0,1.0,1.5,2.0,1]],\"all\":2}");
}

UNIT_TEST(each_format_says_that_a_table_is_withheld)
{
    struct fixture f;
    FILE *out = set_up(&f, 0);
    table_clear(&f.step.peers);
    f.step.peers.is_withheld = true;
    f.sheet.limits = &(struct page_limits){.rows = 1};
    view_print(out, &pairs, &f.sheet);
    dump(view_list(&pairs, &f.sheet, NULL), out);
    dump(view_page_table(&pairs, &f.sheet, NULL), out);
    assert_text(tear_down(&f),
                "\nThe table near_pairs is known only for all ranks together.\nnull"
                "{\"rows\":[],\"all\":0,\"withheld\":\"The table near_pairs is known "
                "only for all ranks together.\"}");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(text_names_rows_by_their_first_text_and_shows_what_fits),
        cmocka_unit_test(a_table_splits_a_stat_and_guards_text),
        cmocka_unit_test(json_nests_and_has_null_for_what_was_not_measured),
        cmocka_unit_test(the_page_keeps_to_its_limits),
        cmocka_unit_test(each_format_says_that_a_table_is_withheld),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
