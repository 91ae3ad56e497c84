"""The array functions, against worked values, ml_dtypes and exact sums."""

import math
from concurrent.futures import ThreadPoolExecutor

import ml_dtypes
import mxref
import numpy
import pytest
from numpy.testing import assert_array_equal

ELEMENTS = {
    "mxfp8-e4m3": (ml_dtypes.float8_e4m3fn, 8),
    "mxfp8-e5m2": (ml_dtypes.float8_e5m2, 15),
    "mxfp6-e2m3": (ml_dtypes.float6_e2m3fn, 2),
    "mxfp6-e3m2": (ml_dtypes.float6_e3m2fn, 4),
    "mxfp4": (ml_dtypes.float4_e2m1fn, 2),
}
ONES = numpy.ones((2, 32), "f4")
FP4 = mxref.quantize(ONES, "mxfp4")


def draw_gaussian(*shape, seed=1):
    return numpy.random.default_rng(seed).standard_normal(shape, "f4")


def test_quantize_matches_worked_example_with_short_block():
    quantized = mxref.quantize([6, 0.75, -12], "mxfp4", block=2)
    assert [part.tolist() for part in quantized] == [[0x7F, 0x80], [0x7, 0x2, 0xF]]
    assert mxref.dequantize(quantized).tolist() == [6, 1, -12]


@pytest.mark.parametrize("format", ELEMENTS)
@pytest.mark.parametrize("dtype", ["f4", "f2", ml_dtypes.bfloat16])
def test_quantize_matches_floor_algorithm(format, dtype):
    element, emax = ELEMENTS[format]
    values = draw_gaussian(3, 5, 64).astype(dtype)
    blocks = values.astype("f4").reshape(3, 5, 2, 32)
    exponents = numpy.frexp(abs(blocks).max(-1, keepdims=True))[1] - 1 - emax
    largest = float(ml_dtypes.finfo(element).max)
    elements = numpy.ldexp(blocks, -exponents).clip(-largest, largest).astype(element)
    quantized = mxref.quantize(values, format)
    assert_array_equal(quantized.scales, exponents[..., 0] + 127)
    assert_array_equal(quantized.codes, elements.view("u1").reshape(values.shape))
    expected = numpy.ldexp(elements.astype("f4"), exponents).reshape(values.shape)
    assert_array_equal(mxref.dequantize(quantized), expected, strict=True)


def test_quantize_accepts_any_memory_layout():
    values = draw_gaussian(64, 64)
    unaligned = numpy.frombuffer(b"\0" + values.tobytes(), "f4", offset=1).reshape(64, 64)
    expected = mxref.quantize(values, "mxint8").codes
    for variant in (
        numpy.asfortranarray(values),
        values.astype(">f4"),
        values.repeat(2, 1)[:, ::2],
        unaligned,
    ):
        assert_array_equal(mxref.quantize(variant, "mxint8").codes, expected)
    assert mxref.dequantize(mxref.quantize(values[:0], "mxfp4")).shape == (0, 64)


def test_large_result_is_reused_only_without_live_views():
    def decode_constant(code):
        return mxref.decode(numpy.full((2048, 2048), code, "u1"), "e2m1")

    views = [decode_constant(2)[5:].T.view("f4"), numpy.asarray(memoryview(decode_constant(2)))]
    address = decode_constant(4).ctypes.data
    reused = decode_constant(7)
    assert reused.ctypes.data == address and reused.flags.writeable and (reused == 6).all()
    assert all((view == 1).all() for view in views)


def test_python_float_is_rounded_once():
    assert mxref.encode([0.25, 0.25 + 2**-40], "e2m1").tolist() == [0, 1]
    assert mxref.decode([0x38, 0xFE], "e4m3", out="bf16").tolist() == [1, -448]


def test_random_words_and_tensor_scales_are_applied():
    codes = mxref.encode([1.25] * 2, "e2m1", round="sra", random_bits=8, random=[127, 128])
    assert codes.tolist() == [2, 3]
    for keys in {"tensor_scale": 4, "inverse": True}, {"tensor_scale": 0.25}:
        quantized = mxref.quantize([3.0, 0.5], "nvfp4", **keys)
        assert [part.tolist() for part in quantized] == [[0x40], [7, 2]]
        assert mxref.dequantize(quantized).tolist() == [3, 0.5]
    assert mxref.dot(quantized, quantized) == 9.25


