"""The Python package's speed on large arrays, as a fraction of libmxref's own on one thread."""

import ctypes
import time
from collections.abc import Callable
from typing import Any

import mxref
import numpy
from mxref._library import call_library

ROUND_COUNT = 41


def measure_seconds(job: Callable[[], object]) -> float:
    start = time.thread_time()
    job()
    return time.thread_time() - start


def compare_speed(
    name: str, python_call: Callable[[], Any], result: Any, text: str, *arguments: Any
) -> None:
    """The C call writes to `result`, which is memory that it has used before."""
    op = mxref.Op(text, threads=1)
    times = [
        (measure_seconds(lambda: call_library(name, op, *arguments)), measure_seconds(python_call))
        for _ in range(ROUND_COUNT)
    ]
    assert numpy.array_equal(python_call(), result)
    speed_ratio = numpy.median([c_time / python_time for c_time, python_time in times])
    print(f" {name} {speed_ratio:4.0%}", end="")


def build_operand(quantized: mxref.Quantized[Any]) -> Any:
    return (ctypes.c_void_p * 3)(quantized.codes.ctypes.data, quantized.scales.ctypes.data, None)


def measure_format(format: str, row_count: int, length: int) -> None:
    values = numpy.random.default_rng(1).standard_normal((row_count, length), "f4")
    a, b = mxref.quantize(values, format), mxref.quantize(-values, format)
    scales, codes, decoded = a.scales * 0, a.codes * 0, values * 0
    sums, products = numpy.zeros(row_count, "f4"), numpy.zeros((row_count, 256), "f4")
    b_prefix = mxref.Quantized(format, b.scales[:256], b.codes[:256])
    shape, a_operand = (row_count, length), build_operand(a)
    # fmt: off
    compare_speed("quantize", lambda: mxref.quantize(values, format, threads=1).codes, codes,
                  f"quantize format={format}", *shape, values.ctypes.data, None, None,
                  scales.ctypes.data, codes.ctypes.data)
    compare_speed("dequantize", lambda: mxref.dequantize(a, threads=1), decoded,
                  f"dequantize format={format}", *shape, a_operand, decoded.ctypes.data)
    compare_speed("dot", lambda: mxref.dot(a, b, threads=1), sums, f"dot a={format}",
                  *shape, a_operand, build_operand(b), None, sums.ctypes.data, None)
    compare_speed("gemm", lambda: mxref.gemm(a, b_prefix, threads=1), products, f"dot a={format}",
                  row_count, 256, length, a_operand, build_operand(b_prefix), None,
                  products.ctypes.data, None)
    # fmt: on


if __name__ == "__main__":
    for row_count in 1024, 8192:
        for format in "mxfp4", "mxfp8-e4m3":
            print(f"{row_count} x 4096 {format:10}", end="")
            measure_format(format, row_count, 4096)
            print()
