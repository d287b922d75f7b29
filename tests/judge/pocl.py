"""PoCL's result for a case, and how far from it OpenCL lets another be."""

import ctypes
import mmap
import os
import re
import warnings
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import pyopencl as cl
from case import Array, Buffer, Case, Expected, NotJudged

ERRORS = Path(__file__).with_name("errors.h")
# The arithmetic that docs/kernels.md promises.
OPTIONS = ["-cl-std=CL1.2", "-cl-fp32-correctly-rounded-divide-sqrt", "-w"]
NEVER_FUSED = "#pragma OPENCL FP_CONTRACT OFF\n"
# PoCL runs in this process, so its kernels can read this. A steady address lets it cache them.
MMAP = ctypes.CFUNCTYPE(ctypes.c_void_p, *[ctypes.c_long] * 6)(
    ("mmap", ctypes.CDLL(None))
)
SEED_AT = MMAP(
    1 << 40,
    4,
    mmap.PROT_READ | mmap.PROT_WRITE,
    mmap.MAP_PRIVATE | mmap.MAP_ANON,
    -1,
    0,
)
RUNS_WITH_ERRORS = 32
# A case says too little if most results may be off by more than this part of themselves.
LOOSEST = 1e-2

os.environ["PYOPENCL_NO_CACHE"] = "1"
warnings.simplefilter("ignore", cl.CompilerWarning)
PLATFORM = next(it for it in cl.get_platforms() if it.name.startswith("Portable"))
CONTEXT = cl.Context(PLATFORM.get_devices(cl.device_type.CPU))
QUEUE = cl.CommandQueue(CONTEXT)
COPY = cl.mem_flags.READ_WRITE | cl.mem_flags.COPY_HOST_PTR


@cache
def build(source: Path, *defines: str, before: str = "", after: str = "") -> Any:
    text = NEVER_FUSED + before + source.read_text(errors="replace") + after
    options = ["-cl-kernel-arg-info", f"-I{source.parent}"]
    return cl.Program(CONTEXT, text).build(
        OPTIONS + options + [f"-D{it}" for it in defines]
    )


def is_widened(it: Buffer) -> bool:
    """PoCL has no images of two channels, and writes nothing to one channel of halves."""
    layout = it.image and (it.image["order"], it.image["type"])
    return bool(layout and layout[0] == "rg" or layout == ("r", "half_float"))


def on_device(argument: Any) -> Any:
    match argument:
        case Buffer(data, image=None):
            return cl.Buffer(CONTEXT, COPY, hostbuf=data)
        case Buffer(data, image={"order": order, "type": kind, "size": size}):
            if is_widened(argument):
                pixels = data.reshape(-1, len(order))
                order, data = "rgba", np.pad(pixels, [(0, 0), (0, 4 - len(order))])
            layout = cl.ImageFormat(
                getattr(cl.channel_order, order.upper()),
                getattr(cl.channel_type, kind.upper()),
            )
            return cl.Image(CONTEXT, COPY, layout, tuple(size), hostbuf=data)
        case {"local": size}:
            return cl.LocalMemory(size)
        case {"normalized": normalized, "address": address, "filter": kind}:
            address = getattr(cl.addressing_mode, address.upper())
            kind = getattr(cl.filter_mode, kind.upper())
            return cl.Sampler(CONTEXT, normalized, address, kind)
    return argument


def read(buffer: Buffer, memory: Any) -> Array:
    result = np.empty_like(buffer.data)
    if buffer.image is None:
        cl.enqueue_copy(QUEUE, result, memory)
        return result
    size, channels = buffer.image["size"], len(buffer.image["order"])
    if is_widened(buffer):
        result = np.tile(result, 4 // channels)
    # `enqueue_copy` refuses images of one dimension.
    cl._cl._enqueue_read_image(QUEUE, memory, (0,) * len(size), tuple(size), result)
    return result.reshape(np.prod(size), -1)[:, :channels].ravel()


def run(case: Case, before: str = "") -> dict[Buffer, Array]:
    """Gives what each buffer that the kernel may write holds afterwards."""
    kernel = cl.Kernel(build(case.source, *case.defines, before=before), case.kernel)
    given = [on_device(it) for it in case.arguments]
    kernel.set_args(*given)
    cl.enqueue_nd_range_kernel(QUEUE, kernel, case.global_size, case.local_size)
    return {
        it: read(it, memory)
        for it, memory in zip(case.arguments, given)
        if isinstance(it, Buffer) and not it.is_constant
    }


def errors_for(case: Case) -> str:
    """The text that makes built-ins err. It is empty if the source calls none that may."""
    text = re.sub(r"(?s)/\*.*?\*/", "", case.source.read_text(errors="replace"))
    errors = ERRORS.read_text()
    tables = [it.image if isinstance(it, Buffer) else it for it in case.arguments]
    formats = str([it for it in tables if isinstance(it, dict)])
    is_exact = "CLK_FILTER_LINEAR" not in text and not re.search(
        "linear|norm_", formats
    )
    names = set(re.findall(r"#undef (\w+)", errors))
    if is_exact:
        names.remove("read_imagef")
    if not names & set(re.findall(r"\w+", f"{text} {case.defines}")):
        return ""
    seed = f"#define SEED {SEED_AT}ul\n"
    return f"{seed}#define READS_EXACTLY {int(is_exact)}\n{errors}"


def judged(name: str, case: Case) -> Case | NotJudged:
    """Fills in what is expected."""
    results = run(case)
    spreads = {it: np.zeros_like(values) for it, values in results.items()}
    if errors := errors_for(case):
        for seed in range(RUNS_WITH_ERRORS):
            ctypes.c_uint32.from_address(SEED_AT).value = seed
            for it, values in run(case, errors).items():
                if values.dtype.kind == "f":
                    spreads[it] = np.fmax(spreads[it], abs(values - results[it]))

    telling = 0
    for it, values in results.items():
        is_new = (values != it.data) & ~np.isnan(values)
        is_tight = spreads[it] <= LOOSEST * np.fmax(abs(values.astype(float)), 1e-4)
        telling += 2 * np.sum(is_new & is_tight) - np.sum(is_new)
        case.expected.append(Expected(name, it, values, spreads[it]))
    if telling <= 0:
        return NotJudged(name, "PoCL writes no number, or the tolerance is too wide")
    return case
