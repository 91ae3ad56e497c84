"""ml_dtypes' casts: mxref run -- python3 ml_dtypes_adapter.py"""

from casefile import BatchFunction, Section, serve, view_as_bits, view_as_type
from dtypes import CODE_DTYPES, VALUE_DTYPES


def decode(section: Section) -> BatchFunction:
    source, target = section.select("type", CODE_DTYPES), section.select("out", VALUE_DTYPES)
    return lambda fields: view_as_bits(view_as_type(fields, source).astype(target))


def encode(section: Section) -> BatchFunction:
    source, target = section.select("in", VALUE_DTYPES), section.select("type", CODE_DTYPES)
    section.require("round", "rna" if section["type"] == "e8m0" else "rne")
    # A cast saturates only where the type has neither Inf nor NaN, and there both modes do.
    if section["overflow"] == "sat":
        section.require("type", "e2m3", "e3m2", "e2m1")
    return lambda fields: view_as_bits(view_as_type(fields, source).astype(target))


if __name__ == "__main__":
    serve(decode=decode, encode=encode)
