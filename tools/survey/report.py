"""Parses the JSON report of one `mxref run` of conversions."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import ml_dtypes
import numpy

# NumPy, with ml_dtypes, and torch use the same names.
DTYPE_NAMES = {
    "e4m3": "float8_e4m3fn",
    "e5m2": "float8_e5m2",
    "e2m3": "float6_e2m3fn",
    "e3m2": "float6_e3m2fn",
    "e2m1": "float4_e2m1fn",
    "int8": "int8",
    "e8m0": "float8_e8m0fnu",
    "ue4m3": "float8_e4m3fn",
    "f32": "float32",
    "bf16": "bfloat16",
    "f16": "float16",
    "f64": "float64",
}

# The element type and the scale type of each format.
FORMAT_TYPES = {
    "mxfp8-e4m3": ("e4m3", "e8m0"),
    "mxfp8-e5m2": ("e5m2", "e8m0"),
    "mxfp6-e2m3": ("e2m3", "e8m0"),
    "mxfp6-e3m2": ("e3m2", "e8m0"),
    "mxfp4": ("e2m1", "e8m0"),
    "mxint8": ("int8", "e8m0"),
    "nvfp4": ("e2m1", "ue4m3"),
}


class Field(NamedTuple):
    """One input or output of a case."""

    type: str
    bits: int

    @property
    def dtype(self) -> numpy.dtype[Any]:
        name = DTYPE_NAMES[self.type]
        return numpy.dtype(getattr(ml_dtypes, name, name))

    @property
    def value(self) -> float:
        bits = self.bits & 0x7F if self.type == "ue4m3" else self.bits
        value = float(numpy.array(bits, f"u{self.dtype.itemsize}").view(self.dtype))
        return value / 64 if self.type == "int8" else value

    @property
    def hex(self) -> str:
        return f"{self.bits:0{2 * self.dtype.itemsize}x}"

    @property
    def decimal(self) -> str:
        """With enough digits to determine the bits."""
        return f"{self.value:.{17 if self.type == 'f64' else 9}g}"


@dataclass
class Failure:
    """One cause in one section, with its smallest case."""

    operation: str
    keys: dict[str, str]
    fault: str  # empty if the cause is unknown
    statement: str
    rule: str
    inputs: list[Field]  # one per lane
    scale: Field | None  # dequantize's input, or quantize's actual output
    tensor_scale: Field | None
    lane: int | None  # of the mismatch; None if it is in the scale
    actual: Field
    expected: Field

    @property
    def nonzero_inputs(self) -> dict[int, Field]:
        return {lane: field for lane, field in enumerate(self.inputs) if field.bits}


@dataclass
class RunResult:
    passed: bool
    checked_count: int
    failed_count: int
    failures: list[Failure]


def parse_failure(operation: str, keys: dict[str, str], cause: dict[str, Any]) -> Failure:
    case = cause["case"]
    input_bits = [int(token, 16) for token in case["inputs"].split()]
    element_type, scale_type = (
        FORMAT_TYPES[keys["format"]] if "format" in keys else (keys["type"], "")
    )
    scale = tensor_scale = None
    if operation == "dequantize":
        scale = Field(scale_type, input_bits.pop(0))
    elif operation == "quantize":
        scale = Field(scale_type, int(case["answer"].split()[0], 16))
    lane_count = int(keys.get("block", 1))
    if keys.get("tensor-scale", "no") != "no":
        tensor_scale = Field("f32", input_bits[lane_count])
    is_in_scale = case["field"] == "scale"
    output_type = scale_type if is_in_scale else keys.get("out", element_type)
    return Failure(
        operation=operation,
        keys=keys,
        fault=cause["fault"] or "",
        statement=cause["statement"] or "",
        rule=cause["rule"],
        inputs=[Field(keys.get("in", element_type), bits) for bits in input_bits[:lane_count]],
        scale=scale,
        tensor_scale=tensor_scale,
        lane=None if is_in_scale else case["lane"],
        actual=Field(output_type, int(case["got"], 16)),
        expected=Field(output_type, int(case["expected"], 16)),
    )


def read_report(path: Path) -> RunResult:
    """Raises ValueError if the run has no verdict, or if it failed with no cause."""
    report = json.loads(path.read_text())
    if report["verdict"] not in ("pass", "fail"):
        raise ValueError(f"the run has no verdict: {report['reason']}")
    failures = [
        parse_failure(section["operation"], section["keys"], cause)
        for section in report["sections"]
        for cause in section["diagnosis"]["causes"]
    ]
    passed = report["verdict"] == "pass"
    if passed == bool(failures):
        raise ValueError(f"verdict={report['verdict']} with {len(failures)} causes")
    return RunResult(passed, report["counts"]["checked"], report["counts"]["failed"], failures)
