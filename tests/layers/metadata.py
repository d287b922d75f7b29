"""Evaluates the layers with BitBake's own parser, over a stand-in for openembedded-core.

The stand-in has empty classes and a few variables, so only what our files say takes effect.
"""

import subprocess
import sys
import tempfile
import types
from pathlib import Path
from typing import Any

# PyPI's BitBake comes without the hash server's client, which parsing imports but never calls.
for absent in ["hashserv", "hashserv.client"]:
    sys.modules[absent] = types.ModuleType(absent)

import bb.build
import bb.fetch2
import bb.parse
import bb.siggen

ROOT = Path(__file__).resolve().parents[2]
LAYERS = [ROOT / "bsp-layer", ROOT / "yocto"]

# A BitBake datastore.
Data = Any

CORE_CLASSES = [
    "cargo",
    "core-image",
    "deploy",
    "kernel-artifact-names",
    "kernel-fit-image",
    "module",
    "native",
    "pkgconfig",
    "ptest",
    "systemd",
    "update-rc.d",
]

CORE_VARIABLES = """
THISDIR = "${@os.path.dirname(d.getVar('FILE'))}"
PN = "${@bb.parse.vars_from_file(d.getVar('FILE', False), d)[0] or ''}"
PV = "${@bb.parse.vars_from_file(d.getVar('FILE', False), d)[1] or ''}"
BP = "${PN}-${PV}"
CLASSOVERRIDE = "class-target"
MACHINEOVERRIDES ?= "${MACHINE}"
OVERRIDES = "pn-${PN}:${MACHINEOVERRIDES}:${CLASSOVERRIDE}"
FILESEXTRAPATHS ?= ""
FILESPATH = "${FILESEXTRAPATHS}${THISDIR}/${PN}/${MACHINE}:${THISDIR}/${PN}:${THISDIR}/files"
TCLIBC ?= "glibc"
INHERIT ?= ""
KERNEL_PACKAGE_NAME = "kernel"
UNPACKDIR = "${WORKDIR}/sources"
S = "${UNPACKDIR}/${BP}"
B = "${WORKDIR}/build"
D = "${WORKDIR}/image"
sysconfdir = "/etc"
systemd_system_unitdir = "/usr/lib/systemd/system"
"""

CORE_TUNE = """
TUNE_FEATURES = "${@'m64' if d.getVar('DEFAULTTUNE') == 'ppc64e5500' else 'm32'} e5500"
"""

CORE_SHELL = """set -e
bbfatal() { echo "ERROR: $*" >&2; exit 1; }
bbwarn() { echo "WARNING: $*" >&2; }
oe_runmake() { make --silent "$@"; }
"""


def write(path: Path, text: str) -> Path:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    return path


class Build:
    """A build folder with both layers, and `local` as its local.conf."""

    def __init__(self, local: str = "", machine: str = "t1040rdb-64b") -> None:
        self._scratch = tempfile.TemporaryDirectory()
        self.folder = Path(self._scratch.name)
        for name in CORE_CLASSES:
            write(self.folder / f"classes/{name}.bbclass", "")
        write(self.folder / "classes/kernel.bbclass", 'S = "${STAGING_KERNEL_DIR}"')
        write(self.folder / "conf/machine/include/powerpc/tune-ppce5500.inc", CORE_TUNE)
        write(self.folder / "conf/machine/other.conf", "")

        data = bb.data.init()
        bb.parse.siggen = bb.siggen.init(data)
        data.setVar("BBPATH", str(self.folder))
        data.setVar("MACHINE", machine)
        data.setVar("WORKDIR", str(self.folder))
        for layer in LAYERS:
            data.setVar("LAYERDIR", str(layer))
            bb.parse.handle(str(layer / "conf/layer.conf"), data)
            data.expandVarref("LAYERDIR")
        text = f"{CORE_VARIABLES}\n{local}\nrequire conf/machine/{machine}.conf\n"
        bb.parse.handle(str(write(self.folder / "conf/local.conf", text)), data)
        data.setVar("__bbclasstype", "global")
        bb.parse.BBHandler.inherit(data.getVar("INHERIT"), "local.conf", 0, data)
        data.setVar("__bbclasstype", "recipe")
        self.data: Data = data

    def close(self) -> None:
        self._scratch.cleanup()

    def recipe(self, path: Path) -> Data:
        return bb.parse.handle(str(path), self.data.createCopy())[""]

    def own_recipe(self, name: str, text: str) -> Data:
        """One that a user wrote."""
        return self.recipe(write(self.folder / name, text))


def recipe_file(name: str) -> Path:
    (path,) = (path for layer in LAYERS for path in layer.rglob(f"{name}_*.bb"))
    return path


def unpack(recipe: Data) -> None:
    """Runs BitBake's fetcher on the recipe's local files."""
    local = [
        url for url in recipe.getVar("SRC_URI").split() if url.startswith("file://")
    ]
    Path(recipe.getVar("UNPACKDIR")).mkdir(exist_ok=True)
    bb.fetch2.Fetch(local, recipe, cache=False).unpack(recipe.getVar("UNPACKDIR"))


def run(recipe: Data, function: str) -> subprocess.CompletedProcess[str]:
    """Runs one of the recipe's shell functions."""
    script = CORE_SHELL + recipe.getVar(function)
    return subprocess.run(
        ["sh", "-c", script], capture_output=True, text=True, check=False
    )