@pytest.mark.parametrize("format", [*ELEMENTS, "mxint8", "nvfp4"])
def test_products_are_exact(format):
    a, b = (
        mxref.quantize(draw_gaussian(row_count, 70, seed=row_count), format) for row_count in (3, 4)
    )
    x, y = mxref.dequantize(a, out="f64"), mxref.dequantize(b, out="f64")
    bias = numpy.arange(4.0)
    expected = [[math.fsum([*(row * y[n]), bias[n]]) for n in range(4)] for row in x]
    assert mxref.gemm(a, b, addend=bias, acc="exact", out="f64").tolist() == expected
    assert mxref.dot(a, a, out="f64").tolist() == [math.fsum(row * row) for row in x]
    assert mxref.dot(x.astype("f4"), a, out="f64").tolist() == [math.fsum(row * row) for row in x]


def test_dot_accepts_unscaled_operands_and_accumulators():
    a = numpy.array([256, 2**-6], ml_dtypes.float8_e4m3fn)
    assert mxref.dot(a, a, out="f64") == 2**16 + 2**-12
    assert mxref.dot(a, numpy.ones_like(a), acc="exact") == 256 + 2**-6
    assert mxref.dot(a, numpy.ones_like(a), acc="hopper") == 256  # 14 bits below the top
    sums, flags = mxref.dot(a, a, acc="exact", out="fixed70.50", nan_flag=True)
    assert (sums.tolist(), flags) == ([1 << 38, 1 << 2], 0)


def test_quantize_is_thread_safe():
    values = draw_gaussian(512, 1024)
    expected = mxref.quantize(values, "mxfp4", threads=1).codes
    with ThreadPoolExecutor(4) as pool:
        for result in pool.map(lambda _: mxref.quantize(values, "mxfp4"), range(8)):
            assert_array_equal(result.codes, expected)


def test_op_answers_and_checks_a_case():
    op = mxref.Op("encode type=e2m1")
    assert op.answer([0x3F400000]) == [2]
    assert op.judge([0x3F400000], [2])
    ruling = op.judge([0x3F400000], [1])
    assert not ruling and ruling.rule == "tie" and "expected 02" in ruling.message
    assert op.judge([0x80000000], [0]).is_free


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: mxref.quantize(ONES, "mxfp5"), "mxfp5"),
        (lambda: mxref.quantize(ONES, "mxfp4", colour=1), "colour"),
        (lambda: mxref.quantize(ONES, "mxfp4", scale="ceil round=rtz"), "not one key"),
        (lambda: mxref.quantize(ONES, "mxfp4", in_="bf16"), "have in=f32"),
        (lambda: mxref.quantize(ONES.astype(int), "mxfp4"), "not int64"),
        (lambda: mxref.quantize(1.0, "mxfp4"), "no axis"),
        (lambda: mxref.quantize([2**60 + 1], "mxfp4"), "not exactly"),
        (lambda: mxref.quantize(ONES, "mxfp4", tensor_scale=1), "tensor-scale"),
        (lambda: mxref.quantize(ONES, "nvfp4", tensor_scale=0.1), "not exactly"),
        (lambda: mxref.quantize(ONES, "mxfp4", round="sra"), "random words"),
        (lambda: mxref.quantize(ONES, "mxfp4", round="sra", random=[1]), "expected shape"),
        (lambda: mxref.dequantize(mxref.Quantized("mxfp4", [127], [0x21])), "unpacked"),
        (lambda: mxref.dequantize(mxref.Quantized("mxfp4", [127], [0] * 33)), "expected shape"),
        (lambda: mxref.dequantize(mxref.Quantized("mxfp4", None, [0])), "needs scales"),
        (lambda: mxref.dot(FP4, ONES[:1]), "expected shape"),
        (lambda: mxref.gemm(FP4, ONES.T), "last axis of both"),
        (lambda: mxref.gemm(FP4, FP4, addend=[1, 2, 3]), "broadcast"),
        (lambda: mxref.gemm(FP4, mxref.quantize(ONES, "nvfp4")), "blocks of 32"),
        (lambda: mxref.Op("encode").judge([1, 2], [0]), "1 input word, not 2"),
        (lambda: mxref.Op("encode").judge([1], [-1]), "does not fit"),
    ],
)
def test_api_reports_invalid_arguments(call, message):
    with pytest.raises((mxref.Error, TypeError), match=message):
        call()
