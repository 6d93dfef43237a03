"""A model of the rules in docs/regions.md, which writes scripts for tests/apps/nvtx/script.c.

A time is a sum of the moments of some lines, each with a sign: a Counter of lines' numbers.
"""

from collections import Counter, defaultdict
from dataclasses import dataclass

THREADS = 3
DOMAINS = ("-", "d", "e")


@dataclass(eq=False)
class Open:
    stack: str  # a domain, "jobprof", or "free" for a range with an id
    name: str
    path: tuple = ()


class Model:
    def __init__(self):
        self.lines = []
        self.calls, self.barriers = Counter(), Counter()
        self.time, self.self_time = defaultdict(Counter), defaultdict(Counter)
        self.results = {}  # by line
        self.paths = [[] for _ in range(THREADS)]
        self.free = {}  # by the line of the start

    def say(self, thread, *words):
        self.lines.append(" ".join(map(str, (thread, *words))))

    def here(self, thread):
        return tuple(region.name for region in self.paths[thread])

    def tick(self, path, sign, is_nested=True):
        line = len(self.lines) - 1
        self.time[path][line] += sign
        self.self_time[path][line] += sign
        if is_nested:
            self.self_time[path[:-1]][line] -= sign

    def enter(self, thread, region, is_new=True):
        self.paths[thread].append(region)
        region.path = self.here(thread)
        self.calls[region.path] += is_new
        self.tick(region.path, -1)

    def leave(self, thread, ended):
        path = self.paths[thread]
        at = path.index(ended)
        inside, path[at:] = path[at + 1 :], []
        for region in (ended, *inside):
            self.tick(region.path, +1)
        for region in inside:
            if region.stack == "free":
                self.tick(region.path, -1, is_nested=False)
            else:
                self.enter(thread, region, is_new=False)

    def stack(self, thread, stack):
        return [region for region in self.paths[thread] if region.stack == stack]

    def push(self, thread, stack, name):
        if stack == "jobprof":
            self.say(thread, "begin", "-", name)
        else:
            self.results[len(self.lines)] = len(self.stack(thread, stack))
            self.say(thread, "push", stack, name)
        self.enter(thread, Open(stack, f"{stack}:{name}" if stack in DOMAINS[1:] else name))

    def pop(self, thread, region):
        if region.stack == "jobprof":
            self.say(thread, "end", "-", region.name)
        else:
            self.results[len(self.lines)] = len(self.stack(thread, region.stack)) - 1
            self.say(thread, "pop", region.stack)
        self.leave(thread, region)

    def start(self, thread, name):
        region = self.free[len(self.lines)] = Open("free", name)
        self.say(thread, "start", "-", name)
        top = self.paths[thread][-1:]
        if top and (top[0].stack, top[0].name) == ("free", name):
            region.path = top[0].path
            self.calls[region.path] += 1
            self.tick(region.path, -1, is_nested=False)
        else:
            self.enter(thread, region)

    def stop(self, thread, line):
        self.say(thread, "stop", "-", line)
        region = self.free.pop(line)
        owners = [owner for owner in range(THREADS) if region in self.paths[owner]]
        if owners:
            self.leave(owners[0], region)
        else:
            self.tick(region.path, +1, is_nested=False)

    def quit(self, thread):
        """Ends all but the thread's ranges with ids, which outlive it."""
        while stacked := [region for region in self.paths[thread] if region.stack != "free"]:
            self.pop(thread, stacked[-1])
        if thread:
            self.say(thread, "quit")
            for region in self.paths[thread]:
                self.tick(region.path, +1)
                self.tick(region.path, -1, is_nested=False)
            self.paths[thread].clear()

    def step(self, random):
        thread, name = random.randrange(THREADS), random.choice("xyz")
        stack = random.choice((*DOMAINS, "jobprof"))
        choice, has_room = random.random(), len(self.paths[thread]) < 8
        if choice < 0.2 and has_room:
            self.push(thread, stack, name)
        elif choice < 0.35 and has_room:
            self.start(thread, name)
        elif choice < 0.6 and self.stack(thread, stack):
            self.pop(thread, self.stack(thread, stack)[-1])
        elif 0.6 <= choice < 0.73 and self.free:
            self.stop(thread, random.choice(list(self.free)))
        elif 0.73 <= choice < 0.8:
            self.say(thread, "mark", "-", name)
            self.calls[(*self.here(thread), name)] += 1
        elif 0.8 <= choice < 0.9:
            self.say(thread, "barrier")
            self.barriers[self.here(thread)] += 1
        elif 0.9 <= choice < 0.92:
            self.quit(thread)
        elif choice >= 0.92:
            self.say(thread, "sleep", "-", 1000)


def random_script(random, steps):
    model = Model()
    model.say(0, "init")
    for _ in range(steps):
        model.step(random)
    for thread in range(THREADS):
        model.quit(thread)
    for line in list(model.free):
        model.stop(1, line)
    model.say(0, "finalize")
    return model
