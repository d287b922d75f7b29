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
        key, frame = "image" if it.image else "buffer", "in" if it.is_constant else "out"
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
    command = [*compiler, str(chain), "--json", f"--out={stem}.hsaco"]
    done = subprocess.run(command, check=False, capture_output=True, text=True)
    is_fine = done.returncode == 0 and (
        "--no-cuda" in compiler or json.loads(done.stdout)["cuda"]
    )
    if not is_fine and len(cases) > 1:
        # So that only the case that is to blame fails.
        stem.with_suffix(".hsaco").unlink(missing_ok=True)
        for half, part in enumerate([cases[::2], cases[1::2]]):
            write(part, Path(f"{stem}-{half}"), compiler, scratch)
        return

    expected, tolerance = np.zeros((2, len(frame)), "u1")
    places = []
    for it in (it for case in cases for it in case.expected):
        at, kind = offsets[it.buffer], it.values.dtype.str
        expected[at:][: it.values.nbytes] = it.values.view("u1")
        tolerance[at:][: it.values.nbytes] = it.tolerance.view("u1")
        places.append([it.name, at, kind, it.values.size, it.is_padded])
    for suffix, data in (".in", frame), (".expected", expected), (".tolerance", tolerance):
        stem.with_suffix(suffix).write_bytes(bytes(data))
    refusal = done.stderr[-1000:] if done.returncode else None
    stem.with_suffix(".json").write_text(json.dumps({"places": places, "refusal": refusal}))
