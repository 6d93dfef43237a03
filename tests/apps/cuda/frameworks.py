"""Things that users of PyTorch, JAX and CuPy do on a GPU. The argument names one."""

import json
import sys
import time
from collections import defaultdict

STEPS = 5


def trainer(width=512, batch=256):
    """Returns a function that trains a small network for one step."""
    import torch
    from torch import nn

    torch.manual_seed(0)
    layers = (nn.Linear(width, width), nn.ReLU(), nn.Linear(width, width), nn.LayerNorm(width))
    model = nn.Sequential(*layers).cuda()
    optimizer = torch.optim.SGD(model.parameters(), lr=0.01, momentum=0.9)
    data = torch.randn(batch, width, device="cuda")

    def step():
        with torch.cuda.nvtx.range("forward"):
            loss = model(data).square().mean()
        with torch.cuda.nvtx.range("backward"):
            loss.backward()
        with torch.cuda.nvtx.range("update"):
            optimizer.step()
            optimizer.zero_grad()
        return loss.item()

    return step


def train():
    import torch

    step = trainer(4096, 4096)
    for _ in range(STEPS):
        with torch.cuda.nvtx.range("step"):
            loss = step()
    print(f"{loss:.4f}")


def kernels_seen_by_torch(work):
    """Each kernel's count and seconds, by torch.profiler."""
    import torch

    with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CUDA]) as profiler:
        work()
        torch.cuda.synchronize()
    found = defaultdict(lambda: [0, 0])
    for event in profiler.events():
        if event.device_type.name == "CUDA" and not event.name.startswith(("Memcpy", "Memset")):
            found[event.name][0] += 1
            found[event.name][1] += event.device_time / 1e6
    return found


def train_profiled():
    print(json.dumps(kernels_seen_by_torch(train), indent=1))


def profile_midway():
    import torch

    ones = torch.ones(1 << 20, device="cuda")

    def work(region):
        with torch.cuda.nvtx.range(region):
            for _ in range(10):
                ones.mul_(1)
        torch.cuda.synchronize()

    work("before")
    for _ in range(2):
        seen = kernels_seen_by_torch(lambda: work("during"))
        print(sum(count for count, _ in seen.values()), all(0 < s < 1 for _, s in seen.values()))
        work("after")
        time.sleep(1.5)


def load():
    import torch

    data = torch.utils.data.TensorDataset(torch.arange(64.0))
    total = torch.zeros(8, device="cuda")
    for _ in range(2):
        loader = torch.utils.data.DataLoader(data, batch_size=8, num_workers=2, pin_memory=True)
        for (batch,) in loader:
            with torch.cuda.nvtx.range("counted"):
                total += batch.cuda(non_blocking=True)
    print(total.sum().item())


def graph():
    import torch

    values = torch.zeros(1024, device="cuda")
    captured = torch.cuda.CUDAGraph()
    with torch.cuda.graph(captured):
        values.add_(1).mul_(1)
    with torch.cuda.nvtx.range("counted"):
        for _ in range(8):
            captured.replay()
    print(values[0].item())


def compiled():
    import torch

    fused = torch.compile(lambda x: (x.sin() + 1).relu())
    values = torch.zeros(1024, device="cuda")
    fused(values)
    with torch.cuda.nvtx.range("counted"):
        for _ in range(16):
            values = fused(values)
    print(f"{values[0].item():.4f}")


def nccl():
    import torch
    from torch import distributed

    distributed.init_process_group("nccl", store=distributed.HashStore(), rank=0, world_size=1)
    values = torch.ones(1024, device="cuda")
    distributed.all_reduce(values)
    with torch.cuda.nvtx.range("counted"):
        for _ in range(16):
            distributed.all_reduce(values)
            values.add_(1)
    print(values[0].item())
    distributed.destroy_process_group()


def with_jax():
    import jax

    fused = jax.jit(lambda x: jax.numpy.sin(x) + 1)
    values = jax.numpy.zeros(1024)
    for _ in range(16):
        values = fused(values)
    print(f"{values[0]:.4f}")


def with_cupy():
    import cupy

    values = cupy.zeros(1024)
    cupy.cuda.nvtx.RangePush("counted")
    for _ in range(16):
        values += 1
    cupy.cuda.nvtx.RangePop()
    print(values[0])


if __name__ == "__main__":
    globals()[sys.argv[1]]()
