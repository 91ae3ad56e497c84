"""The suite on Python functions."""

import subprocess
import sys

import ml_dtypes
import mxref
import numpy
import pytest
from mxref.testing import Nonconforming, cases, check


@pytest.mark.parametrize(
    ("operation", "keys"),
    [
        ("decode", {"out": "bf16"}),
        ("encode", {"type": "e4m3"}),
        ("encode", {"type": "e2m1", "round": "srb", "random_bits": 20}),
        ("quantize", {"format": "mxfp6-e2m3", "block": 5}),
        ("quantize", {"format": "nvfp4", "tensor_scale": "inverse"}),
        ("dequantize", {"format": "nvfp4", "tensor_scale": True}),
        ("dot", {"a": "mxint8", "b": "bf16", "length": 40, "addend": True}),
        ("dot", {"a": "nvfp4", "b": "e4m3", "tensor_scale": True}),
        ("dot", {"a": "e5m2", "acc": "hopper", "out": "f16", "addend": True}),
        (
            "dot",
            {"a": "e5m2", "acc": "exact", "out": "fixed70.32", "addend": True, "nan_flag": True},
        ),
    ],
)
def test_check_passes_package_functions(operation, keys):
    assert "PASS" in check(getattr(mxref, operation), operation, count=300, **keys)


def test_check_detects_double_rounding():
    def cast(values):
        return values.astype(ml_dtypes.float4_e2m1fn)

    def cast_twice(values):
        return cast(values.astype("f2"))

    check(cast, "encode", type="e2m1", in_="f32")
    with pytest.raises(Nonconforming, match="FAIL: "):
        check(cast_twice, "encode", type="e2m1", in_="f32")


def test_failure_includes_diagnosis():
    def quantize(values, format):
        return mxref.quantize(values, format, scale="rceil")

    with pytest.raises(Nonconforming, match="passes with scale=rceil"):
        check(quantize, "quantize", format="mxfp4")
    check(quantize, "quantize", format="mxfp4", scale="rceil")


def test_check_allows_skipping_some_sections_only():
    def quantize(values, format, in_):
        if in_ != "f32":
            raise NotImplementedError
        return mxref.quantize(values, format)

    assert "3 sections, 2 skipped" in check(quantize, "quantize", format="mxfp4")
    with pytest.raises(mxref.Error, match="nothing was checked"):
        check(quantize, "quantize", format="mxfp4", in_="f16")


def test_check_skips_inputs_that_the_function_does_not_take():
    def dot(a, b):
        return mxref.dot(a, b)

    def quantize(values):
        return mxref.quantize(values, "nvfp4")

    assert "6 sections, 2 skipped" in check(dot, "dot", format="mxfp4", count=50)
    assert "6 sections, 3 skipped" in check(quantize, "quantize", format="nvfp4", count=50)


@pytest.mark.parametrize(
    ("function", "error", "message"),
    [
        (lambda codes: 1 // 0, ZeroDivisionError, "zero"),
        (lambda codes: None, TypeError, "expected float32"),
        (
            lambda codes: numpy.zeros(len(codes)),
            TypeError,
            "expected float32 for out=f32, not float64",
        ),
        (lambda codes: mxref.decode(codes, "e4m3")[1:], mxref.Error, "expected shape"),
        (lambda codes: mxref.decode(codes, "e4m3")[::-1], Nonconforming, "FAIL"),
    ],
)
def test_check_rejects_faulty_function(function, error, message):
    with pytest.raises(error, match=message):
        check(function, "decode", type="e4m3")


def test_check_reports_invalid_key():
    with pytest.raises(mxref.Error, match="mxfp5"):
        check(mxref.quantize, "quantize", format="mxfp5")


def test_serve_is_a_filter():
    program = "import mxref.testing; mxref.testing.serve(dequantize=mxref.dequantize)"
    command = ["run", "--format", "mxfp4", "--", sys.executable, "-c", program]
    assert b"10 sections, 9 skipped" in subprocess.check_output(
        [sys.executable, "-m", "mxref", *command]
    )


def test_cases_are_valid_op_inputs():
    op = mxref.Op("dot a=e4m3 length=1 addend=yes acc=exact out=fixed70.18")
    all_cases = list(cases(op, count=200))
    assert len(all_cases) == 200
    # With a zero factor the sum is c.
    zero_product_cases = [
        inputs for inputs in all_cases if inputs[0] == 0 and inputs[1] & 0x7F != 0x7F
    ]
    assert all(op.judge(inputs, inputs[2:]) for inputs in zero_product_cases)
    assert any(inputs[3] for inputs in all_cases)
    assert all(op.judge(inputs, op.answer(inputs)) for inputs in all_cases)
    with pytest.raises(mxref.Error, match="level"):
        list(cases(op, level="deep"))
