"""Running a folder's chains, and comparing their results. It needs only NumPy."""

import json
import subprocess
import tempfile
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from fnmatch import fnmatchcase
from pathlib import Path

import numpy as np
import tomllib

BOARD = Path(__file__).resolve().parents[2] / "scripts/board"
KNOWN = tomllib.loads(Path(__file__).with_name("known.toml").read_text())
NOT_JUDGED = "not-judged.txt"


def run(chain: Path, cuda: Path | None) -> bytes | str:
    """Gives its output, or why there is none."""
    kernel, frame = chain.with_suffix(".hsaco"), chain.with_suffix(".in")
    stream = ["stream", f"--frame-size={frame.stat().st_size}", "--output=out"]
    if cuda:
        command = [str(cuda), *stream, "--gpu=cuda", f"--kernel={kernel}", f"--input={frame}"]
    else:
        command = [str(BOARD), f"--copy={kernel}", f"--copy={frame}", "--take=out", "--"]
        command += ["peerlane", *stream, f"--kernel={kernel.name}", f"--input={frame.name}"]
    with tempfile.TemporaryDirectory() as folder:
        done = subprocess.run(
            command, check=False, cwd=folder, stdin=subprocess.DEVNULL, capture_output=True, text=True
        )
        if done.returncode:
            return f"{chain.stem} ended with {done.returncode}: {done.stderr[-600:]}"
        return Path(folder, "out").read_bytes()


def differences(chain: Path, cuda: Path | None) -> dict[str, str]:
    """By case, what is wrong. That is empty if nothing is."""
    index = json.loads(chain.read_text())
    output = index["refusal"] or run(chain, cuda)
    if isinstance(output, str):
        return {place[0]: output for place in index["places"]}
    frames = [output] + [chain.with_suffix(it).read_bytes() for it in (".expected", ".tolerance")]
    found: dict[str, str] = {}
    for name, offset, kind, count, is_padded in index["places"]:
        ours, theirs, tolerance = (np.frombuffer(it, kind, count, offset) for it in frames)
        with np.errstate(all="ignore"):
            is_fine = (ours == theirs) | np.isnan(ours) & np.isnan(theirs)
            if ours.dtype.kind == "f":
                is_fine |= np.isfinite(ours - theirs) & (abs(ours - theirs) <= tolerance)
        is_fine[3::4] |= is_padded
        wrong = np.flatnonzero(~is_fine)
        found.setdefault(name, "")
        for at in wrong[:1]:
            found[name] += (
                f"{wrong.size} of {count} differ; element {at} is {ours[at]!s}, "
                f"not {theirs[at]!s} ± {tolerance[at]!s}. "
            )
    return found


def judge(folder: Path, cuda: Path | None, jobs: int) -> bool:
    """Prints each case that did not pass, and the counts."""
    chains = sorted(folder.rglob("*.json"))
    with ThreadPoolExecutor(jobs) as pool:
        results = list(pool.map(lambda it: differences(it, cuda), chains))
    verdicts = [
        ("not judged", *line.split("\t"))
        for notes in folder.rglob(NOT_JUDGED)
        for line in notes.read_text().splitlines()
    ]
    for name, wrong in (it for result in results for it in result.items()):
        reason = next((why for it, why in KNOWN.items() if fnmatchcase(name, it)), None)
        if wrong and reason:
            verdicts.append(("known to differ", name, f"{wrong}{reason}"))
        else:
            verdicts.append(("FAILED" if wrong else "passed", name, wrong))
    counts: Counter[tuple[str, str]] = Counter()
    for verdict, name, why in sorted(verdicts):
        counts[name.split("/")[0], verdict] += 1
        if why:
            print(f"{verdict}: {name}: {why}")
    for (suite, verdict), count in sorted(counts.items()):
        print(f"{suite}: {count} {verdict}")
    kinds = {verdict for _, verdict in counts}
    return "passed" in kinds and "FAILED" not in kinds
