"""gguf's MXFP4, and its NVFP4 decoder: mxref run -- python3 gguf_adapter.py"""

import numpy
from casefile import Array, BatchFunction, Section, serve, view_as_bits, view_as_type
from gguf import GGMLQuantizationType, quants


def pack_halves(codes: Array) -> Array:
    """Byte j holds element j in its low half, and element j of the second half above it."""
    low, high = numpy.hsplit(codes, 2)
    packed: Array = low | high << 4
    return packed


def quantize(section: Section) -> BatchFunction:
    for key, value in {"format": "mxfp4", "block": "32", "in": "f32", "scale": "floor"}.items():
        section.require(key, value)
    # gguf has no settings, so it is checked against the section's tie rule.
    section.require("round", "rne", "rna", "rnz")
    section.require("overflow", "sat", "ovf")

    def answer_batch(fields: Array) -> Array:
        blocks = quants.quantize(view_as_type(fields, numpy.float32), GGMLQuantizationType.MXFP4)
        return numpy.hstack([blocks[:, :1], blocks[:, 1:] & 15, blocks[:, 1:] >> 4])

    return answer_batch


def dequantize(section: Section) -> BatchFunction:
    quantization_type = GGMLQuantizationType[section.require("format", "mxfp4", "nvfp4").upper()]
    # An NVFP4 group is four scales, then four blocks: each case fills a group.
    block, block_count = (32, 1) if section["format"] == "mxfp4" else (16, 4)
    section.require("block", str(block))
    section.require("out", "f32")

    def answer_batch(fields: Array) -> Array:
        parts = [fields[:, :1]] * block_count + [pack_halves(fields[:, 1:])] * block_count
        return view_as_bits(
            quants.dequantize(numpy.hstack(parts).astype(numpy.uint8), quantization_type)
        )[:, :block]

    return answer_batch


if __name__ == "__main__":
    serve(quantize=quantize, dequantize=dequantize)
