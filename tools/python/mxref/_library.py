"""mxref.h, through ctypes."""

import ctypes
import operator
import weakref
from collections.abc import Iterable
from ctypes import c_bool, c_char, c_char_p, c_int, c_size_t, c_uint64, c_void_p
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NoReturn, SupportsIndex

NATIVE = Path(__file__).absolute().with_name("native")
COMMAND = str(NATIVE / "mxref")
"""The path of the mxref command."""

try:
    library = ctypes.CDLL(str(NATIVE / "libmxref.so"))
except OSError as error:
    raise ImportError(f"{error}. Has mxref been installed, by pip or by make install?") from None

for name, result, arguments in (
    ("version", c_char_p, []),
    ("op_new", c_void_p, [c_char_p, c_void_p]),
    ("op_free", None, [c_void_p]),
    ("op_set_engine", c_bool, [c_void_p, c_char_p, c_void_p]),
    ("op_set_threads", None, [c_void_p, c_int]),
    ("op_text", c_char_p, [c_void_p]),
    ("op_scale_count", c_size_t, [c_void_p, c_size_t]),
    ("op_input_count", c_size_t, [c_void_p]),
    ("op_output_count", c_size_t, [c_void_p]),
    ("decode", c_bool, [c_void_p, c_size_t, *[c_void_p] * 3]),
    ("encode", c_bool, [c_void_p, c_size_t, *[c_void_p] * 4]),
    ("quantize", c_bool, [c_void_p, *[c_size_t] * 2, *[c_void_p] * 6]),
    ("dequantize", c_bool, [c_void_p, *[c_size_t] * 2, *[c_void_p] * 3]),
    ("dot", c_bool, [c_void_p, *[c_size_t] * 2, *[c_void_p] * 6]),
    ("gemm", c_bool, [c_void_p, *[c_size_t] * 3, *[c_void_p] * 6]),
    ("answer", c_bool, [c_void_p, *[c_void_p, c_size_t] * 2, c_void_p]),
    ("judge", c_bool, [c_void_p, *[c_void_p, c_size_t] * 2, c_void_p, c_void_p]),
):
    function = getattr(library, f"mxref_{name}")
    function.restype, function.argtypes = result, arguments

VERSION: str = library.mxref_version().decode()


class Error(ValueError):
    """An argument is invalid, or a run has no verdict."""


class RulingStruct(ctypes.Structure):
    _fields_ = (
        ("passed", c_bool),
        ("is_free", c_bool),
        ("is_noted", c_bool),
        ("rule", c_char_p),
        ("message", c_char * 512),
    )


@dataclass(frozen=True)
class Ruling:
    """The result of Op.judge for one answer. It is true if the answer passed."""

    passed: bool
    is_free: bool
    is_noted: bool
    rule: str
    message: str

    def __bool__(self) -> bool:
        return self.passed


def call_library(name: str, *arguments: object) -> Any:
    error = ctypes.create_string_buffer(1024)
    result = getattr(library, f"mxref_{name}")(*arguments, error)
    if not result:
        raise Error(error.value.decode(errors="replace"))
    return result


def to_c_string(text: str) -> bytes:
    if "\0" in text:
        raise Error(f"{text!r} has a NUL character")
    return text.encode()


def to_c_words(fields: Iterable[SupportsIndex]) -> tuple[object, int]:
    words = [operator.index(field) for field in fields]
    for word in words:
        if word >> 64:
            raise Error(f"{word} does not fit an unsigned word of 64 bits")
    return (c_uint64 * len(words))(*words), len(words)


class Op:
    """An operation with its keys resolved, from text such as "quantize format=mxfp4".

    Its methods take one case: one word per field, in the order of a case file's line.
    """

    def __init__(self, text: str, *, engine: str = "emu", threads: int = 0) -> None:
        self._as_parameter_ = c_void_p(call_library("op_new", to_c_string(text)))
        weakref.finalize(self, library.mxref_op_free, self._as_parameter_).atexit = False
        call_library("op_set_engine", self, to_c_string(engine))
        library.mxref_op_set_threads(self, threads)
        self.text: str = library.mxref_op_text(self).decode()
        self.keys: dict[str, str] = dict(pair.split("=") for pair in self.text.split()[1:])
        self.input_count: int = library.mxref_op_input_count(self)
        self.output_count: int = library.mxref_op_output_count(self)

    def __repr__(self) -> str:
        return f"Op({self.text!r})"

    def __reduce__(self) -> NoReturn:
        raise TypeError("an Op cannot be copied or pickled: make another from its text")

    def answer(self, inputs: Iterable[SupportsIndex]) -> list[int]:
        """The model's outputs. Others may conform too."""
        outputs = (c_uint64 * self.output_count)()
        call_library("answer", self, *to_c_words(inputs), outputs, len(outputs))
        return list(outputs)

    def judge(self, inputs: Iterable[SupportsIndex], outputs: Iterable[SupportsIndex]) -> Ruling:
        """Whether an implementation's outputs conform, and if not, why."""
        ruling = RulingStruct()
        call_library("judge", self, *to_c_words(inputs), *to_c_words(outputs), ctypes.byref(ruling))
        return Ruling(
            ruling.passed,
            ruling.is_free,
            ruling.is_noted,
            ruling.rule.decode(),
            ruling.message.decode(),
        )
