/* The classes of calls.def: known answers, and that a call's forms agree. */
#include "journal/call_classes.h"
#include "journal/filters.h"
#include "unit.h"
#include "util/alloc.h"

#include <ctype.h>

UNIT_TEST(calls_have_the_classes_that_the_standard_implies)
{
    static const struct {
        enum call_family family;
        enum call_class class;
        const char *calls;
    } known[] = {
        {FAMILY_OTHER, CALL_UNKNOWN, "Reduce_local Comm_rank send Send_ Sen"},
        {FAMILY_OTHER, CALL_LOCAL, "Abort Cancel Request_free Win_attach Grequest_start"},
        {FAMILY_LIFETIME, CALL_INIT, "Init Init_thread"},
        {FAMILY_LIFETIME, CALL_FINALIZE, "Finalize"},
        {FAMILY_LIFETIME, CALL_SESSION, "Session_init Session_finalize"},
        {FAMILY_MESSAGES, CALL_SEND, "Send Ssend Rsend Psend_init"},
        {FAMILY_MESSAGES, CALL_BUFFERED_SEND, "Bsend"},
        {FAMILY_MESSAGES, CALL_RECEIVE, "Recv Mrecv Precv_init"},
        {FAMILY_MESSAGES, CALL_EXCHANGE, "Sendrecv Sendrecv_replace"},
        {FAMILY_MESSAGES, CALL_PROBE, "Probe Mprobe"},
        {FAMILY_MESSAGES, CALL_START, "Start Startall Pready Pready_list"},
        {FAMILY_MESSAGES, CALL_WAIT, "Wait Waitsome Buffer_detach Comm_flush_buffer"},
        {FAMILY_MESSAGES, CALL_POLL, "Testsome Iprobe Parrived Request_get_status_some Win_test"},
        {FAMILY_ONE_SIDED, CALL_REMOTE_ACCESS, "Put Rget_accumulate Compare_and_swap"},
        {FAMILY_ONE_SIDED, CALL_EPOCH, "Win_start Win_complete Win_post Win_wait Win_lock_all"},
        {FAMILY_COLLECTIVE, CALL_BARRIER, "Barrier"},
        {FAMILY_COLLECTIVE, CALL_FENCE, "Win_fence"},
        {FAMILY_COLLECTIVE, CALL_FROM_ROOT, "Bcast Scatter Scatterv"},
        {FAMILY_COLLECTIVE, CALL_TO_ROOT, "Reduce Gather Gatherv"},
        {FAMILY_COLLECTIVE, CALL_COMBINE, "Allreduce Allgather Allgatherv Reduce_scatter_block"},
        {FAMILY_COLLECTIVE, CALL_ALL_TO_ALL, "Alltoall Alltoallv Alltoallw"},
        {FAMILY_COLLECTIVE, CALL_PREFIX, "Scan Exscan"},
        {FAMILY_COLLECTIVE, CALL_NEIGHBORS, "Neighbor_allgather Neighbor_alltoallw"},
        {FAMILY_COLLECTIVE, CALL_HANDLE, "Comm_idup Intercomm_merge Comm_free Win_free"},
        {FAMILY_COLLECTIVE, CALL_CONNECT, "Comm_spawn Comm_accept Comm_connect Comm_join"},
        {FAMILY_FILE, CALL_FILE_ACCESS, "File_read File_iwrite_at File_write_shared"},
        {FAMILY_FILE, CALL_FILE_JOINT_ACCESS,
         "File_iread_all File_write_ordered File_read_all_end"},
        {FAMILY_FILE, CALL_FILE_UPKEEP, "File_open File_sync File_set_view"},
    };
    for (size_t i = 0; i < LENGTH_OF(known); i++) {
        char *calls = xstrdup(known[i].calls), *rest = calls;
        for (const char *call; (call = strsep(&rest, " "));) {
            char *name = xformat("MPI_%s", call);
            struct call_meaning meaning = call_meaning(name);
            if (meaning.class != known[i].class || meaning.family != known[i].family)
                fail_msg("%s has class %#x", name, meaning.class);
            free(name);
        }
        free(calls);
    }
}

/* Returns whether there is such a form of the call. Frees `name`. */
static bool check_form(char *name, struct call_meaning plain, enum call_form form)
{
    struct call_meaning meaning = call_meaning(name);
    if (meaning.class && (meaning.class != plain.class || meaning.form != form))
        fail_msg("%s has class %#x and form %d", name, meaning.class, meaning.form);
    free(name);
    return meaning.class != CALL_UNKNOWN;
}

UNIT_TEST(every_call_has_a_class_which_its_other_forms_share)
{
    int large = 0, nonblocking = 0, persistent = 0;
    for (const char *const *name = recorded_mpi_calls; *name; name++) {
        struct call_meaning plain = call_meaning(*name);
        const char *stem = strchr(*name, '_') + 1;
        assert_int_not_equal(plain.class, CALL_UNKNOWN);
        large += check_form(xformat("%s_c", *name), plain, plain.form);
        persistent += check_form(xformat("%s_init", *name), plain, FORM_PERSISTENT);
        persistent += check_form(xformat("MPIX_%s_init", stem), plain, FORM_PERSISTENT);
        if (plain.class != CALL_PROBE) /* MPI_Iprobe has no request */
            nonblocking +=
                check_form(xformat("MPI_I%c%s", tolower(*stem), stem + 1), plain, FORM_NONBLOCKING);
    }
    assert_true(large > 100 && nonblocking > 50 && persistent > 40);
}

UNIT_TEST(only_a_large_count_form_is_the_same_call)
{
    assert_true(calls_are_same("MPI_Bcast", "MPI_Bcast_c"));
    assert_true(calls_are_same("MPI_Bcast_c", "MPI_Bcast"));
    assert_false(calls_are_same("MPI_Gather", "MPI_Gatherv"));
    assert_false(calls_are_same("MPI_Gatherv_c", "MPI_Gather_c"));
    assert_false(calls_are_same("", "MPI_Scan"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(calls_have_the_classes_that_the_standard_implies),
        cmocka_unit_test(every_call_has_a_class_which_its_other_forms_share),
        cmocka_unit_test(only_a_large_count_form_is_the_same_call),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
