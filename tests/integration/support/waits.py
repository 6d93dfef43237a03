"""Runs tests/apps/waits/planted.c, and tells from its logs who truly waited for whom."""

from bisect import bisect_right
from collections import defaultdict
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

from harness import WITH_JOBPROF
from mpis import ENVIRONMENT

COLLECTIVES = ("barrier", "allreduce", "alltoall", "bcast", "reduce")
LATE_SENDERS = (
    *("recv", "wildcard", "probe", "wait", "test"),
    *("sendrecv", "waitall", "waitany", "persistent"),
)
LATE_RECEIVERS = ("ssend", "send", "isend")


class Stay(NamedTuple):
    """A rank's stay in an MPI call, or in a region inside a scene. Times are nanoseconds."""

    rank: int
    scene: str
    name: str
    began: int
    ended: int
    wait: int
    late_rank: int | None


class Truth:
    """What the ranks logged in a folder. Sums are seconds, over the stays whose fields are as
    given: `truth.wait_s(scene="recv", rank=0)`. Between scenes, the scene is "between"."""

    def __init__(self, folder):
        self.ranks = len(list(folder.glob("planted-*.log")))
        rows, posted = [], {}
        for rank in range(self.ranks):
            for line in (folder / f"planted-{rank}.log").read_text().splitlines():
                scene, name, *numbers = line.split()
                meeting, began, ended, posts, partners = map(int, numbers)
                rows.append((rank, scene, name, meeting, began, ended, partners))
                if posts:
                    posted.setdefault((meeting, rank), []).append(began)
        self.scenes = defaultdict(list)
        for rank, scene, name, meeting, began, ended, partners in rows:
            arrivals = [
                (self._posting_for(rank, other, posted[meeting, other]), other)
                for other in range(self.ranks)
                if partners >> other & 1 and other != rank
            ]
            arrival, late_rank = max(arrivals, default=(began, None))
            wait = max(0, min(arrival, ended) - began)
            stay = Stay(rank, scene, name, began, ended, wait, late_rank if wait else None)
            self.scenes[scene].append(stay)

    @staticmethod
    def _posting_for(rank, other, postings):
        """A rank posts a meeting once for all, or once for each other rank in their order."""
        return postings[0] if len(postings) == 1 else postings[rank - (rank > other)]

    def stays(self, scene=None, **fields):
        scenes = [self.scenes[scene]] if scene else self.scenes.values()
        return [
            stay
            for stays in scenes
            for stay in stays
            if all(getattr(stay, field) == value for field, value in fields.items())
        ]

    def wait_s(self, **fields):
        return sum(stay.wait for stay in self.stays(**fields)) / 1e9

    def time_s(self, **fields):
        return sum(stay.ended - stay.began for stay in self.stays(**fields)) / 1e9

    def mpi_s(self, **fields):
        calls = (stay for stay in self.stays(**fields) if stay.name.startswith("MPI_"))
        return sum(stay.ended - stay.began for stay in calls) / 1e9

    def transfer_s(self, **fields):
        return self.mpi_s(**fields) - self.wait_s(**fields)

    def work(self, rank):
        """A rank's stays outside MPI, in order. Those between the logged ones have no name."""
        stays = sorted(self.stays(rank=rank), key=lambda stay: stay.began)
        gaps = [
            Stay(rank, after.scene, "", before.ended, after.began, 0, None)
            for before, after in pairwise(stays)
        ]
        regions = [stay for stay in stays if not stay.name.startswith("MPI_")]
        return sorted(regions + gaps, key=lambda stay: (stay.began, stay.ended))

    @cached_property
    def causes_s(self):
        """How much of two ranks' waiting each (scene, rank, region) caused, by taking longer than
        in the waiter since either last waited."""
        assert self.ranks == 2
        work = [self.work(rank) for rank in range(2)]
        ends = [[stay.ended for stay in stays] for stays in work]
        caused, met = defaultdict(float), 0
        waits = (stay for stay in self.stays() if stay.wait)
        for wait in sorted(waits, key=lambda stay: stay.began + stay.wait):
            arrival, longer = wait.began + wait.wait, defaultdict(int)
            for rank, sign in ((wait.late_rank, 1), (wait.rank, -1)):
                first, last = (bisect_right(ends[rank], time) for time in (met, arrival))
                for stay in work[rank][first:last]:
                    longer[stay.scene, stay.name] += sign * (stay.ended - max(stay.began, met))
            own = max(0, min(wait.wait, sum(longer.values())))
            excesses = {place: time for place, time in longer.items() if time > 0}
            for (scene, region), time in excesses.items():
                caused[scene, wait.late_rank, region] += own * time / sum(excesses.values()) / 1e9
            met = arrival
        return caused


def build_planted(programs, mpi):
    flags = ("-D_GNU_SOURCE", *WITH_JOBPROF, "-ldl")
    if mpi.package:
        flags += (f"-Wl,-rpath,{mpi.tool('mpicc').parents[1]}/lib",)
    return programs.build("waits/planted.c", *flags, compiler=mpi.tool("mpicc"), env=ENVIRONMENT)


def run_planted(shell, programs, mpi, *scenes, ranks=2, spec="default", last_under=(), env=None):
    """Leaves the profile in the folder "out", and returns the truth. `last_under` is a command
    that starts the last rank, such as one that shifts its clock."""
    command = (build_planted(programs, mpi), *scenes)
    launch = mpi.launch(ranks, *command)
    if last_under:
        launch = (*mpi.launch(ranks - 1, *command), ":", "-n", 1, *last_under, *command)
    run = ("jobprof", "run", "--profile", spec, "-o", "out", "--")
    shell.run(*run, *launch, env=ENVIRONMENT | (env or {}))
    return Truth(shell.folder)
