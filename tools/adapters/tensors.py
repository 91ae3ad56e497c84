"""Bit-exact conversion between fields and PyTorch tensors."""

import torch
from casefile import Array

VALUE_DTYPES = {"f32": torch.float32, "bf16": torch.bfloat16, "f16": torch.float16}


def as_tensor(fields: Array, dtype: torch.dtype) -> torch.Tensor:
    return torch.from_numpy(fields.astype(f"i{dtype.itemsize}", order="C")).view(dtype)


def get_tensor_bits(tensor: torch.Tensor) -> Array:
    """A row of fields for each index of the first dimension."""
    rows: Array = tensor.reshape(len(tensor), -1).contiguous().view(torch.uint8).numpy()
    return rows.view(f"u{tensor.dtype.itemsize}")
