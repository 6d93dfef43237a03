"""The Spack recipe. It builds the clone that it lies in."""

from pathlib import Path
from typing import Any

from spack.package import depends_on, variant, version
from spack_repo.builtin.build_systems.cmake import CMakePackage

PARTS = ("slurm", "mpi", "python", "cairo", "otf2", "counter", "fortran", "cuda", "rocm", "opencl")


class Jobprof(CMakePackage):  # type: ignore[misc]
    """A profiler for Slurm jobs: MPI, regions, GPU kernels, call paths and rooflines."""

    git = Path(__file__).resolve().parents[5].as_uri()

    version("main", branch="main")

    variant("slurm", default=True, description="The plugin behind srun --profile")
    variant("mpi", default=True, description="The parallel merge")
    variant("python", default=True, description="The packages jobprof and pycaliper")
    variant("cairo", default=True, description="Rooflines as PDF, SVG and PNG")
    variant("otf2", default=True, description="The export to OTF2")
    variant("counter", default=False, when="target=x86_64:", description="FLOPs for rooflines")
    variant("fortran", default=False, description="A compiled jobprof.mod")
    variant("cuda", default=False, description="The CUDA back end")
    variant("rocm", default=False, description="The AMD back end")
    variant("opencl", default=False, description="The OpenCL back end")

    depends_on("c", type="build")
    depends_on("fortran", type="build", when="+fortran")
    depends_on("cmake@3.18:", type="build")
    depends_on("pkgconfig", type="build")
    depends_on("hdf5@1.10.2:")
    depends_on("hdf5~mpi", when="~mpi")
    depends_on("jansson")
    depends_on("libyaml")
    depends_on("elfutils@0.171:")
    depends_on("zlib-api")
    depends_on("slurm", when="+slurm")
    depends_on("mpi", when="+mpi")
    depends_on("python@3.10:", when="+python")
    depends_on("cairo+pdf+png+svg+ft+fc", when="+cairo")
    depends_on("otf2@3:", when="+otf2")
    depends_on("zydis@4", when="+counter")
    depends_on("cuda@12:", when="+cuda")
    depends_on("rocprofiler-sdk", when="+rocm")
    depends_on("hip", when="+rocm")
    depends_on("opencl-c-headers", when="+opencl")

    def cmake_args(self) -> list[str]:
        parts = [
            self.define(f"JOBPROF_WITH_{p.upper()}", self.spec.satisfies(f"+{p}")) for p in PARTS
        ]
        return [*parts, self.define("BUILD_TESTING", False)]

    def setup_run_environment(self, env: Any) -> None:
        if self.spec.satisfies("+python"):
            env.prepend_path("PYTHONPATH", self.prefix.lib.jobprof.python)
