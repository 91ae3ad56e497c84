"""On real data `tensor check gemm` passes correct kernels, and never passes a lost block."""

import subprocess
from collections import Counter

import numpy as np
import torch
from safetensors.torch import save_file

ROW_COUNT = 48
LENGTHS = 32, 256, 4096, 7168, 28672, 32768
PRESETS = {
    "mxfp8-e4m3": {"ada": 14, "hopper": 14, "mma-via-f16": 24, "blackwell": 24, "f32-chain": 24},
    "mxfp4": {"blackwell": 24, "blackwell-fp4": 24, "f32-tree": 24},
    "nvfp4": {"blackwell-fp4": 24, "f32-chain": 24},
    "e4m3fnuz": {"cdna3": 24},
}
OPERANDS = "a.safetensors", "b.safetensors"
generator = torch.Generator().manual_seed(1)
statuses = Counter()


def run_mxref(*arguments):
    command = ["mxref", "tensor", *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True)


def draw_gaussian(length):
    return torch.randn(ROW_COUNT, length, generator=generator)


def draw_outliers(length):
    values = draw_gaussian(length)
    values[:, torch.randint(length, (max(length // 1024, 1),), generator=generator)] *= 300
    return values


DISTRIBUTIONS = {
    "positive": lambda length: (draw_gaussian(length).abs(), draw_gaussian(length).abs()),
    "constant": lambda length: (
        torch.full((ROW_COUNT, length), 1.1),
        torch.full((ROW_COUNT, length), 1.3),
    ),
    "relu": lambda length: (draw_gaussian(length).relu(), draw_gaussian(length)),
    "softmax": lambda length: ((4 * draw_gaussian(length)).softmax(1), draw_gaussian(length)),
    "outliers": lambda length: (draw_outliers(length), draw_outliers(length)),
}


def write_operands(operand_format, *matrices):
    """Returns the operands' values."""
    values = []
    for path, matrix in zip(OPERANDS, matrices, strict=True):
        if operand_format == "e4m3fnuz":
            save_file({"x": matrix.clamp(-240, 240).to(torch.float8_e4m3fnuz)}, path)
        else:
            save_file({"x": matrix}, "source.safetensors")
            run = run_mxref(
                "quantize", "source.safetensors", "--format", operand_format, "-o", path
            )
            assert run.returncode == 0, run.stderr
        assert run_mxref("dequantize", path, "-o", "values.npy").returncode == 0
        values.append(torch.from_numpy(np.load("values.npy")))
    return values


def assert_status(label, permitted, result, *keys):
    """Checks `result`, or else the file that is already there."""
    if result is not None:
        save_file({"d": result.contiguous()}, "d.safetensors")
    run = run_mxref("check", "gemm", *OPERANDS, "d.safetensors", *keys)
    statuses[label[0], run.returncode] += 1
    assert run.returncode in permitted, (label, keys, run.stdout, run.stderr)
    assert run.returncode != 2 or "NO VERDICT" in run.stdout, (label, keys, run.stderr)


def check_correct_kernels(label, permitted, operand_format, a, b):
    parts = [x @ y.T for x, y in zip(a.chunk(8, 1), b.chunk(8, 1), strict=True)]
    for product in torch.from_numpy(a.numpy() @ b.numpy().T), a @ b.T, sum(parts):
        for result in product, product.bfloat16():
            for width in 24, 14:
                assert_status(label, permitted, result, "--width", width)
    rounded = a.bfloat16().float() @ b.bfloat16().float().T
    assert_status(label, permitted, rounded.bfloat16(), "--round-operands", "bf16")
    for preset, width in PRESETS[operand_format].items():
        for out in "f32", "bf16":
            keys = "--acc", preset, "--out", out, "-o", "d.safetensors"
            assert run_mxref("gemm", *OPERANDS, *keys).returncode == 0
            assert_status((*label, preset, out), (0,), None, "--width", width)


def check_other_accumulators(label):
    """No preset reproduces these, and each has a width of 14."""
    for mode in "rne", "rtz", "rup", "rdn":
        for step, out in (1, "f32"), (64, "bf16"):
            keys = f"--acc custom --step {step} --keep 13 --sum-type f32 --sum-round {mode}".split()
            run = run_mxref("gemm", *OPERANDS, *keys, "--out", out, "-o", "d.safetensors")
            assert run.returncode == 0, run.stderr
            assert_status((*label, mode, step), (0, 2), None, "--width", 14)


def check_faults(label, a, b):
    product, length = a @ b.T, a.shape[1]
    block = slice(length // 64 * 32, length // 64 * 32 + 32)
    faults = {
        "zeros": torch.zeros(ROW_COUNT, ROW_COUNT),
        "negated": -product,
        "half of K": a[:, : length // 2] @ b[:, : length // 2].T,
        "lost block": product - a[:, block] @ b[:, block].T,
        "factor 1.01": 1.01 * product,
        "factor 0.99": 0.99 * product,
    }
    for name, result in faults.items():
        is_provable = name in ("negated", "lost block", "factor 1.01")
        for stored in result, result.bfloat16():
            for width in 24, 14:
                permitted = (1,) if is_provable else (1, 2)
                assert_status((name, *label), permitted, stored, "--width", width)


for operand_format in PRESETS:
    for length in LENGTHS:
        label = operand_format, length
        a, b = write_operands(operand_format, draw_gaussian(length), draw_gaussian(length))
        check_correct_kernels(("gaussian", *label), (0,), operand_format, a, b)
        check_other_accumulators(("narrow, gaussian", *label))
        check_faults(label, a, b)
    for name, draw in DISTRIBUTIONS.items():
        for length in 256, 7168:
            a, b = write_operands(operand_format, *draw(length))
            if a.any():
                check_correct_kernels((name, operand_format, length), (0, 2), operand_format, a, b)
                check_other_accumulators((f"narrow, {name}", operand_format, length))
for (name, status), count in sorted(statuses.items()):
    print(f"{name}: {count} with status {status}")
