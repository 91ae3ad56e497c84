"""The Quantized record."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, Generic, TypeVar

Codes = TypeVar("Codes")


@dataclass(frozen=True, eq=False)
class Quantized(Generic[Codes]):
    """Codes and their scales, blocked along the last axis. It unpacks as `scales, codes`.

    For an operand of a dot product, `format` may name a bare type, whose `scales` are None.
    """

    format: str
    scales: Codes
    codes: Codes
    block: int | None = None
    """Elements per scale; None for the format's default."""
    tensor_scale: Any = None
    """NVFP4's float32, if there is one."""
    inverse: bool = False
    """The tensor scale divides the block scales, where otherwise it multiplies them."""
    # Codes from quantize need no check for bits above the element width.
    _has_valid_codes: bool = field(default=False, init=False, repr=False)

    def __iter__(self) -> Iterator[Codes]:
        return iter((self.scales, self.codes))
