/* Races in a folder that several jobs share, played out in a fixed order. */
#include "launch/finish.h"
#include "merge/gather.h"
#include "seal/seal.h"
#include "spool/spool.h"
#include "store/folder.h"
#include "unit.h"

#include <ftw.h>

static const char *folder;

static int make_folder(void **state)
{
    (void)state;
    folder = scratch_folder();
    return 0;
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *place)
{
    (void)status, (void)type, (void)place;
    return remove(path);
}

static int remove_folder(void **state)
{
    (void)state;
    return nftw(folder, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
}

/* Seals one of a launch's two ranks, and returns its step's folder. */
static char *seal_rank(const char *launch_id, int rank)
{
    struct error error;
    struct manifest manifest = {.folder = folder,
                                .job_id = launch_id,
                                .step_id = "0",
                                .launch_id = launch_id,
                                .is_srun = true,
                                .tasks = 2,
                                .settings =
                                    "key=keep_rank_files;value=false+key=summary;value=false"};
    char *spool = spool_create(folder, &manifest, &error), *exits = xformat("%d:1:0:1\n", rank);
    struct names sealed = {0};
    assert_int_equal(exits_write(spool, exits, &error), 0);
    assert_int_equal(seal_spool(spool, false, &sealed, &error), 0);
    char *step_folder = names_join(&sealed, " and ");
    names_destroy(&sealed);
    free(exits);
    free(spool);
    return step_folder;
}

static void assert_whole(const char *path)
{
    struct gather gather = {.rebuild = true};
    assert_int_equal(gather_path(&gather, path, &(struct error){{0}}), 0);
    assert_int_equal(gather.job.step_count, 1);
    assert_int_equal(gather.job.steps->ranks.count, 2);
    assert_int_equal(gather.told.count, 0);
    gather_destroy(&gather);
}

UNIT_TEST(the_next_node_follows_the_first)
{
    char *others = seal_rank("other", 0), *first = seal_rank("own", 0);
    step_folder_remove(others, "other");
    assert_text(seal_rank("own", 1), first);
    assert_whole(folder);
    free(first);
    free(others);
}

UNIT_TEST(twin_folders_are_merged_as_one)
{
    char *others = seal_rank("other", 0), *first = seal_rank("own", 0);
    step_folder_remove(others, "other");
    /* The first node's folder appears only after the second has looked for it. */
    char *hidden = path_temporary(first);
    assert_int_equal(rename(first, hidden), 0);
    assert_text(seal_rank("own", 1), others);
    assert_int_equal(rename(hidden, first), 0);
    assert_whole(first);
    assert_whole(others);

    free(seal_rank("own", 1)); /* again, so that both folders have it */
    assert_whole(folder);
    free(hidden);
    free(first);
    free(others);
}

static bool be_overtaken(const struct merge_progress *progress, void *context)
{
    (void)context;
    const struct rank_files *files = progress->files;
    free(seal_rank("own", 1));
    finish_step(folder, "own", files->step_folder);
    assert_false(file_exists(files->step_folder, "rank-0.h5"));
    return true;
}

UNIT_TEST(a_slow_merge_does_not_replace_the_only_copy)
{
    free(seal_rank("own", 0));
    struct gather slow = {.means.watch = be_overtaken};
    assert_int_equal(gather_job(&slow, folder, &(struct error){{0}}), 0);
    gather_destroy(&slow);
    assert_whole(folder);
}

int main(void)
{
    setenv("SLURM_JOBPROF_INDEX", "", true); /* no entry in the real home */
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(the_next_node_follows_the_first, make_folder,
                                        remove_folder),
        cmocka_unit_test_setup_teardown(twin_folders_are_merged_as_one, make_folder, remove_folder),
        cmocka_unit_test_setup_teardown(a_slow_merge_does_not_replace_the_only_copy, make_folder,
                                        remove_folder),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
