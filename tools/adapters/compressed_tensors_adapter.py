"""compressed-tensors' weight compressors: mxref run -- python3 compressed_tensors_adapter.py"""

from collections.abc import Callable
from typing import Any

import numpy
import torch
from casefile import Array, BatchFunction, Section, serve
from compressed_tensors import compressors
from compressed_tensors.quantization import preset_name_to_scheme
from compressed_tensors.quantization.utils import calculate_qparams
from fixed_rules import accept_any_rules
from packing import pack_codes, unpack_codes
from tensor_scales import group_by_tensor_scale
from tensors import VALUE_DTYPES, as_tensor, get_tensor_bits

State = dict[str, torch.Tensor]

# The scheme's name, its compressor, and the element width in bits.
FORMATS = {
    "mxfp8-e4m3": ("MXFP8A16", compressors.MXFP8QuantizationCompressor, 8),
    "mxfp6-e2m3": ("MXFP6A16", compressors.MXFP6PackedCompressor, 6),
    "mxfp4": ("MXFP4A16", compressors.MXFP4PackedCompressor, 4),
    "nvfp4": ("NVFP4A16", compressors.NVFP4PackedCompressor, 4),
}


def select_compressor(section: Section) -> tuple[Any, Any, int]:
    name, compressor, bit_width = section.select("format", FORMATS)
    scheme = preset_name_to_scheme(name, ["Linear"])
    section.require("block", str(scheme.weights.group_size))
    section.require("tensor-scale", "no", "inverse")
    return scheme, compressor, bit_width


def bind_tensor_scale(
    section: Section, answer_batch: Callable[[Array, State], Array]
) -> BatchFunction:
    """The cases that share a tensor scale make one tensor."""
    if section["tensor-scale"] == "no":
        return lambda fields: answer_batch(fields, {})
    return group_by_tensor_scale(
        lambda rows: answer_batch(
            rows, {"weight_global_scale": as_tensor(rows[:1, -1], torch.float32)}
        )
    )


def quantize(section: Section) -> BatchFunction:
    (scheme, compressor, bit_width), source = (
        select_compressor(section),
        section.select("in", VALUE_DTYPES),
    )
    accept_any_rules(section)

    def answer_batch(fields: Array, state: State) -> Array:
        values = as_tensor(fields[:, : scheme.weights.group_size], source)
        minima, maxima = values.amin(1, keepdim=True), values.amax(1, keepdim=True)
        scales, _ = calculate_qparams(minima, maxima, scheme.weights, *state.values())
        state = compressor.compress(state | {"weight": values, "weight_scale": scales}, scheme)
        packed = get_tensor_bits(state["weight" if bit_width == 8 else "weight_packed"])
        return numpy.hstack(
            [get_tensor_bits(state["weight_scale"]), unpack_codes(packed, bit_width)]
        )

    return bind_tensor_scale(section, answer_batch)


def dequantize(section: Section) -> BatchFunction:
    scheme, compressor, bit_width = select_compressor(section)
    section.require("out", "bf16")

    def answer_batch(fields: Array, state: State) -> Array:
        packed = torch.from_numpy(
            pack_codes(fields[:, 1 : 1 + scheme.weights.group_size], bit_width)
        )
        if bit_width == 8:
            state["weight"] = packed.view(torch.float8_e4m3fn)
        else:
            state["weight_packed"] = packed
        # It holds UE4M3 in a signed type, where the field's unused bit would be a sign.
        scale_mask = 0x7F if section["format"] == "nvfp4" else 0xFF
        state["weight_scale"] = as_tensor(fields[:, :1] & scale_mask, scheme.weights.scale_dtype)
        return get_tensor_bits(compressor.decompress(state, scheme)["weight"])

    return bind_tensor_scale(section, answer_batch)


if __name__ == "__main__":
    serve(quantize=quantize, dequantize=dequantize)
