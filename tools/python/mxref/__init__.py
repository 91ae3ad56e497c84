"""Bit-exact MX and NVFP4 arithmetic on NumPy arrays and CPU torch tensors, all of it libmxref's.

A keyword is one of mxref's keys, with `_` for `-`. `mxref.testing` runs the conformance suite.
"""

from ._arithmetic import decode, dequantize, dot, encode, gemm, quantize
from ._library import COMMAND, VERSION, Error, Op, Ruling
from ._quantized import Quantized

__version__ = VERSION
__all__ = [
    "COMMAND",
    "Error",
    "Op",
    "Quantized",
    "Ruling",
    "decode",
    "dequantize",
    "dot",
    "encode",
    "gemm",
    "quantize",
]
