"""torchao's MX and NVFP4 conversions on the CPU: mxref run -- python3 torchao_adapter.py"""

import numpy
import torch
from casefile import Array, BatchFunction, Section, Unsupported, serve
from tensors import VALUE_DTYPES, as_tensor, get_tensor_bits
from torchao.prototype.mx_formats import constants
from torchao.prototype.mx_formats.config import ScaleCalculationMode
from torchao.prototype.mx_formats.kernels import pack_uint4, unpack_uint4
from torchao.prototype.mx_formats.mx_tensor import to_dtype, to_mx
from torchao.prototype.mx_formats.nvfp4_tensor import NVFP4Tensor

FP4 = torch.float4_e2m1fn_x2
FORMATS = {
    "mxfp8-e4m3": torch.float8_e4m3fn,
    "mxfp8-e5m2": torch.float8_e5m2,
    "mxfp6-e2m3": constants.DTYPE_FP6_E2M3,
    "mxfp6-e3m2": constants.DTYPE_FP6_E3M2,
    "mxfp4": FP4,
    "nvfp4": FP4,
}
SCALES = {name: ScaleCalculationMode(name) for name in ("floor", "ceil", "even", "rceil")}


def get_block_size(section: Section) -> int:
    block = int(
        section.require("block", "16") if section["format"] == "nvfp4" else section["block"]
    )
    if section.select("format", FORMATS) == FP4 and block % 2:
        raise Unsupported
    return block


def get_tensor_scale(section: Section, fields: Array) -> torch.Tensor | None:
    """Each case is one MoE expert, since torchao supports a tensor scale per expert."""
    if section["tensor-scale"] == "no":
        return None
    return as_tensor(fields[:, -1], torch.float32).view(-1, 1, 1)


def quantize(section: Section) -> BatchFunction:
    element, block = section.select("format", FORMATS), get_block_size(section)
    source = VALUE_DTYPES[section.require("in", "f32", "bf16")]
    section.require("round", "rne")
    section.require("overflow", "sat")
    section.require("tensor-scale", "no", "yes")
    mode = section.select("scale", SCALES)

    def answer_batch(fields: Array) -> Array:
        values = as_tensor(fields[:, :block], source)
        if section["format"] == "nvfp4":
            result = NVFP4Tensor.to_nvfp4(values[:, None], block, get_tensor_scale(section, fields))
            scales, codes = result.scale, result.qdata
        else:
            scales, codes = to_mx(values, element, block, mode)
        codes = unpack_uint4(codes) if element == FP4 else codes
        return numpy.hstack([get_tensor_bits(scales), get_tensor_bits(codes)])

    return answer_batch


def dequantize(section: Section) -> BatchFunction:
    element, block = section.select("format", FORMATS), get_block_size(section)
    out = section.select("out", VALUE_DTYPES)
    section.require("tensor-scale", "no", "yes")

    def answer_batch(fields: Array) -> Array:
        codes = as_tensor(fields[:, 1 : 1 + block], torch.uint8)
        if element == FP4:
            codes = pack_uint4(codes)
        elif isinstance(element, torch.dtype):
            codes = codes.view(element)
        if section["format"] != "nvfp4":
            scales = as_tensor(fields[:, :1], torch.float8_e8m0fnu)
            return get_tensor_bits(to_dtype(codes, scales, element, block, out))
        # torchao holds UE4M3 in a signed type, where the field's unused bit would be a sign.
        scales = as_tensor(fields[:, :1, None] & 0x7F, torch.float8_e4m3fn)
        tensor = NVFP4Tensor(codes[:, None], scales, block, out, get_tensor_scale(section, fields))
        return get_tensor_bits(tensor.dequantize())

    return answer_batch


if __name__ == "__main__":
    serve(quantize=quantize, dequantize=dequantize)
