"""The array functions: each resolves its keys, validates its arrays and calls libmxref once."""

import ctypes
import math
from collections.abc import Mapping
from functools import lru_cache
from typing import Any, TypeVar, overload

import numpy
from numpy.typing import ArrayLike

from ._arrays import (
    VALUE_TYPE_NAMES,
    Array,
    Tensor,
    as_array,
    as_codes,
    as_values,
    as_words,
    check_shape,
    convert_exactly,
    get_address,
    has_dtype,
    match_container,
)
from ._keys import (
    CODE_DTYPE_NAMES,
    FORMAT_TYPES,
    VALUE_DTYPES,
    Key,
    format_op_text,
    get_out_bits,
    get_out_dtype,
    get_random_bits,
)
from ._library import Error, Op, call_library, library
from ._memory import allocate_array
from ._quantized import Quantized

T = TypeVar("T", bound=Tensor)
Codes = TypeVar("Codes")


@lru_cache(maxsize=256)
def get_cached_op(text: str, engine: Any, threads: Any) -> Op:
    return Op(text, engine=engine, threads=threads)


def resolve_op(operation: str, keywords: Mapping[str, Key], **implied: Key) -> Op:
    keys = dict(keywords)
    engine, threads = keys.pop("engine", "emu"), keys.pop("threads", 0)
    return get_cached_op(format_op_text(operation, keys, **implied), engine, threads)


def get_matrix_shape(array: Array, label: str) -> tuple[int, int]:
    if array.ndim == 0:
        raise Error(f"{label}: a scalar has no axis to block along")
    return math.prod(array.shape[:-1]), array.shape[-1]


def get_scale_shape(op: Op, codes: Array) -> tuple[int, ...]:
    return (*codes.shape[:-1], library.mxref_op_scale_count(op, codes.shape[-1]))


def convert_random_words(op: Op, random: Any, values: Array) -> Array | None:
    bits = get_random_bits(op.keys)
    if (random is None) != (bits == 0):
        raise Error("random words are required with round=sra, srb or src, and invalid otherwise")
    return check_shape(as_words(random, bits, "random"), values.shape, "random") if bits else None


def get_tensor_scale_key(tensor_scale: Any, inverse: bool) -> str:
    if inverse and tensor_scale is None:
        raise Error("inverse=True needs a tensor_scale")
    return "no" if tensor_scale is None else "inverse" if inverse else "yes"


def convert_tensor_scale(tensor_scale: Any) -> Array | None:
    if tensor_scale is None:
        return None
    return check_shape(
        convert_exactly(tensor_scale, VALUE_DTYPES["f32"], "tensor_scale").ravel(),
        (1,),
        "tensor_scale",
    )


class Operand:
    """A struct mxref_operand, and the arrays that it points to."""

    def __init__(self, op: Op, source: Quantized[Any], label: str) -> None:
        element, scale = FORMAT_TYPES.get(source.format, (source.format, None))
        if element in VALUE_DTYPES:
            self.elements = convert_exactly(source.codes, VALUE_DTYPES[element], label)
        else:
            self.elements = as_codes(
                source.codes, element, label, skip_range_check=source._has_valid_codes
            )
        self.row_count, self.length = get_matrix_shape(self.elements, label)
        if (source.scales is None) != (scale is None):
            raise Error(f"{label}: {source.format} {'needs' if scale else 'has no'} scales")
        self.scales = None
        if scale:
            label = f"the scales of {label} {self.elements.shape} in blocks of {op.keys['block']}"
            self.scales = as_codes(source.scales, scale, label)
            check_shape(self.scales, get_scale_shape(op, self.elements), label)
        self.tensor_scale = convert_tensor_scale(source.tensor_scale)
        arrays = (self.elements, self.scales, self.tensor_scale)
        self._as_parameter_ = (ctypes.c_void_p * 3)(*map(get_address, arrays))


