"""Reads an exported timeline of either format into one shape, checking the format's rules."""

import json
import re
import struct
from collections import defaultdict
from dataclasses import dataclass, field, replace
from decimal import Decimal

# The fields that jobprof writes, by Perfetto's names. A list stands for a repeated field. The full
# tests check this against Perfetto's own definitions.
INTERNED = {1: ("iid", int), 2: ("name", str)}
DESCRIPTOR = {
    1: ("uuid", int),
    2: ("name", str),
    3: ("process", {1: ("pid", int), 6: ("process_name", str)}),
    4: ("thread", {1: ("pid", int), 2: ("tid", int), 5: ("thread_name", str)}),
    5: ("parent_uuid", int),
    8: ("counter", {}),
    12: ("sibling_order_rank", int),
    19: ("process_ordering", int),
}
EVENT = {
    3: ("category_iids", [int]),
    4: ("debug_annotations", [{10: ("name", str), 2: ("bool_value", int), 4: ("int_value", int)}]),
    9: ("type", int),
    10: ("name_iid", int),
    11: ("track_uuid", int),
    44: ("double_counter_value", float),
    47: ("flow_ids", [int]),
    48: ("terminating_flow_ids", [int]),
}
PACKET = {
    8: ("timestamp", int),
    10: ("trusted_packet_sequence_id", int),
    11: ("track_event", EVENT),
    12: ("interned_data", {1: ("event_categories", [INTERNED]), 2: ("event_names", [INTERNED])}),
    13: ("sequence_flags", int),
    60: ("track_descriptor", DESCRIPTOR),
}
TRACE = {1: ("packet", [PACKET])}
BEGIN, END, INSTANT, COUNTER = 1, 2, 3, 4
STATE_CLEARED, NEEDS_STATE = 1, 2


def varint(data, at):
    value = shift = 0
    while data[at] & 0x80:
        value |= (data[at] & 0x7F) << shift
        at, shift = at + 1, shift + 7
    return value | data[at] << shift, at + 1


def decode(data, schema=TRACE):
    message, at = {}, 0
    while at < len(data):
        tag, at = varint(data, at)
        name, kind = schema[tag >> 3]
        item = kind[0] if isinstance(kind, list) else kind
        if tag & 7 == 1:
            value, at = int.from_bytes(data[at : at + 8], "little"), at + 8
        else:
            value, at = varint(data, at)
        if item is float:
            (value,) = struct.unpack("<d", data[at - 8 : at])
        elif item is not int:
            body, at = data[at : at + value], at + value
            value = body if item is bytes else body.decode() if item is str else decode(body, item)
        if isinstance(kind, list):
            message.setdefault(name, []).append(value)
        else:
            assert name not in message
            message[name] = value
    assert at == len(data)
    return message


@dataclass(frozen=True, order=True)
class Slice:
    process: str
    track: str
    lane: int
    begin: int  # in nanoseconds
    end: int
    name: str
    category: str
    flags: tuple[str, ...] = ()
    figures: tuple[tuple[str, int], ...] = ()

    @property
    def arguments(self):
        return dict(self.figures)

    @property
    def rank(self):
        return int(re.search(r"rank (\d+)", self.process)[1])


@dataclass
class Timeline:
    processes: dict[int, str] = field(default_factory=dict)  # by the number that orders them
    slices: list[Slice] = field(default_factory=list)
    notes: list[Slice] = field(default_factory=list)  # the instants that the export adds
    arrows: list[tuple[Slice, Slice]] = field(default_factory=list)  # of launches
    messages: list[Slice] = field(default_factory=list)  # the instants of sending and receiving
    message_arrows: list[tuple[Slice, Slice]] = field(default_factory=list)
    waits: list[Slice] = field(default_factory=list)
    counters: dict = field(default_factory=dict)  # times and values, by process and name

    def named(self, name, process=""):
        return [s for s in self.slices if s.name == name and s.process.startswith(process)]

    def paths(self):
        """Each slice's name, after those of the slices that it lies in. Fails unless they nest."""
        stacks = defaultdict(list)
        for s in sorted(self.slices, key=lambda s: (s.begin, s.begin - s.end)):
            stack = stacks[s.lane]
            while stack and stack[-1].end <= s.begin:
                stack.pop()
            assert not stack or s.end <= stack[-1].end, (s, stack)
            stack.append(s)
            yield "/".join(outer.name for outer in stack)


