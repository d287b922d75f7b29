"""piglit's tests of the built-ins, with its own expected values and tolerances.

A run of clang for each test would take an hour, so one kernel calls all the tests of a file that
have the same launch.
"""

import re
import subprocess
from collections import defaultdict
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from case import (
    Array,
    Buffer,
    Case,
    Expected,
    NotJudged,
    Suite,
    Table,
    element_and_width,
    padded,
)

FETCH = Path(__file__).resolve().parents[2] / "scripts/build/piglit"
ARGUMENT = re.compile(
    r"arg_(in|out): *(\d+) +(?:buffer +(\w+)\[\d+\]|(\w+)) +(.*?)(?: +tolerance +(\d+).*)?"
)


def sections(text: str) -> list[Table]:
    """Those of a file's header, each with the keys of its `config`."""
    header = re.sub(r"#.*", "", text.split("/*!")[1].split("!*/")[0])
    found: list[Table] = []
    for line in map(str.strip, re.sub(r"\\\s*\n", " ", header).splitlines()):
        if line.startswith("["):
            found.append((found[0] if found else {}) | {"arguments": []})
        elif argument := ARGUMENT.fullmatch(line):
            found[-1]["arguments"].append(argument.groups())
        elif line:
            key, value = line.split(":", 1)
            assert not key.startswith("arg"), line
            found[-1][key] = value.strip()
    return found[1:]


def values_of(text: str, element: Any) -> Array:
    if element.kind == "f":
        floats = [float.fromhex(it) if "x" in it else float(it) for it in text.split()]
        return np.array(floats).astype(element)
    return np.array([int(it, 0) % 2**64 for it in text.split()], "u8").astype(element)


def call(name: str, test: Table, case: Case, parameters: list[str]) -> str:
    """Adds a test's memory to the case and to its kernel's parameters, and gives its call."""
    given: dict[int, Any] = {}
    # Inputs first, since an output may start as one.
    for way, number, pointee, scalar, text, ulps in sorted(
        test["arguments"], key=lambda it: it[0]
    ):
        at, (element, width) = int(number), element_and_width(pointee or scalar)
        if text == "NULL":
            given[at] = {"local": 128}
            continue
        values = padded(values_of(text, element), width)
        if scalar:
            given[at] = f"({scalar}){int(values[0]) % 2**64}ul"
        elif way == "in":
            given[at] = Buffer(values, is_constant="-constant" in name)
        else:
            # What the kernel fails to write is then wrong.
            buffer = given.setdefault(at, Buffer(~values.view("u1")))
            ulp = np.ones_like(values)
            if element.kind == "f":
                ulp = np.nan_to_num(np.spacing(abs(values)))
            tolerance = (ulp * int(ulps or 0)).astype(element)
            case.expected.append(Expected(name, buffer, values, tolerance, width == 3))

    words = []
    for _, it in sorted(given.items()):
        if not isinstance(it, str):
            is_local = isinstance(it, dict)
            space = "local" if is_local else "constant" if it.is_constant else "global"
            case.arguments.append(it)
            it = f"argument_{len(parameters)}"
            parameters.append(f"{space} void *{it}")
        words.append(it)
    return f"    {test['kernel_name']}({', '.join(words)});\n"


def cases(source: Path, scratch: Path, for_cuda: bool) -> list[Case | NotJudged]:
    text, by_launch = source.read_text(), defaultdict(list)
    if for_cuda and "cl_khr_fp16" in text:
        why = "libclc has no cl_khr_fp16 for NVIDIA's GPUs; --no-cuda judges it"
        return [
            NotJudged(f"piglit/{source.stem}:{it['name']}", why)
            for it in sections(text)
        ]
    for test in sections(text):
        launch = [test.get(it, "0").split()[0] for it in ("global_size", "local_size")]
        by_launch[tuple(map(int, launch))].append(test)
    made: list[Case | NotJudged] = []
    for (items, group), tests in by_launch.items():
        caller = scratch / f"{source.stem}-{len(made)}.cl"
        case = Case(caller, "all_tests", [items], [group] if group else None, [])
        parameters: list[str] = []
        calls = "".join(
            call(f"piglit/{source.stem}:{it['name']}", it, case, parameters)
            for it in tests
        )
        caller.write_text(
            f'#include "{source}"\nkernel void all_tests({", ".join(parameters)})\n{{\n{calls}}}\n'
        )
        made.append(case)
    return made


def suite(scratch: Path, for_cuda: bool) -> Suite:
    folder = Path(subprocess.check_output([FETCH], text=True).strip())
    sources = sorted(folder.rglob("*.cl"))
    return {
        f"piglit/{it.stem}": partial(cases, it, scratch, for_cuda) for it in sources
    }