@overload
def decode(codes: T, type: str, **keys: Key) -> T: ...
@overload
def decode(codes: ArrayLike, type: str, **keys: Key) -> Array: ...
def decode(codes: Any, type: str, **keys: Key) -> Any:
    """The value of each code, in the type `out`."""
    op = resolve_op("decode", keys, type=type)
    source = as_codes(codes, op.keys["type"], "codes")
    values = allocate_array(source.shape, VALUE_DTYPES[op.keys["out"]])
    call_library("decode", op, source.size, get_address(source), get_address(values))
    return match_container(codes, values)


@overload
def encode(values: T, type: str, *, random: Any = None, **keys: Key) -> T: ...
@overload
def encode(values: ArrayLike, type: str, *, random: Any = None, **keys: Key) -> Array: ...
def encode(values: Any, type: str, *, random: Any = None, **keys: Key) -> Any:
    """The code of each value, rounded once from the values' own type."""
    source, source_type = as_values(values, "values")
    op = resolve_op("encode", keys, type=type, in_=source_type)
    words = convert_random_words(op, random, source)
    codes = allocate_array(source.shape, numpy.uint8)
    call_library(
        "encode", op, source.size, get_address(source), get_address(words), get_address(codes)
    )
    return match_container(values, codes)


@overload
def quantize(
    values: T,
    format: str,
    *,
    tensor_scale: Any = None,
    inverse: bool = False,
    random: Any = None,
    **keys: Key,
) -> Quantized[T]: ...
@overload
def quantize(
    values: ArrayLike,
    format: str,
    *,
    tensor_scale: Any = None,
    inverse: bool = False,
    random: Any = None,
    **keys: Key,
) -> Quantized[Array]: ...
def quantize(
    values: Any,
    format: str,
    *,
    tensor_scale: Any = None,
    inverse: bool = False,
    random: Any = None,
    **keys: Key,
) -> Quantized[Any]:
    """Scales and codes, blocked along the last axis. Its last block may be short."""
    source, source_type = as_values(values, "values")
    scaling = get_tensor_scale_key(tensor_scale, inverse)
    op = resolve_op("quantize", keys, format=format, in_=source_type, tensor_scale=scaling)
    matrix_shape = get_matrix_shape(source, "values")
    tensor, words = convert_tensor_scale(tensor_scale), convert_random_words(op, random, source)
    scales = allocate_array(get_scale_shape(op, source), numpy.uint8)
    codes = allocate_array(source.shape, numpy.uint8)
    call_library(
        "quantize", op, *matrix_shape, *map(get_address, (source, tensor, words, scales, codes))
    )
    result = Quantized(
        op.keys["format"],
        match_container(values, scales),
        match_container(values, codes),
        int(op.keys["block"]),
        None if tensor is None else tensor[0],
        inverse,
    )
    object.__setattr__(result, "_is_ours", True)
    return result


def dequantize(quantized: Quantized[Codes], **keys: Key) -> Codes:
    """Each element times its scale, rounded once to `out`."""
    if not isinstance(quantized, Quantized):
        raise TypeError("dequantize takes a Quantized(format, scales, codes)")
    scaling = get_tensor_scale_key(quantized.tensor_scale, quantized.inverse)
    op = resolve_op(
        "dequantize", keys, format=quantized.format, block=quantized.block, tensor_scale=scaling
    )
    operand = Operand(op, quantized, "codes")
    values = allocate_array(operand.elements.shape, VALUE_DTYPES[op.keys["out"]])
    call_library("dequantize", op, operand.row_count, operand.length, operand, get_address(values))
    result: Codes = match_container(quantized.codes, values)
    return result


