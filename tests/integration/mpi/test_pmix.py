"""PMIx calls, from a client of our own and from inside Open MPI."""

from harness import by_name
from mpis import OPEN_MPI, OPEN_MPI_5, on, step_table


def test_a_clients_calls_are_counted_once_and_timed_to_their_callback(shell, programs):
    flags = shell.run("pkg-config", "--cflags", "--libs", "pmix").stdout.split()
    client = programs.build("mpi/pmix_client.c", "-pthread", *flags)
    namespaces = OPEN_MPI.profile(shell, 2, client).stdout.split()
    calls = by_name(shell.step("out")["pmix"])
    made = ("Init", "Put", "Commit", "Fence", "Fence_nb", "Get", "Get_nb")
    made += ("Connect", "Disconnect", "Finalize")
    assert {name: call["calls"] for name, call in calls.items()} == {f"PMIx_{n}": 2 for n in made}
    assert calls["PMIx_Fence_nb"]["time_s"]["max"] > 0.19  # the other rank slept for 0.2 s
    assert calls["PMIx_Get_nb"]["time_s"]["min"] > 0
    assert [rank["pmix_namespace"] for rank in step_table(shell, "ranks")] == namespaces


@on(OPEN_MPI, OPEN_MPI_5)
def test_mpi_init_is_split_into_wire_up_and_the_rest(shell, programs, mpi):
    mpi.profile(shell, 2, mpi.build(programs, "ring.c"))
    step = shell.step("out")
    calls = by_name(step["pmix"])
    assert calls["PMIx_Init"]["calls"] >= 2 and calls["PMIx_Finalize"]["calls"] >= 2
    assert calls["PMIx_Get"]["calls"] > 0
    assert 0 < step["startup"]["pmix_s"] <= step["startup"]["init_s"]
