"""Times Python's annotations. The statements take turns, and the least time of each counts."""

import timeit

SETUP = """
import empty_context, jobprof
from pycaliper.instrumentation import begin_region, end_region
empty, kept = empty_context.Empty(), jobprof.region("solve")
def plain(): pass
decorated = jobprof.region(plain)
items = jobprof.loop("steps", iter(int, 1))
"""
STATEMENTS = {
    "nothing": "pass",
    "empty": "with empty: pass",
    "with": "with jobprof.region('solve'): pass",
    "kept": "with kept: pass",
    "pair": "begin_region('solve'); end_region('solve')",
    "plain": "plain()",
    "decorated": "decorated()",
    "iteration": "next(items)",
}
REPEATS = 2000


def main() -> None:
    floor_ns = __import__("empty_context").floor_ns
    timers = {name: timeit.Timer(statement, SETUP) for name, statement in STATEMENTS.items()}
    least = dict.fromkeys(["floor", *timers], float("inf"))
    for _ in range(300):
        least["floor"] = min(least["floor"], floor_ns())
        for name, timer in timers.items():
            least[name] = min(least[name], timer.timeit(REPEATS) / REPEATS * 1e9)
    for name, ns in least.items():
        print("RESULT", name, ns if name == "floor" else ns - least["nothing"])


if __name__ == "__main__":
    main()
