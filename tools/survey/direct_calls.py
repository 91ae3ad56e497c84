"""
Reproduces each reported failure through the library's own API, with no adapter, pipe or mxref.
`direct_calls.py LIBRARY [GGML_PATH]` reads the paths of JSON reports from standard input, and fails
unless each call returns the reported value.
"""

import ctypes
import math
import sys
from collections.abc import Callable
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy

from report import DTYPE_NAMES, FORMAT_TYPES, Failure, Field, read_report


class Case:
    """A failure's inputs. Each call_ function returns the value of the mismatched field."""

    def __init__(self, failure: Failure) -> None:
        self.failure, self.keys, self.lane = failure, failure.keys, failure.lane or 0
        self.format = self.keys.get("format", "")
        self.dtype_name = DTYPE_NAMES[self.keys.get("in") or self.keys["out"]]
        self.is_quantize = failure.operation == "quantize"
        self.values = [field.value for field in failure.inputs]
        self.codes = [field.bits for field in failure.inputs]
        self.scale = failure.scale.bits if failure.scale else 0
        self.tensor_scale = failure.tensor_scale.value if failure.tensor_scale else None

    def decode_output(self, scale: Any, code: Any) -> float:
        """The value of a quantizer's `scale` or `code`, whichever has the mismatch."""
        bits = scale if self.failure.lane is None else code
        return Field(self.failure.actual.type, int(bits)).value

    def get_nibble(self, packed: Any) -> int:
        """The lane's code, where a byte holds two adjacent lanes, the first in its low half."""
        return int(packed[self.lane // 2]) >> 4 * (self.lane % 2) & 15

    def pack_nibbles(self) -> list[int]:
        return [a | b << 4 for a, b in zip(self.codes[::2], self.codes[1::2], strict=True)]


def pack_ggml_group(case: Case) -> Any:
    """A GGUF group holds its scales, then each block's two halves side by side."""
    half_length, block_count = len(case.codes) // 2, 4 if case.format == "nvfp4" else 1
    packed = [case.codes[i] | case.codes[half_length + i] << 4 for i in range(half_length)]
    return numpy.array([case.scale] * block_count + packed * block_count, numpy.uint8)


def decode_group_output(case: Case, group: Any) -> float:
    half_length, block_count = len(case.codes) // 2, 4 if case.format == "nvfp4" else 1
    return case.decode_output(
        group[0],
        group[block_count + case.lane % half_length] >> 4 * (case.lane // half_length) & 15,
    )


def call_gguf(case: Case) -> float:
    from gguf import GGMLQuantizationType, quants

    quantization_type = GGMLQuantizationType[case.format.upper()]
    if case.is_quantize:
        return decode_group_output(
            case, quants.quantize(numpy.array(case.values, "f4"), quantization_type)
        )
    return float(quants.dequantize(pack_ggml_group(case), quantization_type)[case.lane])


def call_ggml(case: Case) -> float:
    library, element_count = ctypes.CDLL(sys.argv[2]), 64 if case.format == "nvfp4" else 32
    values = (ctypes.c_float * element_count)(*case.values)
    group = (ctypes.c_uint8 * 36)(*pack_ggml_group(case) if not case.is_quantize else [])
    if case.is_quantize:
        quantization_type, row_count = 40 if case.format == "nvfp4" else 39, ctypes.c_int64(1)
        library.ggml_quantize_chunk(
            quantization_type,
            values,
            group,
            ctypes.c_int64(0),
            row_count,
            ctypes.c_int64(element_count),
            None,
        )
        return decode_group_output(case, group)
    library[f"dequantize_row_{case.format}"](group, values, ctypes.c_int64(element_count))
    return float(values[case.lane])


def call_torchao(case: Case) -> float:
    import torch
    from torchao.prototype.mx_formats.config import ScaleCalculationMode
    from torchao.prototype.mx_formats.mx_tensor import MXTensor

    name = DTYPE_NAMES[FORMAT_TYPES[case.format][0]]
    element = {
        "float4_e2m1fn": torch.float4_e2m1fn_x2,
        "float6_e2m3fn": "fp6_e2m3",
        "float6_e3m2fn": "fp6_e3m2",
    }.get(name) or getattr(torch, name)
    values = torch.tensor([case.values], dtype=getattr(torch, case.dtype_name))
    result = MXTensor.to_mx(values, element, 32, ScaleCalculationMode(case.keys["scale"]))
    data = result.qdata.view(torch.uint8)[0]
    code = case.get_nibble(data) if case.format == "mxfp4" else data[case.lane]
    return case.decode_output(result.scale.view(torch.uint8), code)


def call_microxcaling(case: Case) -> float:
    import torch
    from mx import formats, mx_ops

    name = "int8" if case.format == "mxint8" else case.format[2:].replace("-", "_")
    values = torch.tensor(case.values, dtype=getattr(torch, case.dtype_name))
    products = mx_ops._quantize_mx(values, 8, name, axes=[0])
    if case.failure.lane is not None:
        return float(products[case.lane]) / 2.0 ** (case.scale - 127)
    # The library returns no scale, so this repeats its computation of one.
    exponent = mx_ops._shared_exponents(values, axes=[0]) - formats._get_format_params(name)[2]
    return math.nan if products.isnan().all() else 2.0 ** max(float(exponent), -127)


def call_gfloat(case: Case) -> float:
    library = import_module("gfloat")
    element = FORMAT_TYPES[case.format][0]
    info = getattr(import_module("gfloat.formats"), f"format_info_ocp_{element}")
    return float(library.compute_scale_amax(info.emax, numpy.array(case.values)))


def call_onnx(case: Case) -> float:
    from onnx import TensorProto, helper
    from onnx.reference import ReferenceEvaluator

    cast = helper.make_node(
        "Cast",
        ["x"],
        ["y"],
        to={"e8m0": TensorProto.FLOAT8E8M0}[case.keys["type"]],
        saturate=int(case.keys["overflow"] == "sat"),
        round_mode={"rup": "up", "rtz": "down", "rna": "nearest"}[case.keys["round"]],
    )
    values = numpy.array(case.values, case.dtype_name)
    return float(ReferenceEvaluator(cast).run(None, {"x": values})[0][0])


def call_compressed_tensors(case: Case) -> float:
    import torch
    from compressed_tensors.compressors import compress_module, decompress_module
    from compressed_tensors.quantization import preset_name_to_scheme
    from compressed_tensors.quantization.utils import calculate_qparams

    layer = torch.nn.Linear(len(case.values), 1, False, dtype=getattr(torch, case.dtype_name))
    scheme = preset_name_to_scheme(f"{case.format[:5].upper()}A16", ["Linear"])
    weight = torch.tensor([case.values], dtype=layer.weight.dtype)
    tensor = None if case.tensor_scale is None else torch.tensor([case.tensor_scale])
    scale, _ = calculate_qparams(weight.amin(1, True), weight.amax(1, True), scheme.weights, tensor)
    layer.quantization_scheme = scheme
    for name, value in {"": weight, "_scale": scale, "_global_scale": tensor}.items():
        if value is not None:
            setattr(layer, f"weight{name}", torch.nn.Parameter(value, requires_grad=False))
    compress_module(layer)
    is_fp8 = case.format == "mxfp8-e4m3"
    data = (layer.weight if is_fp8 else layer.weight_packed).data.view(torch.uint8)[0]
    scale_byte = layer.weight_scale.data.view(torch.uint8)
    width = int(case.format[4])
    if case.is_quantize:
        stream = int.from_bytes(bytes(data.tolist()), "little")
        return case.decode_output(scale_byte, stream >> width * case.lane & (1 << width) - 1)
    stream = sum(code << width * lane for lane, code in enumerate(case.codes))
    data[:] = torch.tensor(list(stream.to_bytes(len(data), "little")))
    scale_byte[:] = case.scale
    decompress_module(layer)
    return float(layer.weight[0, case.lane])


def call_mlx(case: Case) -> float:
    import mlx.core as mx

    mode, dtype = case.format[:5], getattr(mx, case.dtype_name)
    if case.is_quantize:
        words, scales = mx.quantize(mx.array([case.values] * 2).astype(dtype), mode=mode)
        data = words.view(mx.uint8)[0].tolist()
        code = data[case.lane] if mode == "mxfp8" else case.get_nibble(data)
        return case.decode_output(scales[0, 0].item(), code)
    words = mx.array([case.codes if mode == "mxfp8" else case.pack_nibbles()], mx.uint8).view(
        mx.uint32
    )
    values = mx.dequantize(words, mx.array([[case.scale]], mx.uint8), mode=mode, dtype=dtype)
    return float(values[0, case.lane].item())


CALLS: dict[str, Callable[[Case], float]] = {
    "compressed_tensors": call_compressed_tensors,
    "gfloat": call_gfloat,
    "ggml": call_ggml,
    "gguf": call_gguf,
    "microxcaling": call_microxcaling,
    "mlx": call_mlx,
    "onnx": call_onnx,
    "torchao": call_torchao,
}


def main() -> None:
    numpy.seterr(all="ignore")
    library_name = sys.argv[1]
    for path in sys.stdin.read().splitlines():
        for failure in read_report(Path(path)).failures:
            value = CALLS[library_name](Case(failure))
            # float.hex distinguishes the two zeros, and is the same for every NaN.
            if value.hex() != failure.actual.value.hex():
                sys.exit(f"a direct call to {library_name} returns {value} for {failure}")


if __name__ == "__main__":
    main()
