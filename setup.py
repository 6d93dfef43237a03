"""Builds the packages jobprof and pycaliper, with their own copies of the two libraries that
annotated programs link. The rest of jobprof is built by CMake."""

import re
from pathlib import Path

from setuptools import Extension, setup
from setuptools.command.build_ext import build_ext

API, CALIPER = "libjobprof.so.1", "libjobprof-caliper.so.1"
LIBRARIES = {"jobprof.api_library": API, "jobprof.caliper_library": CALIPER}
WORK = "build/python"


def files(*patterns: str) -> list[str]:
    return sorted(str(path) for pattern in patterns for path in Path("libprof").glob(pattern))


def extension(name: str, sources: list[str], *link: str) -> Extension:
    own = [f"-Wl,-soname,{LIBRARIES[name]},-z,nodelete"] if name in LIBRARIES else []
    return Extension(
        name,
        sources,
        depends=files("**/*.h", "caliper/exports.map"),
        include_dirs=["libprof", "libprof/include", "libprof/include/jobprof/compat"],
        define_macros=[("_GNU_SOURCE", "1")],
        extra_compile_args=["-std=gnu11", "-fno-semantic-interposition"],
        extra_link_args=[*own, *link, "-Wl,-rpath,$ORIGIN/../jobprof", "-ldl", "-pthread"],
        py_limited_api=True,
    )


class Build(build_ext):  # type: ignore[misc]
    """Gives the libraries their usual names, so that a process loads only one of each."""

    def get_ext_filename(self, name: str) -> str:
        for module, library in LIBRARIES.items():
            if module.rpartition(".")[2] == name.rpartition(".")[2]:
                return str(Path(*name.split(".")[:-1], library))
        return str(super().get_ext_filename(name))

    def build_extensions(self) -> None:
        self.parallel = None  # each links those before it
        self.compiler.add_library_dir(str(Path(self.build_lib, "jobprof")))
        super().build_extensions()


Path(WORK).mkdir(parents=True, exist_ok=True)
setup(
    version=re.findall(r"project\(jobprof VERSION (\S+)", Path("CMakeLists.txt").read_text())[0],
    ext_modules=[
        extension("jobprof.api_library", files("api/*.c")),
        extension(
            "jobprof.caliper_library",
            files("caliper/**/*.c"),
            f"-l:{API}",
            "-Wl,-Bsymbolic-functions,--version-script=libprof/caliper/exports.map",
        ),
        extension("jobprof._native", files("python/native/jobprof_*.c"), f"-l:{API}"),
        extension("pycaliper._native", files("python/native/pycaliper_*.c"), f"-l:{CALIPER}"),
    ],
    cmdclass={"build_ext": Build},
    options={
        "build": {"build_base": WORK},
        "egg_info": {"egg_base": WORK},
        "bdist_wheel": {"py_limited_api": "cp310"},
    },
)