class Builder:
    def __init__(self):
        self.timeline = Timeline()
        self.lanes, self.slices, self.starts, self.ends = {}, [], {}, {}

    def process(self, pid, name):
        assert 0 < pid < 2**31 and pid not in self.timeline.processes and pid not in self.lanes
        self.timeline.processes[pid] = name

    def lane(self, pid, lane, name):
        assert 0 < lane < 2**31 and lane not in self.lanes and lane not in self.timeline.processes
        self.lanes[lane] = (self.timeline.processes[pid], name, lane)

    def slice(self, lane, begin, end, name, category, arguments):
        assert 0 <= begin <= end
        flags = tuple(key for key, value in arguments.items() if value is True)
        figures = tuple((key, value) for key, value in arguments.items() if value is not True)
        self.slices.append(Slice(*self.lanes[lane], begin, end, name, category, flags, figures))

    def count(self, process, name, time, value):
        rounded = float(f"{float(value):.9g}")
        self.timeline.counters.setdefault((process, name), []).append((time, rounded))

    def arrow(self, side, number):
        """Puts one end of an arrow on the last slice."""
        assert number and number not in side
        side[number] = len(self.slices) - 1

    def finish(self):
        assert self.starts.keys() == self.ends.keys()
        timeline = self.timeline
        pairs = ((self.slices[self.starts[n]], self.slices[self.ends[n]]) for n in self.starts)
        for start, end in sorted(pairs):
            is_message = start.category == "message"
            assert not is_message or start.begin <= end.begin, "an arrow runs backwards"
            (timeline.message_arrows if is_message else timeline.arrows).append((start, end))
        added = {"jobprof": timeline.notes, "message": timeline.messages, "wait": timeline.waits}
        for s in self.slices:
            added.get(s.category, timeline.slices).append(s)
        list(self.timeline.paths())
        return self.timeline


def add_track(builder, track):
    if "process" in track:
        assert track["uuid"] == track["process"]["pid"] == track["sibling_order_rank"]
        builder.process(track["uuid"], track["process"]["process_name"])
    elif "thread" in track:
        assert track["uuid"] == track["thread"]["tid"]
        builder.lane(track["thread"]["pid"], track["uuid"], track["thread"]["thread_name"])
    elif track["uuid"]:
        builder.lane(track["parent_uuid"], track["uuid"], track["name"])


def read_perfetto(data):
    builder, interned, stacks, times = Builder(), {}, defaultdict(list), defaultdict(int)
    for packet in decode(data)["packet"]:
        sequence = packet["trusted_packet_sequence_id"]
        if packet.get("sequence_flags", 0) & STATE_CLEARED:
            assert sequence not in interned
            interned[sequence] = {}
        known = interned[sequence]
        for kind, entries in packet.get("interned_data", {}).items():
            assert not any((kind, entry["iid"]) in known for entry in entries)
            known |= {(kind, entry["iid"]): entry["name"] for entry in entries}
        if "track_descriptor" in packet:
            add_track(builder, packet["track_descriptor"])
        if not (event := packet.get("track_event")):
            continue
        lane, time = event["track_uuid"], packet["timestamp"]
        assert time >= times[lane]
        times[lane] = time
        if event["type"] == COUNTER:
            builder.count(*builder.lanes[lane][:2], time, event["double_counter_value"])
            continue
        if event["type"] == END:
            index = stacks[lane].pop()
            builder.slices[index] = replace(builder.slices[index], end=time)
            continue
        assert packet["sequence_flags"] == NEEDS_STATE
        name = known["event_names", event["name_iid"]]
        category = known[("event_categories", *event["category_iids"])]
        arguments = {
            note["name"]: note["int_value"] if "int_value" in note else note["bool_value"] == 1
            for note in event.get("debug_annotations", ())
        }
        builder.slice(lane, time, time, name, category, arguments)
        if event["type"] != INSTANT:
            stacks[lane].append(len(builder.slices) - 1)
        for number in event.get("flow_ids", ()):
            builder.arrow(builder.starts, number)
        for number in event.get("terminating_flow_ids", ()):
            builder.arrow(builder.ends, number)
    assert not any(stacks.values())
    return builder.finish()


def read_chrome(data):
    builder = Builder()
    for event in json.loads(data.decode(), parse_float=Decimal)["traceEvents"]:
        phase, name, lane = event["ph"], event["name"], event["tid"]
        if phase == "M" and name == "process_name":
            builder.process(event["pid"], event["args"]["name"])
        elif phase == "M" and name == "thread_name":
            builder.lane(event["pid"], lane, event["args"]["name"])
        elif phase == "M":
            assert event["args"] == {"sort_index": lane}
        elif phase == "C":
            process = builder.timeline.processes[event["pid"]]
            builder.count(process, name, int(event["ts"] * 1000), *event["args"].values())
        elif phase in "Xi":
            begin, length = int(event["ts"] * 1000), int(event.get("dur", 0) * 1000)
            assert (phase == "X") == (length > 0)
            assert builder.timeline.processes[event["pid"]] == builder.lanes[lane][0]
            builder.slice(lane, begin, begin + length, name, event["cat"], event.get("args", {}))
        else:
            assert (phase, event.get("bp")) in (("s", None), ("f", "e"))
            assert (lane, event["ts"] * 1000) == (builder.slices[-1].lane, builder.slices[-1].begin)
            builder.arrow(builder.starts if phase == "s" else builder.ends, event["id"])
    return builder.finish()


def export(shell, path, *options, **run_options):
    """Exports in both formats, which must agree. Returns the timeline and what was said."""
    timelines = []
    for name, read in (("chrome", read_chrome), ("perfetto", read_perfetto)):
        command = ("jobprof", "export", "--format", name, "-o", f"trace.{name}", *options, path)
        result = shell.run(*command, **run_options)
        assert result.stdout == ""
        timelines.append(read((shell.folder / f"trace.{name}").read_bytes()))
    assert timelines[0] == timelines[1]
    assert f"wrote {len(timelines[0].slices):,} event" in result.stderr
    return timelines[0], result.stderr
