"""gfloat on float64 inputs: mxref run -- python3 gfloat_adapter.py"""

from dataclasses import replace

import gfloat
import numpy
from casefile import (
    ELEMENT_TYPES,
    Array,
    BatchFunction,
    Section,
    mask_rows,
    serve,
    view_as_bits,
    view_as_type,
)
from dtypes import VALUE_DTYPES
from gfloat import RoundMode, formats

# gfloat does not name the FNUZ types, but its format record describes them.
FNUZ = {"has_nz": False, "num_high_nans": 0, "domain": gfloat.Domain.Finite}
TYPES = {
    "e4m3": formats.format_info_ocp_e4m3,
    "e5m2": formats.format_info_ocp_e5m2,
    "e2m3": formats.format_info_ocp_e2m3,
    "e3m2": formats.format_info_ocp_e3m2,
    "e2m1": formats.format_info_ocp_e2m1,
    "int8": formats.format_info_ocp_int8,
    "e8m0": formats.format_info_ocp_e8m0,
    "e4m3fnuz": replace(formats.format_info_ocp_e4m3, name="e4m3fnuz", bias=8, **FNUZ),
    "e5m2fnuz": replace(formats.format_info_ocp_e5m2, name="e5m2fnuz", bias=16, **FNUZ),
}
FORMATS = {name: TYPES[element] for name, element in ELEMENT_TYPES.items() if name != "nvfp4"}
ROUNDINGS = {
    "rne": RoundMode.TiesToEven,
    "rna": RoundMode.TiesToAway,
    "rtz": RoundMode.TowardZero,
    "rup": RoundMode.TowardPositive,
    "rdn": RoundMode.TowardNegative,
}
STOCHASTIC = {
    "sra": RoundMode.StochasticFastest,
    "srb": RoundMode.StochasticFast,
    "src": RoundMode.Stochastic,
}


def select_result_type(section: Section) -> type:
    """gfloat's results are float64. Within float32's range they are float32 numbers too."""
    return section.select("out", {"f32": numpy.float32, "f64": numpy.float64})


def build_block_format(section: Section) -> gfloat.BlockFormatInfo:
    element, block = section.select("format", FORMATS), int(section["block"])
    return gfloat.BlockFormatInfo(section["format"], element, block, TYPES["e8m0"])


def decode(section: Section) -> BatchFunction:
    info, out = section.select("type", TYPES), select_result_type(section)
    return lambda fields: view_as_bits(gfloat.decode_ndarray(info, fields.astype(int)).astype(out))


def encode(section: Section) -> BatchFunction:
    info, source = section.select("type", TYPES), section.select("in", VALUE_DTYPES)
    rounding = section.select("round", ROUNDINGS | STOCHASTIC)
    random_bits = int(section["random-bits"]) if section["round"] in STOCHASTIC else 0
    # gfloat raises an error in place of an overflow or a NaN that the type cannot hold.
    saturate = section.require("overflow", *(["sat", "ovf"] if info.num_nans else ["sat"])) == "sat"

    def answer_batch(fields: Array) -> Array:
        values = view_as_type(fields[:, 0], source).astype(numpy.float64)
        is_rejected = numpy.isnan(values) & (info.num_nans == 0)
        values[is_rejected] = 0
        random_words = fields[:, 1].astype(int) if random_bits else None
        rounded = gfloat.round_ndarray(info, values, rounding, saturate, random_words, random_bits)
        return mask_rows(
            is_rejected, gfloat.encode_ndarray(info, rounded).astype(numpy.uint8)[:, None]
        )

    return answer_batch


def quantize(section: Section) -> BatchFunction:
    info, source = build_block_format(section), section.select("in", VALUE_DTYPES)
    rounding = section.select("round", ROUNDINGS)
    section.require("overflow", "sat")
    section.require("scale", "floor")

    def answer_batch(fields: Array) -> Array:
        blocks = view_as_type(fields, source).astype(numpy.float64)
        is_rejected = numpy.array([numpy.isnan(block).any() for block in blocks])
        answers = numpy.zeros((len(fields), 1 + info.k), numpy.uint8)
        for row in numpy.flatnonzero(~is_rejected):
            # The steps of gfloat.quantize_block, without the final decode.
            scale = gfloat.compute_scale_amax(info.etype.emax, blocks[row])
            answers[row] = list(gfloat.encode_block(info, scale, blocks[row] / scale, rounding))
        return mask_rows(is_rejected, answers)

    return answer_batch


def dequantize(section: Section) -> BatchFunction:
    info, out = build_block_format(section), select_result_type(section)
    return lambda fields: view_as_bits(
        numpy.array([list(gfloat.decode_block(info, row)) for row in fields.tolist()]).astype(out)
    )


if __name__ == "__main__":
    serve(decode=decode, encode=encode, quantize=quantize, dequantize=dequantize)
