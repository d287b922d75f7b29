"""One launch of a kernel, and what must come of it."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

Array = Any
Table = dict[str, Any]

TYPES = {
    "char": "i1", "uchar": "u1", "short": "i2", "ushort": "u2", "int": "i4", "uint": "u4",
    "long": "i8", "ulong": "u8", "half": "f2", "float": "f4", "double": "f8",
}  # fmt: skip


@dataclass(eq=False)
class Buffer:
    data: Array
    is_constant: bool = False
    # As a chain describes it: size, order and type.
    image: Table | None = None


@dataclass
class Expected:
    """What a buffer must hold afterwards. A tolerance is absolute."""

    name: str
    buffer: Buffer
    values: Array
    tolerance: Array
    # In a vector of three, the fourth element is padding.
    is_padded: bool = False


@dataclass
class Case:
    source: Path
    kernel: str
    global_size: list[int]
    local_size: list[int] | None
    # Numbers are arrays, and local memory and samplers are a chain's tables.
    arguments: list[Buffer | Table | Array]
    defines: list[str] = field(default_factory=list)
    expected: list[Expected] = field(default_factory=list)


@dataclass
class NotJudged:
    name: str
    reason: str


# By name. Each costs compiling, so it is made only if it is wanted.
Suite = dict[str, Callable[[], list[Case | NotJudged]]]


def element_and_width(type_name: str) -> tuple[Any, int]:
    """Of a type such as `uint4`."""
    element = type_name.rstrip("0123456789")
    return np.dtype("<" + TYPES[element]), int(type_name[len(element) :] or 1)


def padded(values: Array, width: int) -> Array:
    """As memory holds vectors of that width."""
    if width != 3:
        return values
    return np.pad(values.reshape(-1, 3), [(0, 0), (0, 1)]).ravel()
