"""Cases from a file of kernels, whose arguments a table describes by name. ufo.toml has the format."""

import tomllib
import zlib
from fnmatch import fnmatchcase
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pocl
import pyopencl as cl
from case import Array, Buffer, Case, NotJudged, Suite, Table, element_and_width

PIXELS = {
    "snorm_int8": "char", "unorm_int8": "uchar", "signed_int8": "char", "unsigned_int8": "uchar",
    "snorm_int16": "short", "unorm_int16": "ushort", "signed_int16": "short", "unsigned_int16": "ushort",
    "signed_int32": "int", "unsigned_int32": "uint", "half_float": "half", "float": "float",
}  # fmt: skip
STRUCTURES = {"clFFT_Complex": "float", "Ball": "float", "Label": "int"}
ADDRESS, INFO = cl.kernel_arg_address_qualifier, cl.kernel_arg_info


def numbers(random: Any, element: Any, count: int, given: Table) -> Array:
    if "values" in given:
        return np.resize(np.array(given["values"], element), count)
    if given.get("any_bits"):
        return np.frombuffer(random.bytes(count * element.itemsize), element)
    low, high = given.get("range", [0.05, 0.95] if element.kind == "f" else [0, 40])
    values = random.uniform(low, high, count)
    return (values.round() if given.get("whole") else values).astype(element)


def argument(kernel: Any, at: int, table: Table, random: Any) -> Any:
    kind = kernel.get_arg_info(at, INFO.TYPE_NAME)
    space = kernel.get_arg_info(at, INFO.ADDRESS_QUALIFIER)
    given = table.get(kernel.get_arg_info(at, INFO.NAME), {})
    if space == ADDRESS.LOCAL:
        return {"local": 4096}
    if kind == "sampler_t":
        return {"normalized": False, "address": "clamp", "filter": "linear"} | given
    if kind.startswith("image"):
        image: Table = {"size": [24, 12], "order": "r", "type": "float"} | given
        element, _ = element_and_width(PIXELS[image["type"]])
        count = int(np.prod(image["size"])) * len(image["order"])
        data = numbers(random, element, count, {"any_bits": element.kind != "f"})
        access = kernel.get_arg_info(at, INFO.ACCESS_QUALIFIER)
        return Buffer(data, access != cl.kernel_arg_access_qualifier.WRITE_ONLY, image)

    given = given if isinstance(given, dict) else {"values": given}
    name = kind.rstrip("*")
    element, width = element_and_width(STRUCTURES.get(name, name))
    if name == kind:
        assert given or element.kind == "f", f"{kernel.function_name}: give number {at}"
        return numbers(random, element, width, given)
    is_const = kernel.get_arg_info(at, INFO.TYPE_QUALIFIER) & 1
    data = numbers(random, element, given.get("count", 1024), given)
    return Buffer(data, bool(is_const) or space == ADDRESS.CONSTANT)


def case(name: str, source: Path, kernel: str, table: Table) -> Case | NotJudged:
    defines, random = (
        table.get("defines", []),
        np.random.default_rng(zlib.crc32(name.encode())),
    )
    built = cl.Kernel(pocl.build(source, *defines, before=""), kernel)
    arguments = [argument(built, at, table, random) for at in range(built.num_args)]
    return pocl.judged(
        name,
        Case(source, kernel, table["global"], table.get("local"), arguments, defines),
    )


def cases(source: Path, tables: Table) -> list[Case | NotJudged]:
    def table(name: str) -> Table:
        fitting = (it for pattern, it in tables.items() if fnmatchcase(name, pattern))
        return {key: value for it in fitting for key, value in it.items()}

    prefix = f"{source.parent.name}/{source.stem}"
    try:
        program = pocl.build(
            source, *table(f"{source.stem}:").get("defines", []), before=""
        )
    except cl.RuntimeError:
        return [NotJudged(prefix, "PoCL cannot build it")]
    return [
        case(f"{prefix}:{it}", source, it, table(f"{source.stem}:{it}"))
        for it in program.kernel_names.split(";")
        if it
    ]


def suite(folder: Path, description: str) -> Suite:
    tables = tomllib.loads(Path(__file__).with_name(description).read_text())
    sources = sorted(folder.glob("*.cl"))
    assert sources, f"{folder} has no kernels; scripts/setup installs them"
    return {f"{folder.name}/{it.stem}": partial(cases, it, tables) for it in sources}
