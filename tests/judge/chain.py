"""Cases as a compiled chain, with all that it takes to run and check it elsewhere.

A chain's first step copies its frame to the output, in which the others then work. Beside NAME.hsaco
lie that frame as NAME.in, and NAME.expected and NAME.tolerance in the same layout. NAME.json says
where each case's results are.
"""

import json
import subprocess
from pathlib import Path
from typing import Any

import numpy as np
from case import Buffer, Case, Table

COPY = """kernel void copy(global const uint4 *in, global uint4 *out)
{ out[get_global_id(0)] = in[get_global_id(0)]; }"""
# That of a double16.
ALIGNMENT = 128


def toml(value: Any) -> str:
    if isinstance(value, dict):
        return "{" + ", ".join(f"{key} = {toml(it)}" for key, it in value.items()) + "}"
    if isinstance(value, list):
        return "[" + ", ".join(map(toml, value)) + "]"
    return json.dumps(value)


def step(case: Case, offsets: dict[Buffer, int]) -> Table:
    def argument(it: Any) -> Any:
        if not isinstance(it, Buffer):
            return it if isinstance(it, dict) else it.squeeze().tolist()
        key, frame = (
            "image" if it.image else "buffer",
            "in" if it.is_constant else "out",
        )
        return {key: frame, "offset": offsets[it]} | (it.image or {})

    return {
        "source": str(case.source),
        "kernel": case.kernel,
        "defines": case.defines,
        "global": case.global_size,
        "args": [argument(it) for it in case.arguments],
    } | ({"local": case.local_size} if case.local_size else {})


def write(cases: list[Case], stem: Path, compiler: list[str], scratch: Path) -> None:
    frame, offsets = bytearray(), {}
    for it in (it for case in cases for it in case.arguments if isinstance(it, Buffer)):
        offsets[it] = len(frame)
        frame += it.data.tobytes() + bytes(-it.data.nbytes % ALIGNMENT)

    copy, chain = (scratch / f"{stem.name}.{it}" for it in ("cl", "toml"))
    copy.write_text(COPY)
    steps = [{"source": str(copy), "global": len(frame) // 16, "args": ["in", "out"]}]
    chain.write_text(f"step = {toml(steps + [step(it, offsets) for it in cases])}")
    command = [*compiler, str(chain), f"--out={stem}.hsaco"]
    done = subprocess.run(command, check=False, capture_output=True, text=True)
    # clang's warnings of other people's kernels are left out.
    if done.returncode or "--gpu cuda" in done.stderr:
        print(f"{stem.name}: {done.stderr[-1000:]}")

    expected, tolerance = np.zeros((2, len(frame)), "u1")
    places = []
    for due in (it for case in cases for it in case.expected):
        at, kind = offsets[due.buffer], due.values.dtype.str
        expected[at:][: due.values.nbytes] = due.values.view("u1")
        tolerance[at:][: due.values.nbytes] = due.tolerance.view("u1")
        places.append([due.name, at, kind, due.values.size, due.is_padded])
    for suffix, data in (
        (".in", frame),
        (".expected", expected),
        (".tolerance", tolerance),
    ):
        stem.with_suffix(suffix).write_bytes(bytes(data))
    refusal = done.stderr[-1000:] if done.returncode else None
    stem.with_suffix(".json").write_text(
        json.dumps({"places": places, "refusal": refusal})
    )
