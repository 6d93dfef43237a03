"""Seven kernels and two copies through pyopencl."""

import numpy as np
import pyopencl as cl

context = cl.Context(cl.get_platforms()[0].get_devices()[:1])
queue = cl.CommandQueue(context)
source = "kernel void twice(global float *x) { x[get_global_id(0)] *= 2; }"
twice = cl.Program(context, source).build().twice
values = np.ones(1000, dtype=np.float32)
buffer = cl.Buffer(context, cl.mem_flags.READ_WRITE, values.nbytes)
cl.enqueue_copy(queue, buffer, values)
for _ in range(7):
    twice(queue, values.shape, None, buffer)
cl.enqueue_copy(queue, values, buffer)
print(values.sum())
