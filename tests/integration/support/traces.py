"""Reads the traces in rank and node files but for calls on files, checking their order."""

from collections import Counter, namedtuple
from types import SimpleNamespace

import h5py
import numpy
from merges import tables_of_ranks

Event = namedtuple("Event", "name begin end flow is_cut")
FILE_CALL = 2**31  # in an event's node


def read_tracks(group, tree):
    names = [name.decode() for name in tree["name"]]
    events = group["trace_events"][:]
    flows = group["trace_flows"][:] if "trace_flows" in group else numpy.zeros(len(events), int)
    long = {event: (ns, bool(is_cut)) for event, ns, is_cut in group["trace_long"][:].tolist()}
    whole = []
    for at, ((begin, ns, node), flow) in enumerate(
        zip(events.tolist(), flows.tolist(), strict=True)
    ):
        ns, is_cut = long[at] if ns == 2**32 - 1 else (ns, False)
        name = None if node & FILE_CALL else names[node]
        whole.append(Event(name, begin, begin + ns, flow, is_cut))
    tracks, first = [], 0
    for row in group["trace_tracks"][:]:
        track = SimpleNamespace(**{name: row[name].item() for name in row.dtype.names})
        track.kind, track.events = track.kind.decode(), whole[first : first + track.events]
        first += len(track.events)
        assert_in_order(track)
        track.events = [event for event in track.events if event.name is not None]
        tracks.append(track)
    assert first == len(whole)
    return tracks


def assert_in_order(track):
    begins, ends = [event.begin for event in track.events], []
    assert begins == sorted(begins)
    for event in track.events if track.kind == "thread" else ():
        while ends and ends[-1] <= event.begin:
            ends.pop()
        assert not ends or event.end <= ends[-1]
        ends.append(event.end)


def read_ranks(folder):
    ranks = {}
    for path in [*folder.glob("step-*/rank-*.h5"), *folder.glob("step-*/node-*.h5")]:
        with h5py.File(path) as file:
            for rank, tables in tables_of_ranks(file).items():
                group = file.get(f"rank-{rank}", {})
                tracks = read_tracks(group, tables["tree"]) if "trace_tracks" in group else []
                calls = Counter()
                for row in tables["tree"]:
                    calls[row["name"].decode()] += int(row["calls"])
                ranks[rank] = SimpleNamespace(
                    tracks=tracks,
                    events=[event for track in tracks for event in track.events],
                    dropped=sum(track.dropped for track in tracks),
                    calls=+calls,
                )
    return ranks
