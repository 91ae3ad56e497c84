"""Tests `tensor check gemm` on operands that torch alone decodes and multiplies."""

import json
import subprocess
from fractions import Fraction
from pathlib import Path

import numpy as np
import torch
from safetensors.torch import load_file, save_file
from torchao.prototype.mx_formats.utils import to_blocked

E2M1 = torch.tensor([0, 0.5, 1, 1.5, 2, 3, 4, 6, -0.0, -0.5, -1, -1.5, -2, -3, -4, -6])
OUT_DTYPES = {"f32": torch.float32, "bf16": torch.bfloat16, "f16": torch.float16}
A_PATH, B_PATH = "a.safetensors", "b.safetensors"
torch.manual_seed(1)


def run_mxref(status, *arguments):
    run = subprocess.run(["mxref", "tensor", *map(str, arguments)], capture_output=True, text=True)
    assert run.returncode == status, (arguments, run.stdout, run.stderr)
    return run.stdout


def check_gemm(status, result, *keys):
    save_file({"d": result.contiguous()}, "d.safetensors")
    return run_mxref(
        status, "check", "gemm", A_PATH, B_PATH, "d.safetensors", "--json", "report.json", *keys
    )


def read_report():
    return json.loads(Path("report.json").read_text())


def decode_operand(name, swap=False, halves=False, flush=False, swizzle=False, invert=False):
    arrays = load_file(f"{name}.safetensors")
    codes, scales = arrays[name], arrays.get(f"{name}_scale")
    if codes.dtype == torch.uint8:
        nibbles = [codes & 15, codes >> 4][:: -1 if swap else 1]
        if halves:
            nibbles = [half.unflatten(-1, (-1, 16)) for half in nibbles]
        joined = torch.cat(nibbles, -1) if halves else torch.stack(nibbles, -1)
        elements, min_normal = E2M1[joined.flatten(1).long()], 1
    else:
        elements, min_normal = codes.float(), torch.finfo(codes.dtype).tiny
    if flush:
        elements = elements * (elements.abs() >= min_normal)
    if scales is None:
        return elements
    scales = 2.0 ** (scales.float() - 127) if scales.dtype == torch.uint8 else scales.float()
    if swizzle:
        order = to_blocked(torch.arange(scales.numel()).reshape(scales.shape)).flatten()
        scales = scales.flatten()[order.argsort()].reshape(scales.shape)
    tensor_scale = arrays.get(f"{name}_scale_2", 1)
    scales = scales / tensor_scale if invert else scales * tensor_scale
    return elements * scales.repeat_interleave(elements.shape[1] // scales.shape[1], 1)


def write_gaussian_operands(formats, m=128, n=128, k=512, keys=()):
    for name, row_count, format in zip("ab", (m, n), formats, strict=True):
        values = torch.randn(row_count, k, generator=torch.Generator().manual_seed(ord(name)))
        save_file({name: values.to(OUT_DTYPES.get(format, torch.bfloat16))}, f"{name}.safetensors")
        if format not in OUT_DTYPES:
            save_file({name: values.bfloat16()}, "x.safetensors")
            output = f"{name}.safetensors"
            run_mxref(0, "quantize", "x.safetensors", "--format", format, *keys, "-o", output)
    return decode_operand("a"), decode_operand("b")


def test_torch_products_pass(formats):
    a, b = write_gaussian_operands(formats, 96, 80, 2048)
    check_gemm(0, a @ b.T)
    for out in "bf16", "f16":
        check_gemm(0, (a @ b.T).to(OUT_DTYPES[out]))
        is_exact = torch.equal(a.to(OUT_DTYPES[out]), a) and torch.equal(b.to(OUT_DTYPES[out]), b)
        keys = () if is_exact else ("--round-operands", out)
        product = a.to(OUT_DTYPES[out]) @ b.to(OUT_DTYPES[out]).T
        check_gemm(0, product, *keys)
        check_gemm(0, product.float(), "--out", out, *keys)
    c, bias = torch.randn(96, 80), torch.randn(80)
    save_file({"c": c, "bias": bias}, "c.safetensors")
    for alpha in 0.25, 0.37:
        keys = "--alpha", alpha, "--beta", 1.7, "--c", "c.safetensors:c"
        check_gemm(0, torch.addmm(c, a, b.T, alpha=alpha, beta=1.7), *keys)
    check_gemm(0, torch.nn.functional.linear(a, b, bias).bfloat16(), "--bias", "c.safetensors:bias")
    check_gemm(1, a @ b.T, "--bias", "c.safetensors:bias")


def test_presets_pass(formats, presets):
    write_gaussian_operands(formats, 48, 40, 1024)
    for preset, width in presets.items():
        for out in "f32", "bf16":
            keys = "--acc", preset, "--out", out
            run_mxref(0, "gemm", A_PATH, B_PATH, *keys, "-o", "d.safetensors")
            run_mxref(0, "check", "gemm", A_PATH, B_PATH, "d.safetensors", "--width", width)
            run_mxref(0, "check", "gemm", A_PATH, B_PATH, "d.safetensors", *keys)


def test_injected_faults_fail(out, formats):
    a, b = decode_operand("a"), decode_operand("b")
    check_gemm(0, (a @ b.T).to(out))
    faults = {
        "doubled": a @ b.T + a[:, 64:96] @ b[:, 64:96].T,
        "dropped term: k = 511": a[:, :-1] @ b[:, :-1].T,
        "subnormal": decode_operand("a", flush=True) @ decode_operand("b", flush=True).T,
        "multiplied by 0.015625": a @ b.T / 64,
        "transposed": b @ a.T,
        "swizzle=nvidia": a @ decode_operand("b", swizzle=True).T,
        "is zero": torch.zeros(128, 128),
    }
    if formats[1] == "mxfp4":
        faults["swapped nibbles"] = a @ decode_operand("b", swap=True).T
        faults["packing=halves"] = a @ decode_operand("b", halves=True).T
    if formats[1] == "nvfp4":
        faults["inverted tensor scale"] = a @ decode_operand("b", invert=True).T
    for cause, result in faults.items():
        report = check_gemm(1, result.to(out))
        assert cause in report, (formats, out, cause, report)


def test_dropped_term_fails(out, has_exact_sums):
    """Drops the smallest term that the check must detect, from each of a few outputs."""
    a, b = decode_operand("a"), decode_operand("b")
    check_gemm(0, (a @ b.T).to(out))
    resolution = read_report()["resolution"]
    if has_exact_sums:
        # With a 16-bit `out`, under a quarter of the rows have results that need rounding.
        sums, terms = (a @ b.T)[..., None], a[:, None] * b
        is_hidden = ((sums - terms).to(out) == sums.to(out)) & (terms != 0)
        max_fraction = 0 if out == torch.float32 else 1 - (3 / 4) ** 2
        assert is_hidden.any(-1).float().mean() <= max_fraction
    tested_count = 0
    for i, j in torch.randint(128, (6, 2)).tolist():
        terms = a[i].double() * b[j]
        is_detectable = terms.abs() > resolution
        if has_exact_sums:
            # Every changed bit fails. Only rounding to a 16-bit `out` can hide a term.
            is_detectable = (terms.sum() - terms).to(out) != terms.sum().to(out)
        if is_detectable.any():
            result = a @ b.T
            result[i, j] -= terms[is_detectable][terms[is_detectable].abs().argmin()]
            check_gemm(1, result.to(out))
            assert [(m["row"], m["column"]) for m in read_report()["mistakes"]] == [(i, j)]
            tested_count += 1
    assert tested_count


def test_epilogue_is_exact():
    """Against fractions, with a tensor scale that divides."""
    write_gaussian_operands(("nvfp4", "nvfp4"), 5, 6, 64, ("--tensor-scale", "inverse"))
    factor = Fraction(float(np.float32(0.37)))
    for name in "ab":
        factor /= Fraction(load_file(f"{name}.safetensors")[f"{name}_global_scale"].item())
    sums = decode_operand("a").double() @ decode_operand("b").double().T
    bias = torch.randn(6)
    save_file({"bias": bias}, "c.safetensors")
    run_mxref(
        0,
        "gemm",
        A_PATH,
        B_PATH,
        "--alpha",
        0.37,
        "--bias",
        "c.safetensors",
        "--out",
        "f64",
        "-o",
        "d.npy",
    )
    for (i, j), actual in np.ndenumerate(np.load("d.npy")):
        assert actual == float(Fraction(sums[i, j].item()) * factor + Fraction(bias[j].item()))


for pair in (
    ("mxfp4", "mxfp4"),
    ("mxfp8-e4m3", "mxfp8-e5m2"),
    ("nvfp4", "nvfp4"),
    ("bf16", "mxfp4"),
    ("mxfp8-e4m3", "nvfp4"),
    ("f32", "f32"),
):
    test_torch_products_pass(pair)
test_presets_pass(
    ("mxfp8-e4m3", "mxfp8-e4m3"),
    {"hopper": 14, "ada": 14}
    | dict.fromkeys(("exact", "f32-chain", "f32-tree", "mma-via-f16", "blackwell", "cdna3"), 24),
)
test_presets_pass(("nvfp4", "nvfp4"), {"blackwell-fp4": 24, "f32-chain": 24})
test_epilogue_is_exact()

for name, out in OUT_DTYPES.items():
    for pair in ("mxfp4", "mxfp4"), ("bf16", "mxfp4"), ("nvfp4", "nvfp4"), ("mxfp8-e4m3",) * 2:
        operands = "--a", pair[0], "--b", pair[1]
        run_mxref(0, "gen", "gemm", *operands, "--out", name, "--shape", "128,128,512", "-o", ".")
        expected = load_file("expected.safetensors")["expected"]
        assert torch.equal((decode_operand("a") @ decode_operand("b").T).to(out), expected)
        test_injected_faults_fail(out, pair)
        test_dropped_term_fails(out, has_exact_sums=True)
        write_gaussian_operands(pair)
        test_dropped_term_fails(out, has_exact_sums=False)
    write_gaussian_operands(("mxfp4", "mxfp4"))
    test_injected_faults_fail(out, ("mxfp4", "mxfp4"))

# Ties away from zero: the kernel's own quantizer gave it other operands.
a, b = write_gaussian_operands(("mxfp4", "mxfp4"), keys=("--round", "rna"))
write_gaussian_operands(("mxfp4", "mxfp4"))
check_gemm(1, a @ b.T)
