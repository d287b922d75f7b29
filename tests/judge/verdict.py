"""Running a folder's chains, and comparing their results. It needs only NumPy."""

import json
import subprocess
import tempfile
import tomllib
from collections import Counter, defaultdict
from concurrent.futures import ThreadPoolExecutor
from fnmatch import fnmatchcase
from pathlib import Path

import numpy as np
from case import Array

BOARD = Path(__file__).resolve().parents[2] / "scripts/board"
KNOWN = tomllib.loads(Path(__file__).with_name("known.toml").read_text())
NOT_JUDGED = "not-judged.txt"
PASSED, EXCUSED, FAILED = "passed", "known to differ", "FAILED"


def run(chain: Path, cuda: Path | None) -> bytes | str:
    """Gives its output, or why there is none."""
    kernel, frame = chain.with_suffix(".hsaco"), chain.with_suffix(".in")
    stream = ["stream", f"--frame-size={frame.stat().st_size}", "--output=out"]
    if cuda:
        command = [
            str(cuda),
            *stream,
            "--gpu=cuda",
            f"--kernel={kernel}",
            f"--input={frame}",
        ]
    else:
        command = [
            str(BOARD),
            f"--copy={kernel}",
            f"--copy={frame}",
            "--take=out",
            "--",
        ]
        command += [
            "peerlane",
            *stream,
            f"--kernel={kernel.name}",
            f"--input={frame.name}",
        ]
    with tempfile.TemporaryDirectory() as folder:
        done = subprocess.run(
            command,
            check=False,
            cwd=folder,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
        )
        if done.returncode:
            return f"{chain.stem} ended with {done.returncode}: {done.stderr[-600:]}"
        return Path(folder, "out").read_bytes()


def same(ours: Array, theirs: Array) -> Array:
    return (ours == theirs) | np.isnan(ours) & np.isnan(theirs)


def compare(name: str, ours: Array, theirs: Array, tolerance: Array) -> tuple[str, str]:
    """Gives a verdict, and why."""
    with np.errstate(all="ignore"):
        # It holds any 64-bit integer.
        error = abs(ours.astype(np.longdouble) - theirs)
    is_wrong = ~(same(ours, theirs) | np.isfinite(error) & (error <= tolerance))
    if not is_wrong.any():
        return PASSED, ""
    for pattern, known in KNOWN.items():
        is_known = same(ours, known["ours"]) & same(abs(theirs), known["theirs"])
        if fnmatchcase(name, pattern) and is_known[is_wrong].all():
            return EXCUSED, known["reason"]
    at = is_wrong.argmax()
    first = f"element {at} is {ours[at]!s}, not {theirs[at]!s} ± {tolerance[at]!s}"
    return FAILED, f"{is_wrong.sum()} of {ours.size} differ; {first}"


def verdicts_of(chain: Path, cuda: Path | None) -> list[tuple[str, ...]]:
    """Each case's verdict, name and reason. The worst of its buffers decides."""
    index = json.loads(chain.read_text())
    output = index["refusal"] or run(chain, cuda)
    if isinstance(output, str):
        return [(FAILED, name, output) for name in {it[0] for it in index["places"]}]
    frames = [output] + [
        chain.with_suffix(it).read_bytes() for it in (".expected", ".tolerance")
    ]
    found = defaultdict(list)
    for name, offset, kind, count, is_padded in index["places"]:
        arrays = [np.frombuffer(it, kind, count, offset) for it in frames]
        arrays = [
            it.reshape(-1, 4)[:, :3].ravel() if is_padded else it for it in arrays
        ]
        verdict, why = compare(name, *arrays)
        found[name].append((verdict, name, why))
    order = [FAILED, EXCUSED, PASSED]
    return [min(each, key=lambda it: order.index(it[0])) for each in found.values()]


def judge(folder: Path, cuda: Path | None, jobs: int) -> bool:
    """Prints each case that did not pass, and the counts."""
    chains = sorted(folder.rglob("*.json"))
    with ThreadPoolExecutor(jobs) as pool:
        results = list(pool.map(lambda it: verdicts_of(it, cuda), chains))
    verdicts = [it for result in results for it in result] + [
        ("not judged", *line.split("\t"))
        for notes in folder.rglob(NOT_JUDGED)
        for line in notes.read_text().splitlines()
    ]
    counts: Counter[tuple[str, str]] = Counter()
    for verdict, name, why in sorted(verdicts):
        counts[name.split("/")[0], verdict] += 1
        if why:
            print(f"{verdict}: {name}: {why}")
    for (suite, verdict), count in sorted(counts.items()):
        print(f"{suite}: {count} {verdict}")
    kinds = {verdict for _, verdict in counts}
    return PASSED in kinds and FAILED not in kinds
