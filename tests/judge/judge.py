#!/usr/bin/python3 -B
"""Has PoCL and piglit judge what kernels compute. docs/kernels.md has the method.

example: tests/judge/judge.py make cases --sample 3 && tests/judge/judge.py run cases
"""

import argparse
import os
import random
import re
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

import chain
import numpy as np
import verdict
from case import Case

HERE = Path(__file__).resolve().parent
# Each chain takes a start of its own, and a fault spoils all its cases.
STEPS = 24


def cases(options: argparse.Namespace, scratch: Path) -> Iterator[Case]:
    """Notes in the folder those that cannot be judged."""
    # The machine that runs the cases may have no PoCL.
    import described
    import images
    import piglit

    for suite in (
        described.suite(Path("/usr/share/ufo"), "ufo.toml"),
        described.suite(HERE / "own", "own.toml"),
        images.suite(),
        piglit.suite(scratch, for_cuda=not options.no_cuda),
    ):
        names = [it for it in suite if re.search(options.only, it)]
        if options.sample:
            random.Random(options.seed).shuffle(names)
        for case in (case for it in names[: options.sample] for case in suite[it]()):
            if isinstance(case, Case):
                yield case
            else:
                with (options.folder / verdict.NOT_JUDGED).open("a") as notes:
                    print(case.name, case.reason, sep="\t", file=notes)


def make(options: argparse.Namespace, scratch: Path) -> None:
    built = subprocess.check_output([HERE / "../../scripts/build/peerlane"], text=True)
    compiler = [f"{built.strip()}/host/peerlane", "compile"] + [
        "--no-cuda"
    ] * options.no_cuda
    options.folder.mkdir(parents=True)
    left = cases(options, scratch)
    for number, steps in enumerate(iter(lambda: list(islice(left, STEPS)), [])):
        chain.write(steps, options.folder / f"{number:03}", compiler, scratch)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    commands = parser.add_subparsers(dest="command", required=True)
    maker = commands.add_parser("make", help="write cases into a new folder")
    maker.add_argument(
        "--only", default="", metavar="REGEX", help="such as ufo/ or piglit/.*sin"
    )
    maker.add_argument(
        "--sample", type=int, metavar="N", help="so many files of each suite"
    )
    maker.add_argument("--seed", type=int, default=1, help="chooses the sample")
    maker.add_argument(
        "--no-cuda", action="store_true", help="compile only for the E9171"
    )
    runner = commands.add_parser(
        "run", help="run a folder's cases on the virtual board"
    )
    runner.add_argument(
        "--cuda",
        type=absolute,
        metavar="PEERLANE",
        help="on this machine's GPU instead",
    )
    runner.add_argument("--jobs", type=int, default=min(16, os.cpu_count() or 1))
    for command in maker, runner:
        command.add_argument("folder", type=absolute)
    options = parser.parse_args()
    if options.command == "run":
        sys.exit(0 if verdict.judge(options.folder, options.cuda, options.jobs) else 1)
    if options.folder.exists():
        parser.error(f"{options.folder} exists; name a new folder")
    with tempfile.TemporaryDirectory() as scratch, np.errstate(all="ignore"):
        make(options, Path(scratch))


def absolute(path: str) -> Path:
    return Path(path).resolve()


if __name__ == "__main__":
    main()
