"""Cast and DequantizeLinear in ONNX's reference evaluator: mxref run -- python3 onnx_adapter.py"""

from collections.abc import Callable
from typing import Any

import numpy
from casefile import ELEMENT_TYPES, Array, BatchFunction, Section, serve, view_as_bits, view_as_type
from dtypes import CODE_DTYPES, VALUE_DTYPES
from onnx import helper
from onnx.reference import ReferenceEvaluator

FORMATS = {
    name: CODE_DTYPES[type]
    for name, type in ELEMENT_TYPES.items()
    if name not in ("mxint8", "nvfp4")
}
SCALE_ROUNDINGS = {"rna": "nearest", "rup": "up", "rtz": "down"}


def get_type_id(dtype: Any) -> int:
    return int(helper.np_dtype_to_tensor_dtype(numpy.dtype(dtype)))


def build_operator(name: str, inputs: list[str], **attributes: Any) -> Callable[..., Array]:
    evaluator = ReferenceEvaluator(helper.make_node(name, inputs, ["y"], **attributes))
    return lambda *arrays: view_as_bits(
        evaluator.run(None, dict(zip(inputs, arrays, strict=True)))[0]
    )


def decode(section: Section) -> BatchFunction:
    source = section.select("type", CODE_DTYPES)
    cast = build_operator("Cast", ["x"], to=get_type_id(section.select("out", VALUE_DTYPES)))
    return lambda fields: cast(view_as_type(fields, source))


def encode(section: Section) -> BatchFunction:
    source, target = section.select("in", VALUE_DTYPES), section.select("type", CODE_DTYPES)
    attributes: dict[str, Any] = {"saturate": section.select("overflow", {"sat": 1, "ovf": 0})}
    if section["type"] == "e8m0":
        attributes["round_mode"] = section.select("round", SCALE_ROUNDINGS)
    else:
        section.require("round", "rne")
    cast = build_operator("Cast", ["x"], to=get_type_id(target), **attributes)
    return lambda fields: cast(view_as_type(fields, source))


def dequantize(section: Section) -> BatchFunction:
    element, out = (
        section.select("format", FORMATS),
        VALUE_DTYPES[section.require("out", "f32", "bf16", "f16")],
    )
    dequantize_linear = build_operator(
        "DequantizeLinear",
        ["x", "scale"],
        block_size=int(section["block"]),
        output_dtype=get_type_id(out),
    )
    return lambda fields: dequantize_linear(
        view_as_type(fields[:, 1:], element), view_as_type(fields[:, :1], CODE_DTYPES["e8m0"])
    )


if __name__ == "__main__":
    serve(decode=decode, encode=encode, dequantize=dequantize)
