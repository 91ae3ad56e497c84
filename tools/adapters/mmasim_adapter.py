"""One of MMA-Sim's matrix instructions: mxref run dot KEYS -- python3 mmasim_adapter.py UNIT"""

import argparse
from functools import partial
from typing import Any

import numpy
import torch
from casefile import ELEMENT_TYPES, Array, BatchFunction, Section, Unsupported, serve
from mmasim import amd, nv_ptx
from tensors import as_tensor, get_tensor_bits

SM120 = partial(nv_ptx.MMA, "RTX Blackwell")
SM120_SCALED = partial(nv_ptx.MMABlockScale, "RTX Blackwell")
TCGEN05 = partial(nv_ptx.TCGen05MMA, "Blackwell")
TCGEN05_SCALED = partial(nv_ptx.TCGen05MMABlockScale, "Blackwell")
SCALED_KINDS = ("mxf8f6f4", "mxf4", "mxf4nvf4")

# MMA-Sim's constructor, and the template of its instruction name. M and N do not affect a result.
UNITS = {
    "ada-mma": (partial(nv_ptx.MMA, "Ada Lovelace"), "m16n8k{k}.{d}.{a}.{b}.{d}"),
    "hopper-wgmma": (partial(nv_ptx.WGMMA, "Hopper"), "m64n8k{k}.{d}.{a}.{b}"),
    "sm120-mma": (SM120, "m16n8k{k}.{d}.{a}.{b}.{d}"),
    "sm120-f8f6f4": (SM120, "m16n8k{k}.kind::f8f6f4.{d}.{a}.{b}.{d}"),
    "tcgen05-f8f6f4": (TCGEN05, "m64n8k{k}.kind::f8f6f4.{d}.{a}.{b}"),
    "cdna3-mfma": (partial(amd.MFMA, "CDNA3"), "{d}_{side}x{side}x{k}_{a}_{b}"),
}
for kind in SCALED_KINDS:
    shape = "k{k}.kind::" + kind + ".block{block}.{d}.{a}.{b}"
    UNITS[f"sm120-{kind}"] = (SM120_SCALED, "m16n8" + shape + ".{d}.{scale}")
    UNITS[f"tcgen05-{kind}"] = (TCGEN05_SCALED, "m128n8" + shape + ".{scale}")

TYPES = {"e4m3fnuz": "fp8", "e5m2fnuz": "bf8"} | ELEMENT_TYPES


def get_scale_type(operand: str) -> str | None:
    return "ue4m3" if operand == "nvfp4" else "ue8m0" if operand in ELEMENT_TYPES else None


def find_instruction(unit: str, section: Section) -> Any:
    constructor, template = UNITS[unit]
    a, b, length = section["a"], section["b"], int(section["length"])
    if get_scale_type(a) != get_scale_type(b) or bool(get_scale_type(a)) != unit.endswith(
        SCALED_KINDS
    ):
        raise Unsupported
    operands = {"a": TYPES.get(a, a), "b": TYPES.get(b, b), "scale": get_scale_type(a)}
    shape = {"k": length, "side": 512 // length, "block": section["block"]}
    try:
        return constructor(template.format(d=section["out"], **operands, **shape))
    except AssertionError as error:
        raise Unsupported from error


def pack_elements(instruction: Any, codes: Array, operand: str, dtype: torch.dtype) -> torch.Tensor:
    if getattr(instruction, "packing", 1) == 2:
        codes = codes[:, 0::2] << 4 | codes[:, 1::2]
    elif TYPES.get(operand, operand) == "e2m1":
        codes = codes << 2  # bits 5:2 of its byte
    return as_tensor(codes, dtype)


def dot(unit: str, section: Section) -> BatchFunction:
    instruction = find_instruction(unit, section)
    has_addend = section["addend"] == "yes"

    def answer_batch(fields: Array) -> Array:
        addend = fields[:, -1] if has_addend else numpy.zeros(len(fields))
        a, b = numpy.hsplit(fields[:, :-1] if has_addend else fields, 2)
        scales = []
        if unit.endswith(SCALED_KINDS):
            blocks = [x.reshape(len(x), -1, 1 + instruction.block_size) for x in (a, b)]
            scales = [as_tensor(x[..., 0], instruction.s_type) for x in blocks]
            a, b = (x[..., 1:].reshape(len(x), -1) for x in blocks)
        sums = instruction.dpa(
            pack_elements(instruction, a, section["a"], instruction.a_type),
            pack_elements(instruction, b, section["b"], instruction.b_type),
            as_tensor(addend, instruction.c_type),
            *scales,
        )
        return get_tensor_bits(sums)

    return answer_batch


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("unit", choices=UNITS)
    serve(dot=partial(dot, parser.parse_args().unit))
