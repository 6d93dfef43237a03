"""Older releases of glibc, from conda-forge, and programs that run on them."""

import platform
import re

import pytest
from mpis import from_conda

on_x86 = pytest.mark.skipif(platform.machine() != "x86_64", reason="its glibcs are for x86-64")


def newest_version(shell, library):
    """The highest N of GLIBC_2.N that it needs. A version such as GLIBC_ABI_DT_RELR is an error."""
    listing = shell.run("readelf", "--version-info", library).stdout
    return max((int(v.split(".")[1]) for v in re.findall(r"Name: GLIBC_(\S+)", listing)), default=0)


def sysroot(version):
    folder = from_conda(f"glibc-{version}", f"sysroot_linux-64={version}")
    return folder / "x86_64-conda-linux-gnu/sysroot"


def compile_flags(version):
    root = sysroot(version)
    # Debian's gcc would take libc's link files from its own folders first.
    return (f"--sysroot={root}", f"-B{root}/usr/lib64", f"-L{root}/usr/lib64", "-D_GNU_SOURCE")


def own_glibc_flags(version):
    """As Nix links a program. A RUNPATH does not serve what a preloaded library needs."""
    root = sysroot(version)
    return (
        *compile_flags(version),
        f"-Wl,--dynamic-linker={root}/lib64/ld-linux-x86-64.so.2",
        f"-Wl,--enable-new-dtags,-rpath={root}/lib64",
    )
