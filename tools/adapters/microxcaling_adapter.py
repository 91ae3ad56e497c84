"""microxcaling's Python quantizer, from PYTHONPATH: mxref run -- python3 microxcaling_adapter.py"""

import sys
from typing import Any
from unittest.mock import patch

import numpy
import torch
from casefile import ELEMENT_TYPES, Array, BatchFunction, Section, mask_rows, serve, view_as_type
from dtypes import CODE_DTYPES
from mx import elemwise_ops, mx_ops
from tensors import as_tensor

FORMATS = {
    "mxfp8-e4m3": "fp8_e4m3",
    "mxfp8-e5m2": "fp8_e5m2",
    "mxfp6-e2m3": "fp6_e2m3",
    "mxfp6-e3m2": "fp6_e3m2",
    "mxfp4": "fp4_e2m1",
    "mxint8": "int8",
}
# Not f16: most scales are beyond its range, and the results are then not element values.
VALUE_DTYPES = {"f32": torch.float32, "bf16": torch.bfloat16, "f64": torch.float64}
ROUNDINGS = {"rne": "even", "rna": "nearest", "rtz": "floor"}


def capture_scales_and_elements(values: torch.Tensor, element: str, rounding: str) -> list[Array]:
    """The library returns only their products, so this reads both just before it multiplies."""
    captured = []

    def capture_elements(*arguments: Any, **options: Any) -> torch.Tensor:
        elements = elemwise_ops._quantize_elemwise_core(*arguments, **options)
        captured.extend([sys._getframe(1).f_locals["shared_exp"], elements])
        return elements

    with patch.object(mx_ops, "_quantize_elemwise_core", capture_elements):
        mx_ops._quantize_mx(values, 8, element, axes=[1], round=rounding)
    return [tensor.double().numpy() for tensor in captured]


def encode_elements(elements: Array, name: str) -> tuple[Array, Array]:
    """Returns the codes and their decoded values."""
    if name == "int8":
        codes = (elements * 64).astype(numpy.int8)
        return codes.view(numpy.uint8), codes / 64
    codes = elements.astype(CODE_DTYPES[name]).view(numpy.uint8)
    return codes, view_as_type(codes, CODE_DTYPES[name]).astype(numpy.float64)


def quantize(section: Section) -> BatchFunction:
    element, rounding = section.select("format", FORMATS), section.select("round", ROUNDINGS)
    source, block = section.select("in", VALUE_DTYPES), int(section["block"])
    section.require("overflow", "sat")
    section.require("scale", "floor")

    def answer_batch(fields: Array) -> Array:
        values = as_tensor(fields, source).view(-1, block)
        exponents, elements = capture_scales_and_elements(values, element, rounding)
        scales = numpy.where(numpy.isnan(exponents), 255, exponents + 127).astype(numpy.uint8)
        codes, decoded = encode_elements(elements, ELEMENT_TYPES[section["format"]])
        is_representable = (
            (decoded == elements) | (numpy.isnan(decoded) & numpy.isnan(elements)) | (scales == 255)
        )
        # A result that the element type cannot represent has no code, so its case is skipped.
        return mask_rows(~is_representable.all(axis=1), numpy.hstack([scales, codes]))

    return answer_batch


if __name__ == "__main__":
    serve(quantize=quantize)
