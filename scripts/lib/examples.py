#!/usr/bin/python3
"""Makes frames for the example chains, and judges their results with NumPy.

In the current folder, `make` writes CASE.in and `check` reads CASE.out. The settings that
each case needs are in tests/tests/kernels/examples.rs.

example: scripts/lib/examples.py check spectrum
"""

import argparse
import subprocess
import sys
import wave
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageOps

Array: TypeAlias = NDArray[Any]
# The input, and what judges the output.
Case = tuple[Array, Callable[[bytes], None]]


def expect(what: str, error: Array | float, most: float) -> None:
    worst = np.max(np.abs(error))
    print(f"{what}: off by {worst:.2g}, of {most:g} allowed")
    if not worst <= most:
        sys.exit(f"{what} is off by {worst}, and {most:g} is allowed")


def convolve(image: Array, taps: list[int], axis: int) -> Array:
    margins = [(len(taps) // 2 * (it == axis),) * 2 for it in (0, 1)]
    padded = np.pad(image, margins, "reflect")
    return np.apply_along_axis(np.convolve, axis, padded, taps, "valid") / sum(taps)


def smooth(image: Array, taps: list[int]) -> Array:
    return convolve(convolve(image, taps, 0), taps, 1)


def vision(size: tuple[int, int], names: list[str], is_corrected: bool) -> Case:
    """Photographs behind a Bayer filter. A camera to correct has dim corners and hot pixels."""
    script = Path(__file__).parents[1] / "build/photographs"
    folder = Path(subprocess.check_output(script, text=True).strip())
    y, x = np.indices(size[::-1])
    site = y % 2 + x % 2
    dark, flat, white = 0 * x, 0 * x + 255, 255
    colour, level, blur = [0.299, 0.587, 0.114], 128, [1, 4, 6, 4, 1]
    if is_corrected:
        dark = np.random.default_rng(1).choice([5, 9, 90], x.shape, p=[0.5, 0.49, 0.01])
        flat = dark + 160 - np.hypot(x - size[0] / 2, y - size[1] / 2).astype(int) // 3
        white, colour, level, blur = 200, [1, -0.5, -0.5], 45, [1, 2, 2, 2, 1]
        dark.astype("u1").tofile("dark.raw")
        flat.astype("u1").tofile("flat.raw")
    images = [ImageOps.fit(Image.open(folder / it), size) for it in names]
    scenes = [np.asarray(it)[y, x, site] for it in images] + [0 * x] * is_corrected
    frames = (dark + np.array(scenes) * (flat - dark) // 255).astype("u1")

    def check(output: bytes) -> None:
        spot = [("at", "<f8", 2), ("area", "<u8"), ("", "V232")]
        results = np.frombuffer(output, [*spot, ("mask", "u1", x.shape)])
        for frame, result in zip(frames, results, strict=True):
            even = (frame - dark) / (flat - dark) * white
            red, green, blue = (even * (site == it) for it in range(3))
            green = convolve(green, [1, 2, 1], 0) + convolve(green, [1, 2, 1], 1)
            red, blue = (4 * smooth(it, [1, 2, 1]) for it in (red, blue))
            above = smooth(np.dstack([red, green, blue]) @ colour, blur) - level
            differs = result["mask"] != 255 * (above >= 0)
            inside = np.argwhere(result["mask"])
            print(f"{len(inside)} pixels in the mask; {differs.sum()} differ")
            expect("the level at a pixel that differs", above * differs, 1e-4)
            expect("the area", int(result["area"]) - len(inside), 0)
            centre = inside.mean(0)[::-1] if len(inside) else 0
            expect("the centroid", result["at"] - centre, 1e-9)

    return frames, check


def spectrum(channels: int, window: Callable[[int], Array], full_scale: float) -> Case:
    """ALSA's recordings of a voice and of noise, with another order in each channel."""
    sounds = []
    for path in sorted(Path("/usr/share/sounds/alsa").glob("*.wav")):
        with wave.open(str(path)) as file:
            sounds.append(np.frombuffer(file.readframes(file.getnframes()), "<i2"))
    tracks = [np.concatenate(sounds[it:] + sounds[:it]) for it in range(channels)]
    blocks = np.stack(tracks, 1).ravel()[: 1 << 20].reshape(-1, 1024, channels)

    def check(output: bytes) -> None:
        weights = window(1025)[:-1]
        due = np.abs(np.fft.rfft(blocks.swapaxes(1, 2) * weights))
        due *= np.r_[1, [2] * 511, 1] * full_scale / 32768 / weights.sum()
        error = np.frombuffer(output, "<f4").reshape(due.shape) - due
        peak = due.max((1, 2), keepdims=True).clip(1e-30)
        expect("a bin, as a share of its block's highest", error / peak, 2e-6)

    return blocks, check


PERIOD, OHMS, LD, LQ, FLUX = 50e-6, 0.4, 0.8e-3, 1.2e-3, 0.02
TARGET = -1 + 5j
WINDINGS = np.exp(2j * np.pi / 3 * np.arange(3))
# The motor speeds up, and for a while the bus is too low for the target.
SPEEDS = np.linspace(400, 700, 600)
BUS = np.repeat([48, 20, 48], 200)


def drive(control: Callable[[int, Array], Array]) -> tuple[Array, Array]:
    """A motor under duties that apply one period late. Gives its samples, and its d + jq currents."""
    current, angle, duties = 0j, 1.0, np.zeros(3)
    samples, currents = [], []
    for at, (speed, bus) in enumerate(zip(SPEEDS, BUS)):
        phases = (current * np.exp(1j * angle) / WINDINGS).real
        samples.append(np.r_[phases, angle % (2 * np.pi), speed, bus])
        currents.append(current)
        volts, duties = 2 / 3 * bus * duties @ WINDINGS, control(at, samples[-1])
        for _ in range(10):
            flux = LD * current.real + FLUX + 1j * LQ * current.imag
            change = volts * np.exp(-1j * angle) - OHMS * current - 1j * speed * flux
            current += (change.real / LD + 1j * change.imag / LQ) * PERIOD / 10
            angle += speed * PERIOD / 10
    return np.array(samples), np.array(currents)


def motor() -> Case:
    """The samples come from a closed loop with a second controller, in complex numbers."""
    integral, due = np.zeros(2), []

    def control(_: int, sample: Array) -> Array:
        angle, speed, bus = sample[3:]
        current = 2 / 3 * sample[:3] @ WINDINGS * np.exp(-1j * angle)
        induced = 1j * speed * (LD * current.real + FLUX + 1j * LQ * current.imag)
        volts = 0j
        for axis, (unit, kp) in enumerate([(1, 2.4), (1j, 3.6)]):
            room = np.sqrt(max((0.94 * bus) ** 2 / 3 - abs(volts) ** 2, 0))
            error = ((TARGET - current) / unit).real
            step = 1200 * PERIOD * error
            wanted = (induced / unit).real + kp * error + integral[axis] + step
            integral[axis] += step * (abs(wanted) <= room or wanted * error < 0)
            volts += unit * np.clip(wanted, -room, room)
        legs = (volts * np.exp(1j * (angle + 1.5 * PERIOD * speed)) / WINDINGS).real
        due.append(0.5 + (legs + np.median(legs) / 2) / bus)
        return due[-1]

    samples, _ = drive(control)

    def check(output: bytes) -> None:
        commands = np.frombuffer(output, [("duty", "<f8", 3), ("is_on", "<u8")])
        duties = commands["duty"]
        expect("is_on", commands["is_on"] != 1, 0)
        expect("a duty", duties - due, 1e-12)
        expect("a duty's limit", duties - duties.clip(1 - 0.97, 0.97), 0)
        # If these duties bring about the samples that they answer, they have closed the loop.
        again, currents = drive(lambda at, _: duties[at])
        expect("a sample under these duties", again - samples, 1e-9)
        expect("the settled current", currents[[199, -1]] - TARGET, 0.02)
        expect("the use of a low bus", np.ptp(duties[300:400], 1).max() - 0.94, 1e-3)
        expect("the overshoot after it", (currents[400:] - TARGET).imag.clip(0), 0.25)

    return samples.astype("<f8"), check


CASES: dict[str, Callable[[], Case]] = {
    "vision": lambda: vision((1920, 1080), ["coffee.png"], False),
    "corrected": lambda: vision((448, 320), ["astronaut.png", "chelsea.png"], True),
    "spectrum": lambda: spectrum(2, np.hanning, 1),
    "blackman": lambda: spectrum(8, np.blackman, 10),
    "motor": motor,
}


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("command", choices=["make", "check"])
    parser.add_argument("cases", choices=CASES, nargs="+")
    options = parser.parse_args()
    for name in options.cases:
        frames, check = CASES[name]()
        if options.command == "make":
            frames.tofile(f"{name}.in")
        else:
            check(Path(f"{name}.out").read_bytes())


if __name__ == "__main__":
    main()
