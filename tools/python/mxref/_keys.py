"""Converts keyword arguments to mxref's keys, and keys to dtypes."""

from collections.abc import Mapping
from numbers import Integral
from typing import Any

import ml_dtypes
import numpy

from ._library import Error

Key = str | int | float | bool | None

VALUE_DTYPES: dict[str, numpy.dtype[Any]] = {
    "f32": numpy.dtype(numpy.float32),
    "bf16": numpy.dtype(ml_dtypes.bfloat16),
    "f16": numpy.dtype(numpy.float16),
    "f64": numpy.dtype(numpy.float64),
}

# NumPy, with ml_dtypes, and torch agree on these names.
CODE_DTYPE_NAMES = {
    "e4m3": "float8_e4m3fn",
    "e5m2": "float8_e5m2",
    "e2m3": "float6_e2m3fn",
    "e3m2": "float6_e3m2fn",
    "e2m1": "float4_e2m1fn",
    "int8": "int8",
    "e8m0": "float8_e8m0fnu",
    "ue4m3": "float8_e4m3fn",
    "e4m3fnuz": "float8_e4m3fnuz",
    "e5m2fnuz": "float8_e5m2fnuz",
}
NARROW_BITS = {"e2m3": 6, "e3m2": 6, "e2m1": 4}

# The types of a format's elements and scales.
FORMAT_TYPES = {
    "mxfp8-e4m3": ("e4m3", "e8m0"),
    "mxfp8-e5m2": ("e5m2", "e8m0"),
    "mxfp6-e2m3": ("e2m3", "e8m0"),
    "mxfp6-e3m2": ("e3m2", "e8m0"),
    "mxfp4": ("e2m1", "e8m0"),
    "mxint8": ("int8", "e8m0"),
    "nvfp4": ("e2m1", "ue4m3"),
}

# A number given to one of these is a code, which mxref reads in hexadecimal.
CODE_KEYS = {"nan", "nan-to", "nan-codes", "zero-scale", "least-scale", "nonfinite-scale"}


def format_keys(keywords: Mapping[str, Key]) -> dict[str, str]:
    """Converts each keyword and its value to mxref's text. A value of None omits the key."""
    keys = {}
    for keyword, value in keywords.items():
        key = keyword.rstrip("_").replace("_", "-")
        if isinstance(value, bool):
            keys[key] = "yes" if value else "no"
        elif key in CODE_KEYS and isinstance(value, Integral):
            keys[key] = f"{value:02x}"
        elif value is not None:
            keys[key] = str(value)
    return keys


def key_to_keyword(key: str) -> str:
    return "in_" if key == "in" else key.replace("-", "_")


def format_op_text(operation: str, keywords: Mapping[str, Key], **implied: Key) -> str:
    """The arguments imply some keys, which keywords may repeat but not contradict."""
    keys = format_keys(keywords)
    for key, value in format_keys(implied).items():
        if keys.setdefault(key, value) != value:
            raise Error(f"{key}={keys[key]} was given, but the arguments have {key}={value}")
    pairs = [f"{key}={value}" for key, value in keys.items()]
    for pair in pairs:
        if pair.split() != [pair]:
            raise Error(f"{pair!r} is not one key and its value")
    return " ".join([operation, *pairs])


def get_word_dtype(bits: int) -> numpy.dtype[Any]:
    """The narrowest unsigned type for a field. Past 64 bits it is a row of words."""
    if bits > 64:
        return numpy.dtype((numpy.uint64, (-(-bits // 64),)))
    return numpy.min_scalar_type((1 << bits) - 1)


def get_out_bits(out: str) -> int:
    return (
        8 * VALUE_DTYPES[out].itemsize
        if out in VALUE_DTYPES
        else int(out[len("fixed") :].split(".")[0])
    )


def get_out_dtype(out: str) -> numpy.dtype[Any]:
    return VALUE_DTYPES[out] if out in VALUE_DTYPES else get_word_dtype(get_out_bits(out))


def get_random_bits(keys: Mapping[str, str]) -> int:
    """0 unless the rounding is stochastic."""
    return int(keys.get("random-bits", 16)) if keys.get("round", "").startswith("sr") else 0
