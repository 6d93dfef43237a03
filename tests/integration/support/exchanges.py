"""Runs tests/apps/waits/exchanges.c, and decodes traced exchanges by docs/trace.md."""

import enum
from types import SimpleNamespace

import h5py
from harness import WITH_JOBPROF
from mpis import ENVIRONMENT, table

KINDS = ("send", "receive", "probe", "collective")
Flag = enum.IntFlag(
    "Flag",
    "CANCELLED FAILED CUT UNFINISHED MATCHED NONBLOCKING WILDCARD SYNCHRONOUS BUFFERED IS_ROOT "
    "STANDS_BY UNEVEN",
)
SHAPE, TAG, NUMBER, BYTES, RECEIVED, COMPLETED, POSTED, POLLS = (1 << bit for bit in range(8))
REMEMBERED = ("kind", "call_class", "flags", "communicator", "peer", "tag", "number", "bytes")
REMEMBERED += ("received", "posted_node", "posted_site", "posted_tid", "node", "site", "tid")


def run_exchanges(shell, programs, mpi, *scenes, settings="", env=None, check=True):
    """Leaves the profile in the folder "out". `settings` are more keys of its YAML."""
    flags = ("-D_GNU_SOURCE", "-g", "-pthread", *WITH_JOBPROF)
    if mpi.package:
        flags += (f"-Wl,-rpath,{mpi.tool('mpicc').parents[1]}/lib",)
    compiler = mpi.tool("mpicc")
    program = programs.build("waits/exchanges.c", *flags, compiler=compiler, env=ENVIRONMENT)
    (shell.folder / "traced.yaml").write_text(f"{{profile: trace, {settings}}}")
    run = ("jobprof", "run", "--profile", "traced.yaml", "-o", "out", "--")
    launch = mpi.launch(2, program, *scenes)
    return shell.run(*run, *launch, env=ENVIRONMENT | (env or {}), check=check)


def decode(data, count):
    source = iter(data)

    def step():
        rest, shift = 0, 0
        while (byte := next(source)) >= 0x80:
            rest, shift = rest | (byte & 0x7F) << shift, shift + 7
        rest |= byte << shift
        return rest >> 1 ^ -(rest & 1)

    latest = [SimpleNamespace(**dict.fromkeys(REMEMBERED, 0)) for _ in range(256)]
    begin = end = 0
    for _ in range(count):
        e, parts = latest[next(source)], next(source)
        if parts & SHAPE:
            e.kind, e.call_class = next(source), next(source)
            e.flags, e.communicator, e.peer = step(), step(), step()
            e.posted_node, e.posted_site, e.posted_tid = step(), step(), e.posted_tid + step()
            e.node, e.site, e.tid = step(), step(), e.tid + step()
        e.tag += step() if parts & TAG else 0
        e.number += step() if parts & NUMBER else 1
        e.bytes += step() if parts & BYTES else 0
        e.received += step() if parts & RECEIVED else 0
        if parts & COMPLETED:
            begin += step()
            end = begin + step()
        e = SimpleNamespace(**vars(e), begin=begin, end=end, posted=begin, posted_end=end)
        if parts & POSTED:
            e.posted = begin + step()
            e.posted_end = e.posted + step()
        polls = (step(), step(), step()) if parts & POLLS else (0, 0, 0)
        e.spun_from, e.polled, e.polled_from = begin + polls[0], polls[1], begin + polls[2]
        yield e
    assert next(source, None) is None


def read_exchanges(folder, rank):
    """A rank's exchanges, with names for their calls and regions; and its tables of them."""
    path, group = folder / f"step-0/rank-{rank}.h5", f"rank-{rank}"
    tree, sites = table(path, f"{group}/tree"), table(path, f"{group}/call_sites")
    communicators = table(path, f"{group}/trace_communicators")
    (extent,) = table(path, f"{group}/trace_exchange_extent")
    with h5py.File(path) as file:
        exchanges = list(decode(file[group]["trace_exchanges"][:].tobytes(), extent["count"]))
        neighbours = file[group].get("trace_neighbours")
        neighbours = [] if neighbours is None else neighbours[:].tolist()
    for e in exchanges:
        e.rank, e.kind, e.flags = rank, KINDS[e.kind], Flag(e.flags)
        e.call, e.posted_by = tree[e.node]["name"], tree[e.posted_node]["name"]
        e.region = tree[parent]["name"] if (parent := tree[e.node]["parent"]) >= 0 else None
        e.site, e.posted_site = sites[e.site], sites[e.posted_site]
        e.communicator = communicators[e.communicator]
    return SimpleNamespace(
        exchanges=exchanges, extent=extent, neighbours=neighbours, communicators=communicators
    )


def numbered(ranks, kind):
    """The sends or the receives, by what both sides of a message have in common."""
    found = {}
    for e in (e for rank in ranks for e in rank.exchanges if e.kind == kind and e.number >= 0):
        ends = (e.rank, e.peer) if kind == "send" else (e.peer, e.rank)
        key = (e.communicator["id"], *ends, e.tag, e.number)
        assert key not in found
        found[key] = e
    return found
