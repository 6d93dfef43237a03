"""Marks the regions of a program for the jobprof profiler, and reads profiles.

The annotations do nothing unless the program is being profiled.
"""

from jobprof._load import Profile, load
from jobprof._native import Region, begin, end, is_recording, loop, pause, region, resume, set, work

__all__ = [
    "Profile",
    "Region",
    "begin",
    "end",
    "is_recording",
    "load",
    "loop",
    "metadata",
    "pause",
    "region",
    "resume",
    "set",
    "work",
]


def metadata(**facts: object) -> None:
    """Stores facts about the run, such as `mesh="fine"`, each as its str()."""
    for key, value in facts.items():
        set(key, value)
