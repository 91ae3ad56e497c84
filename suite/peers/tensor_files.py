"""Tests mxref's tensor files against other libraries' loaders.

With the arguments CHECKPOINT PATTERN, it only compares `tensor error` with torchao on that file.
"""

import json
import re
import subprocess
import sys
from pathlib import Path

import gguf
import numpy as np
import torch
from safetensors import safe_open
from safetensors.torch import load_file, save_file
from torchao.prototype.mx_formats.config import ScaleCalculationMode
from torchao.prototype.mx_formats.mx_tensor import MXTensor
from torchao.prototype.mx_formats.nvfp4_tensor import NVFP4Tensor, per_tensor_amax_to_scale
from torchao.prototype.safetensors.safetensors_support import (
    flatten_tensor_state_dict,
    unflatten_tensor_state_dict,
)
from torchao.prototype.safetensors.safetensors_utils import is_metadata_torchao

ELEMENTS = {
    "mxfp8-e4m3": torch.float8_e4m3fn,
    "mxfp8-e5m2": torch.float8_e5m2,
    "mxfp6-e2m3": "fp6_e2m3",
    "mxfp6-e3m2": "fp6_e3m2",
    "mxfp4": torch.float4_e2m1fn_x2,
}


def run_mxref(*arguments):
    return subprocess.run(
        ["mxref", "tensor", *arguments], stdout=subprocess.PIPE, text=True, check=True
    ).stdout


def write_checkpoint(format, convention, *options):
    """The path, and the values that mxref reads from it."""
    path = "out.gguf" if convention == "ggml" else "out.safetensors"
    keys = "--format", format, "--convention", convention, "--tensor", "mlp.*"
    run_mxref("quantize", "model.safetensors", *keys, *options, "-o", path)
    run_mxref("dequantize", path, "--tensor", "mlp.weight", "-o", "values.npy")
    return path, torch.from_numpy(np.load("values.npy"))


def test_torchao_loads_checkpoint(model):
    for format in *ELEMENTS, "nvfp4":
        for options in (), ("--swizzle", "nvidia"):
            path, values = write_checkpoint(format, "torchao", *options)
            with safe_open(path, "pt") as file:
                metadata = file.metadata()
            assert is_metadata_torchao(metadata)
            tensors, unused_arrays = unflatten_tensor_state_dict(load_file(path), metadata)
            assert not unused_arrays and torch.equal(tensors["embed.weight"], model["embed.weight"])
            assert torch.equal(tensors["mlp.weight"].dequantize(torch.float32), values), format


def test_torchao_batch_decodes():
    """torchao swizzles the rows of all matrices as one matrix."""
    weight = torch.randn(2, 100, 128) * torch.rand(2, 100, 1) * 8
    for tensor in (
        MXTensor.to_mx(weight, ELEMENTS["mxfp4"], 32, is_swizzled_scales=True),
        NVFP4Tensor.to_nvfp4(weight, is_swizzled_scales=True),
    ):
        arrays, metadata = flatten_tensor_state_dict({"experts.weight": tensor})
        save_file(arrays, "batch.safetensors", metadata)
        run_mxref("dequantize", "batch.safetensors", "-o", "values.npy")
        assert np.array_equal(np.load("values.npy"), tensor.dequantize(torch.float32))


def test_compressed_tensors_loads_checkpoint():
    from compressed_tensors.compressors import BaseCompressor
    from compressed_tensors.quantization import preset_name_to_scheme

    for format, scheme, name in (
        ("nvfp4", "NVFP4A16", "nvfp4-pack-quantized"),
        ("mxfp4", "MXFP4A16", "mxfp4-pack-quantized"),
        ("mxfp8-e4m3", "MXFP8A16", "mxfp8-quantized"),
    ):
        path, values = write_checkpoint(format, "compressed-tensors")
        arrays = {key[4:]: array for key, array in load_file(path).items() if "mlp.w" in key}
        compressor = BaseCompressor.get_value_from_registry(name)
        weight = compressor.decompress(arrays, preset_name_to_scheme(scheme, ["Linear"]))["weight"]
        assert torch.equal(weight, values.to(weight.dtype)), format


