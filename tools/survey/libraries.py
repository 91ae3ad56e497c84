"""The libraries that are surveyed, and the runs of each."""

import ctypes
import re
import subprocess
from argparse import Namespace
from dataclasses import dataclass, field
from importlib.metadata import version
from pathlib import Path


@dataclass
class Library:
    title: str
    name: str  # of its adapter, and of its function in direct_calls.py
    version: str
    profile: str
    core_runs: list[str]  # `mxref run` options for what MX requires or recommends
    optional_runs: list[str]  # the same for other modes, E8M0 conversions and NVFP4
    checkout: str = ""  # for PYTHONPATH
    arguments: list[str] = field(default_factory=list)  # of its adapter
    plugin: str = ""  # in place of an adapter

    @property
    def runs(self) -> list[str]:
        return self.core_runs + self.optional_runs


NVFP4_RUNS = ["quantize --format nvfp4", "dequantize --format nvfp4"]
DEFAULT_RUNS = [""]
TORCHAO_RUNS = [
    *(f"quantize --scale {rule}" for rule in ("ceil", "even", "rceil")),
    "--format nvfp4 --tensor-scale yes",
]
COMPRESSED_TENSORS_RUNS = [
    "quantize --format mxfp8-e4m3",
    "quantize --format mxfp6-e2m3 --scale even",
    "quantize --format mxfp4",
    "dequantize --out bf16",
]
NVFP4_INVERSE_RUNS = [
    "quantize --format nvfp4 --tensor-scale inverse",
    "dequantize --format nvfp4 --tensor-scale inverse --out bf16",
]


def list_e8m0_runs(*roundings: str) -> list[str]:
    return [f"encode --type e8m0 --round {rounding}" for rounding in roundings]


def capture_output(*command: str) -> str:
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout.strip()


def get_commit(checkout: str) -> str:
    return capture_output("git", "-C", checkout, "rev-parse", "--short=7", "HEAD")


def describe_pypi_library(title: str, core_runs: list[str], optional_runs: list[str]) -> Library:
    name = title.lower()
    return Library(title, name.replace("-", "_"), version(name), name, core_runs, optional_runs)


def describe_torchao_source(checkout: str) -> Library:
    version_text = f"{Path(checkout, 'version.txt').read_text().strip()} ({get_commit(checkout)})"
    return Library(
        "torchao from source",
        "torchao",
        version_text,
        "torchao",
        DEFAULT_RUNS,
        TORCHAO_RUNS,
        checkout,
    )


def describe_microxcaling(checkout: str) -> Library:
    name = "microxcaling"
    return Library(name, name, get_commit(checkout), name, ["quantize"], [], checkout)


def describe_ggml(path: str) -> Library:
    library = ctypes.CDLL(path)
    library.ggml_version.restype = library.ggml_commit.restype = ctypes.c_char_p
    version_text = f"{library.ggml_version().decode()} ({library.ggml_commit().decode()})"
    return Library("ggml", "ggml", version_text, "ggml", DEFAULT_RUNS, NVFP4_RUNS, arguments=[path])


def describe_cuda(plugin: str, nvcc: str) -> Library:
    version_text = re.findall(r"V([\d.]+)", capture_output(nvcc, "--version"))[0]
    optional_runs = ["encode --round rtz", *list_e8m0_runs("rup", "rtz")]
    return Library(
        "CUDA toolkit on the host",
        "cuda",
        version_text,
        "cuda",
        DEFAULT_RUNS,
        optional_runs,
        plugin=plugin,
    )


def list_libraries(options: Namespace) -> list[Library | str]:
    """A library that is unavailable is a string that names its missing prerequisite."""
    return [
        describe_pypi_library("torchao", DEFAULT_RUNS, TORCHAO_RUNS),
        describe_torchao_source(options.torchao)
        if options.torchao
        else "torchao from source (`TORCHAO`)",
        describe_microxcaling(options.microxcaling)
        if options.microxcaling
        else "microxcaling (`MICROXCALING`)",
        describe_pypi_library("gguf", DEFAULT_RUNS, ["dequantize --format nvfp4"]),
        describe_ggml(options.ggml) if options.ggml else "ggml (`GGML`)",
        describe_pypi_library("gfloat", DEFAULT_RUNS, ["quantize --in f64"]),
        describe_pypi_library("ml_dtypes", DEFAULT_RUNS, list_e8m0_runs("rna")),
        describe_pypi_library("ONNX", DEFAULT_RUNS, list_e8m0_runs("rup", "rtz", "rna")),
        describe_pypi_library("compressed-tensors", COMPRESSED_TENSORS_RUNS, NVFP4_INVERSE_RUNS),
        describe_pypi_library("MLX", DEFAULT_RUNS, NVFP4_RUNS),
        describe_cuda(options.cuda, options.nvcc) if options.cuda else "the CUDA toolkit (`nvcc`)",
    ]
