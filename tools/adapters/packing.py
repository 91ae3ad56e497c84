"""Codes as a stream of bits, the first code in the lowest bits of the first byte."""

import numpy
from casefile import Array


def pack_codes(codes: Array, bit_width: int) -> Array:
    bits = numpy.unpackbits(codes.astype(numpy.uint8)[..., None], -1, bit_width, "little")
    return numpy.packbits(bits.reshape(len(codes), -1), -1, "little")


def unpack_codes(packed: Array, bit_width: int) -> Array:
    bits = numpy.unpackbits(packed, -1, bitorder="little").reshape(len(packed), -1, bit_width)
    return numpy.packbits(bits, -1, "little")[..., 0]