def as_quantized(operand: Any, label: str) -> Quantized[Any]:
    """An array is an operand with no scales, whose type is its dtype."""
    if isinstance(operand, Quantized):
        return operand
    dtype = as_array(operand, label).dtype if has_dtype(operand) else None
    if dtype in VALUE_TYPE_NAMES:
        return Quantized(VALUE_TYPE_NAMES[dtype], None, operand)
    # An int8 array is rejected: MX INT8 has an implicit scale of 2^-6, which the dtype does not.
    for type, name in CODE_DTYPE_NAMES.items():
        if dtype is not None and dtype.name == name != "int8":
            return Quantized(type, None, operand)
    raise TypeError(
        f"{label}: expected a Quantized or an array of floats. Bare codes are "
        "Quantized(type, None, codes)"
    )


class ProductCall:
    """The validated operands and the resolved Op of a dot or gemm call."""

    def __init__(self, a: Any, b: Any, addend: Any, keys: Mapping[str, Key]) -> None:
        a, b = as_quantized(a, "a"), as_quantized(b, "b")
        block_sizes = {operand.block for operand in (a, b) if operand.block is not None}
        if len(block_sizes) > 1:
            raise Error(f"a has blocks of {a.block} and b of {b.block}; the sizes must be equal")
        scalings = {
            get_tensor_scale_key(operand.tensor_scale, operand.inverse) for operand in (a, b)
        }
        self.op = resolve_op(
            "dot",
            keys,
            a=a.format,
            b=b.format,
            block=block_sizes.pop() if block_sizes else None,
            addend=addend is not None,
            tensor_scale=next(key for key in ("inverse", "yes", "no") if key in scalings),
        )
        self.a, self.b = Operand(self.op, a, "a"), Operand(self.op, b, "b")
        self.addend, self.source = addend, a.codes
        if self.a.length != self.b.length:
            raise Error(
                f"a is {self.a.elements.shape} and b is {self.b.elements.shape}, but the sums "
                "run along the last axis of both"
            )

    def broadcast_addend(self, results: Array) -> Array | None:
        if self.addend is None:
            return None
        out = self.op.keys["out"]
        if out in VALUE_DTYPES:
            array = convert_exactly(self.addend, VALUE_DTYPES[out], "addend")
        else:
            array = as_words(self.addend, get_out_bits(out), "addend")
            # A scalar would fill every word of a wide field.
            if get_out_bits(out) > 64:
                check_shape(array, results.shape, "addend")
        try:
            return numpy.ascontiguousarray(numpy.broadcast_to(array, results.shape))
        except ValueError:
            raise Error(f"addend: {array.shape} does not broadcast to {results.shape}") from None

    def run(self, function: str, shape: tuple[int, ...], *row_counts: int) -> Any:
        results = allocate_array(shape, get_out_dtype(self.op.keys["out"]))
        flags = allocate_array(shape, numpy.uint8) if "nan-flag" in self.op.keys else None
        arrays = (self.broadcast_addend(results), results, flags)
        call_library(
            function, self.op, *row_counts, self.a.length, self.a, self.b, *map(get_address, arrays)
        )
        sums = match_container(self.source, results)
        return sums if flags is None else (sums, match_container(self.source, flags))


def dot(a: Any, b: Any, *, addend: Any = None, **keys: Key) -> Any:
    """Row i of a with row i of b: [..., K] and [..., K] give [...].

    An operand is a Quantized or an array of floats. With nan_flag=True this gives (sums, flags).
    """
    product = ProductCall(a, b, addend, keys)
    shape = check_shape(product.b.elements, product.a.elements.shape, "b").shape[:-1]
    return product.run("dot", shape, product.a.row_count)


def gemm(a: Any, b: Any, *, addend: Any = None, **keys: Key) -> Any:
    """Each row of a with each row of b: [..., K] and [N, K] give [..., N]. Otherwise as dot."""
    product = ProductCall(a, b, addend, keys)
    if product.b.elements.ndim != 2:
        raise Error(f"b: expected shape (N, K), not {product.b.elements.shape}")
    shape = (*product.a.elements.shape[:-1], product.b.row_count)
    return product.run("gemm", shape, product.a.row_count, product.b.row_count)
