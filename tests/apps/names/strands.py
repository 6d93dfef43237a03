"""Generators that are suspended in late regions, while other names pass through the tree."""

import jobprof


def flood(prefix, count):
    for number in range(count):
        with jobprof.region(f"{prefix} {number}"):
            pass


@jobprof.region("late generator")
def generate():
    for number in range(100):
        with jobprof.region("inner"):
            yield number


flood("first", 5000)
for item in generate():
    flood(f"after {item}", 40)
