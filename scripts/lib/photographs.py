#!/usr/bin/python3
"""Makes raw RGBA frames of photographs, and judges their blur by Pillow's.

example: scripts/lib/photographs.py check camera.raw output.raw --frames 12
"""

import argparse
import itertools
import json
import struct
import sys
from pathlib import Path

from PIL import Image, ImageFilter, ImageOps

WIDTH, HEIGHT = SIZE = 480, 320
FRAME_BYTES = 4 * WIDTH * HEIGHT
WEIGHTS, SHIFT = (1, 2, 1, 2, 4, 2, 1, 2, 1), 4


class Wrong(Exception):
    """What arrived is not what should have."""


def split(data: bytes) -> list[bytes]:
    return [data[at : at + FRAME_BYTES] for at in range(0, len(data), FRAME_BYTES)]


def blur(frame: bytes) -> bytes:
    """Pillow filters no border, so the frame gets one that repeats its edges."""
    image = Image.frombytes("RGBA", SIZE, frame)
    padded = Image.new("RGBA", (WIDTH + 2, HEIGHT + 2))
    for corner in itertools.product((0, 2, 1), repeat=2):
        padded.paste(image, corner)
    blurred = padded.filter(ImageFilter.Kernel((3, 3), WEIGHTS, scale=1 << SHIFT))
    return bytes(blurred.crop((1, 1, WIDTH + 1, HEIGHT + 1)).tobytes())


def compare(output: bytes, expected: bytes) -> None:
    if len(output) != len(expected):
        raise Wrong(
            f"{len(output) // FRAME_BYTES} of {len(expected) // FRAME_BYTES} frames"
            f" arrived: {len(output)} bytes, not {len(expected)}"
        )
    if output != expected:
        at = next(at for at, byte in enumerate(output) if byte != expected[at])
        raise Wrong(
            f"byte {at % FRAME_BYTES} of frame {at // FRAME_BYTES} is {output[at]},"
            f" where Pillow has {expected[at]}"
        )


def compare_report(path: Path, expected: bytes) -> None:
    report = json.loads(path.read_bytes())
    counted = {**report["output"], "checksum": report["output_checksum"]}
    due = {
        "good": len(expected) // FRAME_BYTES,
        "bad": 0,
        "checksum": sum(word for (word,) in struct.iter_unpack("<I", expected)) % 2**32,
    }
    if counted != due:
        raise Wrong(f"the FPGA's output counted {counted}, not {due}")


def make(options: argparse.Namespace) -> None:
    images = (Image.open(path).convert("RGBA") for path in options.photographs)
    fitted = (ImageOps.fit(image, SIZE, centering=(0.5, 0)) for image in images)
    frames = b"".join(image.tobytes() for image in fitted)
    (options.folder / "camera.raw").write_bytes(frames)
    parameters = struct.pack("<I9iI", WIDTH, *WEIGHTS, SHIFT)
    (options.folder / "params.bin").write_bytes(parameters)
    print(FRAME_BYTES)


def check(options: argparse.Namespace) -> None:
    camera = options.camera.read_bytes()
    if options.frames < 1 or not camera or len(camera) % FRAME_BYTES:
        raise Wrong(f"it takes at least one frame, and all of {FRAME_BYTES} bytes")
    blurred = itertools.cycle(map(blur, split(camera)))
    expected = b"".join(itertools.islice(blurred, options.frames))
    compare(options.output.read_bytes(), expected)
    print(
        f"All {len(expected):,} bytes of {options.frames} frames equal Pillow's blur."
    )
    if options.report:
        compare_report(options.report, expected)
        print(f"The FPGA's output agrees: {options.frames} frames good, 0 bad.")


def draw(options: argparse.Namespace) -> None:
    before, after = (split(it.read_bytes()) for it in (options.camera, options.output))
    picture = Image.new("RGBA", (2 * WIDTH, len(before) * HEIGHT))
    for row, pair in enumerate(zip(before, after)):
        for column, frame in enumerate(pair):
            image = Image.frombytes("RGBA", SIZE, frame)
            picture.paste(image, (column * WIDTH, row * HEIGHT))
    picture.save(options.picture, "PNG")


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    maker = commands.add_parser(
        "make", help="write camera.raw and params.bin, and print a frame's size"
    )
    maker.set_defaults(run=make)
    maker.add_argument("folder", type=Path)
    maker.add_argument("photographs", type=Path, nargs="+")
    checker = commands.add_parser("check", help="compare every byte of an output")
    checker.set_defaults(run=check)
    drawer = commands.add_parser("draw", help="write a PNG of before and after")
    drawer.set_defaults(run=draw)
    for command in checker, drawer:
        command.add_argument("camera", type=Path)
        command.add_argument("output", type=Path)
    checker.add_argument("--frames", type=int, required=True, help="how many are due")
    checker.add_argument("--report", type=Path, help="from scripts/board --report")
    drawer.add_argument("picture", type=Path)
    options = parser.parse_args()
    try:
        options.run(options)
    except (Wrong, OSError) as error:
        sys.exit(f"{parser.prog}: {error}")


if __name__ == "__main__":
    main()
