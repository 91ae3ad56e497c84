"""MLX's conversions on the CPU: mxref run -- python3 mlx_adapter.py"""

from collections.abc import Callable
from typing import Any

import mlx.core as mx
import numpy
from casefile import Array, BatchFunction, Section, mask_rows, serve, view_as_type
from fixed_rules import accept_any_rules
from packing import pack_codes, unpack_codes
from tensor_scales import group_by_tensor_scale

VALUE_DTYPES = {"f32": mx.float32, "bf16": mx.bfloat16, "f16": mx.float16}
# The mode, block size and element width in bits. MLX needs a multiple of 32 values, so an NVFP4
# block is repeated.
FORMATS = {"mxfp4": ("mxfp4", 32, 4), "mxfp8-e4m3": ("mxfp8", 32, 8), "nvfp4": ("nvfp4", 16, 4)}
NVFP4_RANGE = numpy.float32(6 * 448)


def as_array(fields: Array, dtype: Any) -> Any:
    return mx.array(fields.astype(f"u{dtype.size}", order="C")).view(dtype)


def get_array_bits(array: Any) -> Array:
    return numpy.array(array.view(mx.uint8)).view(f"u{array.dtype.size}")


def bind_amax(section: Section, answer_batch: Callable[[Array, Any], Array]) -> BatchFunction:
    """MLX takes the tensor's amax, from which it computes the inverse tensor scale."""
    if section.require("tensor-scale", "no", "inverse") == "no":
        return lambda fields: answer_batch(fields, None)

    def answer_tensor(rows: Array) -> Array:
        scales = view_as_type(rows[:, -1], numpy.float32)
        amaxes = NVFP4_RANGE / scales
        answers = answer_batch(rows[:, :-1], mx.array(amaxes[0].item(), mx.float32))
        return mask_rows(NVFP4_RANGE / amaxes != scales, answers)

    return group_by_tensor_scale(answer_tensor)


def decode(section: Section) -> BatchFunction:
    section.require("type", "e4m3")
    out = section.select("out", VALUE_DTYPES)
    return lambda fields: get_array_bits(mx.from_fp8(as_array(fields, mx.uint8), out))


def encode(section: Section) -> BatchFunction:
    for key, value in {"type": "e4m3", "round": "rne", "overflow": "sat"}.items():
        section.require(key, value)
    source = section.select("in", VALUE_DTYPES)
    return lambda fields: get_array_bits(mx.to_fp8(as_array(fields, source)))


def quantize(section: Section) -> BatchFunction:
    (mode, block, bit_width), source = (
        section.select("format", FORMATS),
        section.select("in", VALUE_DTYPES),
    )
    section.require("block", str(block))
    accept_any_rules(section)

    def answer_batch(fields: Array, amax: Any) -> Array:
        values = as_array(numpy.tile(fields, 32 // block), source)
        words, scales = mx.quantize(values, mode=mode, global_scale=amax)
        codes = unpack_codes(get_array_bits(words).view(numpy.uint8), bit_width)
        return numpy.hstack([get_array_bits(scales)[:, :1], codes[:, :block]])

    return bind_amax(section, answer_batch)


def dequantize(section: Section) -> BatchFunction:
    (mode, block, bit_width), out = (
        section.select("format", FORMATS),
        section.select("out", VALUE_DTYPES),
    )
    section.require("block", str(block))
    # MLX holds UE4M3 in a signed type, where the field's unused bit would be a sign.
    scale_mask = 0x7F if mode == "nvfp4" else 0xFF

    def answer_batch(fields: Array, amax: Any) -> Array:
        words = mx.array(
            pack_codes(numpy.tile(fields[:, 1:], 32 // block), bit_width).view(numpy.uint32)
        )
        scales = as_array(numpy.tile(fields[:, :1] & scale_mask, 32 // block), mx.uint8)
        values = mx.dequantize(words, scales, mode=mode, global_scale=amax, dtype=out)
        # With an amax, the CPU path returns f32 whatever dtype is given.
        return get_array_bits(values.astype(out))[:, :block]

    return bind_amax(section, answer_batch)


if __name__ == "__main__":
    mx.set_default_device(mx.cpu)
    serve(decode=decode, encode=encode, quantize=quantize, dequantize=dequantize)
