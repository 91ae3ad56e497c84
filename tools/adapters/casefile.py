"""The filter protocol for adapters: parses sections and cases, and prints answers in batches."""

import sys
from collections.abc import Callable, Iterator, Mapping
from itertools import groupby, islice
from typing import Any, TypeVar

import numpy
from numpy.typing import NDArray

Choice = TypeVar("Choice")
Array = NDArray[Any]

# From one row of input fields per case to one row of output fields. An array's item size is its
# fields' width, and a masked row is a case that the library cannot answer.
BatchFunction = Callable[[Array], Array]

BATCH_BYTES = 1 << 20

ELEMENT_TYPES = {
    "mxfp8-e4m3": "e4m3",
    "mxfp8-e5m2": "e5m2",
    "mxfp6-e2m3": "e2m3",
    "mxfp6-e3m2": "e3m2",
    "mxfp4": "e2m1",
    "mxint8": "int8",
    "nvfp4": "e2m1",
}

# These keys configure nothing in a library. They state its expected behaviour, which mxref checks.
EXPECTATION_KEYS = {
    *("cases", "spec", "order", "least-scale", "nan", "nan-to", "zero-sign", "int8-min", "flush"),
    *("directed-overflow", "unsigned-input", "zero-scale", "huge-scale", "nonfinite-scale"),
    *("nan-codes", "beyond-f32", "acc", "width", "step", "steps", "interleave", "group", "window"),
    *("window-floor", "cut", "join", "sum-type", "keep", "sum-round", "add-round", "sum-overflow"),
    *("widen", "round-scales", "zeros-align"),
}

# mxref omits these keys from an @ line when they have this value.
DEFAULTS = {"tensor-scale": "no", "random-bits": "16"}


class Unsupported(Exception):
    """The library does not support the section's keys."""


class Section:
    """An @ line. A key that the adapter never reads makes the section unsupported."""

    def __init__(self, line: str) -> None:
        self.operation, *pairs = line[1:].split()
        self.keys = dict(pair.split("=") for pair in pairs)
        self.unread_keys = set(self.keys) - EXPECTATION_KEYS

    def __getitem__(self, key: str) -> str:
        self.unread_keys.discard(key)
        return (DEFAULTS | self.keys)[key]

    def require(self, key: str, *values: str) -> str:
        if self[key] not in values:
            raise Unsupported
        return self[key]

    def select(self, key: str, table: Mapping[str, Choice]) -> Choice:
        return table[self.require(key, *table)]


def view_as_type(fields: Array, dtype: Any) -> Array:
    """Reinterprets each field's bits as a number of `dtype`."""
    numbers: Array = fields.astype(f"u{numpy.dtype(dtype).itemsize}").view(dtype)
    return numbers


def view_as_bits(numbers: Array) -> Array:
    return numbers.view(f"u{numbers.itemsize}")


def mask_rows(rows: Array, answers: Array) -> Array:
    return numpy.ma.masked_array(answers, numpy.broadcast_to(rows[:, None], answers.shape))


def read_fields(lines: list[str]) -> Array:
    """mxref pads each field to whole bytes, so a section's lines all have the first's layout."""
    rows = numpy.frombuffer(bytes.fromhex("".join(lines)), numpy.uint8).reshape(len(lines), -1)
    columns, start = [], 0
    for digits, fields in groupby(map(len, lines[0].split())):
        byte_count, count = digits // 2, len(list(fields))
        words = numpy.zeros((len(lines), count, 8), numpy.uint8)
        words[..., 8 - byte_count :] = rows[:, start : start + byte_count * count].reshape(
            -1, count, byte_count
        )
        columns.append(words.view(">u8")[..., 0])
        start += byte_count * count
    return numpy.hstack(columns).astype(numpy.uint64)


def format_answers(answers: Array) -> str:
    byte_count = answers.itemsize
    digits = numpy.asarray(answers).astype(f">u{byte_count}").tobytes().hex(" ", byte_count)
    step = answers.shape[1] * (2 * byte_count + 1)
    lines = [digits[start : start + step - 1] for start in range(0, len(digits), step)]
    for row in numpy.flatnonzero(numpy.ma.getmaskarray(answers).any(axis=1)):
        lines[row] = "-"
    return "\n".join(lines) + "\n"


def split_batches(lines: Iterator[str]) -> Iterator[list[str]]:
    for first in lines:
        yield [first, *islice(lines, BATCH_BYTES // len(first))]


def serve(**operations: Callable[[Section], BatchFunction]) -> None:
    """Runs the filter. Each operation prepares for a section, or raises Unsupported."""

    def prepare_section(section: Section) -> BatchFunction | None:
        if section.operation not in operations:
            return None
        try:
            batch_function = operations[section.operation](section)
        except Unsupported:
            return None
        return None if section.unread_keys else batch_function

    numpy.seterr(all="ignore")  # NaN, Inf and overflow are valid test inputs
    batch_function = None
    for is_header, lines in groupby(sys.stdin, lambda line: line[0] == "@"):
        if is_header:
            batch_function = prepare_section(Section(list(lines)[-1]))
            continue
        for batch in split_batches(lines):
            answers = batch_function(read_fields(batch)) if batch_function else None
            sys.stdout.write("-\n" * len(batch) if answers is None else format_answers(answers))
