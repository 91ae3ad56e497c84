"""Builds libmxref and the command for the wheel. MXREF_BUILD names a finished build."""

import os
import shutil
import subprocess
import sysconfig
import tempfile
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

SOURCES = ("configure.ac", "Makefile.am", "docs", "src", "suite", "tools", "vectors")
GENERATED = ("configure", "Makefile.in", "aclocal.m4", ".build-aux")
IGNORE_BUILD_OUTPUTS = shutil.ignore_patterns("*.o", "*.lo", "*.la", ".libs", ".deps", "*venv")
PREREQUISITES = (
    "a C compiler, make, pkg-config and the headers of MPFR, GMP and Jansson, and from git also "
    "autoconf, automake and libtool. On Debian, tools/bootstrap --packages build installs them"
)


def run_command(directory: Path, *command: str) -> None:
    # The jobs and variables of a make that runs pip are not this build's.
    environment = os.environ | {"MAKEFLAGS": ""}
    try:
        subprocess.run(command, cwd=directory, env=environment, check=True)
    except (OSError, subprocess.CalledProcessError) as error:
        raise SystemExit(f"{error}\nmxref could not be built. It needs {PREREQUISITES}.") from None


def build_native_parts(source_root: Path, build_directory: Path) -> None:
    """Builds in a copy, since the sources may be read-only or already configured in place."""
    for name in SOURCES + GENERATED:
        if (source_root / name).is_dir():
            shutil.copytree(
                source_root / name,
                build_directory / name,
                symlinks=True,
                ignore=IGNORE_BUILD_OUTPUTS,
            )
        elif (source_root / name).exists():
            shutil.copy2(source_root / name, build_directory)
    if not all((build_directory / name).exists() for name in GENERATED):
        (build_directory / ".build-aux").mkdir(exist_ok=True)
        run_command(build_directory, "autoreconf", "--install")
    run_command(
        build_directory,
        "sh",
        "configure",
        "--quiet",
        "--without-cuda",
        "--disable-dependency-tracking",
    )
    run_command(
        build_directory, "make", "-s", f"-j{os.cpu_count() or 1}", "mxref", "src/libmxref.la"
    )


class NativeParts(BuildHookInterface):  # type: ignore[misc]
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        self.scratch = tempfile.TemporaryDirectory()
        scratch = Path(self.scratch.name)
        if "MXREF_BUILD" in os.environ:
            build_directory = Path(os.environ["MXREF_BUILD"])
        else:
            build_directory = scratch
            build_native_parts(Path(self.root).resolve().parents[1], build_directory)
        # An editable install reads the package from the source tree.
        native = (
            Path(__file__).with_name("mxref") if version == "editable" else scratch
        ) / "native"
        native.mkdir(exist_ok=True)
        for part in ("mxref", "src/.libs/libmxref.so"):
            shutil.copy(build_directory / part, native)
        if version != "editable":
            build_data["force_include"][str(native)] = "mxref/native"
        platform = sysconfig.get_platform().replace("-", "_").replace(".", "_")
        build_data.update(pure_python=False, tag=f"py3-none-{platform}")

    def finalize(self, version: str, build_data: dict[str, Any], artifact_path: str) -> None:
        self.scratch.cleanup()
