"""Python's kinds of frame, each with a known CPU time."""

import ctypes
import sys
import threading
import time


def burn(seconds):
    until = time.thread_time() + seconds
    while time.thread_time() < until:
        sum(range(20000))  # in burn


class Model:
    def __init__(self):
        burn(0.1)

    def größe(self):
        burn(0.1)  # in the method


def values():
    yield burn(0.1)


def compare(first, second):
    burn(0.1)
    return 0


def through_c():
    callback = ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_void_p, ctypes.c_void_p)(compare)
    ctypes.CDLL(None).qsort((ctypes.c_int * 2)(), 2, 4, callback)


def without_lock():
    ctypes.CDLL(sys.argv[1]).native()  # calls native


def main():
    Model().größe()  # calls the method
    list(values())
    through_c()
    without_lock()
    thread = threading.Thread(target=burn, args=(0.1,))
    thread.start()
    thread.join()


main()
