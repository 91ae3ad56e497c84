"""NumPy's names for mxref's types."""

import ml_dtypes
import numpy

VALUE_DTYPES = {
    "f32": numpy.float32,
    "bf16": ml_dtypes.bfloat16,
    "f16": numpy.float16,
    "f64": numpy.float64,
}

CODE_DTYPES = {
    "e4m3": ml_dtypes.float8_e4m3fn,
    "e5m2": ml_dtypes.float8_e5m2,
    "e2m3": ml_dtypes.float6_e2m3fn,
    "e3m2": ml_dtypes.float6_e3m2fn,
    "e2m1": ml_dtypes.float4_e2m1fn,
    "e8m0": ml_dtypes.float8_e8m0fnu,
    "e4m3fnuz": ml_dtypes.float8_e4m3fnuz,
    "e5m2fnuz": ml_dtypes.float8_e5m2fnuz,
}
