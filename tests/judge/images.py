"""Images of each type and order, and each sampler, in one to three dimensions."""

from functools import partial
from itertools import product
from pathlib import Path

import described
from case import Case, NotJudged, Suite, Table

SOURCE = Path(__file__).with_name("images.cl")
ITEMS = 256
SIZES = [[30], [6, 5], [5, 4, 3]]
ALPHAS = {"reads": slice(3, None, 16), "fetches": slice(7, 12 * ITEMS, 12)}
SAMPLERS: list[Table] = [
    {"normalized": normalized, "address": address, "filter": kind}
    for kind, normalized, address in product(
        ["nearest", "linear"],
        [False, True],
        ["clamp", "clamp_to_edge", "none", "repeat", "mirrored_repeat"],
    )
    if normalized or "repeat" not in address
]


def places(sampler: Table, size: list[int]) -> Table:
    """Well beyond the edges, unless the sampler leaves open what is there."""
    if sampler["address"] == "none":
        return {
            "range": [0.2, 0.8] if sampler["normalized"] else [0.5, min(size) - 0.5]
        }
    return {"range": [-0.6, 1.6] if sampler["normalized"] else [-1.5, max(size) + 1.5]}


def cases(
    kernel: str, kind: str, size: list[int], sampler: Table
) -> list[Case | NotJudged]:
    element, suffix, written = "float", "f", [-1.2, 1.2]
    if "signed" in kind:
        # Some of these saturate.
        most = min(2 ** int(kind.split("int")[1]), 2**31 - 1)
        element, suffix, written = ("int", "i", [-most, most])
        if "unsigned" in kind:
            element, suffix, written = "uint", "ui", [0, 2 * most]
    table = {
        "defines": [
            f"D={len(size)}",
            f"T={element}",
            f"READ=read_image{suffix}",
            f"WRITE=write_image{suffix}",
        ],
        "global": [30 if kernel == "writes" else ITEMS],
        "sampler": sampler,
        "places": places(sampler, size),
        "pixels": {"range": written},
        "out": {"count": 16 * ITEMS},
    }
    for order in "r", "rg", "rgba", "bgra":
        # OpenCL has BGRA only in bytes.
        given = "rgba" if order == "bgra" and "8" not in kind else order
        table[order] = {"size": size, "order": given, "type": kind}
    case = described.case(name(kernel, kind, size, sampler), SOURCE, kernel, table)
    if isinstance(case, Case) and kernel != "writes":
        # An image of one channel has an alpha of 1, and so has its border. PoCL often gives 0.
        case.expected[0].values[ALPHAS[kernel]] = 1
    return [case]


def name(kernel: str, kind: str, size: list[int], sampler: Table) -> str:
    normalized = " normalized" if sampler["normalized"] else ""
    how = f" {sampler['filter']} {sampler['address']}{normalized}"
    return f"images/{kernel} {len(size)}d {kind}" + how * (kernel != "writes")


def suite() -> Suite:
    wanted = []
    for size in SIZES:
        wanted += [("reads", "float", size, it) for it in SAMPLERS]
        wanted += [("fetches", "signed_int16", size, SAMPLERS[0])]
        for number, kind in enumerate(described.PIXELS):
            # Integers cannot be filtered.
            usable = SAMPLERS[: len(SAMPLERS) // 2] if "signed" in kind else SAMPLERS
            wanted += [
                (
                    "reads",
                    kind,
                    size,
                    usable[(3 * number + 5 * len(size)) % len(usable)],
                )
            ]
            wanted += [("writes", kind, size, SAMPLERS[0])] * (len(size) < 3)
    return {name(*it): partial(cases, *it) for it in wanted}
