"""Real container runtimes from conda-forge, and images made of this machine's files."""

import os
import re
import shutil
from pathlib import Path

from harness import Shell, local_environment
from mpis import from_conda

TOOLS = ("sh", "env", "ls", "cat", "sleep")


def link_or_copy(source, target):
    try:
        os.link(source, target)
    except OSError:
        shutil.copy2(source, target)


def install_apptainer(folder):
    """A copy that every user can reach. Apptainer finds its parts from where its command lies."""
    source = from_conda("apptainer", "apptainer")
    for part in ("bin", "etc", "lib", "libexec", "var"):
        copy = shutil.copy2 if part == "etc" else link_or_copy
        shutil.copytree(source / part, folder / part, symlinks=True, copy_function=copy)
    return folder


class Image:
    """A plain folder with what Apptainer expects of any image."""

    def __init__(self, folder):
        self.folder = folder
        for name in ("bin", "dev", "etc", "opt", "proc", "sys", "tmp", "var/tmp"):
            (folder / name).mkdir(parents=True)
        for name in ("passwd", "group", "hosts", "resolv.conf", "localtime"):
            self.add(f"/etc/{name}" if name in ("passwd", "group") else os.devnull, f"/etc/{name}")

    def add(self, source, path):
        target = self.folder / str(path).lstrip("/")
        target.parent.mkdir(parents=True, exist_ok=True)
        target.write_bytes(Path(source).read_bytes())
        target.chmod(0o755)
        return self

    def add_program(self, source, path):
        """With this machine's libraries."""
        listing = Shell("/", local_environment()).run("ldd", source).stdout
        for library in re.findall(r"(/\S+) \(0x", listing):
            self.add(library, library)
        return self.add(source, path)

    def add_tools(self):
        for name in TOOLS:
            self.add_program(shutil.which(name, path="/usr/bin:/bin"), f"/bin/{name}")
        return self
