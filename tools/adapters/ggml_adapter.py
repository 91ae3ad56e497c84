"""ggml's reference C code: mxref run -- python3 ggml_adapter.py PATH/libggml-base.so"""

import ctypes
import sys
from functools import partial

import numpy
from casefile import Array, BatchFunction, Section, serve, view_as_bits, view_as_type
from fixed_rules import accept_any_rules

# Block size and blocks per group. A group holds its scales, then its codes; a case fills a group.
FORMATS = {"mxfp4": (32, 1), "nvfp4": (16, 4)}


def call_row_function(
    library: ctypes.CDLL, name: str, source: Array, target: Array, element_count: int
) -> None:
    source = numpy.ascontiguousarray(source)
    library[name](
        ctypes.c_void_p(source.ctypes.data),
        ctypes.c_void_p(target.ctypes.data),
        ctypes.c_int64(element_count),
    )


def quantize(library: ctypes.CDLL, section: Section) -> BatchFunction:
    block, block_count = section.select("format", FORMATS)
    section.require("block", str(block))
    section.require("in", "f32")
    accept_any_rules(section)

    def answer_batch(fields: Array) -> Array:
        values = numpy.tile(view_as_type(fields, numpy.float32), block_count)
        groups = numpy.zeros((len(fields), block_count * (1 + block // 2)), numpy.uint8)
        call_row_function(
            library, f"quantize_row_{section['format']}_ref", values, groups, values.size
        )
        packed = groups[:, block_count : block_count + block // 2]
        return numpy.hstack([groups[:, :1], packed & 15, packed >> 4])

    return answer_batch


def dequantize(library: ctypes.CDLL, section: Section) -> BatchFunction:
    block, block_count = section.select("format", FORMATS)
    section.require("block", str(block))
    section.require("out", "f32")

    def answer_batch(fields: Array) -> Array:
        low, high = numpy.hsplit(fields[:, 1:], 2)
        groups = numpy.hstack([fields[:, :1]] * block_count + [low | high << 4] * block_count)
        values = numpy.zeros((len(fields), block_count * block), numpy.float32)
        name = f"dequantize_row_{section['format']}"
        call_row_function(library, name, groups.astype(numpy.uint8), values, values.size)
        return view_as_bits(values)[:, :block]

    return answer_batch


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    ggml = ctypes.CDLL(sys.argv[1])
    serve(quantize=partial(quantize, ggml), dequantize=partial(dequantize, ggml))
