"""Times the peers, each at its best size: peers.py THREADS [GGML_BASE_LIBRARY].

Prints lines of JOB THREADS RATE, in elements or multiply-adds per second, for bench to read.
"""

import ctypes
import os
import sys
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial

THREAD_COUNT = int(sys.argv[1])

# OpenBLAS reads these as it loads. Without overrides it selects its fastest kernels.
os.environ.pop("OPENBLAS_CORETYPE", None)
os.environ.pop("OPENBLAS_L2_SIZE", None)
os.environ["OPENBLAS_NUM_THREADS"] = str(THREAD_COUNT)

import numpy  # noqa: E402
import torch  # noqa: E402
from mmasim.nv_ptx import sim  # noqa: E402
from torchao.prototype.mx_formats import mx_tensor  # noqa: E402

SIZES = [1 << 14, 1 << 16, 1 << 18, 1 << 20, 1 << 22, 1 << 24]
Benchmarks = Iterator[tuple[str, int, Callable[[], object]]]


def measure_best_time(run: Callable[[], object]) -> float:
    times: list[float] = []
    while sum(times) < 0.1 or (len(times) < 7 and sum(times) < 2):
        start = time.perf_counter()
        run()
        times.append(time.perf_counter() - start)
    return min(times)


def check_close(name: str, actual: torch.Tensor, expected: torch.Tensor) -> None:
    """Guards against timing a call with incorrect arguments."""
    if not (actual.double() - expected.double()).norm() < 0.2 * expected.double().norm():
        sys.exit(f"the result of {name} has a relative error of 0.2 or more")


def bind_row_function(
    pool: ThreadPoolExecutor,
    row_function: Callable[..., None],
    source: torch.Tensor,
    target: torch.Tensor,
    element_count: int,
) -> Callable[[], object]:
    """ggml's row functions leave threads to the caller."""
    calls = [
        partial(
            row_function,
            ctypes.c_void_p(source_row.data_ptr()),
            ctypes.c_void_p(target_row.data_ptr()),
            ctypes.c_int64(element_count),
        )
        for source_row, target_row in zip(source, target, strict=True)
    ]
    if THREAD_COUNT == 1:
        return calls[0]
    return lambda: [future.result() for future in [pool.submit(call) for call in calls]]


def list_ggml_benchmarks(path: str) -> Benchmarks:
    library = ctypes.CDLL(path)
    with ThreadPoolExecutor(THREAD_COUNT) as pool:
        for name in ("mxfp4", "nvfp4"):
            for size in SIZES:
                values = torch.randn(THREAD_COUNT, size)
                blocks = torch.zeros(THREAD_COUNT, size, dtype=torch.uint8)
                decoded = torch.zeros_like(values)
                pack, unpack = (
                    library[f"quantize_row_{name}_ref"],
                    library[f"dequantize_row_{name}"],
                )
                element_count = THREAD_COUNT * size
                yield (
                    f"ggml-quantize-{name}",
                    element_count,
                    bind_row_function(pool, pack, values, blocks, size),
                )
                yield (
                    f"ggml-dequantize-{name}",
                    element_count,
                    bind_row_function(pool, unpack, blocks, decoded, size),
                )
                check_close("ggml", decoded, values)


def list_torchao_benchmarks() -> Benchmarks:
    for name, element in (("e4m3", torch.float8_e4m3fn), ("e2m3", "fp6_e2m3")):
        for size in SIZES:
            values = torch.randn(size // 4096, 4096)
            quantize = partial(mx_tensor.to_mx, values, element, 32)
            scales, codes = quantize()
            decoded = mx_tensor.to_dtype(codes, scales, element, 32, torch.float32)
            check_close("torchao", decoded, values)
            yield f"torchao-quantize-{name}", size, quantize


def list_openblas_benchmarks() -> Benchmarks:
    blas = numpy.show_config("dicts")["Build Dependencies"]["blas"]["name"]
    if "openblas" not in blas:
        sys.exit(f"this NumPy uses {blas}, not OpenBLAS")
    for side, length in ((512, 512), (1024, 1024), (2048, 4096)):
        a, b = numpy.random.default_rng(1).standard_normal((2, side, length))
        product = numpy.empty((side, side))
        yield "openblas", side * side * length, partial(numpy.matmul, a, b.T, out=product)


def list_mmasim_benchmarks() -> Benchmarks:
    for name, instruction in (
        ("hopper", sim.WGMMA("Hopper", "m64n8k32.f32.e4m3.e4m3")),
        ("ada", sim.MMA("Ada Lovelace", "m16n8k32.f32.e4m3.e4m3.f32")),
    ):
        for side in (16, 32, 64, 128, 256):
            a, b = torch.randn(2, side, 32).to(torch.float8_e4m3fn)
            multiply = partial(instruction, a, b.T, torch.zeros(side, side))
            check_close("mmasim", multiply(), a.float() @ b.float().T)
            yield f"mmasim-{name}", side * side * 32, multiply


def main() -> None:
    torch.set_num_threads(THREAD_COUNT)
    peers = [
        *map(list_ggml_benchmarks, sys.argv[2:]),
        list_torchao_benchmarks(),
        list_openblas_benchmarks(),
        list_mmasim_benchmarks(),
    ]
    rates: dict[str, float] = {}
    for benchmarks in peers:
        for job, element_count, run in benchmarks:
            rates[job] = max(rates.get(job, 0), element_count / measure_best_time(run))
    for job, rate in rates.items():
        print(job, THREAD_COUNT, rate)


if __name__ == "__main__":
    main()
