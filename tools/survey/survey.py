"""Tests each library, confirms each fault by a direct call, and rewrites the page's tables."""

import argparse
import os
import subprocess
import sys
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from libraries import Library, capture_output, list_libraries
from page import LibraryResult, render_results

from report import RunResult, read_report

SURVEY_DIRECTORY = Path(__file__).resolve().parent
TORCH_LIBRARIES = ("torchao", "microxcaling", "compressed_tensors")
START_MARKER, END_MARKER = "<!-- make survey writes from here -->", "<!-- to here -->"


def build_environment(library: Library) -> dict[str, str]:
    settings = {"OMP_NUM_THREADS": "1", "PYTHONDONTWRITEBYTECODE": "1"}
    return {**os.environ, **settings, "PYTHONPATH": library.checkout}


@contextmanager
def start_dut(library: Library) -> Iterator[list[str]]:
    """Yields the arguments of `mxref run` that select the device under test."""
    adapter = str(SURVEY_DIRECTORY.parent / "adapters" / f"{library.name}_adapter.py")
    if library.plugin:
        yield ["--plugin", os.path.abspath(library.plugin)]
    elif library.name not in TORCH_LIBRARIES:
        yield ["--", sys.executable, adapter, *library.arguments]
    else:
        with TemporaryDirectory() as directory:
            fork_server, address = (
                str(SURVEY_DIRECTORY / "fork_server.py"),
                os.path.join(directory, "socket"),
            )
            command = [sys.executable, fork_server, "serve", address, adapter]
            with subprocess.Popen(
                command, env=build_environment(library), stdout=subprocess.PIPE
            ) as server:
                try:
                    if not server.stdout or b"ready\n" not in server.stdout:
                        sys.exit(f"{adapter} did not start")
                    yield ["--", sys.executable, "-S", fork_server, "call", address]
                finally:
                    server.kill()


def get_report_path(options: argparse.Namespace, library: Library, selection: str) -> Path:
    name = "_".join([*library.title.split(), *selection.replace("--", "").split()])
    return Path(options.logs, f"{name}.json")


def run_selection(
    options: argparse.Namespace, library: Library, selection: str, dut_arguments: list[str]
) -> RunResult:
    report_path = get_report_path(options, library, selection)
    log_path = report_path.with_suffix(".log")
    report_path.unlink(missing_ok=True)
    command = [options.mxref, "run", *selection.split(), "--profile", library.profile, "--verbose"]
    command += ["--json", str(report_path), *dut_arguments]
    with log_path.open("w") as log:
        subprocess.run(command, env=build_environment(library), stdout=log, stderr=log)
    try:
        result = read_report(report_path)
    except (OSError, ValueError) as error:
        sys.exit(f"{log_path}: {error}")
    if any(failure.rule == "pinned" for failure in result.failures):
        sys.exit(f"{log_path}: profile {library.profile} does not match version {library.version}")
    counts = f"{result.failed_count} of {result.checked_count} cases failed"
    print(f"{library.title}: run {selection}: {counts}", flush=True)
    return result


def confirm_failures(options: argparse.Namespace, library: Library) -> None:
    script = str(SURVEY_DIRECTORY / "direct_calls.py")
    process = subprocess.run(
        [sys.executable, script, library.name, *library.arguments],
        input="\n".join(str(get_report_path(options, library, run)) for run in library.runs),
        env=build_environment(library),
        capture_output=True,
        text=True,
    )
    if process.returncode != 0:
        sys.exit(f"{process.stderr}{library.title}: a direct call did not confirm a fault")


def survey_library(options: argparse.Namespace, library: Library) -> LibraryResult:
    listing = capture_output(options.mxref, "identify", "--profiles").splitlines()
    profiles = dict(line.split(maxsplit=1) for line in listing)
    with start_dut(library) as dut_arguments:
        results = [
            run_selection(options, library, selection, dut_arguments) for selection in library.runs
        ]
    confirm_failures(options, library)
    failure_count = sum(len(result.failures) for result in results)
    print(f"{library.title}: direct calls confirm {failure_count} failing cases", flush=True)
    return LibraryResult(library, profiles[library.profile], results)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("page", type=Path)
    parser.add_argument("--mxref", default="mxref")
    parser.add_argument("--logs", type=Path, required=True, help="the directory for reports")
    for name in ("ggml", "microxcaling", "torchao", "cuda", "nvcc"):
        parser.add_argument(f"--{name}", default="", metavar="PATH")
    options = parser.parse_args()
    before, rest = options.page.read_text().split(START_MARKER)
    after = rest.split(END_MARKER)[1]
    options.logs.mkdir(exist_ok=True)
    listed = list_libraries(options)
    libraries = [library for library in listed if isinstance(library, Library)]
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        entries = list(pool.map(partial(survey_library, options), libraries))
    tables = render_results(entries, [library for library in listed if isinstance(library, str)])
    options.page.write_text(f"{before}{START_MARKER}\n\n{tables}\n\n{END_MARKER}{after}")


if __name__ == "__main__":
    main()
