"""Allocates result arrays, reusing large mappings: zeroing new pages doubles a call's time."""

import math
import mmap
import weakref
from typing import Any

import numpy

from ._arrays import Array

MIN_CACHED_BYTES = 16 << 20
MAX_CACHED_MAPPINGS = 4

cached_mappings: dict[int, mmap.mmap] = {}


def advise_mapping(mapping: mmap.mmap, advice: int) -> bool:
    try:
        mapping.madvise(advice)
    except OSError:  # the kernel was built without it
        return False
    return True


def cache_mapping(mapping: mmap.mmap) -> None:
    """MADV_FREE lets the kernel reclaim a cached mapping under memory pressure."""
    if len(cached_mappings) >= MAX_CACHED_MAPPINGS:
        cached_mappings.clear()
    if advise_mapping(mapping, mmap.MADV_FREE):
        cached_mappings[len(mapping)] = mapping


def allocate_array(shape: tuple[int, ...], dtype: Any) -> Array:
    """As numpy.empty, but a large array reuses the mapping of a freed one of the same size."""
    byte_count = math.prod(shape) * numpy.dtype(dtype).itemsize
    if byte_count < MIN_CACHED_BYTES:
        return numpy.empty(shape, dtype)
    mapping = cached_mappings.pop(byte_count, None)
    if mapping is None:
        mapping = mmap.mmap(-1, byte_count, mmap.MAP_PRIVATE)
        advise_mapping(mapping, mmap.MADV_HUGEPAGE)
    # Every view of this array keeps it alive.
    buffer = numpy.frombuffer(mapping, numpy.uint8)
    weakref.finalize(buffer, cache_mapping, mapping).atexit = False
    return numpy.ndarray(shape, dtype, buffer)
