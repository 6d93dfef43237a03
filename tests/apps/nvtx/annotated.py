"""NVIDIA's `nvtx` package."""

import threading

import nvtx


@nvtx.annotate()
def solve():
    for _ in range(3):
        with nvtx.annotate("étape", color="red", domain="model", category="compute"):
            nvtx.mark("tick")


solve()
nvtx.push_range("pushed")
nvtx.pop_range()
thread = threading.Thread(target=nvtx.end_range, args=(nvtx.start_range("transfer"),))
thread.start()
thread.join()
