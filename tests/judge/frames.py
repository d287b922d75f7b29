#!/usr/bin/python3 -B
"""Has PoCL run a kernel with Peerlane's own signature, and prints what `run_kernels` does.

usage: frames.py SOURCE GROUP_SIZE FRAME_BYTES INPUT PARAMETERS
An empty file of parameters stands for the kernel's own.
"""

import sys
from pathlib import Path

import numpy as np
import pocl
import pyopencl as cl
from case import Buffer

HEADER = Path(__file__).resolve().parents[2] / "kernels/peerlane_kernel.h"
ROOM = 1 << 20
# PoCL has no short groups, so it may choose other groups than ours.
BEFORE = """#define PL_EXPORT constant
#include "%s"
#undef get_num_groups
#define get_num_groups(d) ((get_global_size(d) - 1) / %d + 1)
"""
AFTER = """
kernel void describe(global peerlane_launch_settings *launch, global uchar *defaults)
{
    *launch = peerlane_launch;
#ifdef HAS_PARAMETERS
    for (size_t at = 0; at < sizeof(peerlane_parameters); at++)
        defaults[at] = ((constant uchar *)&peerlane_parameters)[at];
#endif
}

kernel void begin(global peerlane_frame *frame, global uint *error, uint out, uint in, ulong sequence)
{
    *error = 0;
    *frame = (peerlane_frame){ out, in, sequence, error };
}
"""


def holding(data: bytes = b"") -> cl.Buffer:
    return pocl.on_device(Buffer(np.frombuffer(data.ljust(ROOM, b"\0"), "u1")))


def contents(memory: cl.Buffer, kind: str, count: int) -> list[int]:
    return list(pocl.read(Buffer(np.empty(count, kind)), memory).tolist())


def main(source: Path, group: int, length: int, frames: bytes, given: bytes) -> None:
    defines = ["HAS_PARAMETERS"] * ("PEERLANE_PARAMETERS" in source.read_text())
    program = pocl.build(source, *defines, before=BEFORE % (HEADER, group), after=AFTER)
    launch, defaults, state, frame, error = (holding() for _ in range(5))
    program.describe(pocl.QUEUE, [1], None, launch, defaults)
    _, per_item, items, _, output_per_item, output, is_whole = contents(launch, "u4", 7)
    items = -(-length // per_item) if per_item else items
    output = output or items * output_per_item or length
    items += -items % group * is_whole
    parameters = holding(given) if given else defaults

    for number, at in enumerate(range(0, len(frames), length)):
        sizes = np.uint32(output), np.uint32(length)
        program.begin(
            pocl.QUEUE, [1], None, frame, error, *sizes, np.uint64(2**32 - 1 + number)
        )
        out = holding()
        arguments = holding(frames[at : at + length]), out, parameters, state, frame
        cl.Kernel(program, source.stem)(
            pocl.QUEUE, [items], None if items % group else [group], *arguments
        )
        print(*contents(error, "u4", 1), bytes(contents(out, "u1", output)).hex())


if __name__ == "__main__":
    path, group_size, frame_bytes, *files = sys.argv[1:]
    inputs, settings = (Path(it).read_bytes() for it in files)
    main(Path(path), int(group_size), int(frame_bytes), inputs, settings)