def test_gguf_loads_checkpoint(model):
    for format in "mxfp4", "nvfp4":
        path, values = write_checkpoint(format, "ggml")
        tensors = {
            tensor.name: torch.tensor(gguf.dequantize(tensor.data, tensor.tensor_type))
            for tensor in gguf.GGUFReader(path).tensors
        }
        assert torch.equal(tensors["embed.weight"], model["embed.weight"].float())
        # llama.cpp applies the tensor scale last, which rounds once where mxref rounds twice.
        peer_result = tensors["mlp.weight"] * tensors.get("mlp.scale", 1)
        assert torch.allclose(peer_result, values, rtol=2**-22 if format == "nvfp4" else 0, atol=0)
        run_mxref(
            "dequantize", path, "--tensor", "mlp.weight", "--tensor-scale", "no", "-o", "v.npy"
        )
        assert np.array_equal(np.load("v.npy"), tensors["mlp.weight"])


def test_npy_reads_every_order():
    values = np.random.default_rng(1).standard_normal((3, 70, 40)).astype(">f4")
    for array in values, np.asfortranarray(values), np.asfortranarray(values[0]):
        np.save("x.npy", array)
        run_mxref("dequantize", "x.npy", "-o", "values.npy")
        assert np.array_equal(np.load("values.npy"), array)


def quantize_with_torchao(weight, format, rule):
    if format == "nvfp4":
        scale = per_tensor_amax_to_scale(weight.abs().max())
        return NVFP4Tensor.to_nvfp4(weight, per_tensor_scale=scale).dequantize(torch.float32)
    mode = ScaleCalculationMode[rule.upper()]
    return MXTensor.to_mx(weight, ELEMENTS[format], 32, mode).dequantize(torch.float32)


def assert_errors_agree(path, pattern):
    run_mxref("error", path, "--tensor", pattern, "--json", "error.json")
    losses = json.loads(Path("error.json").read_text())["total"]["losses"]
    mxref_errors = {(loss["format"], loss["scale"]): 100 * loss["error"] for loss in losses}
    weights = [
        tensor.float()
        for name, tensor in load_file(path).items()
        if tensor.dim() == 2 and re.fullmatch(pattern.replace("*", ".*"), name)
    ]
    signal = sum(weight.double().square().sum() for weight in weights)
    methods = [(format, rule) for format in ELEMENTS for rule in ("floor", "rceil")]
    for method in *methods, ("nvfp4", "ue4m3"):
        noise = sum(
            (quantize_with_torchao(w, *method) - w).double().square().sum() for w in weights
        )
        peer_result = 100 * (noise / signal).sqrt().item()
        print(*method, f"mxref {mxref_errors[method]:.3f} torchao {peer_result:.3f}")
        assert abs(mxref_errors[method] - peer_result) < 0.001
    return mxref_errors


def test_gaussian_errors_match_known_values():
    save_file({"w": torch.randn(2048, 2048)}, "gaussian.safetensors")
    mxref_errors = assert_errors_agree("gaussian.safetensors", "w")
    for method, expected in {
        ("mxfp8-e4m3", "floor"): 2.93,
        ("mxfp8-e4m3", "rceil"): 2.65,
        ("mxfp8-e5m2", "floor"): 5.39,
        ("mxfp6-e2m3", "floor"): 2.84,
        ("mxfp6-e3m2", "floor"): 5.39,
        ("mxfp4", "floor"): 11.50,
        ("mxint8", "floor"): 0.83,
        ("nvfp4", "ue4m3"): 9.52,
    }.items():
        assert abs(mxref_errors[method] - expected) <= 0.02, method


if len(sys.argv) > 1:
    assert_errors_agree(*sys.argv[1:])
else:
    torch.manual_seed(1)
    model = {
        "embed.weight": torch.randn(10, 64).bfloat16(),
        "mlp.weight": torch.randn(130, 192) * torch.rand(130, 1),
        "mlp.bias": torch.randn(130),
    }
    save_file(model, "model.safetensors")
    test_torchao_loads_checkpoint(model)
    test_torchao_batch_decodes()
    test_compressed_tensors_loads_checkpoint()
    test_gguf_loads_checkpoint(model)
    test_npy_reads_every_order()
    test_gaussian_errors_match_known_values()
