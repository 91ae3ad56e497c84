"""The package on torch tensors, against torch's own casts and torchao."""

import unittest

import mxref
import torch
from mxref.testing import Nonconforming, check
from torchao.prototype.mx_formats.mx_tensor import to_dtype, to_mx

FP8 = torch.float8_e4m3fn


class TensorTests(unittest.TestCase):
    def setUp(self):
        torch.manual_seed(1)

    def test_quantize_matches_torchao(self):
        for dtype, out in (torch.float32, "f32"), (torch.bfloat16, "bf16"):
            values = torch.randn(64, 8, dtype=dtype, requires_grad=True).T
            scales, codes = to_mx(values.detach().contiguous(), FP8, 32)
            quantized = mxref.quantize(values, "mxfp8-e4m3")
            self.assertTrue(torch.equal(quantized.scales, scales.view(torch.uint8)))
            self.assertTrue(torch.equal(quantized.codes, codes.view(torch.uint8)))
            decoded = mxref.dequantize(mxref.Quantized("mxfp8-e4m3", scales, codes), out=out)
            self.assertEqual(decoded.dtype, dtype)
            self.assertTrue(torch.equal(decoded, to_dtype(codes, scales, FP8, 32, dtype)))

    def test_products_are_exact(self):
        a, b = torch.randn(3, 32).to(FP8), torch.randn(5, 32).to(FP8)
        exact = a.double() @ b.double().T
        self.assertTrue(torch.equal(mxref.gemm(a, b, out="f64"), exact))
        self.assertTrue(torch.equal(mxref.dot(a, b[:3]), exact.diagonal().float()))

    def test_quantize_rejects_unsupported_tensors(self):
        packed = torch.zeros(32, dtype=torch.uint8).view(torch.float4_e2m1fn_x2)
        for tensor in torch.ones(32, device="meta"), torch.ones(32).to_sparse(), packed:
            with self.assertRaises(TypeError):
                mxref.quantize(tensor, "mxfp4")

    def test_check_passes_tensors_to_function(self):
        def cast(values):
            return values.to(torch.float8_e5m2)

        check(cast, "encode", type="e5m2", overflow="ovf", torch=True)
        with self.assertRaisesRegex(Nonconforming, "overflow=ovf"):
            check(cast, "encode", type="e5m2", overflow="sat", torch=True)
