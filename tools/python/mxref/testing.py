"""Runs the conformance suite on a Python function.

    def test_quantizer():
        mxref.testing.check(my_quantizer, "quantize", format="mxfp4", in_="f32")

The function gets a batch of cases, one per row, and has the signature of mxref's of that name:

    decode(codes) -> values             quantize(values) -> (scales, codes)
    encode(values) -> codes             dequantize(quantized) -> values
    dot(a, b) -> sums

It also gets, by keyword, `addend`, `random` and `tensor_scale` where cases have them, and each of
the section's keys that it has a parameter for. A section is skipped if the function has no
parameter for its `addend` or `tensor_scale`, or raises NotImplementedError.
"""

import contextlib
import os
import select
import socket
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from ._filter import answer_lines
from ._keys import Key, format_keys
from ._library import COMMAND, Error, Op

__all__ = ["Nonconforming", "cases", "check", "serve"]

BOOLEAN_OPTIONS = ("verbose", "every-f32", "no-diagnosis", "no-free", "no-shrink", "no-skips")
RELAY_COMMAND = (sys.executable, "-IS", str(Path(__file__).with_name("_relay.py")))


class Nonconforming(AssertionError):
    """The function does not conform. The message is mxref's report."""


def serve(*, torch: bool = False, **functions: Callable[..., Any]) -> None:
    """Makes this program a filter for `mxref run`, with a function for each operation named."""
    out = sys.stdout
    with contextlib.redirect_stdout(sys.stderr):
        out.writelines(answer_lines(sys.stdin, functions, torch))


def _serve_connection(
    connection: socket.socket, functions: dict[str, Callable[..., Any]], torch: bool
) -> None:
    _, pipes, _, _ = socket.recv_fds(connection, 1, 2)
    if not pipes:
        return
    with open(pipes[0]) as cases, open(pipes[1], "wb", buffering=0):
        for pipe in pipes:
            os.set_inheritable(pipe, False)
        for text in answer_lines(cases, functions, torch):
            try:
                with open(pipes[1], "w", closefd=False) as out:
                    out.write(text)
            except BrokenPipeError:  # mxref has stopped, and its report says why
                return


def _format_options(options: dict[str, Any]) -> list[str]:
    keys = format_keys(options)
    flags = [f"--{key}" for key in BOOLEAN_OPTIONS if keys.pop(key, "no") != "no"]
    return flags + [f"--{key}={value}" for key, value in keys.items()]


def cases(op: Op, **options: Key) -> Iterator[list[int]]:
    """The inputs of mxref's cases for an operation, as Op.judge takes them.

    The options are those of `mxref gen`, such as level, count and seed.
    """
    arguments = _format_options({**op.keys, **options})
    command = [COMMAND, "gen", op.text.split()[0], "--inputs-only", *arguments]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        assert process.stdout and process.stderr
        for line in process.stdout:
            if not line.startswith(b"@"):
                yield [
                    int(field[max(end - 16, 0) : end], 16)
                    for field in line.split()
                    for end in range(len(field), 0, -16)
                ]
        if process.wait() != 0:
            raise Error(process.stderr.read().decode(errors="replace").strip())


def check(
    function: Callable[..., Any],
    operation: str,
    *,
    torch: bool = False,
    **options: Key | os.PathLike[str],
) -> str:
    """`mxref run OPERATION` on the function, with the command's keys and options as keywords.

    It returns the report of a pass. It raises Nonconforming on a mismatch, Error if there is
    no verdict, and whatever the function raises. With torch=True the arrays are tensors.
    """
    __tracebackhide__ = True
    command = [
        COMMAND,
        "run",
        operation,
        *_format_options({"timeout": 0} | options),
        "--",
        *RELAY_COMMAND,
    ]
    with tempfile.TemporaryDirectory() as directory, socket.socket(socket.AF_UNIX) as listener:
        address = os.path.join(directory, "s")
        listener.bind(address)
        listener.listen()
        with subprocess.Popen(
            command,
            env=os.environ | {"MXREF_RELAY": address},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
        ) as process:
            assert process.stdout
            output = b""
            try:
                # Diagnosis may start the filter again.
                while True:
                    ready, _, _ = select.select(
                        [listener.fileno(), process.stdout.fileno()], [], []
                    )
                    if listener.fileno() in ready:
                        with listener.accept()[0] as connection:
                            _serve_connection(connection, {operation: function}, torch)
                    elif chunk := os.read(process.stdout.fileno(), 1 << 16):
                        output += chunk
                    else:
                        break
            except BaseException:
                process.kill()
                raise
    report = output.decode(errors="replace")
    if process.returncode == 1:
        raise Nonconforming(f"mxref run {operation} failed\n\n{report}")
    if process.returncode != 0:
        raise Error(f"mxref run {operation} has no verdict\n\n{report}")
    return report
