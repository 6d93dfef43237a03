"""Prints a trace as JSON, read with Perfetto's own definitions. Fails on a field that they lack."""

import json
import sys
from pathlib import Path

from perfetto.protos.perfetto.trace.perfetto_trace_pb2 import Trace


def plain(value):
    if isinstance(value, (int, float, str)):
        return value
    if hasattr(value, "ListFields"):
        return {field.name: plain(item) for field, item in value.ListFields()}
    return [plain(item) for item in value]


trace = Trace.FromString(Path(sys.argv[1]).read_bytes())
size = trace.ByteSize()
trace.DiscardUnknownFields()
assert trace.ByteSize() == size, "a field is unknown, or has the wrong type"
json.dump(plain(trace), sys.stdout)
