"""Makes a step's spool look as if its node's real-time clock had been some seconds ahead.

usage: shift_spool.py SPOOL SECONDS
"""

import re
import struct
import sys
from pathlib import Path

# Where `start_unix_ns` lies in a journal's header, and `unix_offset_ns` in a trace's.
PLACES = {".journal": 40, ".trace": 8}

spool, shift_ns = Path(sys.argv[1]), round(float(sys.argv[2]) * 1e9)
for path in spool.iterdir():
    if path.suffix in PLACES:
        with path.open("r+b") as file:
            file.seek(PLACES[path.suffix])
            (time_ns,) = struct.unpack("<q", file.read(8))
            file.seek(PLACES[path.suffix])
            file.write(struct.pack("<q", time_ns + shift_ns))
manifest = spool / "manifest"
manifest.write_text(
    re.sub(r"(?<=start_unix_ns=)\d+", lambda old: str(int(old[0]) + shift_ns), manifest.read_text())
)
