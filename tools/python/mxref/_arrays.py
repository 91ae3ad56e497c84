"""Converts the caller's arguments to the dense arrays that libmxref takes, with no rounding."""

import sys
from typing import Any, Protocol

import ml_dtypes
import numpy
from numpy.typing import NDArray

from ._keys import CODE_DTYPE_NAMES, NARROW_BITS, VALUE_DTYPES, get_word_dtype
from ._library import Error

Array = NDArray[Any]

VALUE_TYPE_NAMES = {dtype: name for name, dtype in VALUE_DTYPES.items()}


class Tensor(Protocol):
    """A torch tensor, described so that torch need not be installed."""

    requires_grad: bool

    def detach(self) -> Any: ...


def is_tensor(array_like: object) -> bool:
    return "torch" in sys.modules and isinstance(array_like, sys.modules["torch"].Tensor)


def from_tensor(tensor: Any, label: str) -> Array:
    torch = sys.modules["torch"]
    if tensor.device.type != "cpu":
        raise TypeError(f"{label}: the tensor is on {tensor.device}; call .cpu() on it")
    if tensor.layout != torch.strided or tensor.is_quantized or tensor.is_nested:
        raise TypeError(f"{label}: expected a dense tensor, not a sparse, quantized or nested one")
    name = str(tensor.dtype).removeprefix("torch.")
    if name.endswith("_x2"):
        raise TypeError(f"{label}: {tensor.dtype} is packed; expected one code per byte")
    tensor = tensor.detach().resolve_conj().resolve_neg()
    if hasattr(ml_dtypes, name):
        words = tensor.view(torch.uint8 if tensor.element_size() == 1 else torch.int16)
        return numpy.asarray(words.numpy().view(getattr(ml_dtypes, name)))
    return numpy.asarray(tensor.numpy())


def to_tensor(array: Array) -> Any:
    import torch

    if array.dtype == VALUE_DTYPES["bf16"]:
        return torch.from_numpy(array.view(numpy.int16)).view(torch.bfloat16)
    return torch.from_numpy(array)


def match_container(source: object, array: Array) -> Any:
    """The result, as a tensor if the source was one."""
    return to_tensor(array) if is_tensor(source) else array


def as_array(array_like: Any, label: str) -> Array:
    """Dense, aligned and in this machine's byte order. It is copied only if it is not."""
    if isinstance(array_like, numpy.ma.MaskedArray):
        raise TypeError(f"{label}: a masked array would lose its mask; call .filled() on it")
    array = from_tensor(array_like, label) if is_tensor(array_like) else numpy.asarray(array_like)
    if array.flags.c_contiguous and array.flags.aligned and array.dtype.isnative:
        return array
    return array.astype(array.dtype.newbyteorder("="), order="C")


def has_dtype(array_like: object) -> bool:
    return hasattr(array_like, "dtype")


def convert_exactly(array_like: Any, dtype: numpy.dtype[Any], label: str) -> Array:
    """Converts to the floating-point `dtype`. Raises Error if any value would be rounded."""
    # NumPy would round a list's large integers; Python compares them with floats exactly.
    original = (
        as_array(array_like, label) if has_dtype(array_like) else numpy.array(array_like, object)
    )
    if original.dtype == dtype:
        return original
    if has_dtype(array_like) and original.dtype not in VALUE_TYPE_NAMES:
        raise TypeError(f"{label}: expected {dtype}, not {original.dtype}")
    with numpy.errstate(all="ignore"):
        array = original.astype(numpy.float64).astype(dtype, order="C")
        is_exact = (array.astype(numpy.float64) == original) | (original != original)
    if not numpy.all(is_exact):
        inexact_value = original.flat[numpy.argmin(is_exact)]
        raise Error(
            f"{label}: {inexact_value!r} is not exactly a {dtype}; round it before the call"
        )
    return array


def as_values(array_like: Any, label: str) -> tuple[Array, str]:
    """Values, and mxref's name for their type. Python's own numbers are f64."""
    array = (
        as_array(array_like, label)
        if has_dtype(array_like)
        else convert_exactly(array_like, VALUE_DTYPES["f64"], label)
    )
    if array.dtype not in VALUE_TYPE_NAMES:
        raise TypeError(
            f"{label}: expected float32, bfloat16, float16 or float64, not {array.dtype}. "
            "For bit patterns call .view(), and for narrow floats mxref.decode()"
        )
    return array, VALUE_TYPE_NAMES[array.dtype]


def as_words(array_like: Any, bits: int, label: str) -> Array:
    """Converts to unsigned integers. Raises Error if one does not fit in `bits` bits."""
    array, dtype = as_array(array_like, label), get_word_dtype(min(bits, 64))
    if array.size and array.dtype.kind not in "iu":
        raise TypeError(f"{label}: expected {dtype}, not {array.dtype}")
    may_exceed = array.dtype.kind == "i" or 8 * array.itemsize > bits
    if array.size and may_exceed:
        minimum, maximum = int(array.min()) if array.dtype.kind == "i" else 0, int(array.max())
        if minimum < 0 or maximum >> bits:
            raise Error(
                f"{label}: {minimum if minimum < 0 else maximum} does not fit {bits} unsigned bits"
                + (". Packed codes must be unpacked, one per byte" if bits in (4, 6) else "")
            )
    return array.astype(dtype, copy=False)


def as_codes(array_like: Any, type: str, label: str, *, skip_range_check: bool = False) -> Array:
    """Codes as bytes, from integers or from an array whose dtype matches `type`."""
    array = as_array(array_like, label)
    if array.dtype.kind != "u" and array.dtype.name == CODE_DTYPE_NAMES[type]:
        array = array.view(numpy.uint8)
    elif array.size and array.dtype.kind not in "iu":
        raise TypeError(
            f"{label}: {type} codes are uint8 or {CODE_DTYPE_NAMES[type]}, not {array.dtype}"
        )
    return as_words(array, 8 if skip_range_check else NARROW_BITS.get(type, 8), label)


def check_shape(array: Array, shape: tuple[int, ...], label: str) -> Array:
    if array.shape != shape:
        raise Error(f"{label}: expected shape {shape}, not {array.shape}")
    return array


def get_address(array: Array | None) -> int | None:
    """The caller keeps the array alive."""
    return None if array is None else array.ctypes.data
