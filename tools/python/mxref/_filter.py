"""A Python function as a filter: case lines become its arguments, and its results answers."""

import inspect
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from itertools import groupby, islice
from typing import Any

import numpy

from ._arrays import Array, as_array, as_codes, as_words, check_shape, to_tensor
from ._keys import (
    FORMAT_TYPES,
    VALUE_DTYPES,
    get_out_bits,
    get_out_dtype,
    get_random_bits,
    get_word_dtype,
    key_to_keyword,
)
from ._quantized import Quantized

BATCH_BYTES = 1 << 20

# These keys are implied by the arguments, so they are not passed as keywords.
IMPLIED_KEYS = {"cases", "a", "b", "addend", "tensor-scale"}

# The inputs that only some default sections have, and that a function gets by keyword.
OPTIONAL_INPUT_KEYS = {"quantize": ("tensor-scale",), "dot": ("addend",)}


def count_bytes(bits: int) -> int:
    return -(-bits // 8)


class FieldReader:
    """Lines of one section, read from left to right. mxref pads each field to whole bytes."""

    def __init__(self, lines: list[str]) -> None:
        self.unread_bytes = numpy.frombuffer(bytes.fromhex("".join(lines)), "u1").reshape(
            len(lines), -1
        )

    def read_words(self, count: int, bits: int) -> Array:
        size, dtype = count_bytes(bits), get_word_dtype(bits)
        fields, self.unread_bytes = (
            self.unread_bytes[:, : count * size],
            self.unread_bytes[:, count * size :],
        )
        low_first = numpy.zeros((len(fields), count, dtype.itemsize), "u1")
        low_first[..., :size] = fields.reshape(-1, count, size)[..., ::-1]
        words = low_first.view(dtype.base.newbyteorder("<")).astype(dtype.base, copy=False)
        return words.reshape(-1, count, *dtype.shape)

    def read_values(self, count: int, type: str) -> Array:
        return self.read_words(count, get_out_bits(type)).view(get_out_dtype(type).base)

    def read_operand(self, format: str, length: int, block: int) -> Quantized[Any]:
        if format in VALUE_DTYPES:
            return Quantized(format, None, self.read_values(length, format))
        if format not in FORMAT_TYPES:
            return Quantized(format, None, self.read_words(length, 8))
        fields = self.read_words(length + -(-length // block), 8)
        is_scale = numpy.arange(fields.shape[1]) % (block + 1) == 0
        return Quantized(format, fields[:, is_scale], fields[:, ~is_scale], block)


def format_rows(columns: list[Array]) -> Iterator[str]:
    """A line for each row. The last axis of a column holds the words of a field, low first."""
    parts = []
    for column in columns:
        size = column.itemsize * column.shape[-1]
        text = column[..., ::-1].astype(f">u{column.itemsize}").tobytes().hex(" ", size)
        step = (len(text) + 1) // len(column)
        parts.append([text[start : start + step - 1] for start in range(0, len(text), step)])
    return (" ".join(row) + "\n" for row in zip(*parts, strict=True))


def unpack_pair(result: Any, names: str) -> tuple[Any, Any]:
    if not isinstance(result, Quantized | tuple | list) or len(tuple(result)) != 2:
        raise TypeError(f"the function must return the pair ({names})")
    first, second = result
    return first, second


class Section:
    def __init__(self, header: str, function: Callable[..., Any], torch: bool) -> None:
        self.operation, *pairs = header[1:].split()
        self.keys = dict(pair.split("=") for pair in pairs)
        self.function, self.torch = function, torch
        try:
            parameters = inspect.signature(function).parameters
        except ValueError:  # a built-in function may have no signature
            parameters = {}  # type: ignore[assignment]
        accepts_any_keyword = any(p.kind == p.VAR_KEYWORD for p in parameters.values())
        self.lacks_parameter = not accepts_any_keyword and any(
            self.keys.get(key, "no") != "no" and key_to_keyword(key) not in parameters
            for key in OPTIONAL_INPUT_KEYS.get(self.operation, ())
        )
        self.keywords = {
            key_to_keyword(key): int(value) if key in ("block", "length", "random-bits") else value
            for key, value in self.keys.items()
            if key not in IMPLIED_KEYS
            and (accepts_any_keyword or key_to_keyword(key) in parameters)
        }

    def read_arguments(self, fields: FieldReader) -> tuple[list[Any], dict[str, Array], Array]:
        """The operands, the other arrays, and each case's tensor scales."""
        keys, block, keyword_arrays = self.keys, int(self.keys.get("block", 1)), {}
        operands: list[Any]
        if self.operation == "decode":
            operands = [fields.read_words(1, 8)[:, 0]]
        elif self.operation == "encode":
            operands = [fields.read_values(1, keys["in"])[:, 0]]
        elif self.operation == "quantize":
            operands = [fields.read_values(block, keys["in"])]
        elif self.operation == "dequantize":
            operands = [fields.read_operand(keys["format"], block, block)]
        else:
            operands = [
                fields.read_operand(keys[side], int(keys["length"]), block) for side in "ab"
            ]
        if keys.get("addend") == "yes":
            keyword_arrays["addend"] = fields.read_values(1, keys["out"])[:, 0]
        tensor_scales = numpy.zeros((len(fields.unread_bytes), 0), numpy.uint32)
        if "tensor-scale" in keys:
            count = [keys.get(key) for key in ("format", "a", "b")].count("nvfp4")
            tensor_scales = fields.read_words(count, 32)
        if get_random_bits(keys):
            keyword_arrays["random"] = fields.read_words(block, get_random_bits(keys)).reshape(
                operands[0].shape
            )
        return operands, keyword_arrays, tensor_scales

    def select_rows(self, source: Any, rows: Array, tensor_scales: list[Any]) -> Any:
        """`rows` of an array or a Quantized. An NVFP4 operand consumes one of `tensor_scales`."""
        if not isinstance(source, Quantized):
            array = numpy.ascontiguousarray(source[rows])
            return to_tensor(array) if self.torch else array
        part = replace(
            source,
            scales=None if source.scales is None else self.select_rows(source.scales, rows, []),
            codes=self.select_rows(source.codes, rows, []),
        )
        if source.format != "nvfp4" or not tensor_scales:
            return part
        inverse = self.keys["tensor-scale"] == "inverse"
        return replace(part, tensor_scale=tensor_scales.pop(0), inverse=inverse)

    def convert_result_values(self, result: Any, shape: tuple[int, ...]) -> Array:
        out = self.keys["out"]
        dtype = get_out_dtype(out)
        if out not in VALUE_DTYPES:
            array = as_words(result, get_out_bits(out), "the result")
        elif (array := as_array(result, "the result")).dtype != dtype:
            raise TypeError(f"the result: expected {dtype} for out={out}, not {array.dtype}")
        check_shape(array, shape + dtype.shape, "the result")
        return array.view(f"u{array.itemsize}").reshape(*shape, -1)

    def convert_result(self, result: Any, count: int) -> list[Array]:
        """Nothing is cast: a rounding here would be attributed to the function."""

        def convert_codes(array_like: Any, type: str, shape: tuple[int, ...], label: str) -> Array:
            array = as_codes(array_like, type, label)
            array = array[:, None] if shape == (count, 1) and array.shape == (count,) else array
            return check_shape(array, shape, label)[..., None]

        block = int(self.keys.get("block", 1))
        if self.operation == "encode":
            return [convert_codes(result, self.keys["type"], (count,), "the codes")]
        if self.operation == "quantize":
            scales, elements = unpack_pair(result, "scales, codes")
            element, scale = FORMAT_TYPES[self.keys["format"]]
            return [
                convert_codes(scales, scale, (count, 1), "the scales"),
                convert_codes(elements, element, (count, block), "the codes"),
            ]
        if "nan-flag" in self.keys:
            sums, flags = unpack_pair(result, "sums, flags")
            flags = as_array(flags, "the flags")
            flags = as_words(flags.view("u1") if flags.dtype == bool else flags, 1, "the flags")
            check_shape(flags, (count,), "the flags")
            return [self.convert_result_values(sums, (count,)), flags[:, None]]
        shape = (count, block) if self.operation == "dequantize" else (count,)
        return [self.convert_result_values(result, shape)]

    def answer_batch(self, lines: list[str]) -> str:
        operands, keyword_arrays, tensor_scales = self.read_arguments(FieldReader(lines))
        answers = ["-\n"] * len(lines)
        # A kernel takes one tensor scale, so each call has the cases that share one.
        groups: dict[tuple[int, ...], list[int]] = {}
        for row, bits in enumerate(tensor_scales.tolist()):
            groups.setdefault(tuple(bits), []).append(row)
        for bits, group in groups.items():
            rows, scales = numpy.array(group), list(numpy.array(bits, "u4").view("f4"))
            arguments = [self.select_rows(operand, rows, scales) for operand in operands]
            keywords = {
                name: self.select_rows(array, rows, []) for name, array in keyword_arrays.items()
            }
            if scales:
                keywords["tensor_scale"] = scales[0]
                if self.keys["tensor-scale"] == "inverse":
                    keywords["inverse"] = True
            try:
                with numpy.errstate(all="ignore"):  # NaN, Inf and overflow are valid test inputs
                    result = self.function(*arguments, **keywords, **self.keywords)
            except NotImplementedError:
                continue
            for row, line in zip(
                group, format_rows(self.convert_result(result, len(rows))), strict=True
            ):
                answers[row] = line
        return "".join(answers)


def answer_lines(
    lines: Iterable[str], functions: dict[str, Callable[..., Any]], torch: bool
) -> Iterator[str]:
    """Yields the answer lines for each batch of case lines."""
    section = None
    # A line with no newline means that mxref has stopped.
    complete_lines = (line for line in lines if line.endswith("\n"))
    for is_header, line_group in groupby(complete_lines, lambda line: line[0] == "@"):
        if is_header:
            *_, header = line_group
            function = functions.get(header[1:].split()[0])
            section = Section(header, function, torch) if function else None
            if section and section.lacks_parameter:
                section = None
            continue
        for first in line_group:
            batch = [first, *islice(line_group, BATCH_BYTES // len(first))]  # noqa: B031
            yield section.answer_batch(batch) if section else "-\n" * len(batch)
