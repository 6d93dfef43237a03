"""A function that docc compiles, for the target that the argument names."""

import sys

import numpy as np
from docc.python import native


@native(target=sys.argv[1], category="server")
def relax(a, b):
    for i in range(1, a.shape[0] - 1):
        for j in range(1, a.shape[1] - 1):
            b[i, j] = 0.25 * (a[i - 1, j] + a[i + 1, j] + a[i, j - 1] + a[i, j + 1])


def iterate():
    a, b = np.ones((1500, 1500)), np.zeros((1500, 1500))
    for _ in range(150):
        relax(a, b)
    return b[7, 7]


print(iterate())
