/* Removing a spool. The soak shows that recovery clears away what a kill leaves of one. */
#include "spool/spool.h"
#include "unit.h"

#include <sys/inotify.h>
#include <unistd.h>

static char *make_spool(const char *parent)
{
    struct error error;
    struct manifest manifest = {.folder = parent, .job_id = "7", .step_id = "0"};
    char *spool = spool_create(parent, &manifest, &error);
    assert_non_null(spool);
    assert_int_equal(file_write(spool, "1.journal", "", &error), 0);
    return spool;
}

UNIT_TEST(a_spool_loses_its_name_before_any_file)
{
    const char *parent = scratch_folder();
    char *spool = make_spool(parent);
    int events = inotify_init1(IN_NONBLOCK);
    assert_true(inotify_add_watch(events, spool, IN_MOVE_SELF | IN_DELETE) >= 0);
    spool_discard(spool);

    _Alignas(struct inotify_event) char bytes[1024];
    assert_true(read(events, bytes, sizeof bytes) > 0);
    assert_int_equal(((struct inotify_event *)bytes)->mask, IN_MOVE_SELF);
    *strrchr(spool, '/') = '\0';
    assert_int_equal(rmdir(spool), 0);
    close(events);
    free(spool);
    folder_remove(parent);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_spool_loses_its_name_before_any_file),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
