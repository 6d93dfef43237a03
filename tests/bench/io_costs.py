"""What the feature `io` adds to calls on files, and to a script's short children."""

from pathlib import Path

from common import OURS, Figures, Rows, build, least, results

IO_ROWS: Rows = {
    "a 1-byte write": ("x floor", 2),
    "a buffered fwrite": ("x floor", 0.1),
    "a buffered fprintf": ("x floor", 0.1),
    "open and close": ("x floor", 15),
    "a shell loop of cat": ("x bare", 1.3),
}

# Shells with the library and without take turns. The least time of each is printed last.
LOOP = r"""
turns='start=${EPOCHREALTIME/[.,]}; for ((i = 0; i < 20; i++)); do cat text >/dev/null; done
       echo $((${EPOCHREALTIME/[.,]} - start))'
for ((round = 0; round < 60; round++)); do
    echo "loop $(bash -c "$turns")"
    echo "bare $(LD_PRELOAD= bash -c "$turns")"
done | sort -k2nr | sed 's/^/RESULT /'
"""


def io_costs() -> Figures:
    program = build("io_calls")
    bare = least([results(program) for _ in range(2)])
    ours = least([results(*OURS.outside, program) for _ in range(2)])
    Path("text").write_text("a line\n" * 100)
    loop = results(*OURS.outside, "bash", "-c", LOOP)
    return {
        "a 1-byte write": (ours["write"] - ours["bare_write"]) / ours["floor"],
        "a buffered fwrite": (ours["fwrite"] - bare["fwrite"]) / ours["floor"],
        "a buffered fprintf": (ours["fprintf"] - bare["fprintf"]) / ours["floor"],
        "open and close": (ours["open"] - ours["bare_open"]) / ours["floor"],
        "a shell loop of cat": loop["loop"] / loop["bare"],
    }
