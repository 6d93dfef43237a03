/* The index of jobs: what it writes, and how large it gets. */
#include "launch/job_index.h"
#include "unit.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

static const char *parent;
static char *index_folder;

static int make_index(void **state)
{
    (void)state;
    parent = scratch_folder();
    index_folder = xformat("%s/jobs-%u", parent, geteuid());
    unsetenv("SLURM_JOB_ID");
    return setenv(ENV_JOB_INDEX, parent, 1);
}

static int remove_index(void **state)
{
    (void)state;
    folder_remove(index_folder);
    folder_remove(parent);
    free(index_folder);
    return 0;
}

static bool has_id(const struct indexed_job *job, const void *id)
{
    return !id || strcmp(job->id, id) == 0;
}

static size_t count_entries(const char *id)
{
    struct table found = job_index_find(has_id, id);
    size_t count = found.count;
    table_clear(&found);
    return count;
}

UNIT_TEST(later_steps_write_nothing)
{
    job_index_add("7", "/a;b=%", false);
    utimensat(AT_FDCWD, index_folder, (struct timespec[]){{1}, {1}}, 0);
    for (int step = 1; step < 1000; step++)
        job_index_add("7", "/a;b=%", false);
    struct stat status;
    assert_int_equal(stat(index_folder, &status), 0);
    assert_int_equal(status.st_mtime, 1);

    job_index_add("7", "/a;b=%", true);
    job_index_add("7", "/a;b=%", false);
    struct table found = job_index_find(has_id, "7");
    assert_int_equal(found.count, 1);
    const struct indexed_job *job = found.rows;
    assert_string_equal(job->folder, "/a;b=%");
    assert_true(job->has_ended);
    table_clear(&found);
}

UNIT_TEST(the_oldest_jobs_are_forgotten)
{
    char id[16];
    for (int job = 0; job < 2 * MOST_INDEXED_JOBS; job++) {
        snprintf(id, sizeof id, "%d", job);
        job_index_add(id, "/profile", true);
    }
    assert_in_range(count_entries(NULL), MOST_INDEXED_JOBS, MOST_INDEXED_JOBS * 3 / 2);
    assert_int_equal(count_entries(id), 1);
    assert_int_equal(count_entries("0"), 0);
}

UNIT_TEST(a_link_in_a_shared_parent_is_not_followed)
{
    assert_int_equal(symlink(".", index_folder), 0);
    job_index_add("7", "/profile", true);
    struct names names;
    folder_list(parent, "id=", "", &names);
    assert_int_equal(names.count, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(later_steps_write_nothing, make_index, remove_index),
        cmocka_unit_test_setup_teardown(the_oldest_jobs_are_forgotten, make_index, remove_index),
        cmocka_unit_test_setup_teardown(a_link_in_a_shared_parent_is_not_followed, make_index,
                                        remove_index),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
